package prometheusliteexporter

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
)

const contentType = "text/plain; version=0.0.4; charset=utf-8"

var helpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func (s *store) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", contentType)
	_ = s.write(w) // it fails only if the client has gone
}

// chunk is how much text is gathered for one write.
const chunk = 32 << 10

func (s *store) write(to io.Writer) error {
	text := make([]byte, 0, 2*chunk)
	for _, f := range s.snapshot() {
		text = appendHead(text, f.familyKey, f.help)
		for i := range f.rows {
			for line := range f.lines(i) {
				if text = f.appendLine(text, i, line); len(text) < chunk {
					continue
				}
				if _, err := to.Write(text); err != nil {
					return err
				}
				text = text[:0]
			}
		}
	}
	_, err := to.Write(appendVitals(text, s.board))
	return err
}

func appendHead(text []byte, f familyKey, help string) []byte {
	return appendAll(text, "# HELP ", f.name, " ", helpEscaper.Replace(help), "\n# TYPE ", f.name, " ", f.kind.String(), "\n")
}

// lines returns how many lines a series has: one, or one for each step and for its sum and count.
func (f *familySnapshot) lines(i int) int {
	if f.kind.hasSteps() {
		return len(f.spreads[i].steps) + 2
	}
	return 1
}

func (f *familySnapshot) appendLine(text []byte, i, line int) []byte {
	var room [usualPieces]string
	labels := f.ids[f.rows[i]].appendPieces(room[:0])
	if f.severalScopes && (f.hasSameLabels(i-1, i) || f.hasSameLabels(i, i+1)) {
		labels = f.ids[f.rows[i]].appendScope(labels)
	}
	if !f.kind.hasSteps() {
		return appendSample(append(text, f.name...), labels, f.values[i])
	}
	s := f.spreads[i]
	if line == len(s.steps) && s.noSum {
		return text
	}
	switch text = append(text, f.name...); line {
	case len(s.steps):
		return appendSample(append(text, "_sum"...), labels, f.values[i])
	case len(s.steps) + 1:
		return appendSample(append(text, "_count"...), labels, float64(s.count))
	}
	if f.kind == histogram {
		text = append(text, "_bucket"...)
	}
	text = appendAll(appendAll(append(text, '{'), labels...), f.kind.stepLabel(), `="`)
	return appendValue(append(appendNumber(text, s.steps[line].at), `"}`...), s.steps[line].value)
}

// hasSameLabels reports whether two series differ only in their scope.
func (f *familySnapshot) hasSameLabels(i, j int) bool {
	return i >= 0 && j < len(f.rows) && f.ids[f.rows[i]].compareLabels(f.ids[f.rows[j]]) == 0
}

// appendSample appends what follows a sample's name.
func appendSample(text []byte, labels []string, value float64) []byte {
	brace := len(text)
	if text = appendAll(append(text, '{'), labels...); len(text) == brace+1 {
		return appendValue(text[:brace], value)
	}
	text[len(text)-1] = '}' // over the last comma
	return appendValue(text, value)
}

func appendValue(text []byte, value float64) []byte {
	return append(appendNumber(append(text, ' '), value), '\n')
}

// appendNumber gives strconv's shortest 'g' form, which for a whole number under a million is its digits.
func appendNumber(text []byte, v float64) []byte {
	if v < 1e6 && v == math.Trunc(v) && !math.Signbit(v) {
		return strconv.AppendUint(text, uint64(v), 10)
	}
	return strconv.AppendFloat(text, v, 'g', -1, 64)
}

func appendAll(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(text, part...)
	}
	return text
}
