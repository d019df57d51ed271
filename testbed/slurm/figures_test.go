//go:build slurm

package slurm

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random work")
	record = flag.Bool("record", false, "save the replies as this release's test data")
)

const (
	sourceStatus = "headroom.source.status"
	byState      = "headroom.source.state"
	byDispatcher = "headroom.dispatcher.name"
	events       = "headroom.dispatcher.events"
	busyTime     = "headroom.dispatcher.busy.time"
)

// hostile would each filter or reshape a reply, if it reached a command.
var hostile = []string{
	"SQUEUE_USERS=nobody", "SQUEUE_PARTITION=debug", "SQUEUE_STATES=CD", "SQUEUE_ARRAY=1", "SQUEUE_FORMAT=%i",
	"SLURM_TIME_FORMAT=relative", "SLURM_BITSTR_LEN=4", "SLURM_CLUSTERS=other", "SLURM_JSON=compact", "SLURM_CONF=/nowhere",
}

func TestRandomWork(t *testing.T) {
	c, r := startCluster(t, ""), rand.New(rand.NewPCG(*seed, 0))
	t.Logf("Slurm %s, seed %d", c.version, *seed)
	_, sink := c.collect("", hostile...)
	c.agree(sink)

	c.churn(r, 40)
	c.agree(sink)

	// One node is drained with jobs on it, and one without.
	c.run("scontrol", "update", "NodeName=g1,c1", "State=DRAIN", "Reason=CPUAlloc=99 State=IDLE")
	for id := range strings.FieldsSeq(c.run("squeue", "-ah", "-w", "c1", "-o", "%F")) {
		c.run("scancel", id)
		delete(c.jobs, id)
	}
	for range 30 {
		c.submit(c.randomJob(r))
	}
	before, want := c.agree(sink)
	for _, k := range []slurmtest.Key{
		{Metric: "cluster.nodes", Partition: "debug", Of: "drained"}, {Metric: "cluster.nodes", Partition: "gpu", Of: "draining"},
		{Metric: "cluster.allocated", Partition: "gpu", Of: "gpu"},
	} {
		require.Positive(t, want.table[k], "the work did not reach %v", k)
	}
	require.Positive(t, before.Select("headroom.queue.pending", "headroom.partition", "*").Sum())
	if *record {
		time.Sleep(3 * time.Second) // for backfill to look at the new jobs
		_, want = c.agree(sink)
		slurmtest.Record(t, c.version, c.run, want.table)
	}

	end(c.controller, syscall.SIGTERM)
	restarted := time.Now()
	c.startController()
	after, _ := c.agree(sink)
	for _, p := range after.Select(busyTime) {
		require.WithinRange(t, p.Start, restarted.Add(-time.Second), p.Time, p.Series())
	}

	c.run("scontrol", "update", "NodeName=g1,c1", "State=RESUME")
	for range 3 {
		c.churn(r, 15)
		c.agree(sink)
	}
}

// squeue shows what these jobs asked for, which is not what they hold.
func TestExclusiveAndSuspendedJobs(t *testing.T) {
	c := startCluster(t, "")
	_, sink := c.collect("")
	c.submit(job{account: "whole", partitions: "gpu", args: "--exclusive -w g2 --gres=gpu:1 --mem=0", tasks: 1})
	id := c.submit(job{account: "paused", partitions: "gpu", args: "-w g1 -c 4 --gres=gpu:2 --mem=2G", tasks: 1})
	c.awaitRunning(2)
	c.run("scontrol", "suspend", id)
	points, _ := c.agree(sink)
	points.Want(t, 16, "headroom.queue.allocated", "headroom.queue", "whole", "headroom.resource.type", "cpu")
	points.Want(t, 0, "headroom.queue.allocated", "headroom.queue", "paused", "headroom.resource.type", "cpu")
	for _, resource := range []string{"cpu", "memory", "gpu", "fpga"} {
		require.InDelta(t, points.Select("headroom.cluster.allocated", "headroom.resource.type", resource).Sum(),
			points.Select("headroom.queue.allocated", "headroom.resource.type", resource).Sum(), 0, resource)
	}
}

