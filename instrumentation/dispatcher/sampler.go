package dispatcher

import (
	"fmt"
	"sync"
	"time"
)

// Utilization is a share of the last minute, from 0 to 1. In a Monitor's first
// minute it covers only the samples taken so far.
type Utilization struct {
	// Known is false before the first sample, with sampling off, after Close,
	// and when there was nothing to measure. Unknown is not idle.
	Known bool
	// Mean weighs each sample by the worker time it covers. Max is the highest.
	Mean, Max float64

	_ struct{} // so that fields can be added
}

// String returns text such as "25.0% (max 80.0%)", or "N/A".
func (u Utilization) String() string {
	if !u.Known {
		return "N/A"
	}
	return fmt.Sprintf("%.1f%% (max %.1f%%)", 100*u.Mean, 100*u.Max)
}

// sample is the running totals at one moment.
type sample struct {
	at        time.Duration
	wall, cpu usage
	paused    bool // there were no workers
}

// sampler keeps the last minute's samples. The zero sampler is off.
type sampler struct {
	quit, done chan struct{}

	mu      sync.Mutex
	samples []sample // oldest first; each pair of neighbours bounds an interval
}

func (s *sampler) start(perMinute int, take func() sample) {
	s.quit, s.done = make(chan struct{}), make(chan struct{})
	s.add(sample{}, perMinute)
	// A timer, not a ticker: a late tick would be followed by a short interval,
	// which one event could fill, and so make a false maximum.
	period := time.Minute / time.Duration(perMinute)
	timer := time.NewTimer(period)
	go func() {
		defer close(s.done)
		defer timer.Stop()
		for {
			select {
			case <-s.quit:
				return
			case <-timer.C:
				s.add(take(), perMinute)
				timer.Reset(period)
			}
		}
	}()
}

func (s *sampler) stop() {
	if s.quit == nil {
		return
	}
	close(s.quit)
	<-s.done
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples = nil
}

func (s *sampler) add(latest sample, perMinute int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples = append(s.samples, latest)
	// Age matters as well as count, because a starved process samples late.
	for len(s.samples) > perMinute+1 || len(s.samples) > 1 && s.samples[1].at <= latest.at-time.Minute {
		s.samples = s.samples[1:]
	}
}

func (s *sampler) utilization() (wall, cpu Utilization) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var byWall, byCPU summary
	for i := 1; i < len(s.samples); i++ {
		from, to := s.samples[i-1], s.samples[i]
		// Without workers, the only worker time is that of stray events, which would read as 100%.
		if !from.paused || !to.paused {
			byWall.add(from.wall, to.wall)
		}
		byCPU.add(from.cpu, to.cpu)
	}
	return byWall.utilization(), byCPU.utilization()
}

// summary adds up the intervals between samples.
type summary struct {
	total   usage
	highest float64
}

func (s *summary) add(from, to usage) {
	interval := usage{spent: to.spent.minus(from.spent), available: to.available.minus(from.available)}
	s.total = usage{spent: s.total.spent.plus(interval.spent), available: s.total.available.plus(interval.available)}
	if share, ok := interval.share(); ok {
		s.highest = max(s.highest, share)
	}
}

func (s *summary) utilization() Utilization {
	mean, known := s.total.share()
	return Utilization{Known: known, Mean: mean, Max: s.highest}
}

// share is unknown if no time was available. It is clamped because CPU time
// and wall time come from different clocks.
func (u usage) share() (float64, bool) {
	available := u.available.float()
	if available == 0 {
		return 0, false
	}
	return min(1, u.spent.float()/available), true
}
