//go:build linux && cgo

package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	// A card that has not answered for slowAfter is degraded, and for hungAfter failed.
	// A healthy driver can hold its lock for seconds while a large process exits.
	slowAfter = 2 * time.Second
	hungAfter = 10 * time.Second
	// closeWait is how long Close waits for the driver to be let go of.
	closeWait = 500 * time.Millisecond
)

// Monitor follows a host's GPUs in the background. Begin, Wait and Close are
// for one goroutine, and none of them calls the driver.
type Monitor struct {
	env
	opts    Options
	stop    context.CancelFunc
	closing <-chan struct{}
	running sync.WaitGroup
	recount signal // asks for the cards to be counted
	changed signal // tells Wait to look again

	begun time.Time
	known map[string]knownCard // by UUID

	mu      sync.Mutex // never held during a driver call; guards the rest, and the workers' shared fields
	round   int
	state   DriverState
	version string
	calling time.Time // since when the supervisor has been in the driver; zero if it is not
	workers []*worker
	epoch   int // counts attachments
}

// knownCard lets a card that no longer answers keep its identity.
type knownCard struct {
	identities []Identity // the card's, then its instances'
	epoch      int        // in which it last answered
	lost       bool       // while the driver was working
}

// signal wakes a goroutine. Signals that it has not seen yet count as one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start attaches to the driver in the background, and keeps trying while there is none.
func Start(opts Options) *Monitor {
	now, proc := time.Now(), procFS(filepath.Join(opts.Root, "proc"))
	boot := proc.bootTime()
	loaded := now
	if !boot.IsZero() && boot.Before(now) {
		loaded = boot
	}
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{
		env:  env{want: opts.Want, log: &notices{Logger: opts.Log}, history: newHistory(loaded, now), proc: proc, boot: boot},
		opts: opts, stop: stop, closing: ctx.Done(), recount: make(signal, 1), changed: make(signal, 1),
		known: map[string]knownCard{}, calling: now,
	}
	if proc.outsideHostPIDNamespace() {
		m.want.Processes, m.want.Shares = false, false
	}
	m.running.Go(func() { m.supervise(ctx) })
	return m
}

// Begin asks every card for a reading, and returns at once.
func (m *Monitor) Begin() {
	m.begun = time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.round++
	for _, w := range m.workers {
		w.wake.send()
	}
	m.recount.send()
}

// Wait returns what the cards have answered. It does not wait for one that was already
// stuck at Begin. An answer that comes too late serves the next reading, if that is late too.
func (m *Monitor) Wait(ctx context.Context) Reading {
	ctx, cancel := context.WithDeadline(ctx, m.begun.Add(m.opts.Patience))
	defer cancel()
	for ctx.Err() == nil && m.expecting() {
		select {
		case <-m.changed:
		case <-ctx.Done():
		}
	}
	return m.collect(time.Now())
}

func (m *Monitor) expecting() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	stuck := func(since time.Time) bool { return !since.IsZero() && m.begun.Sub(since) > m.opts.Patience }
	if m.state == "" {
		return !stuck(m.calling)
	}
	return slices.ContainsFunc(m.workers, func(w *worker) bool { return w.served < m.round && !stuck(w.calling) })
}

// Close lets go of the driver. It leaves a call that hangs behind.
func (m *Monitor) Close(ctx context.Context) {
	m.stop()
	done := make(chan struct{})
	go func() { m.running.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(closeWait):
	}
}

// update changes the shared state and has Wait look at it.
func (m *Monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.changed.send()
}

func (m *Monitor) collect(now time.Time) Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := Reading{Driver: m.state, DriverVersion: m.version}
	r.ProcessesHidden = len(m.workers) > 0 && m.opts.Want.Processes && !m.want.Processes
	if m.state != DriverAttached && !m.calling.IsZero() && now.Sub(m.calling) > slowAfter {
		r.Driver, r.Err = DriverFailing, fmt.Errorf("the NVIDIA driver has not answered for %s", now.Sub(m.calling).Round(time.Second))
	}
	cards := map[string][]Device{}
	switch r.Driver {
	case DriverAbsent:
		r.Capacity = measure.Some[Cards](0)
	case DriverReleased, "":
		clear(m.known) // cards may be taken out now
	case DriverAttached:
		m.collectCards(&r, cards, now)
	}

	for uuid, k := range m.known {
		switch {
		case cards[uuid] != nil:
		case r.Driver == DriverAttached && k.epoch != m.epoch && !k.lost:
			delete(m.known, uuid) // the new driver has no such card
		default:
			k.lost = k.lost || r.Driver == DriverAttached
			m.known[uuid] = k
			cards[uuid] = k.devices(Failed)
		}
	}
	for _, devices := range slices.SortedFunc(maps.Values(cards), func(a, b []Device) int {
		return cmp.Or(cmp.Compare(a[0].Index, b[0].Index), cmp.Compare(a[0].UUID, b[0].UUID))
	}) {
		devices[0].Xids = m.history.xidsOf(devices[0].UUID)
		r.Devices = append(r.Devices, devices...)
	}
	return r
}

// collectCards takes the workers' outcomes, and adds to cards those that are not gone.
func (m *Monitor) collectCards(r *Reading, cards map[string][]Device, now time.Time) {
	var errs []error
	nameless, working := 0, len(m.workers) == 0
	for index, w := range m.workers {
		devices, err := m.collectCard(w, now)
		if err != nil {
			errs = append(errs, fmt.Errorf("GPU %d: %w", index, err))
		}
		switch {
		case len(devices) > 0:
			cards[devices[0].UUID] = devices
		case w.fault == nil:
			nameless++
		}
		working = working || w.fault == nil && w.silence(now) <= hungAfter
	}
	r.Err = errors.Join(errs...)
	if working {
		r.Capacity = measure.Some(Cards(len(cards) + nameless))
	} else if driverGone(r.Err) {
		r.Driver = DriverFailing
	}
}

func (m *Monitor) collectCard(w *worker, now time.Time) ([]Device, error) {
	out := w.outcome
	w.outcome = nil
	if out != nil && len(out.devices) > 0 {
		k := knownCard{epoch: m.epoch}
		for _, d := range out.devices {
			k.identities = append(k.identities, d.Identity)
		}
		m.known[k.identities[0].UUID] = k
		return out.devices, out.broken
	}

	var k knownCard
	if id := w.shared.identity.Load(); id != nil {
		if k = m.known[id.UUID]; len(k.identities) <= 1 {
			k.identities = []Identity{*id}
		}
		k.epoch = m.epoch
		m.known[id.UUID] = k
	}
	if out != nil || w.fault != nil {
		return nil, w.fault
	}
	var health Health
	var err error
	if silent := w.silence(now); silent > slowAfter {
		health, err = Degraded, fmt.Errorf("no answer from the driver for %s", silent.Round(time.Second))
		if silent > hungAfter {
			health = Failed
		}
	}
	return k.devices(health), err
}

func (k knownCard) devices(health Health) []Device {
	devices := make([]Device, len(k.identities))
	for i, id := range k.identities {
		devices[i] = Device{Identity: id, Health: health}
	}
	return devices
}
