package account

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

var unknown measure.Opt[float64]

func TestMeterSpansAMissedReading(t *testing.T) {
	var m Meter
	at := time.Now()
	for i, step := range []struct {
		total measure.Opt[measure.Seconds]
		after time.Duration
		want  measure.CPUs // -1 for unknown
	}{
		{measure.Some[measure.Seconds](10), 0, -1},
		{measure.Opt[measure.Seconds]{}, time.Second, -1},
		{measure.Some[measure.Seconds](13), time.Second, 1.5},
		{measure.Some[measure.Seconds](14), 0, -1},
		{measure.Some[measure.Seconds](1), time.Second, -1},
		{measure.Some[measure.Seconds](1), time.Second, 0},
	} {
		at = at.Add(step.after)
		if got := m.Advance(step.total, at).Or(-1); got != step.want {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
}

func TestCompleteConvertsOnlyWhatIsCertain(t *testing.T) {
	byDefault := CPUShare{Host: measure.Some(8), Percentage: 50}
	configured := CPUShare{Host: measure.Some(8), Percentage: 50, VCores: measure.Some(16.0)}
	one := measure.Some(1.0)
	for _, c := range []struct {
		share       CPUShare
		grant, want Amounts
	}{
		{byDefault, Amounts{CPU: one}, Amounts{CPU: one, VCore: one}},
		{byDefault, Amounts{VCore: one}, Amounts{VCore: one}},
		{configured, Amounts{CPU: one}, Amounts{CPU: one, VCore: measure.Some(4.0)}},
		{configured, Amounts{VCore: one}, Amounts{CPU: measure.Some(0.25), VCore: one}},
		{configured, Amounts{}, Amounts{}},
	} {
		if got := c.share.Complete(c.grant); got != c.want {
			t.Errorf("%+v of %v: got %v, want %v", c.share, c.grant, got, c.want)
		}
	}
}

func TestAHostInSeveralPartitionsCountsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		l := NewLedger("home")
		var wantUsed, wantAllocated float64
		var want Count
		for range rng.IntN(8) {
			used, granted := rng.Float64(), unknown
			if wantUsed += used; rng.IntN(2) == 0 {
				granted = measure.Some(float64(rng.IntN(3)))
				wantAllocated += granted.Or(0)
				want.GrantKnown++
			} else {
				want.GrantUnknown++
			}
			l.Add(Entry{Partition: []string{"home", "batch", "debug"}[rng.IntN(3)], Used: &Amounts{CPU: measure.Some(used)}, Allocated: &Amounts{CPU: granted}})
		}
		var capacity, used, system, allocated, utilization float64
		var got Count
		for _, row := range l.Rows(Supplies{CPU: {Capacity: measure.Some(16.0), Busy: measure.Some(10.0)}}, true) {
			if row.Resource != CPU {
				continue
			}
			n := row.Containers.Or(Count{})
			if n.GrantUnknown == 0 && !row.Allocated.Known() || n.GrantUnknown > 0 && row.Allocated == measure.Some(0.0) {
				t.Fatalf("allocated is %v for %+v", row.Allocated, n)
			}
			got = Count{got.GrantKnown + n.GrantKnown, got.GrantUnknown + n.GrantUnknown}
			capacity, used, system = capacity+row.Capacity.Or(0), used+row.Used.Or(0), system+row.SystemUsed.Or(0)
			allocated, utilization = allocated+row.Allocated.Or(0), utilization+float64(row.Utilization.Or(0))
		}
		off := math.Abs(used-wantUsed) + math.Abs(used+system-10) + math.Abs(utilization-wantUsed/16)
		if capacity != 16 || allocated != wantAllocated || got != want || off > 1e-9 {
			t.Fatalf("capacity %v, used %v of %v, system %v, allocated %v of %v, %+v of %+v", capacity, used, wantUsed, system, allocated, wantAllocated, got, want)
		}
	}
}