// squeue's line for each of these jobs says something other than what it waits for.
func TestDemandThatSqueueMisstates(t *testing.T) {
	c := startCluster(t, "")
	_, sink := c.collect("")
	await := func(account string, cpus, jobs float64) {
		t.Helper()
		sink.Fresh(t)
		sink.Await(t, fmt.Sprint(account, " to wait for ", cpus, " CPUs"), func(p metricstest.Points) bool {
			p = p.Select("", "headroom.queue", account)
			return p.Select("headroom.queue.pending", "headroom.resource.type", "cpu").Sum() == cpus && p.Select("headroom.queue.waiting").Sum() == jobs
		})
	}
	array := c.submit(job{account: "array", partitions: "gpu", args: "-c 8 --mem=1G --array=1-100%5"})
	c.awaitRunning(4)
	await("array", 8, 96)
	c.run("scontrol", "update", "JobId="+array+"_50", "Nice=5")
	await("array", 8, 96)

	c.submit(job{account: "pergpu", partitions: "gpu", args: "--gpus=2 --cpus-per-gpu=6 --mem=1G"})
	await("pergpu", 12, 1)

	first := c.submit(job{partitions: "cpu", args: "--hold"})
	c.submit(job{account: "never", partitions: "cpu", args: "--begin=now+4 --dependency=afterok:" + first})
	c.run("scancel", first)
	time.Sleep(5 * time.Second) // until its start time has passed
	await("never", 0, 1)
}

func (c *cluster) awaitRunning(jobs int) {
	harness.Eventually(c.t, "the jobs to run", func() bool { return len(strings.Fields(c.run("squeue", "-ah", "-t", "R", "-o", "%i"))) == jobs })
}

func TestTextCannotForgeAField(t *testing.T) {
	c := startCluster(t, "")
	_, sink := c.collect("")
	forged := "9|N/A|RUNNING|gpu|cpu=999,mem=1T|N/A|N/A|N/A|N/A|N/A|*|1|1|g1|1|1||None|victim@"
	account := strings.ToLower("x@\n" + forged + "\n|") // as Slurm keeps it
	id := c.submit(job{account: account, partitions: "cpu", args: "-c 2 --mem=1G", tasks: 1})
	c.run("scontrol", "update", "JobId="+id, "Comment=\n"+forged, "Name=|\n"+forged)
	c.run("scontrol", "update", "NodeName=c1", "Comment=CPUAlloc=7\nNodeName=fake CPUAlloc=0 CPUEfctv=64 RealMemory=1 AllocMem=0 State=IDLE Partitions=gpu BootTime=1")
	c.awaitRunning(1)
	points, _ := c.agree(sink)
	require.Equal(t, []string{account}, points.Distinct("headroom.queue"))
}

// counters reads sdiag. A key is a dispatcher, then an event type or the text of a line.
func (c *cluster) counters() map[[2]string]float64 {
	text, found := c.run("sdiag"), map[[2]string]float64{}
	text, _, _ = strings.Cut(text, "statistics by user")
	_, schedulers, _ := strings.Cut(text, "Main schedule")
	main, backfill, _ := strings.Cut(schedulers, "Backfilling stats")
	for name, section := range map[string]string{"main": main, "backfill": backfill} {
		for _, m := range regexp.MustCompile(`(?m)^\t([A-Za-z_ ]+): *(\d+)$`).FindAllStringSubmatch(section, -1) {
			found[[2]string{name, m[1]}] = c.number(m[2])
		}
	}
	for _, m := range regexp.MustCompile(`(\w+) +\( *\d+\) count:(\d+) +ave_time:\d+ +total_time:(\d+)`).FindAllStringSubmatch(text, -1) {
		found[[2]string{"rpc count", m[1]}], found[[2]string{"rpc time", m[1]}] = c.number(m[2]), c.number(m[3])
	}
	return found
}

