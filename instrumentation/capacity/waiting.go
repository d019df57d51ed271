package capacity

import (
	"maps"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
	"github.com/otel-headroom/headroom/semconv"
)

// maxReasons bounds the reasons for waiting that have series at one time.
const maxReasons = 32

// wait is what a request has beside its amounts. A reservation that was a request keeps it.
type wait struct {
	// age is the request's age in seconds at the ledger's epoch, and so negative for a later one.
	age    rank
	dated  bool // by the caller
	reason string
}

// line is the requests of one queue in one partition.
type line struct {
	ages     ranking
	byReason map[string]int64
}

// waiting is some lines as a collection found them. The zero value is empty.
type waiting struct {
	byReason map[string]int64 // "" where the reason is not known
	oldest   float64          // seconds
}

func (w *waiting) add(more waiting) {
	if w.byReason == nil && more.byReason != nil {
		w.byReason = map[string]int64{}
	}
	for reason, count := range more.byReason {
		w.byReason[reason] += count
	}
	w.oldest = max(w.oldest, more.oldest)
}

// newWait is for a request that takes the place of old, which may be nil.
func (l *ledger) newWait(r Request, old *claim) *wait {
	now := time.Now()
	w := &wait{age: rank{value: l.epoch.Sub(now).Seconds()}, dated: !r.Since.IsZero(), reason: r.Reason}
	if w.dated {
		w.age.value += now.Sub(r.Since).Seconds()
	} else if old != nil && old.wait != nil {
		w.age.value = old.wait.age.value
	}
	return w
}

func (l *ledger) joinLine(c *claim) {
	w := c.wait
	if w.reason != "" && w.reason != semconv.WaitReasonOther {
		if l.reasons[w.reason] > 0 || len(l.reasons) < maxReasons && series.Labels(w.reason) {
			l.reasons[w.reason]++
		} else {
			w.reason = semconv.WaitReasonOther
		}
	}
	if l.lines[c.account] == nil {
		l.lines[c.account] = &line{byReason: map[string]int64{}}
	}
	l.lines[c.account].ages.add(&w.age)
	l.lines[c.account].byReason[w.reason]++
}

func (l *ledger) leaveLine(c *claim) {
	line := l.lines[c.account]
	countDown(l.reasons, c.wait.reason)
	countDown(line.byReason, c.wait.reason)
	if line.ages.remove(&c.wait.age); line.ages.Len() == 0 {
		delete(l.lines, c.account)
	}
}

func countDown(counts map[string]int64, key string) {
	if counts[key]--; counts[key] <= 0 {
		delete(counts, key)
	}
}

// keepWaits carries over from the ledger that l replaces how long each id has waited.
func (l *ledger) keepWaits(earlier *ledger, s State) {
	for _, r := range s.Requests {
		c, old := l.claims[r.ID], earlier.claims[r.ID]
		if c != nil && c.column == pending && !c.wait.dated && old != nil && old.wait != nil {
			l.lines[c.account].ages.set(&c.wait.age, old.wait.age.value)
		}
	}
	for _, a := range s.Allocations {
		if a.Reserved {
			if c, old := l.claims[a.ID], earlier.claims[a.ID]; c != nil && c.column == reserved && old != nil {
				c.wait = old.wait
			}
		}
	}
}

func (l *ledger) copyLines() map[account]waiting {
	elapsed, lines := time.Since(l.epoch).Seconds(), make(map[account]waiting, len(l.lines))
	for key, line := range l.lines {
		lines[key] = waiting{maps.Clone(line.byReason), max(0, elapsed+line.ages.highest())}
	}
	return lines
}
