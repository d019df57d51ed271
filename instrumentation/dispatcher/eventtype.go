package dispatcher

import (
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/semconv"
)

// EventType is an event type that has been looked up already. A nil EventType
// does nothing.
type EventType struct {
	monitor *Monitor
	events  int64 // ended; guarded by monitor.mu
	busy    nanos // of those; guarded by monitor.mu

	index   int // in eventTypes.all
	observe []metric.ObserveOption
	record  []metric.RecordOption
}

type eventTypes struct {
	byName map[string]*EventType
	all    []*EventType
	room   int // for more names, not counting the overflow
}

// EventType looks up a type once, for the hottest loops. Its series start at
// once, from zero.
func (m *Monitor) EventType(name string) *EventType {
	if m.inert() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.eventType(name)
}

// eventType needs m.mu.
func (m *Monitor) eventType(name string) *EventType {
	if name == "" {
		name = semconv.EventTypeDefault
	}
	if t := m.types.byName[name]; t != nil {
		return t
	}
	if name != semconv.EventTypeOverflow {
		// One name that is not UTF-8 would fail every OTLP request.
		if m.types.room == 0 || len(name) > maxTypeNameBytes || !utf8.ValidString(name) {
			return m.eventType(semconv.EventTypeOverflow)
		}
		m.types.room--
	}
	own := strings.Clone(name) // name may be part of a large buffer
	attrs := metric.WithAttributeSet(attribute.NewSet(m.name, semconv.EventTypeKey.String(own)))
	t := &EventType{monitor: m, index: len(m.types.all), observe: []metric.ObserveOption{attrs}, record: []metric.RecordOption{attrs}}
	m.types.byName[own] = t
	m.types.all = append(m.types.all, t)
	return t
}
