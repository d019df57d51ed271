// Package latest keeps the latest value of each series that the status page
// shows. Adding to it is cheap: all sums and sorting are left to the reader.
package latest

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

const (
	// sweepEvery only frees memory: a reader never sees what is stale.
	sweepEvery = 30 * time.Second
	// remembered is how long a sender is listed as silent once its values have gone.
	remembered = 10 * time.Minute
)

// Loss is a reason for which points are refused.
type Loss uint8

// The reasons.
const (
	ContainersFull Loss = iota // the series limit leaves no room for some containers
	OwnersFull                 // nor for some owners
	Full                       // nor for hosts and schedulers
	LongLabel                  // a label is longer than MaxLabel
	DeltaLevel                 // an amount came as changes, which do not tell what it is now
	ContainersShed             // memory or CPU is short
	OwnersShed
	numLosses
)

func (l Loss) reason() vitals.Reason {
	return [numLosses]vitals.Reason{
		ContainersFull: vitals.NoRoomDetail, ContainersShed: vitals.NoRoomDetail, OwnersFull: vitals.NoRoomOwner, OwnersShed: vitals.NoRoomOwner,
		Full: vitals.NoRoomSums, LongLabel: vitals.TooLarge, DeltaLevel: vitals.Unsupported,
	}[l]
}

// Store holds the latest values. It is safe for concurrent use.
type Store struct {
	// These may be set before it is used. Component is its name on the Board.
	Component string
	Board     *vitals.Board
	Pressure  func() pressure.Level

	specs      map[string]*spec
	seed       maphash.Seed
	epoch      time.Time // of the store's clock, which is monotonic
	maxSeries  int
	staleAfter time.Duration

	mu      sync.Mutex
	senders map[senderKey]*Sender
	// size counts series and senders, since a silent sender has no series and still takes room.
	size       int
	seriesOf   [numSubjects]int // of containers and of owners
	endings    endings
	swept      time.Duration
	admitUntil [numLosses]time.Duration
	strain     pressure.Strain
	batches    uint64
}

// NewStore returns a store of at most maxSeries series, which are dropped staleAfter
// they last arrived. If that is 0, it follows each sender's interval.
func NewStore(maxSeries int, staleAfter time.Duration) *Store {
	s := &Store{
		Board: &vitals.Board{},
		specs: specsByName(), seed: maphash.MakeSeed(), epoch: time.Now(),
		maxSeries: maxSeries, staleAfter: staleAfter, senders: map[senderKey]*Sender{},
		endings: endings{keys: map[endingKey]bool{}},
	}
	s.Pressure = func() pressure.Level { return s.Board.Memory.Level() }
	return s
}

// Contents is all that is fresh in a store, in no order.
type Contents struct {
	Hosts, Schedulers []*Sender
	// Rivalled lists the schedulers whose resource several processes send.
	Rivalled []*Sender
	Endings  []*Ending
	// Silent lists the senders that have stopped lately.
	Silent []Silence
	// Behind lists those that send, but whose latest report is long out of date.
	Behind []Silence
	// Drops and Exports are the collector's own.
	Drops   []vitals.Drop
	Exports []vitals.Export
	// Overrun says that containers give way for want of CPU.
	Overrun bool
	// Component is the store's name among the Drops.
	Component string
	// Losses says why points have been refused lately.
	Losses    []Loss
	MaxSeries int
	// Age is the store's.
	Age time.Duration
}

// Silence is a sender from which nothing new has come for a time.
type Silence struct {
	*Sender
	Scheduler bool
	For       time.Duration
}

