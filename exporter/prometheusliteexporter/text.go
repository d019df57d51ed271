package prometheusliteexporter

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
)

var helpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func (s *store) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_ = s.write(w) // it fails only if the client has gone
}

// chunk is how much text is gathered for one write.
const chunk = 32 << 10

func (s *store) write(to io.Writer) error {
	text := make([]byte, 0, 2*chunk)
	for _, f := range s.snapshot() {
		text = appendAll(text, "# HELP ", f.name, " ", helpEscaper.Replace(strings.ToValidUTF8(f.help, "\uFFFD")), "\n# TYPE ", f.name, " ", f.kind.String(), "\n")
		for i := range f.rows {
			if text = f.appendSeries(text, i); len(text) < chunk {
				continue
			}
			if _, err := to.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	_, err := to.Write(text)
	return err
}

func (f *familySnapshot) appendSeries(text []byte, i int) []byte {
	var room [usualPieces]string
	labels := f.ids[f.rows[i]].appendPieces(room[:0])
	if !f.kind.hasSteps() {
		return appendSample(append(text, f.name...), labels, f.values[i])
	}
	opening := "{"
	if f.kind == histogram {
		opening = "_bucket{"
	}
	for _, step := range f.spreads[i].steps {
		text = appendAll(appendAll(text, f.name, opening), labels...)
		text = appendNumber(appendAll(text, f.kind.stepLabel(), `="`), step.at)
		text = appendValue(append(text, `"}`...), step.value)
	}
	text = appendSample(appendAll(text, f.name, "_sum"), labels, f.values[i])
	return appendSample(appendAll(text, f.name, "_count"), labels, float64(f.spreads[i].count))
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
