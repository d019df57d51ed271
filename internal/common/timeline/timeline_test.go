package timeline

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	interval = 10 * time.Second
	year     = 365 * 24 * time.Hour
)

// receiver keeps the report with the latest moment, as a store does.
type receiver struct {
	Line
	now    time.Duration
	newest Moment
}

func (r *receiver) wall() time.Time { return time.Unix(1_800_000_000, 0).Add(r.now) }

// stamp is the reading of a clock that is off by so much.
func (r *receiver) stamp(off time.Duration) Stamp { return Stamp(r.wall().Add(off).UnixNano()) }

// takes reports whether a report replaces the one that is kept.
func (r *receiver) takes(at Stamp) bool {
	moment := r.Place(at, r.now, r.wall()).Moment(at)
	r.newest = max(r.newest, moment)
	return moment == r.newest
}

// next sends the next report, and returns whether it was taken.
func (r *receiver) next(off time.Duration) bool {
	r.now += interval
	return r.takes(r.stamp(off))
}

func running(t *testing.T, reports int, off time.Duration) *receiver {
	r := &receiver{}
	for range reports {
		assert.True(t, r.next(off))
	}
	return r
}

func TestAClockThatIsSet(t *testing.T) {
	for name, c := range map[string]struct {
		reports       int
		before, after time.Duration
		missed        int
	}{
		"back, to before its first report":   {3, 0, -time.Hour, 1},
		"back, to a time that it reported":   {1000, 0, -time.Hour, 1},
		"back by half a minute":              {10, 0, -31 * time.Second, 1},
		"right, after being ahead":           {1000, time.Hour, 0, 0},
		"right, after being behind":          {10, -time.Hour, 0, 0},
		"years ahead":                        {10, 0, 50 * year, 0},
		"back, and still ahead":              {10, 10 * time.Hour, 9 * time.Hour, 1},
		"to 1970":                            {10, 0, -1_799_990_000 * time.Second, 1},
		"right, after one report from ahead": {1, 50 * year, 0, 0},
	} {
		r := running(t, c.reports, c.before)
		before := r.stamp(c.before)
		for i := range 20 {
			assert.Equal(t, i >= c.missed, r.next(c.after), "%s, report %d", name, i)
			if i > c.missed {
				assert.False(t, r.takes(before), "%s: the last report before it, sent again", name)
			}
		}
	}
}

func TestOneReportFromTheFuture(t *testing.T) {
	for _, off := range []time.Duration{0, -time.Hour} {
		for _, future := range []Stamp{1_900_000_000e9, math.MaxInt64, math.MaxUint64} {
			r := running(t, 5, off)
			old := r.stamp(off - interval)
			assert.True(t, r.takes(future))
			assert.False(t, r.takes(old))
			assert.True(t, r.next(off))
			assert.False(t, r.takes(future), "sent again")
			assert.False(t, r.takes(old))
			assert.True(t, r.next(off))
		}
	}
}

func TestOneReportFromLongAgoReplacesNothing(t *testing.T) {
	r := running(t, 3, 0)
	for range 3 {
		assert.False(t, r.takes(r.stamp(-time.Hour)))
		assert.False(t, r.takes(r.stamp(interval-time.Hour)))
		assert.True(t, r.next(0))
	}
}

func TestReportsThatAreReplayedAtTheirOwnPace(t *testing.T) {
	r := running(t, 10, 0)
	for range 8 {
		assert.False(t, r.next(-10*interval))
	}
}

func TestLateRetriesAfterABacklog(t *testing.T) {
	r := &receiver{}
	for age := 28 * interval; age >= 0; age -= interval {
		assert.True(t, r.takes(r.stamp(-age)))
	}
	assert.False(t, r.takes(r.stamp(-30*interval)))
	r.now += interval
	assert.False(t, r.takes(r.stamp(-30*interval)))
}

// Each report is delayed by chance for up to five minutes, and may come twice.
func TestAnOldReportNeverReplacesANewerOne(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		off := []time.Duration{0, time.Hour, -time.Hour, 90 * time.Second}[seed%4]
		r, due := &receiver{}, map[time.Duration][]Stamp{}
		var newest Stamp
		for ; r.now < time.Hour; r.now += time.Second {
			for _, at := range due[r.now] {
				assert.Equal(t, at >= newest, r.takes(at), "seed %d, at %v", seed, r.now)
				newest = max(newest, at)
			}
			if r.now%interval == 0 {
				newest = r.stamp(off) + Stamp(random.IntN(1e6))
				assert.True(t, r.takes(newest), "seed %d, at %v", seed, r.now)
				for range random.IntN(3) {
					again := r.now + time.Duration(1+random.IntN(300))*time.Second
					due[again] = append(due[again], newest)
				}
			}
		}
	}
}
