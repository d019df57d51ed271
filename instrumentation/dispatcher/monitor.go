package dispatcher

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/semconv"
)

// Monitor measures one dispatcher. It is safe for concurrent use. A nil or zero
// Monitor does nothing.
type Monitor struct {
	// mu guards pool and types. The clock is read while it is held: a time taken
	// outside could be older than a reading already reported, and a counter
	// would step back. The one exception is explained at [shortcut].
	mu    sync.Mutex
	epoch time.Time
	pool  pool
	types eventTypes

	threads threads
	backlog backlog
	sampler sampler

	name           attribute.KeyValue
	duration, wait metric.Float64Histogram // duration is nil unless asked for
	registration   metric.Registration
	closed         atomic.Bool
}

// New starts to measure a dispatcher, and reports it until [Monitor.Close].
//
// Give each Monitor of a MeterProvider its own name: series of the same name
// merge. That goes for a closed Monitor's name too, whose counters would start
// again from zero. To pause a dispatcher, keep its Monitor and set 0 workers.
func New(name string, options ...Option) (*Monitor, error) {
	cfg, err := newConfig(name, options)
	if err != nil {
		return nil, fmt.Errorf("dispatcher %q: %w", name, err)
	}
	m := &Monitor{
		epoch:   time.Now(),
		pool:    pool{workers: cfg.workers, sized: cfg.sized},
		types:   eventTypes{byName: map[string]*EventType{}, room: cfg.maxEventTypes},
		backlog: backlog{explicit: cfg.queueSize, sources: map[any]*source{}},
		name:    semconv.DispatcherNameKey.String(name),
	}
	m.pool.shortcut.word.Store(1)
	if err := m.register(cfg); err != nil {
		return nil, fmt.Errorf("dispatcher %q: register metrics: %w", name, err)
	}
	if cfg.samplesPerMinute > 0 {
		m.sampler.start(cfg.samplesPerMinute, m.sample)
	}
	return m, nil
}

// inert reports whether m did not come from [New].
func (m *Monitor) inert() bool { return m == nil || m.types.byName == nil }

// lock takes m.mu, brings the pool up to date, and returns the time.
func (m *Monitor) lock() (now time.Duration) {
	m.mu.Lock()
	m.pool.settle()
	return time.Since(m.epoch)
}

// Close stops sampling and ends the Monitor's series, except that histograms
// last as long as their MeterProvider. To export the final totals, flush the
// provider first. The Monitor is harmless to use afterwards.
func (m *Monitor) Close() error {
	if m.inert() || m.closed.Swap(true) {
		return nil
	}
	m.sampler.stop()
	if err := m.registration.Unregister(); err != nil {
		return fmt.Errorf("dispatcher %q: unregister metrics: %w", m.name.Value.AsString(), err)
	}
	return nil
}

// SetWorkers records that the pool now has n workers, from 0 to a million.
// While more than n events are in flight, as after a pool shrinks, each counts
// as a worker, so that utilization never passes 1. Time with 0 workers is left out of utilization.
func (m *Monitor) SetWorkers(n int) error {
	if m.inert() {
		return nil
	}
	if err := checkRange("SetWorkers", n, 0, maxInFlight); err != nil {
		return fmt.Errorf("dispatcher %q: %w", m.name.Value.AsString(), err)
	}
	m.pool.advance(m.lock())
	defer m.mu.Unlock()
	m.pool.workers, m.pool.sized = n, true
	return nil
}

func (m *Monitor) sample() sample {
	now := m.lock()
	wall, paused := m.usage(now), m.pool.workers == 0
	m.mu.Unlock()
	cpu, _ := m.threads.read()
	return sample{at: now, wall: wall, cpu: cpu, paused: paused}
}

// usage totals busy time, with work in flight, and worker time. It needs m.mu.
func (m *Monitor) usage(now time.Duration) usage {
	m.pool.advance(now)
	u := usage{available: m.pool.workerTime}
	for _, t := range m.types.all {
		u.spent = u.spent.plus(t.busy)
	}
	for _, s := range m.pool.slots {
		if s.eventType != nil {
			u.spent.add(now - s.start)
		}
	}
	return u
}

// Snapshot is a Monitor's state at one moment. Its totals run from [New], and
// stop at the longest time.Duration.
type Snapshot struct {
	Time              time.Time
	Workers, InFlight int
	// Events counts those that have ended.
	Events int64
	// BusyTime includes work in flight, and never grows faster than WorkerTime.
	BusyTime, WorkerTime time.Duration
	// OldestEventAge is 0 when nothing is in flight.
	OldestEventAge time.Duration
	// Utilization is by wall time, and CPUUtilization by the CPU time of the
	// threads given to [Monitor.LockThread].
	Utilization, CPUUtilization Utilization

	_ struct{} // so that fields can be added
}

// Snapshot reads the Monitor in process, as for a scheduler's own status page.
func (m *Monitor) Snapshot() Snapshot {
	if m.inert() {
		return Snapshot{}
	}
	return m.read().Snapshot
}

// reading is a Snapshot with the detail that metrics need.
type reading struct {
	Snapshot
	workerTime nanos
	types      []EventType // copies, whose busy time includes work in flight
}

func (m *Monitor) read() reading {
	var r reading
	r.Utilization, r.CPUUtilization = m.sampler.utilization()

	now := m.lock()
	defer m.mu.Unlock()
	u := m.usage(now)
	r.Time, r.Workers, r.InFlight = m.epoch.Add(now), m.pool.workers, m.pool.inFlight
	r.BusyTime, r.WorkerTime, r.workerTime = u.spent.duration(), u.available.duration(), u.available
	r.types = make([]EventType, len(m.types.all))
	for i, t := range m.types.all {
		r.types[i] = *t
		r.Events += t.events
	}
	for _, s := range m.pool.slots {
		if s.eventType != nil {
			r.types[s.eventType.index].busy.add(now - s.start)
			r.OldestEventAge = max(r.OldestEventAge, now-s.start)
		}
	}
	return r
}
