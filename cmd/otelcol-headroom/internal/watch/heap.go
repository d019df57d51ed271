package watch

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/ticking"
)

// heap steers the garbage collector while a memory limiter runs. Left alone, Go lets the heap grow to twice what is in
// use, and the limiter refuses reports on account of garbage. Components start and stop one at a time, so it has no lock.
type heap struct {
	gauge  *pressure.Gauge
	upkeep ticking.Loop
	undo   func()
}

// keepUnder sets Go's memory limit, unless a lower one is set already. A limiter that has a percentage
// does not tell its limit in bytes, so GOMEMLIMIT stands for it.
func (h *heap) keepUnder(limit int64) {
	before := debug.SetMemoryLimit(-1)
	if limit > 0 {
		debug.SetMemoryLimit(min(limit, before))
	} else {
		limit = before
	}
	h.gauge.Limit(limit)
	if h.undo != nil {
		return
	}
	paced := os.Getenv("GOGC") == ""
	h.upkeep.Start(newPacer(h.gauge, paced))
	h.undo = func() {
		if debug.SetMemoryLimit(before); paced {
			debug.SetGCPercent(defaultPercent)
		}
	}
}

func (h *heap) release() {
	if h.undo != nil {
		h.upkeep.Stop()
		h.undo()
		h.undo = nil
	}
}

const defaultPercent = 100

// growth is the percentage by which the heap may grow before a collection. A middling heap is kept tight.
// A large one means many reports a second, and then CPU is the scarcer thing, so the limit alone holds it back.
func growth(live uint64, gauge *pressure.Gauge) int {
	const (
		small, large = 64 << 20, 384 << 20 // bytes in use
		tightest     = 30
	)
	switch {
	case gauge.IsOverrun():
		return 4 * defaultPercent
	case live <= small || live >= large:
		return defaultPercent
	}
	return max(int(defaultPercent*small/live), tightest)
}

// newPacer returns a function to call once a second.
func newPacer(gauge *pressure.Gauge, setPercent bool) func() {
	const patience = 5 // seconds without a collection, when memory is short
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	percent, cycles, idle := defaultPercent, uint64(0), 0
	return func() {
		metrics.Read(samples)
		if want := growth(samples[0].Value.Uint64(), gauge); setPercent && want != percent {
			percent = want
			debug.SetGCPercent(percent)
		}
		// What is in use is known only after a collection, and a collector that refuses everything makes few.
		if idle++; samples[1].Value.Uint64() != cycles {
			cycles, idle = samples[1].Value.Uint64(), 0
		}
		if idle >= patience && gauge.Heap() >= pressure.NoBacklog {
			runtime.GC()
		}
	}
}
