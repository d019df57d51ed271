package dispatcher

import (
	"math"
	"math/bits"
	"time"
)

// nanos is a total of nanoseconds in 128 bits. A time.Duration would overflow
// after 11 days of 10,000 workers.
type nanos struct{ hi, lo uint64 }

// add adds d, which is not negative.
func (n *nanos) add(d time.Duration) {
	var carry uint64
	n.lo, carry = bits.Add64(n.lo, uint64(d), 0)
	n.hi += carry
}

// addTimes adds d for each of count workers.
func (n *nanos) addTimes(d time.Duration, count int) {
	hi, lo := bits.Mul64(uint64(d), uint64(count))
	*n = n.plus(nanos{hi, lo})
}

func (n nanos) plus(more nanos) nanos {
	lo, carry := bits.Add64(n.lo, more.lo, 0)
	return nanos{n.hi + more.hi + carry, lo}
}

func (n nanos) minus(earlier nanos) nanos {
	lo, borrow := bits.Sub64(n.lo, earlier.lo, 0)
	return nanos{n.hi - earlier.hi - borrow, lo}
}

func (n nanos) float() float64 { return float64(n.hi)*(1<<64) + float64(n.lo) }

func (n nanos) seconds() float64 { return n.float() / 1e9 }

// duration stops at the longest time.Duration.
func (n nanos) duration() time.Duration {
	if n.hi > 0 || n.lo > math.MaxInt64 {
		return math.MaxInt64
	}
	return time.Duration(n.lo)
}

// usage is time spent, and the time there was to spend. Both only grow.
type usage struct{ spent, available nanos }
