package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// tick is how often the supervisor looks at the release file and has the cards listed.
	tick = time.Second
	// maxRetry is the longest pause between attempts to attach.
	maxRetry = 30 * time.Second
	// MaxCards is the most cards of one vendor.
	MaxCards = 256
)

// supervisor keeps a monitor attached to one vendor's driver, whenever that is possible and allowed.
type supervisor struct {
	vendor  Vendor
	driver  Driver
	env     *Env
	changed signal
	running *sync.WaitGroup

	round    atomic.Int64 // counts the readings that were asked for
	standing atomic.Pointer[standing]
}

// standing is what a supervisor publishes.
type standing struct {
	state   DriverState
	calling time.Time // since when it has been attaching or letting go; zero if it is not
	epoch   int       // counts the sessions
	workers []*worker
}

func newSupervisor(vendor Vendor, env *Env, changed signal, running *sync.WaitGroup) *supervisor {
	s := &supervisor{vendor: vendor, driver: vendor.Driver(env), env: env, changed: changed, running: running}
	s.standing.Store(&standing{calling: env.Started})
	return s
}

func (s *supervisor) publish(change func(*standing)) {
	next := *s.standing.Load()
	change(&next)
	s.standing.Store(&next)
	s.changed.send()
}

// rest publishes a state in which there are no workers.
func (s *supervisor) rest(state DriverState) {
	s.publish(func(next *standing) { *next = standing{state: state, epoch: next.epoch} })
}

// beginRound is for the monitor's goroutine. A worker that is not published yet sees the round when it starts.
func (s *supervisor) beginRound() {
	s.round.Add(1)
	for _, w := range s.standing.Load().workers {
		w.wake.send()
	}
}

func (s *supervisor) mustRelease() bool {
	if s.vendor.ReleaseFile == "" {
		return false
	}
	_, err := os.Stat(s.vendor.ReleaseFile)
	return err == nil
}

func (s *supervisor) run(ctx context.Context) {
	var failingSince, retry time.Time
	for ctx.Err() == nil {
		if s.mustRelease() {
			state := DriverReleased
			if s.driver.Absent() {
				state = DriverAbsent
			}
			s.rest(state)
			failingSince, retry = time.Time{}, time.Time{}
		} else if now := time.Now(); !now.Before(retry) {
			err := s.attach(ctx)
			if ctx.Err() != nil || errors.Is(err, ErrReleased) {
				continue
			}
			s.explain(err)
			if failingSince.IsZero() || time.Since(now) > maxRetry {
				failingSince = time.Now()
			}
			retry = time.Now().Add(min(time.Since(failingSince)/8, maxRetry))
		}
		pause := tick
		if s.standing.Load().state == DriverAbsent {
			pause = max(tick, time.Until(retry)) // there is nothing to let go of, and each wake-up costs as much as several containers
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// explain publishes why there is no session, and logs each reason once.
func (s *supervisor) explain(err error) {
	absent, news := isAbsent(err), s.env.Log.First(err.Error())
	if absent || errors.Is(err, ErrGone) {
		s.env.Counters.restart(time.Now())
	}
	if absent {
		if s.rest(DriverAbsent); news {
			s.env.Log.Infof("%v", err)
		}
	} else if s.rest(DriverFailing); news {
		s.env.Log.Warnf("Cannot read %s GPUs, and will keep trying: %v", s.vendor.Name, err)
	}
}

// attach has the cards read until it must let go of the driver, and returns why.
func (s *supervisor) attach(ctx context.Context) error {
	s.publish(func(next *standing) { next.calling = time.Now() })
	session, err := s.driver.Attach(ctx)
	if err != nil {
		return err
	}
	var calls sync.WaitGroup
	cause := s.serve(ctx, session, &calls)
	closed := make(chan struct{})
	s.running.Go(func() { // closing under a running call could crash, so it waits, if need be for good
		calls.Wait()
		session.Close(ctx, cause)
		close(closed)
	})
	if errors.Is(cause, ErrReleased) {
		s.publish(func(next *standing) { *next = standing{calling: time.Now(), epoch: next.epoch} })
		s.awaitRelease(ctx, closed)
	}
	return cause
}

// awaitRelease keeps the state from reading "released" before it is true.
func (s *supervisor) awaitRelease(ctx context.Context, closed <-chan struct{}) {
	for began := time.Now(); s.mustRelease(); {
		select {
		case <-closed:
			if ctx.Err() == nil {
				s.env.Log.Infof("Let go of the %s driver until %s is removed.", s.vendor.Name, s.vendor.ReleaseFile)
			}
			return
		case <-ctx.Done():
			return
		case <-time.After(tick):
		}
		if time.Since(began) > slowAfter && s.env.Log.First("cannot release") {
			s.env.Log.Warnf("Cannot let go of the %s driver: a call to it hangs, or another receiver uses it. Stop the collector to reset the GPU.", s.vendor.Name)
		}
	}
}

// placeList is the result of a Session's List.
type placeList struct {
	places []string
	err    error
}

// serve keeps a worker at each place until the session must end. calls counts the goroutines that may be in the driver.
func (s *supervisor) serve(ctx context.Context, session Session, calls *sync.WaitGroup) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listed := make(chan placeList, 1)
	list := func() { // apart, so that the release file is seen even if it hangs
		calls.Go(func() {
			places, err := session.List(ctx)
			listed <- placeList{places, err}
		})
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	list()
	for attached, listing := time.Now(), true; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case l := <-listed:
			if listing = false; l.err != nil {
				return l.err
			}
			if len(l.places) > MaxCards {
				return fmt.Errorf("the driver lists %d GPUs, and the limit is %d", len(l.places), MaxCards)
			}
			for _, w := range s.staff(session, l.places) {
				var working context.Context
				working, w.stop = context.WithCancel(ctx)
				calls.Go(func() { w.run(working, &s.round, s.changed) })
			}
		case <-ticker.C:
			if s.mustRelease() {
				return ErrReleased
			}
			// A new session can bring back a lost card, but could cost the working ones their readings.
			if err := commonFault(s.standing.Load().workers); errors.Is(err, ErrGone) || err != nil && time.Since(attached) > maxRetry {
				return err
			}
			if !listing {
				listing = true
				list()
			}
		}
	}
}

// staff publishes a worker for each place, stops the others, and returns those that must be started.
func (s *supervisor) staff(session Session, places []string) (fresh []*worker) {
	before := s.standing.Load()
	workers := make([]*worker, len(places))
	for i, place := range places {
		if old := slices.IndexFunc(before.workers, func(w *worker) bool { return w.place == place }); old >= 0 {
			workers[i] = before.workers[old]
		} else {
			workers[i] = newWorker(lineKey{s.vendor.Name, place}, session)
			fresh = append(fresh, workers[i])
		}
	}
	for _, w := range before.workers {
		if !slices.Contains(workers, w) {
			w.stop()
		}
	}
	s.publish(func(next *standing) {
		if next.state != DriverAttached {
			next.epoch++
		}
		next.state, next.calling, next.workers = DriverAttached, time.Time{}, workers
	})
	return fresh
}

// commonFault returns the cards' fault if every card has one.
func commonFault(workers []*worker) (common error) {
	for _, w := range workers {
		fault := w.answer.Load().Fault
		if fault == nil {
			return nil
		}
		if common == nil || errors.Is(fault, ErrGone) {
			common = fault
		}
	}
	return common
}
