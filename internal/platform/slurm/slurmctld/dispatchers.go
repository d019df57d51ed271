package slurmctld

import (
	"math"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// The values of headroom.dispatcher.name, and the one event type of the two schedulers.
const (
	mainDispatcher     = "main"
	backfillDispatcher = "backfill"
	rpcDispatcher      = "rpc"
	cycleEvent         = "cycle"
)

// statsHistory turns sdiag's replies into counters that never step back.
type statsHistory struct {
	since, rpcSince time.Time
	main, backfill  cycleHistory
}

func (h *statsHistory) addTo(p *cluster.Picture, s *stats) {
	if !s.since.Equal(h.since) {
		// The calls' counters start again with the others, except at midnight UTC.
		switch atMidnight := s.since.Unix() > 0 && s.since.Sub(s.since.Truncate(24*time.Hour)) < time.Minute; {
		case !atMidnight:
			h.rpcSince = s.since
		case p.Since.After(h.rpcSince):
			h.rpcSince = p.Since
		case h.rpcSince.IsZero():
			h.rpcSince = s.since
		}
		h.since, h.main, h.backfill = s.since, cycleHistory{}, cycleHistory{}
	}
	h.main.addTo(p, mainDispatcher, s, s.main)
	h.backfill.addTo(p, backfillDispatcher, s, s.backfill)
	// Handlers run side by side, so their time is no share of one thread.
	rpc := p.Dispatcher(rpcDispatcher)
	rpc.Since, rpc.Events = h.rpcSince, s.rpcs
}

// cycleHistory follows one scheduler from one start of its counters to the next. Times are in microseconds.
type cycleHistory struct {
	count, product int64 // at the last reading
	wrapped, busy  int64
	queued, depth  measure.Opt[int64] // of the last whole cycle that was seen
}

func (h *cycleHistory) addTo(p *cluster.Picture, name string, s *stats, c cycles) {
	count, ok := c.count.Get()
	if !ok {
		return
	}
	if count < h.count { // it was reset twice in one second
		*h = cycleHistory{}
	}
	handled := cluster.Handled{Count: c.count}
	// sdiag gives no sum, and no mean while there is no cycle. The product is low by less than 1 µs for each cycle.
	const longest = math.MaxInt64 / 4 / int64(time.Microsecond)
	if mean := c.mean.Or(0); (c.mean.Known() || count == 0) && mean <= longest/max(count, 1) && h.wrapped < longest {
		// The main scheduler's sum has 32 bits, which 72 busy minutes fill.
		if h.product-count*mean > 2*count && h.product > math.MaxInt32 {
			h.wrapped += math.MaxUint32 + 1
		}
		h.product = count * mean
		h.busy = max(h.busy, h.wrapped+h.product)
		handled.Time = measure.Some(time.Duration(h.busy) * time.Microsecond)
	}
	if h.count = count; count > 0 && !c.underWay {
		h.queued, h.depth = c.queued, c.depth
	}
	d := p.Dispatcher(name)
	d.Since, d.SerialAt, d.Events[cycleEvent], d.Exits, d.Queued, d.Depth = s.since, s.at, handled, c.exits, h.queued, h.depth
}
