package headroomreceiver

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// asked is what truth.json says of one workload. The keys differ by runtime.
type asked struct {
	ID, Task, Unit, Slice string
	JobID                 string `json:"job_id"`
	PodUID                string `json:"pod_uid"`
	Type                  string

	CPUs, Cores, Memory float64
	PodCPUs             float64 `json:"pod_cpus"`
	PodMemory           float64 `json:"pod_memory"`
	Quota               float64 `json:"cpu_quota"`
	Period              float64 `json:"cpu_period"`
	Cpuset, AllowedCPUs string
	CPUQuota, Mem       string
	MemoryMax           float64
	Resources           struct{ Limits struct{ CPU, Memory string } }

	Burn     bool
	AnonMiB  float64 `json:"anon_mib"`
	OOMKills float64 `json:"oom_kills"`
}

// expectation is one container. A limit of 0 means none.
type expectation struct {
	asked
	cpuLimit, memoryLimit float64
}

func (a asked) limits() (cpus, memory float64) {
	scaled := func(s, suffix string, by float64) float64 {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(s, suffix), 64)
		return n * by
	}
	cpusets := map[string]float64{"0,2-3": 3, "1-2": 2}
	cpus = cmp.Or(a.CPUs, a.PodCPUs, a.Cores, a.Quota/max(a.Period, 1), cpusets[a.Cpuset+a.AllowedCPUs],
		scaled(a.CPUQuota, "%", 0.01), scaled(a.Resources.Limits.CPU, "m", 0.001))
	return cpus, cmp.Or(a.Memory, a.PodMemory, a.MemoryMax, scaled(a.Mem, "M", 1<<20), scaled(a.Resources.Limits.Memory, "Mi", 1<<20))
}

// expectations works out a recording's containers and their limits from its truth.json.
func expectations(t *testing.T, name string) map[string]expectation {
	var truth struct {
		AllocID   string `json:"alloc_id"`
		Workloads []asked
	}
	b, err := os.ReadFile(filepath.Join(recording.Dir(name), "truth.json"))
	if err == nil {
		err = json.Unmarshal(b, &truth)
	}
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]expectation{}
	for _, a := range truth.Workloads {
		e := expectation{asked: a}
		e.cpuLimit, e.memoryLimit = a.limits()
		id := cmp.Or(a.ID, a.Unit)
		switch {
		case a.JobID != "":
			id = "job_" + a.JobID
		case a.Task != "":
			id = truth.AllocID + "." + a.Task
			e.cpuLimit = cmp.Or(e.cpuLimit, 3) // the cores that the pinned task left
		case a.Slice != "": // below team.slice, which is the tighter
			e.cpuLimit, e.memoryLimit = truth.Workloads[slices.IndexFunc(truth.Workloads, func(w asked) bool { return w.Unit == "team.slice" })].limits()
		case a.Type == "sandbox": // the pod has a limit only if all of its containers have one
			others := slices.DeleteFunc(slices.Clone(truth.Workloads), func(w asked) bool { return w.PodUID != a.PodUID || w.ID == a.ID })
			if len(others) == 1 {
				e.cpuLimit, e.memoryLimit = others[0].limits()
			}
		}
		if a.Unit != "team.slice" {
			want[id] = e
		}
	}
	return want
}

func TestRecordingsMatchTheirTruth(t *testing.T) {
	for _, name := range recording.Names(t) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkRecording(t, name) })
		})
	}
}

func checkRecording(t *testing.T, name string) {
	mode, runtime, _ := strings.Cut(name, "-")
	settings := ""
	if runtime == "systemd" {
		settings = `containers: {systemd: true, exclude: ['.*/systemd-journald\.service']}`
	}
	h := recording.Unpack(t, name)
	r := newRig(t, h.Root, settings)
	r.scrape()
	h.Advance()
	points := r.scrapeAfter(5 * time.Second)

	if found := r.logged("Reading cgroups"); len(found) != 1 || found[0].ContextMap()["mode"] != mode {
		t.Errorf("want mode %s logged once, got %v", mode, found)
	}
	points.Want(t, 4, "headroom.node.capacity", byType, "cpu")
	want := expectations(t, name)
	if got, ids := points.Distinct(byID), slices.Sorted(maps.Keys(want)); !slices.Equal(got, ids) {
		t.Fatalf("containers:\n got %q\nwant %q", got, ids)
	}
	for id, e := range want {
		own := points.Select("", byID, id)
		for resource, limit := range map[string]float64{"cpu": e.cpuLimit, "memory": e.memoryLimit} {
			if limit == 0 {
				own.WantNone(t, "headroom.container.limit", byType, resource)
			} else {
				own.Want(t, limit, "headroom.container.limit", byType, resource)
			}
		}
		switch {
		case !e.Burn:
			own.WantNear(t, 0, 0.05, "container.cpu.usage")
		case e.cpuLimit < 1:
			own.WantNear(t, e.cpuLimit, 0.05, "container.cpu.usage")
		}
		own.Want(t, e.OOMKills, "headroom.container.oom_kills")
		// A Slurm job also holds its step daemons and srun.
		own.WantNear(t, (e.AnonMiB+2)*(1<<20), 2<<20+float64(min(len(e.JobID), 1))*(48<<20), "container.memory.rss")
		if usage, set := own.One(t, "container.memory.usage"), own.One(t, "container.memory.working_set"); set.Value > usage.Value || set.Value < e.AnonMiB*(1<<20) {
			t.Errorf("%s: working set %v, usage %v, with %v MiB touched", id, set.Value, usage.Value, e.AnonMiB)
		}
	}
}

func TestServicesAreOptInAndYieldToContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newRig(t, recording.Unpack(t, "v2-systemd").Root, "").scrape().WantNone(t, "container.cpu.time")

		r := newRig(t, recording.Unpack(t, "v2-podman").Root, "containers: {systemd: true}")
		r.scrape()
		if got := r.scrapeAfter(5 * time.Second).Distinct("container.runtime.name"); !slices.Equal(got, []string{"podman"}) {
			t.Errorf("want only the containers inside the services, got runtimes %q", got)
		}
	})
}

func TestThrottlingUnderCrunIsNotAddedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.Unpack(t, "v2-podman")
		r := newRig(t, h.Root, "")
		r.scrape()
		h.Advance()
		// The scope's cpu.stat says 3304978 and its child's 4169007; the child's cpu.stat.local, which covers both, says 4323191.
		r.scrapeAfter(5*time.Second).Want(t, 4.169007, "headroom.container.cpu.throttled.time",
			byID, "ba6f1774a896edc332316140ffa3f4d742ad852e411dafcb88a1f29acc76a294")
	})
}
