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

// newPacer returns a function to call once a second.
func newPacer(gauge *pressure.Gauge, setPercent bool) func() {
	const (
		small        = 64 << 20 // up to this much in use, the heap may double
		leastPercent = 40
		patience     = 5 // seconds without a collection, when memory is short
	)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	percent, cycles, idle := defaultPercent, uint64(0), 0
	return func() {
		metrics.Read(samples)
		live := max(samples[0].Value.Uint64(), small)
		if want := max(int(defaultPercent*small/live), leastPercent); setPercent && want != percent {
			percent = want
			debug.SetGCPercent(percent)
		}
		// What is in use is known only after a collection, and a collector that refuses everything makes few.
		if idle++; samples[1].Value.Uint64() != cycles {
			cycles, idle = samples[1].Value.Uint64(), 0
		}
		if idle >= patience && gauge.Level() >= pressure.NoBacklog {
			runtime.GC()
		}
	}
}
