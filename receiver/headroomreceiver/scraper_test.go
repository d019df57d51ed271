package headroomreceiver

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const interval = 10 * time.Second

func dockerGroup(n int) string { return "system.slice/docker-" + recording.ID(n) + ".scope" }

func TestSixContainersOfOneVCoreEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		set := func(seconds float64) {
			for i := range 6 {
				h.SetGroup(fmt.Sprintf("hadoop-yarn/container_e01_1700000000000_0001_01_%06d", i+1), seconds, 1<<30/2)
			}
		}
		set(100)
		r := newRig(t, h.Root, "{partition: batch, cpu: {vcores: 8}, resources: {example.com/fpga: 2}}")
		first := r.scrape()
		for _, rate := range []string{"container.cpu.usage", "headroom.container.cpu.vcores", "headroom.container.cpu.utilization"} {
			first.WantNone(t, rate)
		}
		first.WantNone(t, "headroom.node.used", byType, "cpu")

		set(105) // half a CPU, which is one vcore of eight on four CPUs
		h.SetBusy(35)
		points := r.scrapeAfter(interval)
		if got := points.Select("headroom.container.cpu.vcores", byPartition, "batch"); len(got) != 6 || got.Sum() != 6 {
			t.Errorf("want six containers of one vcore, got:\n%s", got)
		}
		for metric, byResource := range map[string]map[string]float64{
			"capacity":    {"cpu": 4, "vcore": 8, "memory": 16 << 30, "example.com/fpga": 2},
			"allocatable": {"cpu": 4, "vcore": 8, "memory": 16 << 30, "example.com/fpga": 2},
			"used":        {"cpu": 3, "vcore": 6, "memory": 3 << 30},
			"system_used": {"cpu": 0.5, "vcore": 1, "memory": 3 << 30},
			"utilization": {"cpu": 0.75, "vcore": 0.75, "memory": 0.1875},
		} {
			for resource, want := range byResource {
				points.Want(t, want, "headroom.node."+metric, byType, resource, byPartition, "batch")
			}
		}
		points.WantNone(t, "headroom.node.used", byType, "example.com/fpga")
	})
}

// The expected values follow from the formulas of Hadoop's ContainersMonitorImpl, which truncates to thousandths.
func TestVCoresAgreeWithYARN(t *testing.T) {
	for _, row := range []struct {
		n                                    int
		p, v, busy, totalPercent, milliVCore float64
	}{
		{8, 100, 8, 2, 25, 2000},
		{8, 50, 4, 2, 25, 2000},
		{8, 50, 8, 2, 25, 4000},
		{16, 100, 8, 2, 12.5, 1000},
		{6, 75, 5, 3, 50, 3333},
		{64, 100, 8, 8, 12.5, 1000},
		{16, 50, 4, 4, 25, 2000},
		{6, 75, 0, 3, 50, 3000}, // V left to its default of 4.5
	} {
		synctest.Test(t, func(t *testing.T) {
			settings, v := fmt.Sprintf("cpu: {percentage: %v, vcores: %v}", row.p, row.v), row.v
			if v == 0 {
				settings, v = fmt.Sprintf("cpu: {percentage: %v}", row.p), 4.5
			}
			h := recording.MadeUp(t, row.n)
			h.SetGroup(dockerGroup(1), 0, 0)
			r := newRig(t, h.Root, settings)
			r.scrape()
			h.SetGroup(dockerGroup(1), row.busy*10, 0)
			points := r.scrapeAfter(interval)
			if got := points.One(t, "headroom.container.cpu.vcores").Value; math.Trunc(got*1000) != row.milliVCore {
				t.Errorf("%+v: %v vcores", row, got)
			}
			points.Want(t, row.busy, "container.cpu.usage")
			points.Want(t, row.totalPercent/100, "headroom.container.cpu.utilization")
			points.Want(t, row.totalPercent/100, "headroom.node.utilization", byType, "cpu")
			points.Want(t, float64(row.n)*row.p/100, "headroom.node.allocatable", byType, "cpu")
			points.Want(t, v, "headroom.node.allocatable", byType, "vcore")
		})
	}
}

func TestCapacityFollowsTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		h.SetGroup(dockerGroup(1), 0, 0)
		h.SetFile(dockerGroup(1), "cpuset.cpus.effective", "0-3\n")
		r := newRig(t, h.Root, "")
		r.scrape().Want(t, 4, "headroom.container.limit", byType, "cpu")

		h.Write("sys/devices/system/cpu/online", "0-3\n")
		h.Write("proc/meminfo", "MemTotal: 1024 kB\nMemFree: 0 kB\nInactive(file): 0 kB\n")
		h.SetGroup(dockerGroup(1), 60, 0) // six CPUs, before four went offline
		points := r.scrapeAfter(interval)
		points.Want(t, 4, "headroom.node.capacity", byType, "cpu")
		points.Want(t, 1<<20, "headroom.node.capacity", byType, "memory")
		points.Want(t, 1, "headroom.node.utilization", byType, "cpu")
		points.Want(t, 0, "headroom.node.system_used", byType, "cpu")
		points.WantNone(t, "headroom.container.limit")
	})
}

// seriesOf lists a batch's series, less the sources' status.
func seriesOf(points metricstest.Points) (series []string) {
	for _, p := range points {
		if p.Name != "headroom.source.status" {
			series = append(series, p.Series())
		}
	}
	return series
}

func TestABadFileCostsOnlyItsOwnPoints(t *testing.T) {
	const pressure = "some avg10=0.00 total=5\nfull avg10=0.00 total=4\n"
	files := map[string]string{
		"cpu.max": "50000 100000\n", "memory.max": "4096\n", "memory.events": "oom_kill 0\n", "cpuset.cpus.effective": "0-3\n",
		"cpu.pressure": pressure, "io.pressure": pressure,
	}
	victim := "sys/fs/cgroup/" + dockerGroup(1) + "/"
	for file, lost := range map[string][]string{
		victim + "cpu.stat":              {"container.cpu.time", "container.cpu.usage", "headroom.container.cpu.throttled.time", "headroom.container.cpu.utilization", "headroom.container.cpu.vcores", "headroom.node.system_used", "headroom.node.system_used"},
		victim + "cpu.max":               {"headroom.container.allocated", "headroom.container.allocated", "headroom.container.limit"},
		victim + "cpuset.cpus.effective": {"headroom.container.limit"},
		victim + "memory.max":            {"headroom.container.allocated", "headroom.container.limit"},
		victim + "memory.current":        {"container.memory.usage", "container.memory.working_set", "headroom.node.system_used"},
		victim + "memory.stat":           {"container.memory.rss", "container.memory.working_set", "headroom.node.system_used"},
		victim + "memory.events":         {"headroom.container.oom_kills"},
		victim + "io.pressure":           {"headroom.container.pressure.time", "headroom.container.pressure.time"},
		// An ancestor's limit might be the tighter one, so both containers lose theirs.
		"sys/fs/cgroup/system.slice/memory.max": {"headroom.container.limit", "headroom.container.limit"},
		"proc/stat":                             {"headroom.node.system_used", "headroom.node.system_used"},
		"proc/meminfo":                          {"headroom.node.allocatable", "headroom.node.capacity", "headroom.node.system_used", "headroom.node.utilization"},
		"proc/vmstat":                           {"headroom.node.oom_kills"},
	} {
		for kind, bad := range map[string]string{
			"no keys":  "<html>\n",
			"a pipe":   "|",
			"garbage":  "usage_usec -1\noom_kill 99999999999999999999\nanon x\n\x00\xff",
			"huge":     strings.Repeat("1", 9<<20),
			"a folder": "",
		} {
			t.Run(strings.TrimPrefix(file, victim)+"/"+kind, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					h := recording.MadeUp(t, 4)
					h.Write("proc/vmstat", "oom_kill 3\n")
					for _, group := range []string{dockerGroup(1), dockerGroup(2)} {
						h.SetGroup(group, 1, 1)
						for name, contents := range files {
							h.SetFile(group, name, contents)
						}
					}
					r := newRig(t, h.Root, "")
					r.scrape()
					before := r.scrapeAfter(interval)
					if h.Remove(file); bad == "" {
						h.Write(file+"/x", "")
					} else if bad == "|" {
						h.Pipe(file)
					} else {
						h.Write(file, bad)
					}
					time.Sleep(interval)
					after, err := r.try()
					if err == nil || !strings.Contains(err.Error(), file) || len(err.Error()) > 2000 {
						t.Errorf("want a short error that names %s, got %v", file, err)
					}
					after.Want(t, 1, "headroom.source.status", "headroom.source.state", "failing")
					var got []string
					for _, series := range seriesOf(before) {
						if name, _, _ := strings.Cut(series, "{"); !slices.Contains(seriesOf(after), series) {
							got = append(got, name)
						}
					}
					if slices.Sort(got); !slices.Equal(got, lost) {
						t.Errorf("lost %q, want %q", got, lost)
					}
				})
			})
		}
	}
}

