package prometheusliteexporter

import (
	"net/http"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

var (
	underscores   = strings.NewReplacer(".", "_")
	droppedName   = underscores.Replace(vitals.DroppedName) + "_total"
	exportingName = underscores.Replace(vitals.ExportStatusName)
)

// serveVitals is for a Prometheus that gets all the other series over OTLP.
func (s *store) serveVitals(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(appendVitals(nil, s.board)) // it fails only if the client has gone
}

// appendVitals appends the collector's own series. It has none until it exports or drops something.
func appendVitals(text []byte, board *vitals.Board) []byte {
	label := func(key, value string) string { return underscores.Replace(key) + `="` + escape(value) + `",` }
	for i, d := range board.Drops() {
		if i == 0 {
			text = appendHead(text, familyKey{droppedName, counter}, "Points and records that a component of this collector refused or dropped.")
		}
		labels := []string{label(vitals.ComponentKey, d.Component), label(vitals.ReasonKey, string(d.Reason))}
		text = appendSample(append(text, droppedName...), labels, float64(d.Points))
	}
	var headed bool
	for _, e := range board.Exports() {
		if e.State == "" {
			continue
		}
		if !headed {
			text, headed = appendHead(text, familyKey{exportingName, gauge}, "1 for the present state of each of this collector's exports."), true
		}
		labels := []string{
			label(vitals.ComponentKey, e.Component), label(vitals.RemedyKey, e.Remedy), label(vitals.SignalKey, e.Signal), label(vitals.StateKey, string(e.State)),
		}
		text = appendSample(append(text, exportingName...), labels, 1)
	}
	return text
}
