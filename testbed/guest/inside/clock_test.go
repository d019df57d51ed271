//go:build inside

package inside_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestTheWallClockIsStepped(t *testing.T) {
	const quota = 0.2
	cg := harness.NewCgroups(t)
	group := "docker/" + harness.NewID()
	_, sink := scrape(t)
	cg.Make(group)
	cg.SetQuota(group, quota, 20*time.Millisecond)
	cg.Burn(group)
	sink.Fresh(t)
	last := sink.Fresh(t).One(t, "container.cpu.time")
	for _, step := range []time.Duration{time.Hour, -2 * time.Hour} {
		now := syscall.NsecToTimeval(time.Now().Add(step).UnixNano())
		harness.Must(t, syscall.Settimeofday(&now))
		for stepped := false; !stepped; {
			points := sink.Next(t)
			points.WantSound(t)
			p := points.One(t, "container.cpu.time")
			stepped = p.Time.Sub(last.Time).Abs() > 30*time.Minute
			// Timed by the wall clock, the rate would be negative or a thousandth of this.
			if usage := points.One(t, "container.cpu.usage").Value; p.Value < last.Value || stepped && usage < quota/100 {
				t.Errorf("across a step of %v: %v CPUs, and the counter went from %v to %v", step, usage, last.Value, p.Value)
			}
			last = p
		}
	}
}
