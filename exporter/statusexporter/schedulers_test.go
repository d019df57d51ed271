package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

func TestTheClustersOfOneProcessStayApart(t *testing.T) {
	r := newRig(`
		@ service.name=federation
		.cluster.capacity 8 p=default r=cpu .cluster.name=east
		.cluster.capacity 4 p=default r=cpu .cluster.name=west
		.dispatcher.utilization 0.5 .dispatcher.name=loop
		.cluster.allocated 1 p=default r=cpu .cluster.name=west
		.cluster.allocated 2 p=default r=cpu .cluster.name=east`)
	got := lines(r.page().Schedulers.Rows, func(s view.Scheduler) string {
		return fmt.Sprint(s.Name, figures(s.Partitions), len(s.Dispatchers.Rows))
	})
	want := []string{"east[default cpu: N/A / 2 / 8] 0", "federation[] 1", "west[default cpu: N/A / 1 / 4] 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThePageShowsWhatWaitsFailsAndIsUnavailable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const report = `
			@ service.name=s
			.cluster.capacity 8 p=gpu r=cpu
			.cluster.largest_free 3 p=gpu r=cpu
			.cluster.capacity 0 p=gpu r=gpu
			.cluster.unavailable 4 p=gpu r=gpu
			.queue.waiting 2 p=* q=root
			.queue.waiting 3 p=* q=root .wait.reason=quota
			.queue.waiting.age 600 p=* q=root
			.dispatcher.workers 8 .dispatcher.name=pool
			.dispatcher.workers.busy 3 .dispatcher.name=pool
			.dispatcher.failures %[1]d .dispatcher.name=pool .event.type=a error.type=x
			.dispatcher.failures %[1]d .dispatcher.name=pool .event.type=a error.type=y`
		r := newRig(fmt.Sprintf(report, 10))
		r.every(10*time.Second, 1, fmt.Sprintf(report, 30))
		text := r.text(t, "/")
		for _, want := range []string{"most free on one node: 3 CPU", "4 GPU unavailable", "5 waiting, the oldest for 10 min", "workers busy: 3 of 8", "failures/s: 4"} {
			if !strings.Contains(text, want) {
				t.Errorf("the page lacks %q:\n%s", want, text)
			}
		}
	})
}
