package prometheusliteexporter

import (
	"bufio"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

var helpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func (s *store) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_ = s.write(w) // it fails only if the client has gone
}

// snapshot copies the live series, so that a slow client holds no lock and sees one moment.
func (s *store) snapshot() map[*family][]series {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, live := time.Now(), make(map[*family][]series, len(s.families))
	for _, f := range s.families {
		copies := make([]series, 0, len(f.series))
		for _, kept := range f.series {
			if !kept.expired(now) {
				copies = append(copies, *kept)
			}
		}
		if len(copies) > 0 {
			live[f] = copies
		}
	}
	return live
}

func (s *store) write(to io.Writer) error {
	live, w := s.snapshot(), bufio.NewWriterSize(to, 64<<10)
	for _, f := range slices.SortedFunc(maps.Keys(live), func(a, b *family) int { return strings.Compare(a.name, b.name) }) {
		_, _ = w.WriteString("# HELP " + f.name + " " + helpEscaper.Replace(strings.ToValidUTF8(f.help, "\uFFFD")) + "\n# TYPE " + f.name + " " + string(f.kind) + "\n")
		slices.SortFunc(live[f], func(a, b series) int { return strings.Compare(a.labels, b.labels) })
		for _, one := range live[f] {
			if _, err := w.Write(f.appendSeries(w.AvailableBuffer(), one)); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

func (f *family) appendSeries(text []byte, s series) []byte {
	stepLabel, stepName := f.kind.stepLabel(), f.name
	if stepLabel == "" {
		return appendSample(text, f.name, s.labels, s.value)
	}
	if f.kind == histogram {
		stepName += "_bucket"
	}
	for _, step := range s.steps {
		labels := appendLabel([]byte(s.labels), stepLabel, strconv.FormatFloat(step.at, 'g', -1, 64))
		text = appendSample(text, stepName, string(labels), step.value)
	}
	return appendSample(appendSample(text, f.name+"_sum", s.labels, s.value), f.name+"_count", s.labels, float64(s.count))
}

func appendSample(text []byte, name, labels string, value float64) []byte {
	text = append(text, name...)
	if labels != "" {
		text = append(append(append(text, '{'), labels...), '}')
	}
	return append(strconv.AppendFloat(append(text, ' '), value, 'g', -1, 64), '\n')
}
