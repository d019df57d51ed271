//go:build linux && cgo

package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// tick is how often the supervisor looks at the release file and at the workers.
	tick = time.Second
	// maxRetry is the longest pause between attempts to attach.
	maxRetry = 30 * time.Second
	maxCards = 256
)

var errReleased = errors.New("released")

// worker is the goroutine that makes all calls about one card.
type worker struct {
	shared *sharedCard
	wake   signal

	// Guarded by the monitor's mu.
	calling time.Time // since when it has been in the driver; zero if it is not
	served  int       // the last round answered
	outcome *outcome  // not collected yet
	fault   error     // of the last outcome
}

// silence is how long the worker's present call has lasted.
func (w *worker) silence(now time.Time) time.Duration {
	if w.calling.IsZero() {
		return 0
	}
	return now.Sub(w.calling)
}

// supervise attaches to the driver whenever that is possible and allowed.
func (m *Monitor) supervise(ctx context.Context) {
	var failingSince, retry time.Time
	for ctx.Err() == nil {
		if exists(m.opts.ReleaseFile) {
			m.setState(DriverReleased)
			failingSince, retry = time.Time{}, time.Time{}
		} else if now := time.Now(); !now.Before(retry) {
			err := m.attach(ctx)
			if ctx.Err() != nil {
				return
			}
			if errors.Is(err, errReleased) {
				continue
			}
			m.explain(err)
			if failingSince.IsZero() || time.Since(now) > maxRetry {
				failingSince = time.Now()
			}
			retry = time.Now().Add(min(time.Since(failingSince)/8, maxRetry))
		}
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		}
	}
}

func (m *Monitor) setState(state DriverState) {
	m.update(func() { m.state, m.calling = state, time.Time{} })
}

// explain records why there is no attachment, and logs each reason once.
func (m *Monitor) explain(err error) {
	state := DriverFailing
	if driverGone(err) {
		m.history.driverGone(time.Now())
	}
	switch {
	case errors.Is(err, errStale):
	case errors.Is(err, errNoLibrary) && !kernelDriverLoaded(m.opts.Root):
		state = DriverAbsent
		if m.log.First("absent") {
			m.log.Infof("Found no NVIDIA driver (%v), so no GPUs are reported until one appears. "+
				"If its library is elsewhere, set gpu.library_path.", err)
		}
	case errors.Is(err, errNoLibrary):
		if m.log.First("no library") {
			m.log.Warnf("This host has an NVIDIA driver, but no GPUs are reported without its library (%v). Set gpu.library_path; "+
				"in a container, use the NVIDIA runtime with NVIDIA_DRIVER_CAPABILITIES=utility.", err)
		}
	case m.log.First(err.Error()):
		m.log.Warnf("Cannot read GPUs, and will keep trying: %v. See whether nvidia-smi works for the collector's user.", err)
	}
	m.setState(state)
}

// attach reads the cards until it must let go of the driver, and returns why.
func (m *Monitor) attach(ctx context.Context) error {
	m.update(func() { m.calling = time.Now() })
	s, err := theLibrary().join(ctx, m.opts.Library)
	if err != nil {
		return err
	}
	if s.path != m.opts.Library && m.log.First("other library") {
		m.log.Warnf("Using %s, not %s: a process can load only one NVML. Restart the collector to change it.", s.path, m.opts.Library)
	}
	ctx, cancel := context.WithCancel(ctx)
	a := &attachment{Monitor: m, session: s}
	err = a.serve(ctx)
	released := errors.Is(err, errReleased)
	if !released && ctx.Err() == nil {
		s.staleSince.CompareAndSwap(nil, new(time.Now()))
	}
	cancel()

	m.running.Go(func() { // Shutdown under a running call could crash, so it waits, if need be for good
		a.working.Wait()
		s.unlock()
	})
	if released {
		m.update(func() { m.state, m.workers, m.calling = "", nil, time.Now() })
		a.awaitRelease()
	} else {
		m.update(func() { m.state, m.workers = DriverFailing, nil })
	}
	return err
}

// attachment is a monitor's part in one session.
type attachment struct {
	*Monitor
	session *session
	working sync.WaitGroup
}