func TestUnreportedContainersStillCountInTheSums(t *testing.T) {
	for settings, want := range map[string][]string{
		`containers: {include: ['/system.slice/.*']}`:                       {recording.ID(1), recording.ID(2)},
		`containers: {exclude: ['.*2\.scope']}`:                             {recording.ID(3), recording.ID(1)},
		`containers: {include: ['/system.slice/.*'], exclude: ['.*1\..*']}`: {recording.ID(2)},
		`containers: {limit: 2}`:                                            {recording.ID(3), recording.ID(1)},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := recording.MadeUp(t, 4)
			for _, group := range []string{dockerGroup(1), dockerGroup(2), "docker/" + recording.ID(3)} {
				h.SetGroup(group, 0, 100)
			}
			r := newRig(t, h.Root, settings)
			r.scrape()
			points := r.scrapeAfter(interval)
			if got := points.Distinct(byID); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%s: got %q, want %q", settings, got, want)
			}
			points.Want(t, 300, "headroom.node.used", byType, "memory")
			if got, want := len(r.logged("containers.limit")), strings.Count(settings, "limit"); got != want {
				t.Errorf("%s: the limit was logged %d times, want %d", settings, got, want)
			}
		})
	}
}

func TestTooDeepATreeLeavesTheSumsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deep := strings.Repeat("/d", 70)
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 0, 100)
		h.SetGroup(dockerGroup(1)+deep, 0, 100)
		r := newRig(t, h.Root, "")
		r.scrape().Want(t, 100, "headroom.node.used", byType, "memory") // depth inside a container hides nothing

		h.SetGroup(deep+"/"+recording.ID(2), 0, 100)
		points, err := r.try()
		if err == nil || !strings.Contains(err.Error(), "more than 64 levels deep") {
			t.Errorf("got error %v", err)
		}
		points.Want(t, 100, "container.memory.usage")
		points.Want(t, 4, "headroom.node.capacity", byType, "cpu")
		points.WantNone(t, "headroom.node.used")
		points.WantNone(t, "headroom.node.system_used")
	})
}

func TestBusyGroupsThatMatchNoRuleAreMentionedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup("sge/idle", 0, 0)
		r := newRig(t, h.Root, "")
		withPattern := newRig(t, h.Root, `containers: {patterns: ['/sge/task-(?P<id>\d+)']}`)
		for i := range 5 {
			for _, group := range []string{"sge", "sge/task-7", "system.slice/sshd.service", dockerGroup(1)} {
				h.SetGroup(group, float64(10*i), 0)
			}
			r.scrapeAfter(interval)
			withPattern.scrape()
		}
		if said := r.logged("match no container rule"); len(said) != 1 || fmt.Sprint(said[0].ContextMap()["cgroups"]) != "[/sge/task-7]" {
			t.Errorf("logged %v", said)
		}
		if said := withPattern.logged("match no container rule"); len(said) != 0 {
			t.Errorf("with a pattern for it, logged %v", said)
		}
		withPattern.scrape().Want(t, 40, "container.cpu.time", byID, "7", "container.runtime.name", "custom")
	})
}

func TestAHostWithoutCgroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.Remove("sys/fs")
		h.Write("etc/hostname", "# set by the installer\nnode7\n")
		r := newRig(t, h.Root, "")
		r.scrape()
		points := r.scrapeAfter(interval)
		points.Want(t, 4, "headroom.node.capacity", byType, "cpu", "host.name", "node7")
		points.WantNone(t, "headroom.node.used")
		points.Want(t, 1, "headroom.source.status", "headroom.source.name", "cgroup", "headroom.source.state", "unavailable")
		if said := r.logged("No cgroups found"); len(said) != 1 {
			t.Errorf("logged %v", said)
		}

		h.SetGroup(dockerGroup(1), 1, 100)
		r.scrapeAfter(interval).Want(t, 100, "headroom.node.used", byType, "memory")
	})
}

func TestADisabledMetricIsNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 1, 100)
		h.SetFile(dockerGroup(1), "cpu.pressure", "reading this would be an error")
		r := newRig(t, h.Root, "metrics: {headroom.container.pressure.time: {enabled: false}}")
		r.scrape()
		r.scrapeAfter(interval).Want(t, 1, "container.cpu.time")
	})
}

