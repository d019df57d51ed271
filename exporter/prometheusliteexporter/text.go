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

func (s *store) write(to io.Writer) error {
	p := page{to: to, text: make([]byte, 0, 2*chunk)}
	for _, f := range s.snapshot() {
		p.addFamily(&f)
	}
	p.flush()
	return p.err
}

// chunk is how much text is gathered for one write.
const chunk = 32 << 10

// page writes Prometheus text, up to the first error.
type page struct {
	to     io.Writer
	err    error
	text   []byte   // not yet written
	labels []string // the pieces of the present series' labels
}

func (p *page) flush() {
	if p.err == nil && len(p.text) > 0 {
		_, p.err = p.to.Write(p.text)
	}
	p.text = p.text[:0]
}

func (p *page) add(parts ...string) {
	text := p.text
	for _, part := range parts {
		text = append(text, part...)
	}
	p.text = text
}

func (p *page) addFamily(f *familySnapshot) {
	p.add("# HELP ", f.name, " ", helpEscaper.Replace(strings.ToValidUTF8(f.help, "\uFFFD")), "\n# TYPE ", f.name, " ", f.kind.String(), "\n")
	for i := 0; i < len(f.rows) && p.err == nil; i++ {
		p.labels = f.ids[f.rows[i]].appendPieces(p.labels[:0])
		if f.kind.hasSteps() {
			p.addSpread(f, f.values[i], f.spreads[i])
		} else {
			p.addSample(f.name, "", f.values[i])
		}
	}
}

func (p *page) addSpread(f *familySnapshot, sum float64, s spread) {
	opening := "{"
	if f.kind == histogram {
		opening = "_bucket{"
	}
	for _, step := range s.steps {
		p.add(f.name, opening)
		p.add(p.labels...)
		p.add(f.kind.stepLabel(), `="`)
		p.text = append(appendNumber(p.text, step.at), `"}`...)
		p.endLine(step.value)
	}
	p.addSample(f.name, "_sum", sum)
	p.addSample(f.name, "_count", float64(s.count))
}

func (p *page) addSample(name, suffix string, value float64) {
	p.add(name, suffix, "{")
	p.add(p.labels...)
	if last := len(p.text) - 1; p.text[last] == ',' {
		p.text[last] = '}'
	} else {
		p.text = p.text[:last] // no labels, so no braces
	}
	p.endLine(value)
}

func (p *page) endLine(value float64) {
	if p.text = append(appendNumber(append(p.text, ' '), value), '\n'); len(p.text) >= chunk {
		p.flush()
	}
}

// appendNumber gives strconv's shortest 'g' form, which for a whole number under a million is its digits.
func appendNumber(text []byte, v float64) []byte {
	if v < 1e6 && v == math.Trunc(v) && !math.Signbit(v) {
		return strconv.AppendUint(text, uint64(v), 10)
	}
	return strconv.AppendFloat(text, v, 'g', -1, 64)
}
