// Package vitals is what a collector knows of itself: what it has dropped, and whether its exports work. It goes to the
// status page and to /metrics by no pipeline, since it matters most when the pipelines refuse everything.
package vitals

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/pressure"
)

// The names of the metrics and of their attributes.
const (
	DroppedName      = "headroom.collector.dropped"
	ExportStatusName = "headroom.collector.export.status"

	ComponentKey = "headroom.collector.component"
	ReasonKey    = "headroom.drop.reason"
	SignalKey    = "headroom.export.signal"
	StateKey     = "headroom.export.state"
	RemedyKey    = "headroom.export.remedy"
)

// Reason is why points were dropped.
type Reason string

// The reasons.
const (
	Refused      Reason = "refused"       // the memory limiter turned a whole report away
	Busy         Reason = "busy"          // a report waited too long to be read. It counts as one point
	Oversize     Reason = "oversize"      // a report passed the receiver's limit on size. It counts as one point
	NoRoomSums   Reason = "sums"          // there was no room for a host's or a scheduler's series
	NoRoomOwner  Reason = "owners"        // nor for an owner's
	NoRoomOther  Reason = "other_metrics" // nor for a metric that is not Headroom's
	NoRoomDetail Reason = "containers"    // nor for a container's
	TooLarge     Reason = "too_large"     // a name, or the labels together, passed a limit
	TypeConflict Reason = "type_conflict" // others send the name with another type
	BadValue     Reason = "bad_value"     // an amount was negative or not finite
	Unsupported  Reason = "unsupported"   // the metric cannot be served in the form in which it came
)

// NotExported is the reason for which an exporter drops a signal's items: it had no room for them, or gave up on them.
func NotExported(signal string) Reason { return Reason(signal + "_not_exported") }

// Drop counts the points that one component has dropped for one reason.
type Drop struct {
	Component string
	Reason    Reason
	Points    int
	last      time.Time
}

// Lately reports whether a sender may not yet have made good the last of them.
func (d Drop) Lately() bool { return time.Since(d.last) < time.Minute }

// Export is the state of one exporter, for one signal.
type Export struct {
	Component, Signal string
	// State is empty if nothing has been sent lately.
	State health.State
	// Remedy holds nothing of the error's own text, which may have a token in it.
	Remedy string
	at     time.Time
}

// Board holds one collector's vitals. It is safe for concurrent use, and its zero value is ready.
type Board struct {
	Memory pressure.Gauge

	mu      sync.Mutex
	drops   map[Drop]Drop     // by component and reason
	exports map[Export]Export // by component and signal
	shown   bool
}

type boardKey struct{}

// With returns a context in which to create the components that share a board.
func With(ctx context.Context, b *Board) context.Context {
	return context.WithValue(ctx, boardKey{}, b)
}

// ToShow returns the context's board, or else a new one, for an exporter that will show it.
func ToShow(ctx context.Context) *Board {
	b, ok := ctx.Value(boardKey{}).(*Board)
	if !ok {
		b = &Board{}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown = true
	return b
}

// Shown reports whether the collector has a status page or /metrics.
func (b *Board) Shown() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shown
}

// Drop counts points.
func (b *Board) Drop(component string, why Reason, points int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drops == nil {
		b.drops = map[Drop]Drop{}
	}
	key := Drop{Component: component, Reason: why}
	b.drops[key] = Drop{component, why, b.drops[key].Points + points, time.Now()}
}

// Drops returns the counts since the collector started, in order.
func (b *Board) Drops() []Drop {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.drops), func(x, y Drop) int {
		return cmp.Or(cmp.Compare(x.Component, y.Component), cmp.Compare(x.Reason, y.Reason))
	})
}

// SetExport records how an export has just gone.
func (b *Board) SetExport(e Export) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.exports == nil {
		b.exports = map[Export]Export{}
	}
	e.at = time.Now()
	b.exports[Export{Component: e.Component, Signal: e.Signal}] = e
}

// Exports returns the exports in order. One with nothing to send has no state after a while, or it would fail for ever.
func (b *Board) Exports() []Export {
	const known = 10 * time.Minute
	b.mu.Lock()
	defer b.mu.Unlock()
	var all []Export
	for key, e := range b.exports {
		if time.Since(e.at) > known {
			e = key
		}
		all = append(all, e)
	}
	slices.SortFunc(all, func(x, y Export) int {
		return cmp.Or(cmp.Compare(x.Component, y.Component), cmp.Compare(y.Signal, x.Signal))
	})
	return all
}
