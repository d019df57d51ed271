package slurmreceiver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

func TestWhatIsDemand(t *testing.T) {
	tomorrow := fmt.Sprint("EligibleTime=", time.Now().Add(24*time.Hour).Unix())
	for _, c := range []struct {
		reason string
		demand bool
		fields []string
	}{
		{"Priority", true, []string{"Reason=Priority"}},
		{"QOSMaxJobsPerUserLimit", true, []string{"Reason=QOSMaxJobsPerUserLimit"}},
		{"", true, []string{"Reason=BeginTime"}}, // the time has come
		{"JobHeldUser", false, []string{"Reason=JobHeldUser", "PriorityLong=0", "EligibleTime=N/A"}},
		{"JobHeld", false, []string{"Reason=launch failed requeued held", "PriorityLong=0"}},
		{"Dependency", false, []string{"Reason=None", "Dependency=afterok:4(unfulfilled)", "EligibleTime=N/A"}},
		{"DependencyNeverSatisfied", false, []string{"Reason=DependencyNeverSatisfied", "Dependency=afterok:4(failed)", "EligibleTime=N/A"}},
		{"DependencyNeverSatisfied", false, []string{"Reason=DependencyNeverSatisfied", "Dependency=afterok:4(failed)"}},
		{"", true, []string{"Reason=DependencyNeverSatisfied"}}, // it has been taken away
		{"BeginTime", false, []string{"Reason=None", tomorrow}},
	} {
		points := withJobs(t, job(c.fields...))
		require.Equal(t, map[string]float64{c.reason: 1}, byValue(points.Select(waiting), byReason), c.fields)
		require.Equal(t, c.demand, points.One(t, pending, byType, "cpu").Value == 2, c.fields)
		require.Equal(t, c.demand, points.Has(age), c.fields)
	}
}

func TestAnArrayKeepsALimitThatSqueueDrops(t *testing.T) {
	task := running("n1", "ArrayTaskID=2")
	r := newRig(t, "", madeUp(t, replies{slurmtest.Jobs: job("ArrayTaskID=6-100%5") + strings.Repeat(task, 4)}))
	r.scrape().Want(t, 2, pending, byType, "cpu")
	folded := job("ArrayTaskID=1,6-100", "Reason=Resources,BeginTime")
	for _, c := range []struct {
		running int
		cpus    float64
	}{{3, 4}, {3, 4}, {6, 192}, {3, 192}} { // six show that the limit was lifted
		r.Set(replies{slurmtest.Jobs: folded + strings.Repeat(task, c.running)})
		r.scrape().Want(t, c.cpus, pending, byType, "cpu")
	}
}

func TestCPUsThatComeWithGPUs(t *testing.T) {
	for _, each := range []string{"gres:gpu:6", "gres/gpu:6"} {
		fields := []string{"tres-per-job=gres/gpu:a100:3", "cpus-per-tres=" + each}
		points := withJobs(t, job(fields...), running("n1", fields...), job("Account=bio", fields[1]))
		points.Want(t, 18, pending, byType, "cpu", byQueue, "ml")
		points.Want(t, 2, held, byType, "cpu", byQueue, "ml")
		points.Want(t, 2, pending, byType, "cpu", byQueue, "bio")
	}
}

func TestTheAgeIsTheOldestDemands(t *testing.T) {
	p := withJobs(t, job("EligibleTime=1700000300"), job("EligibleTime=1700000200"), job("EligibleTime=1700000100", "PriorityLong=0"), running("n1")).One(t, age)
	require.InDelta(t, p.Time.Sub(time.Unix(1700000200, 0)).Seconds(), p.Value, 0.001)
}

func TestWhatAJobHoldsInEachState(t *testing.T) {
	for state, want := range map[string]map[string]float64{
		"RUNNING": {"cpu": 2, "memory": gib, "gpu": 1}, "CONFIGURING": {"cpu": 2, "memory": gib, "gpu": 1}, "SUSPENDED": {"memory": gib, "gpu": 1}, "COMPLETING": {},
	} {
		require.Equal(t, want, byValue(withJobs(t, running("n2", "State="+state, "tres-per-node=gres/gpu")).Select(held), byType), state)
	}
	points := newRig(t, "", madeUp(t, replies{slurmtest.Jobs: running("n1", "State=NOVEL") + running("n1", "Account=bio")})).fail(`"NOVEL"`)
	require.Equal(t, []string{"bio"}, points.Select(held).Distinct(byQueue))
}

