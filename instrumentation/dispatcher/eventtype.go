package dispatcher

import (
	"encoding/binary"
	"math/bits"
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
	key     nameKey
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

// nameKey is all of a name of up to 24 bytes, and a digest of a longer one. Hashing and comparing
// it saves Begin about a tenth of its cost with maphash. There are too few types for chosen names to do harm.
type nameKey struct {
	head, middle, tail uint64
	length             int
}

// find returns a name's type, or else the empty cell where it would go.
func (table typeTable) find(name string) (*EventType, *atomic.Pointer[EventType], nameKey) {
	n := len(name)
	key := nameKey{length: n}
	switch {
	case n >= 8:
		key.head, key.middle, key.tail = wordAt(name, 0), wordAt(name, (n-8)>>1), wordAt(name, n-8)
		for i := 8; n > 24 && i < n-8; i += 8 {
			key.middle = bits.RotateLeft64(key.middle, 21)*golden ^ wordAt(name, i)
		}
	case n >= 4:
		key.head, key.tail = uint64(binary.LittleEndian.Uint32([]byte(name))), uint64(binary.LittleEndian.Uint32([]byte(name[n-4:])))
	default:
		for i := range n {
			key.head = key.head<<8 | uint64(name[i])
		}
	}
	hi, lo := bits.Mul64(key.head+bits.RotateLeft64(key.middle, 21)+bits.RotateLeft64(key.tail, 42), golden)
	for i := hi ^ lo>>32; ; i++ {
		cell := &table[i&uint64(len(table)-1)]
		t := cell.Load()
		if t == nil || t.key.head == key.head && t.key.middle == key.middle && t.key.tail == key.tail && t.key.length == n && (n <= 24 || t.name == name) {
			return t, cell, key
		}
	}
}

func wordAt(s string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(s[i : i+8])) }

func (ts *eventTypes) add(t *EventType) {
	_, _, t.key = ts.byName.Load().find(t.name)
	ts.all = append(ts.all, t)
	table, missing := ts.byName.Load(), ts.all[t.index:]
	if 4*len(ts.all) > len(*table) {
		grown := make(typeTable, 2*len(*table))
		table, missing = &grown, ts.all
	}
	for _, t := range missing {
		_, cell, _ := table.find(t.name)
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
	if t, _, _ := m.types.byName.Load().find(name); t != nil {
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
	if t, _, _ := m.types.byName.Load().find(name); t != nil || m.types.room.Load() == 0 && name != semconv.EventTypeOverflow {
		return
	}
	own := strings.Clone(name) // name may be part of a large buffer
	attrs := metric.WithAttributeSet(attribute.NewSet(m.name, semconv.EventTypeKey.String(own)))
	m.types.add(&EventType{monitor: m, name: own, index: len(m.types.all), observe: []metric.ObserveOption{attrs}, record: []metric.RecordOption{attrs}})
}
