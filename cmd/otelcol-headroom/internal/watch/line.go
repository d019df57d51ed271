package watch

import (
	"sync"
	"time"
)

// line is the requests that wait at a gate. It tells a collector that is falling behind, before any report need be
// refused, from one whose hosts merely report at the same moment: there the waits are as long, but the line empties.
type line struct {
	mu      sync.Mutex
	waiting int
	formed  time.Time
}

const (
	// standing is how long a line must have lasted: the interval at which hosts report by default.
	standing = 10 * time.Second
	// longWait leaves as long again for catching up. Shorter waits pass by themselves, as when a large gateway starts.
	longWait = longestWait / 2
)

func (l *line) join() (joined time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	joined = time.Now()
	if l.waiting++; l.waiting == 1 {
		l.formed = joined
	}
	return joined
}

// quit reports whether the request has waited long in a standing line.
func (l *line) quit(joined time.Time) (lagging bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
	return time.Since(joined) >= longWait && time.Since(l.formed) >= standing
}