func TestASoleTenantHoldsWhatItsNodesGaveOut(t *testing.T) {
	busy := []string{"Gres=gpu:4", "GresUsed=gpu:4", "CPUAlloc=16"}
	exclusive := running("n[1-2]", "tres-alloc=cpu=32,mem=1G", "tres-per-node=gres/gpu:1", "NumNodes=2")
	r := newRig(t, "", madeUp(t, replies{slurmtest.Nodes: node("n1", busy...) + node("n2", busy...), slurmtest.Jobs: exclusive}))
	r.scrape().Want(t, 8, held, byType, "gpu")
	r.Set(replies{slurmtest.Jobs: exclusive + running("n2", "Account=bio")})
	r.scrape().Want(t, 2, held, byType, "gpu", byQueue, "ml")
}

func TestWhatIsNotScheduledIsLeftOut(t *testing.T) {
	all := madeUp(t, replies{slurmtest.Nodes: node("n1", "Gres=bw:no_consume:4G"), slurmtest.Jobs: job("tres-per-node=gres/bw:1G")})
	points := newRig(t, "", withSetting(all, "SelectTypeParameters", "CR_CORE")).scrape()
	require.Equal(t, []string{"cpu"}, points.Select(pending).Distinct(byType))

	// 22.05 prints no SelectTypeParameters where there is none.
	points = newRig(t, "", withSetting(withSetting(all, "SelectTypeParameters", ""), "SelectType", "select/linear")).scrape()
	require.Equal(t, []string{"cpu"}, points.Select(pending).Distinct(byType))
}

func TestAQueueEndsWithOneZero(t *testing.T) {
	r := newRig(t, "", madeUp(t, replies{slurmtest.Jobs: job() + job("Account=bio")}))
	r.scrape()
	r.Set(replies{slurmtest.Jobs: job("Reason=Priority")})
	points := r.scrape()
	points.Want(t, 0, pending, byQueue, "bio", byType, "cpu")
	points.Want(t, 0, waiting, byQueue, "ml", byReason, "Resources")
	points.WantNone(t, age, byQueue, "bio")
	points = r.scrape()
	points.WantNone(t, "", byQueue, "bio")
	points.WantNone(t, "", byReason, "Resources")
}

func TestAccountsAreText(t *testing.T) {
	long := strings.Repeat("é", 200)
	points := withJobs(t, job("Account=(null)"), job("Account=a|b@\n1|N/A"), job("Account=\xff"), job("Account="+long+"1"), job("Account="+long+"2"))
	names := points.Distinct(byQueue)
	require.Len(t, names, 5)
	require.Subset(t, names, []string{"(none)", "a|b@\n1|N/A", "\uFFFD"})
	for _, name := range names {
		require.LessOrEqual(t, len(name), 256)
	}
}

func TestMadeUpAccountsAreBounded(t *testing.T) {
	var jobs strings.Builder
	one := job("Account=NAME")
	for i := range 20_010 {
		jobs.WriteString(strings.Replace(one, "NAME", fmt.Sprint(i), 1))
	}
	const only = "metrics: {headroom.queue.allocated: {enabled: false}, headroom.queue.pending: {enabled: false}, headroom.queue.waiting: {enabled: false}}"
	require.Len(t, newRig(t, only, madeUp(t, replies{slurmtest.Jobs: jobs.String()})).scrape().Select(age), 20_001)

	r := newRig(t, "max_series: 500", madeUp(t, replies{slurmtest.Jobs: jobs.String()}))
	points := r.fail("max_series is reached")
	require.LessOrEqual(t, len(points), 500)
	points.Want(t, 16, capacity, byType, "cpu")
	require.Contains(t, r.remedy, "some queues are left out")
}
