package gpu

import (
	"maps"
	"math"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// unknownXid is the driver's code for an Xid that it cannot name, and the highest that is kept apart.
const unknownXid = 999

// history is what outlives an attachment to the driver: where each counter began, and the Xids.
type history struct {
	began time.Time // when the monitor started

	mu sync.Mutex
	// loaded is the earliest that the driver's counters can have been zero: the
	// host's boot, or the last time that the driver was seen to be gone.
	loaded   time.Time
	counters map[counterKey]counterState
	xids     map[string]map[int]Counter[uint64]
}

type counterKey struct{ uuid, name string }

type counterState struct {
	last        uint64
	start, seen time.Time
}

func newHistory(boot, now time.Time) *history {
	return &history{began: now, loaded: boot, counters: map[counterKey]counterState{}, xids: map[string]map[int]Counter[uint64]{}}
}

// driverGone makes every one of the driver's counters start anew.
func (h *history) driverGone(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.loaded = now
	clear(h.counters)
}

// observe gives one of the driver's counters its start time, which moves if the value has stepped back.
func observe[T ~uint64 | ~int64](h *history, key counterKey, raw measure.Opt[uint64], now time.Time) measure.Opt[Counter[T]] {
	value, ok := raw.Get()
	if !ok || value > math.MaxInt64 {
		return measure.Opt[Counter[T]]{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	state, known := h.counters[key]
	switch {
	case !known:
		state.start = h.loaded
	case value < state.last:
		state.start = state.seen
	}
	state.last, state.seen = value, now
	h.counters[key] = state
	return measure.Some(Counter[T]{Total: T(value), Start: state.start})
}

func (h *history) addXid(uuid string, code uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.xids[uuid] == nil {
		h.xids[uuid] = map[int]Counter[uint64]{}
	}
	xid := int(min(code, unknownXid))
	h.xids[uuid][xid] = Counter[uint64]{Total: h.xids[uuid][xid].Total + 1, Start: h.began}
}

func (h *history) xidsOf(uuid string) map[int]Counter[uint64] {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.xids[uuid])
}

// odometer adds up the steps of a counter that wraps, from its first observation on.
type odometer struct {
	last, total uint64
	start       time.Time
}

// advance takes the counter's value. narrow says that it may be 32 bits wide.
func (o *odometer) advance(value uint64, narrow bool, now time.Time) {
	switch {
	case o.start.IsZero():
		o.start = now
	case value >= o.last, o.last > math.MaxUint64-math.MaxUint64>>8: // unsigned subtraction undoes a 64-bit wrap
		o.total += value - o.last
	case narrow && o.last <= math.MaxUint32:
		o.total += uint64(uint32(value) - uint32(o.last))
	default: // far from any wrap, so it was reset
		o.total += value
	}
	o.last = value
}

func (o *odometer) bytes(unit measure.Bytes) measure.Opt[Counter[measure.Bytes]] {
	if o.total > uint64(math.MaxInt64/unit) { // only a counter that jumps about gets here
		o.total, o.start = 0, time.Now()
	}
	return measure.Some(Counter[measure.Bytes]{Total: measure.Bytes(o.total) * unit, Start: o.start})
}
