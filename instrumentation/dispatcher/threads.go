package dispatcher

import (
	"runtime"
	"sync"
	"time"
)

// LockThread locks the calling goroutine to its thread, and reports that
// thread's CPU time until the same goroutine calls unlock. This is YARN's
// "scheduler busy": unlike busy time, it leaves out time spent blocked. Each
// worker of a pool may call it; utilization is then the mean over their threads.
//
// Events cost no more to measure, but a locked goroutine takes microseconds
// longer to wake. The CPU metrics are absent on systems other than Linux.
func (m *Monitor) LockThread() (unlock func()) {
	if m.inert() {
		return func() {}
	}
	runtime.LockOSThread()
	forget := m.threads.watch(currentThreadClock())
	return sync.OnceFunc(func() {
		forget()
		runtime.UnlockOSThread()
	})
}

// cpuClock reads one thread's CPU time, from any thread. It fails once that
// thread has exited, as it does with a goroutine that returns while locked.
type cpuClock struct {
	threadID int
	read     func() (time.Duration, bool)
}

// threads totals the CPU time of the threads being watched, while they are.
type threads struct {
	mu    sync.Mutex
	live  map[int]*thread // nil until some thread's clock has been read
	total usage
}

type thread struct {
	clock cpuClock
	locks int // LockThread calls can nest
	cpu   time.Duration
	asOf  time.Time
}

func (ts *threads) watch(clock cpuClock) (forget func()) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.live[clock.threadID]
	if t == nil {
		cpu, ok := clock.read()
		if !ok {
			return func() {}
		}
		if ts.live == nil {
			ts.live = map[int]*thread{}
		}
		t = &thread{clock: clock, cpu: cpu, asOf: time.Now()}
		ts.live[clock.threadID] = t
	}
	t.locks++
	return func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if t.locks--; t.locks == 0 && ts.live[clock.threadID] == t {
			ts.update(t)
			delete(ts.live, clock.threadID)
		}
	}
}

// read returns the totals as of now, and whether any thread was ever measured.
func (ts *threads) read() (usage, bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.live {
		ts.update(t)
	}
	return ts.total, ts.live != nil
}

func (ts *threads) update(t *thread) {
	cpu, ok := t.clock.read()
	if !ok || cpu < t.cpu { // the thread is gone, and its id may be another's
		delete(ts.live, t.clock.threadID)
		return
	}
	now := time.Now()
	ts.total.spent.add(cpu - t.cpu)
	ts.total.available.add(now.Sub(t.asOf))
	t.cpu, t.asOf = cpu, now
}