func TestABootTimeInTheFutureGivesASteadyStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.Write("proc/stat", "cpu  0 0 0 0 0 0 0\nbtime 4000000000\n")
		h.SetGroup(dockerGroup(1), 1, 100)
		r := newRig(t, h.Root, "")
		first := r.scrape().One(t, "container.cpu.time")
		if second := r.scrapeAfter(interval).One(t, "container.cpu.time"); !second.Start.Equal(first.Start) {
			t.Errorf("the start moved from %v to %v", first.Start, second.Start)
		}
	})
}

func TestABrokenSettingIsNamedUntilItIsMended(t *testing.T) {
	for recorded, files := range map[string][]string{"v2-slurm": {"cpu.weight", "cpuset.cpus"}, "hybrid-slurm": {"cpu.shares", "cpuset.cpus", "memory.oom_control"}} {
		for _, name := range files {
			h := recording.Unpack(t, recorded)
			file := "sys/fs/cgroup/system.slice/node1_slurmstepd.scope/job_1/" + name
			if controller, _, _ := strings.Cut(name, "."); recorded != "v2-slurm" {
				file = "sys/fs/cgroup/" + controller + "/slurm_node1/uid_1000/job_1/" + name
			}
			h.Write(file, "<html>\n")
			r := newRig(t, h.Root, "")
			for range 4 {
				points, err := r.try()
				if err == nil || !strings.Contains(err.Error(), "job_1/"+name) {
					t.Errorf("%s: want an error that names %s, got %v", recorded, name, err)
				}
				points.Want(t, 1, "headroom.source.status", "headroom.source.name", "cgroup", "headroom.source.state", "failing")
			}
			h.Remove(file)
			r.scrape()
		}
	}
}

func TestNoHostFileIsWaitedOnOrReadWhole(t *testing.T) {
	for _, file := range []string{"proc/self/mountinfo", "proc/1/mountinfo", "sys/fs/cgroup/cgroup.controllers", "sys/fs/cgroup/cpu.pressure", "proc/stat"} {
		for cause, want := range map[string]string{"a pipe": "not a regular file", "1 GiB": "larger than the limit"} {
			h := recording.MadeUp(t, 4)
			h.SetGroup(dockerGroup(1), 1, 100)
			h.Write(file, "")
			if cause == "a pipe" {
				h.Pipe(file)
			} else if err := os.Truncate(h.Root+"/"+file, 1<<30); err != nil {
				t.Fatal(err)
			}
			r := newRig(t, h.Root, "")
			points, err := r.try()
			points.Want(t, 100, "container.memory.usage")
			if said := fmt.Sprint(err, r.logs.All()); !strings.Contains(said, file+": "+want) {
				t.Errorf("%s as %s: want the file and %q, got %s", file, cause, want, said)
			}
		}
	}
}

func TestReservedLowersAllocatable(t *testing.T) {
	for settings, want := range map[string][3]float64{ // CPUs, vcores, GiB
		"reserved: {cpu: 2, memory: 8GiB}":                       {6, 6, 8},
		"reserved: {cpu: 500m, memory: 1.5 gi}":                  {7.5, 7.5, 14.5},
		"reserved: {cpu: 0.5, memory: 1073741824}":               {7.5, 7.5, 15},
		"{reserved: {cpu: 2}, cpu: {vcores: 16}}":                {6, 12, 16},
		"{reserved: {cpu: 2}, cpu: {percentage: 50, vcores: 5}}": {4, 5, 16},
		"reserved: {cpu: 64, memory: 1TiB}":                      {0, 0, 0},
	} {
		points := newRig(t, recording.MadeUp(t, 8).Root, settings).scrape()
		for i, resourceType := range []string{"cpu", "vcore", "memory"} {
			if got := points.One(t, "headroom.node.allocatable", byType, resourceType).Value; got != want[i]*[]float64{1, 1, 1 << 30}[i] {
				t.Errorf("%s: %v of %s, want %v", settings, got, resourceType, want[i])
			}
		}
		points.Want(t, 8, "headroom.node.capacity", byType, "cpu")
	}
}

func TestLeftoversKeepNoPlaceWithinTheLimit(t *testing.T) {
	h := recording.MadeUp(t, 4)
	for n := range 4 {
		h.SetGroup(dockerGroup(n), 1, 100)
		h.SetFile(dockerGroup(n), "cgroup.events", fmt.Sprintln("populated", n/3))
	}
	r := newRig(t, h.Root, "containers: {limit: 1}")
	if got := r.scrape().Distinct(byID); !slices.Equal(got, []string{recording.ID(3)}) || len(r.logged("containers.limit")) > 0 {
		t.Errorf("got %q and logged %v, want the live one and no warning", got, r.logs.All())
	}
}
