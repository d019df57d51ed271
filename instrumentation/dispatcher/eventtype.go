package dispatcher

import (
	"encoding/binary"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
	"github.com/otel-headroom/headroom/semconv"
)

// EventType is an event type that has been looked up already. A nil EventType
// does nothing.
type EventType struct {
	monitor *Monitor
	name    string
	index   int // in eventTypes.all
	observe []metric.ObserveOption
	record  []metric.RecordOption

	// Of the events that ended outside a lane. Guarded by monitor.mu.
	events int64
	busy   nanos
}

// eventTypes is read without a lock, and added to under the Monitor's.
type eventTypes struct {
	byName atomic.Pointer[typeTable]
	room   atomic.Int64 // for more names, not counting the overflow
	all    []*EventType
}

// typeTable is a hash table with linear probing, of which at least three
// quarters are empty. Unlike a map, it can be read while it is added to.
type typeTable []atomic.Pointer[EventType]

func (ts *eventTypes) init(room int) {
	table := make(typeTable, 256)
	ts.byName.Store(&table)
	ts.room.Store(int64(room))
}

// hash takes eight bytes at a time, which saves Begin a tenth of its cost over maphash. It has
// no seed: there are too few types for chosen names to do harm.
func hash(name string) uint64 {
	h := uint64(len(name))
	if len(name) < 8 {
		for i := range len(name) {
			h = h<<8 | uint64(name[i])
		}
		return h * golden
	}
	for i := 0; i < len(name)-8; i += 8 {
		h = (h>>32 ^ h ^ binary.LittleEndian.Uint64([]byte(name[i:i+8]))) * golden
	}
	return (h>>32 ^ h ^ binary.LittleEndian.Uint64([]byte(name[len(name)-8:]))) * golden
}

// find returns the cell that has a name, or else the empty one where it would go.
func (table typeTable) find(hash uint64, name string) (*EventType, *atomic.Pointer[EventType]) {
	for i := hash >> 32 * uint64(len(table)) >> 32; ; i++ {
		cell := &table[i&uint64(len(table)-1)]
		if t := cell.Load(); t == nil || t.name == name {
			return t, cell
		}
	}
}

func (ts *eventTypes) add(t *EventType) {
	ts.all = append(ts.all, t)
	table, missing := ts.byName.Load(), ts.all[t.index:]
	if 4*len(ts.all) > len(*table) {
		grown := make(typeTable, 2*len(*table))
		table, missing = &grown, ts.all
	}
	for _, t := range missing {
		_, cell := table.find(hash(t.name), t.name)
		cell.Store(t)
	}
	ts.byName.Store(table)
	if t.name != semconv.EventTypeOverflow {
		ts.room.Add(-1)
	}
}

// EventType looks up a type once, for the hottest loops. Its series start at
// once, from zero.
func (m *Monitor) EventType(name string) *EventType {
	if m.inert() {
		return nil
	}
	if name == "" {
		name = semconv.EventTypeDefault
	}
	// Room is read first: once there is none, the table has all the names that it ever will.
	room := m.types.room.Load()
	if t, _ := m.types.byName.Load().find(hash(name), name); t != nil {
		return t
	}
	if name != semconv.EventTypeOverflow && (room == 0 || !series.Labels(name)) {
		return m.EventType(semconv.EventTypeOverflow)
	}
	m.addEventType(name)
	return m.EventType(name)
}

// addEventType does nothing if another goroutine has just added the name, or taken the last room.
func (m *Monitor) addEventType(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t, _ := m.types.byName.Load().find(hash(name), name); t != nil || m.types.room.Load() == 0 && name != semconv.EventTypeOverflow {
		return
	}
	own := strings.Clone(name) // name may be part of a large buffer
	attrs := metric.WithAttributeSet(attribute.NewSet(m.name, semconv.EventTypeKey.String(own)))
	m.types.add(&EventType{monitor: m, name: own, index: len(m.types.all), observe: []metric.ObserveOption{attrs}, record: []metric.RecordOption{attrs}})
}