// awaitRelease keeps the state from reading "released" before it is true.
func (a *attachment) awaitRelease() {
	for began := time.Now(); exists(a.opts.ReleaseFile); {
		select {
		case <-a.session.ended:
			a.log.Infof("Let go of the NVIDIA driver until %s is removed.", a.opts.ReleaseFile)
			return
		case <-a.closing:
			return
		case <-time.After(tick):
		}
		if time.Since(began) > slowAfter && a.log.First("cannot release") {
			a.log.Warnf("Cannot let go of the NVIDIA driver: a call to it hangs, or another receiver uses it. Stop the collector to reset the GPU.")
		}
	}
}

func (a *attachment) serve(ctx context.Context) error {
	if err := a.count(ctx, true); err != nil {
		return err
	}
	attached, failure := time.Now(), make(chan error, 1)
	a.working.Go(func() { failure <- a.keepCounting(ctx) }) // apart, so that the release file is seen even if that hangs
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-failure:
			return err
		case <-ticker.C:
		}
		if exists(a.opts.ReleaseFile) {
			return errReleased
		}
		// A new Init can bring back a lost card, but could cost the working ones their readings.
		if err := a.commonFault(); driverGone(err) || err != nil && time.Since(attached) > maxRetry {
			return err
		}
		if a.session.staleSince.Load() != nil {
			return errStale
		}
	}
}

// keepCounting counts the cards at each scrape, until that fails.
func (a *attachment) keepCounting(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.recount:
			if err := a.count(ctx, false); err != nil {
				return err
			}
		}
	}
}

// commonFault returns the cards' faults if every card has one.
func (a *attachment) commonFault() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.workers) == 0 || slices.ContainsFunc(a.workers, func(w *worker) bool { return w.fault == nil }) {
		return nil
	}
	if i := slices.IndexFunc(a.workers, func(w *worker) bool { return driverGone(w.fault) }); i >= 0 {
		return a.workers[i].fault
	}
	return a.workers[0].fault
}

// count starts a worker for each index that has none.
func (a *attachment) count(ctx context.Context, first bool) error {
	s := a.session
	if !s.gate.lock(ctx) {
		return ctx.Err()
	}
	c := &caller{lib: s.library}
	n, ok := get(c, "nvmlDeviceGetCount", s.api.DeviceGetCount)
	err := c.last
	var version string
	if ok && first {
		version = text(c, "nvmlSystemGetDriverVersion", s.api.SystemGetDriverVersion)
	}
	s.gate.unlock()
	switch {
	case !ok && (first || driverGone(err)):
		return err
	case !ok: // the cards that we know may still answer
		return nil
	case n > maxCards:
		return fmt.Errorf("the driver counts %d GPUs, and the limit is %d", n, maxCards)
	}
	if first {
		a.log.Infof("Attached to NVIDIA driver %s. GPUs found: %d.", version, n)
		if n > 0 && a.opts.Want.Processes && !a.want.Processes && a.log.First("pid namespace") {
			a.log.Warnf("GPU use is not attributed to containers, because the collector is outside the host's PID namespace. " +
				"To turn attribution on, run it with --pid=host (Docker, Podman) or hostPID: true (Kubernetes).")
		}
	}
	a.update(func() {
		if first {
			a.state, a.version, a.calling = DriverAttached, version, time.Time{}
			a.epoch++
		}
		for index := len(a.workers); index < n && ctx.Err() == nil; index++ {
			w := &worker{shared: s.sharedCard(index), wake: make(signal, 1)}
			k := &card{env: &a.env, session: s, shared: w.shared, index: index, driver: driverVersion(a.version)}
			a.workers = append(a.workers, w)
			a.working.Go(func() { a.work(ctx, w, k) })
		}
	})
	return nil
}

// work polls a card, and reads it whenever a round has begun.
func (a *attachment) work(ctx context.Context, w *worker, k *card) {
	defer func() {
		if k.handle != nil { // else it holds nothing, and need not queue behind a call that hangs
			w.shared.calls.lock(context.Background())
			defer w.shared.calls.unlock()
			k.close()
		}
	}()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-timer.C:
		}
		var round, served int
		a.update(func() { w.calling, round, served = time.Now(), a.round, w.served })
		if !w.shared.calls.lock(ctx) {
			return
		}
		if round > served {
			out := k.read()
			a.update(func() { w.outcome, w.fault, w.served = &out, out.fault, round })
		}
		timer.Reset(k.poll())
		w.shared.calls.unlock()
		a.update(func() { w.calling = time.Time{} })
	}
}