// Read calls read with the contents. Add waits meanwhile, and read may keep nothing but strings and endings.
func (s *Store) Read(read func(Contents)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Since(s.epoch)
	s.sweep(now)
	c := Contents{MaxSeries: s.maxSeries, Age: now, Endings: s.endings.all(), Drops: s.Board.Drops(), Exports: s.Board.Exports(), Component: s.Component}
	c.Overrun = s.Board.Memory.IsOverrun()
	for key, sender := range s.senders {
		if behind := sender.lag.of(now); !s.isSilent(sender, now) && sender.lag.of(sender.arrived) > s.patience(&sender.pace) {
			c.Behind = append(c.Behind, Silence{sender, key.scheduler, behind})
		}
		switch {
		case s.isSilent(sender, now):
			c.Silent = append(c.Silent, Silence{sender, key.scheduler, now - sender.arrived})
		case key.scheduler:
			c.Schedulers = append(c.Schedulers, sender)
			if now < sender.rivals.until {
				c.Rivalled = append(c.Rivalled, sender)
			}
		default:
			c.Hosts = append(c.Hosts, sender)
		}
	}
	for loss, until := range s.admitUntil {
		if now < until {
			c.Losses = append(c.Losses, Loss(loss))
		}
	}
	read(c)
}

// Upkeep is to be called once a second. It frees memory even while no batch arrives, as when the memory limiter refuses them all.
func (s *Store) Upkeep() {
	const whenShort = 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	now, level := time.Since(s.epoch), s.Pressure()
	if s.strain.Lasts(level) && s.seriesOf[aContainer] > 0 {
		s.Board.Drop(s.Component, ContainersShed.reason(), s.seriesOf[aContainer])
		s.admitUntil[ContainersShed] = now + time.Minute
		s.count(aContainer, -s.seriesOf[aContainer])
		for _, sender := range s.senders {
			if sender.Containers != nil {
				sender.Containers = map[string]*Container{}
			}
		}
	}
	if since := now - s.swept; since >= sweepEvery || since >= whenShort && level >= pressure.DropContainers {
		s.sweep(now)
	}
}

func (s *Store) patience(p *pace) time.Duration {
	if s.staleAfter > 0 {
		return s.staleAfter
	}
	return p.patience()
}

func (s *Store) isSilent(sender *Sender, now time.Duration) bool {
	return now-sender.arrived > s.patience(&sender.pace)
}

func (s *Store) sweep(now time.Duration) {
	s.swept = now
	s.endings.sweep(now)
	// Silent senders give way to live ones when there is no room.
	crowded := now < s.admitUntil[Full] || s.Pressure() >= pressure.OnlySums
	for key, sender := range s.senders {
		s.dropStale(sender, now)
		if s.isSilent(sender, now) && (crowded || s.isSilent(sender, now-remembered)) {
			delete(s.senders, key)
			s.size--
		}
	}
}

func (s *Store) dropStale(sender *Sender, now time.Duration) {
	var oldest [numMetrics]time.Duration
	for m := range oldest {
		oldest[m] = now - s.patience(sender.paceOf(Metric(m)))
	}
	sender.reports.settle(now)
	drop := func(set Set, of subject) {
		for key, series := range set {
			if series.arrived < oldest[key.Metric] || sender.reports.leftOut(key.Metric, series.moment) {
				delete(set, key)
				s.count(of, -1)
			}
		}
	}
	drop(sender.Series, aHost)
	for id, c := range sender.Containers {
		if drop(c.Series, aContainer); len(c.Series) == 0 {
			delete(sender.Containers, id)
		}
	}
	for key, o := range sender.Owners {
		if drop(o.Series, anOwner); len(o.Series) == 0 {
			delete(sender.Owners, key)
		}
	}
}

// dropOne deletes containers or owners until it has freed a series, if any of them has one.
func (s *Store) dropOne(of subject) {
	for _, sender := range s.senders {
		var freed int
		if of == aContainer {
			freed = dropFirst(sender.Containers, func(c *Container) Set { return c.Series })
		} else {
			freed = dropFirst(sender.Owners, func(o *Owner) Set { return o.Series })
		}
		if s.count(of, -freed); freed > 0 {
			return
		}
	}
}

func dropFirst[K comparable, V *Container | *Owner](members map[K]V, series func(V) Set) (freed int) {
	for key, member := range members {
		if delete(members, key); len(series(member)) > 0 {
			return len(series(member))
		}
	}
	return 0
}

func (s *Store) count(of subject, n int) {
	s.size += n
	if of == aContainer || of == anOwner {
		s.seriesOf[of] += n
	}
}
