package statusexporter

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// since returns a scheduler's point, of a process that starts now.
func since(point string) string {
	return fmt.Sprintf("@ service.name=s\n%s start=%d\n", point, time.Now().Unix())
}

const someCapacity, someEvents = ".cluster.capacity 8 p=x r=cpu", ".dispatcher.events 5 .dispatcher.name=d"

func TestSchedulersThatShareAResource(t *testing.T) {
	for name, points := range map[string][]string{
		"capacity":         {someCapacity, someCapacity},
		"dispatchers":      {someEvents, someEvents},
		"other partitions": {someCapacity, ".cluster.capacity 8 p=y r=cpu"},
		"five":             {someEvents, someEvents, someEvents, someEvents, someEvents},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig()
				reports := lines(points, func(point string) string { time.Sleep(time.Second); return since(point) })
				for range 3 {
					for _, report := range reports {
						r.every(interval, 1, report)
					}
				}
				assert.Contains(t, r.notices(), "s is the name of more than one scheduler")
				r.every(interval, 15, reports[0])
				assert.Empty(t, r.notices(), "the others have stopped")
			})
		})
	}
}

func TestOneSchedulerIsNotTakenForTwo(t *testing.T) {
	for name, reportsOf := range map[string]func() []pmetric.Metrics{
		"restarts, whose last reports come after the next start": func() (all []pmetric.Metrics) {
			old := since(someCapacity)
			for range 5 {
				time.Sleep(interval)
				next := since(someCapacity)
				for _, report := range []string{old, next, old, next, next} {
					time.Sleep(time.Second)
					all = append(all, batch(report))
				}
				old = next
			}
			return all
		},
		"two meter providers, and a partition that came later, in batches": func() (all []pmetric.Metrics) {
			reports := lines([]string{someCapacity, someEvents, ".cluster.capacity 8 p=y r=cpu"}, func(point string) string { time.Sleep(time.Minute); return since(point) })
			for range 10 {
				time.Sleep(interval)
				all = append(all, batch(reports[2]), batch(reports[0]))
				time.Sleep(time.Second)
				all = append(all, batch(reports[1]))
			}
			return all
		},
	} {
		for _, lag := range []int{0, 3} {
			t.Run(fmt.Sprint(name, ", and again ", lag, " batches later"), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, reports := newRig(), reportsOf()
					for i, md := range reports {
						time.Sleep(time.Second)
						r.Add(md)
						r.Add(reports[max(i-lag, 0)])
						require.Empty(t, r.notices(), "batch %d", i)
					}
				})
			})
		}
	}
}

func TestASilentSchedulerIsNamedWithItsKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pools, quotas = "@ .cluster.name=c .scheduler.name=pools\n" + someCapacity, "\n@ .cluster.name=c .scheduler.name=quotas\n" + someCapacity
		r := newRig()
		r.every(interval, 3, pools+quotas)
		r.every(interval, 4, pools)
		assert.Equal(t, "c · quotas has sent nothing for 40 s.", r.notices())
	})
}
