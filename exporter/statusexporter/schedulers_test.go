package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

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

func TestAnySchedulerIsASourceButNoHost(t *testing.T) {
	r := newRig(`
		@ .scheduler.name=unheard_of
		.source.status 1 .source.name=unheard_of .source.state=unavailable .source.remedy=ask
		@ .cluster.name=east host.name=a
		.source.status 1 .source.name=docker .source.state=ok
		.node.capacity 4 p=x r=cpu`)
	assert.Equal(t, []string{"unheard_of: unheard_of []", "docker [a]"}, lines(r.page().Sources.Rows, func(s view.Source) string { return fmt.Sprint(s.Name, " ", s.Hosts.Rows) }))
	assert.Equal(t, "unheard_of: unheard_of is not shown in full: ask.", r.notices())
}

// overlapping has a partition, all, whose nodes count in cpu, and one, cpu, that has a further node of gpu's.
const overlapping = `
	@ .cluster.name=c .scheduler.name=s
	.cluster.capacity 16 p=cpu r=cpu
	.cluster.allocated 8 p=cpu r=cpu
	.cluster.nodes 2 p=cpu .node.state=mixed
	.partition.capacity 24 p=cpu r=cpu
	.partition.allocated 9 p=cpu r=cpu
	.partition.capacity 32 p=all r=cpu
	.partition.allocated 10 p=all r=cpu
	.queue.allocated 8 p=all r=cpu q=bio
	.queue.allocated 2 p=all r=cpu q=bio.lab
	.queue.waiting 7 p=all q=bio .wait.reason=JobHeldUser
	.queue.waiting 0 p=all q=bio .wait.reason=Priority
	.queue.waiting 9 p=all q=bio .wait.reason=Resources
	.dispatcher.cycle.depth 51 .dispatcher.name=backfill
	.dispatcher.cycle.queued 14 .dispatcher.name=backfill
	.dispatcher.cycle.exits 5 .dispatcher.name=backfill .exit.reason=end_of_job_queue
	.dispatcher.cycle.exits %[1]d .dispatcher.name=backfill .exit.reason=bf_max_time
	.dispatcher.busy.time 99 .dispatcher.name=rpc .event.type=OLD
	.dispatcher.busy.time %[1]d .dispatcher.name=rpc .event.type=NEW`

func TestOverlappingPartitionsAndCycles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(fmt.Sprintf(overlapping, 1))
		r.every(10*time.Second, 1, fmt.Sprintf(overlapping, 2))
		partitions := r.page().Schedulers.Rows[0].Partitions
		assert.Equal(t, []string{"all cpu: N/A / 10 / 32", "cpu cpu: N/A / 8 / 16"}, figures(partitions))
		assert.Equal(t, []string{"bio 0 25%", "bio.lab 0 6.2%"}, lines(partitions.Rows[0].Queues.Rows, func(q view.Queue) string { return fmt.Sprint(q.Name, " ", q.Depth, " ", q.Absolute) }))
		for _, want := range []string{
			"all all its nodes also count in other partitions", "whole partition: 9 of 24 CPU allocated", "16 waiting 9 Resources 7 JobHeldUser",
			"last cycle: 51 looked at, 14 queued stops at: bf_max_time N/A", "most time: NEW",
		} {
			assert.Contains(t, r.text(t, "/"), want)
		}
	})
}

func TestASchedulerThatMeasuresNothingShowsItsHostsUse(t *testing.T) {
	scheduler := fmt.Sprintf(overlapping, 1)
	r := newRig(scheduler, node("a", "cpu", 8, 4, 3), node("z", "all", 8, 4, 3))
	shown := func() []string { return figures(r.page().Schedulers.Rows[0].Partitions) }
	assert.Equal(t, []string{"all cpu: N/A / 10 / 32", "cpu cpu: ≥ 3 / 8 / 16"}, shown(), "one of two nodes is measured")
	r.send(node("b", "cpu", 8, 4, 2))
	assert.Equal(t, "cpu cpu: 5 / 8 / 16", shown()[1])
	assert.Contains(t, r.text(t, "/"), "used as measured on 2 hosts")
	r.send(strings.Replace(scheduler, ".cluster.name=c", ".cluster.name=d", 1))
	assert.Equal(t, "cpu cpu: N/A / 8 / 16", shown()[1], "the hosts could be either cluster's")
}

func TestTheDefaultPartitionsUseIsShownWhereItsHostsReadTheSameScheduler(t *testing.T) {
	const cluster = `
		@ .cluster.name=c .scheduler.name=s
		.cluster.capacity 8 p=default r=cpu
		.cluster.allocated 4 p=default r=cpu
		.queue.allocated 2 p=default r=cpu q=a
		.queue.waiting 0 p=default q=a
		@ .cluster.name=c .scheduler.name=quotas
		.queue.guaranteed 6 p=default r=cpu q=a`
	const readsIt = "\n.source.status 1 .source.name=s .source.state=ok"
	r := newRig(cluster, node("a", "default", 8, 4, 3)+readsIt)
	shown := func() []string {
		return lines(r.page().Schedulers.Rows, func(s view.Scheduler) string { return fmt.Sprint(s.Name, figures(s.Partitions)) })
	}
	assert.Equal(t, []string{"c · quotas[]", "c · s[default cpu: 3 / 4 / 8]"}, shown())
	assert.Contains(t, r.text(t, "/"), "a guaranteed 6 CPU N/A N/A N/A N/A")
	assert.Contains(t, r.text(t, "/"), "a N/A 25% 2 CPU 0")
	r.send(node("stranger", "default", 8, 4, 3))
	assert.Equal(t, "c · s[default cpu: N/A / 4 / 8]", shown()[1])
}
