package account

import (
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// Owner is whose a workload is, in one partition. Any of its names may be empty.
type Owner struct {
	Partition                       string
	User, Account, Namespace, Queue string
	// Overflow stands for all the partition's owners that are past the limit. It has no names.
	Overflow bool
}

// Column is one of the things that are counted of an owner, for each Resource.
type Column uint8

// The columns.
const (
	Allocated     Column = iota
	Unmeasured           // the part of Allocated whose use is unknown
	UsedOfGrant          // use by workloads whose grant is known
	UsedUngranted        // use by the others
	numColumns
)

// Charge holds amounts times seconds.
type Charge [numColumns]Amounts

// NewCharge returns the charge for a grant that was held for some seconds, and for the use in that time, which is an
// amount times seconds. Covered says that a grant which is unknown is in some other workload's charge.
func NewCharge(granted *Amounts, covered Flags, seconds measure.Seconds, used *Amounts) (c Charge) {
	for r := range numResources {
		grant, known := granted[r].Get()
		if known {
			c[Allocated][r] = measure.Some(grant * float64(seconds))
		}
		switch {
		case !used[r].Known() && c[Allocated][r].Or(0) > 0:
			c[Unmeasured][r] = c[Allocated][r]
		case known || covered[r]:
			c[UsedOfGrant][r] = used[r]
		case r != GPU || used[r].Or(0) > 0: // on most hosts, using no GPU is no news
			c[UsedUngranted][r] = used[r]
		}
	}
	return c
}

// Add adds what is known of other.
func (c *Charge) Add(other *Charge) {
	for column := range c {
		c[column].Add(&other[column])
	}
}

// Idle returns what was held, measured and not used. It is unknown unless there is both a grant and a use to compare.
func (c *Charge) Idle(r Resource) measure.Opt[float64] {
	if !c[Allocated][r].Known() || !c[UsedOfGrant][r].Known() {
		return measure.Opt[float64]{}
	}
	return measure.Some(max(c[Allocated][r].Or(0)-c[Unmeasured][r].Or(0)-c[UsedOfGrant][r].Or(0), 0))
}

// OwnerRules bound the owners' counters.
type OwnerRules struct {
	// Limit is the most owners that have counters of their own. If it is 0, nothing is counted.
	Limit int
	// ZeroFor is how long a new counter reads 0, so that a backend sees it rise from there.
	ZeroFor time.Duration
	// ExpireAfter is how long an owner's counters stand still before they end.
	ExpireAfter time.Duration
}

// Owners keeps counters that outlive the workloads behind them.
type Owners struct {
	rules     OwnerRules
	byOwner   map[Owner]*ownerBook
	books     []*ownerBook // oldest first
	overflows int
	now, last time.Time // of this round and the one before
	counters  int       // in the last round
}

type ownerBook struct {
	owner    Owner
	counters [numColumns][numResources]counter
	active   time.Time // when it was last charged, or had a counter held at 0
}

type counter struct {
	total   float64
	started time.Time // zero if the counter does not exist
	shown   time.Time // first
}

// OwnerCounter is one counter's reading.
type OwnerCounter struct {
	// Owner is the same pointer for all of one owner's counters, which are adjacent.
	Owner    *Owner
	Column   Column
	Resource Resource
	Started  time.Time
	Value    float64
}

// NewOwners returns an empty set of counters.
func NewOwners(rules OwnerRules) *Owners {
	return &Owners{rules: rules, byOwner: map[Owner]*ownerBook{}}
}

// Begin starts a round of charges, which cover the time since the round before.
func (o *Owners) Begin(now time.Time) {
	if o.last, o.now = o.now, now; o.last.IsZero() {
		o.last = now
	}
}

// Charge adds to an owner's counters, or to the overflow's if there is no room for them.
func (o *Owners) Charge(owner Owner, c *Charge) {
	if o.rules.Limit == 0 {
		return
	}
	var book *ownerBook
	for column := range c {
		for r := range c[column] {
			amount, known := c[column][r].Get()
			if !known {
				continue
			}
			if book == nil {
				book = o.bookOf(owner)
				book.active = o.now
			}
			counter := &book.counters[column][r]
			if counter.total += amount; counter.started.IsZero() {
				counter.started, counter.shown = o.last, o.now
			}
		}
	}
}

func (o *Owners) bookOf(owner Owner) *ownerBook {
	book := o.byOwner[owner]
	switch {
	case book != nil:
		return book
	case !owner.Overflow && len(o.books)-o.overflows >= o.rules.Limit:
		return o.bookOf(Owner{Partition: owner.Partition, Overflow: true})
	case owner.Overflow && o.overflows >= manyPartitions && owner.Partition != semconv.AnyPartition:
		return o.bookOf(Owner{Partition: semconv.AnyPartition, Overflow: true})
	case owner.Overflow:
		o.overflows++
	}
	book = &ownerBook{owner: owner}
	o.byOwner[owner], o.books = book, append(o.books, book)
	return book
}

// manyPartitions is more than one host's jobs name, unless a label that is not a partition's is taken for one.
const manyPartitions = 100

// Overflowing reports whether some owners have lately been past the limit.
func (o *Owners) Overflowing() bool { return o.overflows > 0 }

// End ends the round, and returns every counter.
func (o *Owners) End() []OwnerCounter {
	all := make([]OwnerCounter, 0, o.counters)
	o.books = slices.DeleteFunc(o.books, func(book *ownerBook) (expired bool) {
		// By the round before, so that the last value is given at least twice however far apart the rounds are.
		if o.last.Sub(book.active) < o.rules.ExpireAfter {
			all = o.read(book, all)
			return false
		}
		if delete(o.byOwner, book.owner); book.owner.Overflow {
			o.overflows--
		}
		return true
	})
	o.counters = len(all)
	return all
}

func (o *Owners) read(book *ownerBook, all []OwnerCounter) []OwnerCounter {
	for column := range numColumns {
		for r := range numResources {
			c := &book.counters[column][r]
			if c.started.IsZero() {
				continue
			}
			if c.started.UnixNano() > o.now.UnixNano() { // the wall clock was stepped back
				c.started = o.now
			}
			value := c.total
			if age := o.now.Sub(c.shown); age < o.rules.ZeroFor || age == 0 {
				value, book.active = 0, o.now
			}
			all = append(all, OwnerCounter{&book.owner, column, r, c.started, value})
		}
	}
	return all
}