func TestSchedulersAgreeWithSdiag(t *testing.T) {
	c := startCluster(t, "SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0,bf_max_job_test=5,bf_node_space_size=100")
	_, sink := c.collect("")
	for range 12 {
		c.submit(job{partitions: "debug", args: "-c 8 --mem=1G -t 5"})
	}
	sink.Await(t, "backfill to see every waiting job", func(p metricstest.Points) bool {
		return p.Select("headroom.dispatcher.cycle.queued", byDispatcher, "backfill").Sum() == 11 && p.Select(events, byDispatcher, "backfill").Sum() > 2
	})
	before, points, after := c.counters(), sink.Fresh(t), c.counters()
	between := func(p metricstest.Point, low, high float64) {
		t.Helper()
		require.Positive(t, low, p.Series())
		require.True(t, low <= p.Value && p.Value <= high, "%s = %v, want %v to %v", p.Series(), p.Value, low, high)
	}
	for _, name := range []string{"main", "backfill"} {
		count, mean := [2]string{name, "Total cycles"}, [2]string{name, "Mean cycle"}
		between(points.One(t, events, byDispatcher, name), before[count], after[count])
		between(points.One(t, busyTime, byDispatcher, name), (before[count]*before[mean]-after[count])/1e6, after[count]*(after[mean]+1)/1e6)
		between(points.One(t, "headroom.dispatcher.utilization", byDispatcher, name), 1e-9, 1)
	}
	const submit = "REQUEST_SUBMIT_BATCH_JOB"
	points.Want(t, 12, events, byDispatcher, "rpc", "headroom.event.type", submit)
	points.Want(t, after[[2]string{"rpc time", submit}]/1e6, busyTime, "headroom.event.type", submit)
	points.WantNone(t, "headroom.dispatcher.utilization", byDispatcher, "rpc")
	points.Want(t, after[[2]string{"backfill", "Last depth cycle"}], "headroom.dispatcher.cycle.depth", byDispatcher, "backfill")
	require.Less(t, after[[2]string{"backfill", "Last depth cycle"}], 11.0)
	if hit := [2]string{"backfill", "Hit bf_max_job_test"}; c.version >= "23.11" {
		between(points.One(t, "headroom.dispatcher.cycle.exits", byDispatcher, "backfill", "headroom.exit.reason", "bf_max_job_test"), before[hit], after[hit])
	} else {
		points.WantNone(t, "headroom.dispatcher.cycle.exits")
	}

	// From here on, no counter may step back and keep its start time.
	last := map[string]metricstest.Point{}
	follow := func(points metricstest.Points) {
		for _, p := range points {
			if was := last[p.Series()]; p.Kind == metricstest.Counter && p.Value < was.Value {
				require.True(t, p.Start.After(was.Start), "%s fell from %v to %v", p.Series(), was.Value, p.Value)
			}
			last[p.Series()] = p
		}
	}
	follow(points)
	c.run("sdiag", "-r")
	sink.Await(t, "a new start time", func(p metricstest.Points) bool {
		follow(p)
		return p.One(t, events, byDispatcher, "main").Start.After(points.One(t, events, byDispatcher, "main").Time)
	})
	c.run("scontrol", "reconfigure")
	for range 10 {
		follow(sink.Next(t))
	}
}

// The README's command, on a node where the commands find slurm.conf themselves.
func TestOneCommandShowsTheCluster(t *testing.T) {
	c := startCluster(t, "")
	c.submit(job{account: "physics", partitions: "gpu", args: "--gres=gpu:3"})
	c.awaitRunning(1)
	require.Contains(t, harness.Block(t, "README.md", "sh", "SCHEDULER"), "make run SCHEDULER=slurm")
	opts := harness.AsNobody(t)
	opts.Args, opts.Env = []string{"--config", "builtin:slurm"}, []string{"SLURM_CONF=" + c.conf}
	collector := harness.Start(t, opts)
	harness.Eventually(t, "the cluster on the page", func() bool {
		page := harness.Get("http://" + collector.StatusAddr)
		return strings.Contains(page, "physics") && strings.Contains(page, "backfill")
	})
	require.Regexp(t, fmt.Sprintf(`(?m)^headroom_cluster_allocated\{.*headroom_partition=%q.*headroom_resource_type=%[1]q.*\} 3\b`, "gpu"), collector.Prometheus())
}
