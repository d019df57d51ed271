package dispatcher

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
	"github.com/otel-headroom/headroom/semconv"
)

// Monitor measures one dispatcher. It is safe for concurrent use. A nil or zero
// Monitor does nothing.
type Monitor struct {
	// mu guards pool and types, but for what they say needs no lock. The clock is
	// read while it is held: a time taken outside could be older than a reading
	// already reported, and a counter would step back.
	mu    sync.Mutex
	pool  pool
	types eventTypes

	failures failures
	threads  threads
	backlog  backlog
	sampler  sampler

	name           attribute.KeyValue
	duration, wait metric.Float64Histogram // duration is nil unless asked for
	registration   metric.Registration
	claim          *series.Claim
	closed         atomic.Bool
}

// New starts to measure a dispatcher, and reports it until [Monitor.Close].
//
// Give each Monitor of a MeterProvider its own name. Series of the same name
// merge, which is reported to OpenTelemetry's error handler. Do not use a closed
// Monitor's name either, whose counters would start again from zero. To pause a
// dispatcher, keep its Monitor and set 0 workers.
func New(name string, options ...Option) (*Monitor, error) {
	cfg, err := newConfig(name, options)
	if err != nil {
		return nil, fmt.Errorf("dispatcher %q: %w", name, err)
	}
	m := &Monitor{
		failures: failures{typeOf: cfg.errorType, most: cfg.maxErrorTypes, names: map[string]string{}, counts: map[failure]int64{}},
		backlog:  backlog{explicit: cfg.queueSize, sources: map[any]*source{}},
		name:     semconv.DispatcherNameKey.String(name),
	}
	m.pool.init(cfg.workers, cfg.sized)
	m.types.init(cfg.maxEventTypes)
	m.claim = series.NewClaim(cfg.provider, ScopeName, name,
		fmt.Errorf("dispatcher %q: two Monitors of one MeterProvider have this name, so their series are merged: give each its own", name))
	if err := m.register(cfg); err != nil {
		m.claim.Release()
		return nil, fmt.Errorf("dispatcher %q: register metrics: %w", name, err)
	}
	if cfg.samplesPerMinute > 0 {
		m.sampler.start(cfg.samplesPerMinute, m.sample)
	}
	return m, nil
}

// inert reports whether m did not come from [New].
func (m *Monitor) inert() bool { return m == nil || m.claim == nil }

// lock takes m.mu, brings the pool up to date, and returns the time.
func (m *Monitor) lock() (now time.Duration) {
	m.mu.Lock()
	return m.pool.recall()
}

// Close stops sampling and ends the Monitor's series, except that histograms
// last as long as their MeterProvider. To export the final totals, flush the
// provider first. The Monitor is harmless to use afterwards.
func (m *Monitor) Close() error {
	if m.inert() || m.closed.Swap(true) {
		return nil
	}
	m.sampler.stop()
	m.claim.Release()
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
	m.lock()
	defer m.mu.Unlock()
	m.pool.workers, m.pool.sized = n, true
	return nil
}

func (m *Monitor) sample() sample {
	now := m.lock()
	_, wall := m.totals(now)
	paused := m.pool.workers == 0
	m.mu.Unlock()
	cpu, _ := m.threads.read()
	return sample{at: now, wall: wall, cpu: cpu, paused: paused}
}

// typeTotal is one type's events that have ended, and its busy time with work in flight.
type typeTotal struct {
	eventType *EventType
	events    int64
	busy      nanos
}

// totals adds up the types, and the whole. It needs the time from [Monitor.lock].
func (m *Monitor) totals(now time.Duration) ([]typeTotal, usage) {
	types := make([]typeTotal, len(m.types.all))
	for i, t := range m.types.all {
		types[i] = typeTotal{t, t.events, t.busy}
	}
	for _, l := range m.pool.lanes {
		for i, t := range l.tallies[:min(len(l.tallies), len(types))] {
			types[i].events += t.events
			types[i].busy.add(t.busy)
		}
	}
	for w := range m.pool.held {
		types[w.eventType.index].busy.add(now - w.start)
	}
	u := usage{available: m.pool.workerTime}
	for _, t := range types {
		u.spent = u.spent.plus(t.busy)
	}
	return types, u
}

// Snapshot is a Monitor's state at one moment. Its totals run from [New], and
// stop at the longest time.Duration.
type Snapshot struct {
	Time time.Time
	// Workers is at least 1 where the loops are the workers, even if all have ended.
	Workers, InFlight int
	// Events counts those that have ended, and Failures those that have failed.
	Events, Failures int64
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
	present    int // workers
	types      []typeTotal
	failures   map[failure]int64
}

func (m *Monitor) read() reading {
	r := reading{failures: m.failures.read()} // first, so that they are among the events
	for _, count := range r.failures {
		r.Failures += count
	}
	r.Utilization, r.CPUUtilization = m.sampler.utilization()

	now := m.lock()
	defer m.mu.Unlock()
	var u usage
	r.types, u = m.totals(now)
	r.Time, r.Workers, r.InFlight, r.present = m.pool.epoch.Add(now), m.pool.workers, len(m.pool.held), m.pool.present()
	r.BusyTime, r.WorkerTime, r.workerTime = u.spent.duration(), u.available.duration(), u.available
	for _, t := range r.types {
		r.Events += t.events
	}
	for w := range m.pool.held {
		r.OldestEventAge = max(r.OldestEventAge, now-w.start)
	}
	return r
}
