package cgroup

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

var everything = Want{Throttling: true, OOMKills: true, Pressure: true, Limits: true}

func open(t *testing.T, h *recording.Host) *Reader {
	tree, err := Open(h.Root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Close)
	return NewReader(tree)
}

func find(r *Reader, path string) *Group {
	g := r.tree.Root()
	for name := range strings.SplitSeq(path, "/") {
		g = g.Child(name)
	}
	return g
}

func read(t *testing.T, r *Reader, path string) (s Stats) {
	t.Helper()
	r.tree.Refresh()
	r.Begin(Host{CPUs: 8, Memory: 1 << 30})
	if err := r.Read(Scope{Group: find(r, path)}, everything, &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestLimits(t *testing.T) {
	const none = math.MaxInt32
	for name, c := range map[string]struct {
		files  map[string]string
		cpus   measure.CPUs
		memory measure.Bytes
	}{
		"no controller": {nil, none, none},
		"unlimited":     {map[string]string{"a/b/cpu.max": "max 100000\n", "a/b/memory.max": "max\n", "a/b/cpuset.cpus.effective": "0-7\n"}, none, none},
		"YARN's period": {map[string]string{"a/b/cpu.max": "1000000 250000\n", "a/b/memory.max": "0\n"}, 4, 0},
		"a tighter ancestor": {map[string]string{
			"a/cpu.max": "10000 50000\n", "a/b/cpu.max": "50000 100000\n", "a/memory.max": "4096\n", "a/b/memory.max": "8192\n",
		}, 0.2, 4096},
		"an inherited cpuset":          {map[string]string{"a/cpuset.cpus.effective": "1,3\n", "a/b/cpu.max": "300000 100000\n"}, 2, none},
		"a cpuset partition":           {map[string]string{"a/cpuset.cpus.effective": "0\n", "a/b/cpuset.cpus.effective": "1-3\n"}, 3, none},
		"an ancestor given all memory": {map[string]string{"a/memory.max": "1073741824\n"}, none, none},
		"own limits above the host's":  {map[string]string{"a/b/cpu.max": "1600000 100000\n", "a/b/memory.max": "2000000000\n"}, 16, 2e9},
	} {
		h := recording.MadeUp(t, 8)
		h.SetGroup("a/b", 1, 1)
		for file, contents := range c.files {
			h.SetFile("", file, contents)
		}
		if s := read(t, open(t, h), "a/b"); s.CPULimit.Or(none) != c.cpus || s.MemoryLimit.Or(none) != c.memory {
			t.Errorf("%s: got %v CPUs and %v bytes", name, s.CPULimit, s.MemoryLimit)
		}
	}
}

func TestEverySpellingOfNoMemoryLimit(t *testing.T) {
	for _, text := range []string{"max\n", "9223372036854771712\n", "9223372036854710272\n", "18446744073709551615\n"} {
		if b, err := parseMemoryLimit([]byte(text)); b != unlimited() || err != nil {
			t.Errorf("%q gave %v, %v", text, b, err)
		}
	}
}

func TestV1OOMKillsOutliveTheStepTheyHit(t *testing.T) {
	const job = "slurm_node1/uid_1000/job_1"
	h := recording.Unpack(t, "hybrid-slurm")
	r := open(t, h)
	h.Write("sys/fs/cgroup/memory/"+job+"/step_0/task_0/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n")
	h.Write("sys/fs/cgroup/memory/"+job+"/step_batch/memory.oom_control", "oom_kill 1\n")
	for _, leaves := range []string{"", "memory", "cpuset", "cpu,cpuacct"} {
		if leaves != "" {
			h.Remove("sys/fs/cgroup/" + leaves + "/" + job + "/step_0")
		}
		if got := read(t, r, job).OOMKills; got.Or(0) != 3 {
			t.Errorf("after the step left %q: %v kills, want 3", leaves, got)
		}
	}
}

func TestWorkingSetAndPressure(t *testing.T) {
	h := recording.MadeUp(t, 1)
	h.SetFile("a", "cpu.stat", "usage_usec 18000000000000000\n") // 570 years
	h.SetFile("a", "memory.current", "100\n")
	h.SetFile("a", "memory.stat", "anon_thp 1\nanon 7\ninactive_file 130\n")
	h.SetFile("a", "cpu.pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=1500000\n")
	s := read(t, open(t, h), "a")
	if s.CPUTime.Or(0) != 18e9 || s.WorkingSet.Or(1) != 0 || s.RSS.Or(0) != 7 || s.Throttled.Known() ||
		s.CPUPressure.Some.Or(0) != 1.5 || s.CPUPressure.Full.Known() || s.IOPressure.Some.Known() {
		t.Errorf("got %+v", s)
	}
}

func TestAGroupRemovedAfterTheWalkHasVanished(t *testing.T) {
	h := recording.MadeUp(t, 1)
	h.SetGroup("a", 1, 1)
	r := open(t, h)
	r.tree.Refresh()
	r.Begin(Host{CPUs: 8, Memory: 1 << 30})
	h.Remove("sys/fs/cgroup/a")
	if err := r.Read(Scope{Group: find(r, "a")}, everything, new(Stats)); !errors.Is(err, ErrVanished) {
		t.Errorf("got %v", err)
	}
}

func FuzzFiles(f *testing.F) {
	for _, seed := range []string{"max 100000\n", "1 0", "-1\n", "0,2-3\n", "some avg10=0.00 total=5\nfull total=4\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i, parse := range []func([]byte) (bound, error){parseCPUMax, parseQuota, parseMicros, parseCpuset} {
			if b, err := parse([]byte(text)); err == nil && !(b > 0) {
				t.Errorf("parser %d made %v of %q", i, b, text)
			}
		}
		if b, err := parseMemoryLimit([]byte(text)); err == nil && b != unlimited() && b > 1<<62 {
			t.Errorf("%q gave a memory limit of %v", text, b)
		}
		if p, err := parsePressure([]byte(text)); err == nil && p.Some.Or(-1) < 0 {
			t.Errorf("%q gave %+v", text, p)
		}
	})
}
