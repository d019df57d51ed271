package gpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/proc"
)

func writeProc(t *testing.T, proc ProcFS, name, text string) {
	t.Helper()
	path := filepath.Join(string(proc), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// spawn gives a PID to a process that started so many seconds after boot.
func spawn(t *testing.T, proc ProcFS, pid, started int, cgroup string) {
	writeProc(t, proc, fmt.Sprint(pid, "/stat"), fmt.Sprintf("%d (a) 1 (b) S%s %d 0 0\n", pid, strings.Repeat(" 7", 18), started*100))
	writeProc(t, proc, fmt.Sprint(pid, "/cgroup"), "0::"+cgroup+"\n")
}

func newLedger(t *testing.T) Ledger {
	return (&Env{Proc: ProcFS(t.TempDir()), Log: &Notices{Logger: zap.NewNop().Sugar()}, boot: epoch}).NewLedger()
}

func take(l *Ledger, length time.Duration) (d Device) {
	l.Take(length, &d)
	return d
}

func listOf(pids ...int) Listing {
	l := Listing{Complete: true}
	for _, pid := range pids {
		l.Add(pid, measure.Some[measure.Bytes](100))
	}
	return l
}

// summary maps each cgroup to its share in percent, and its memory.
func summary(processes []Process) map[string][2]int {
	out := map[string][2]int{}
	for _, p := range processes {
		out[strings.Join(p.Cgroups, ",")] = [2]int{int(math.Round(100 * float64(p.Share))), int(p.Memory.Or(999))}
	}
	return out
}

func TestLedgerDivides(t *testing.T) {
	by := func(pid int, seconds float64, load measure.Ratio) ProcessSample {
		return ProcessSample{pid, sampleAt(seconds, load)}
	}
	for name, test := range map[string]struct {
		samples []ProcessSample
		want    map[string][2]int
	}{
		"a mean each":              {[]ProcessSample{by(1, 11, 0.5), by(2, 12, 0.2)}, map[string][2]int{"/a": {50, 100}, "/b": {20, 100}}},
		"more than the device":     {[]ProcessSample{by(1, 12, 0.9), by(2, 12, 0.3)}, map[string][2]int{"/a": {60, 100}, "/b": {20, 100}}},
		"a series each":            {[]ProcessSample{by(1, 11, 0.6), by(1, 12, 0.4), by(2, 12, 0.2)}, map[string][2]int{"/a": {50, 100}, "/b": {10, 100}}},
		"no samples":               {nil, map[string][2]int{"/a": {0, 100}, "/b": {0, 100}}},
		"one that is not in /proc": {[]ProcessSample{by(3, 12, 0.8)}, map[string][2]int{"/a": {0, 100}, "/b": {0, 100}, "": {80, 0}}},
	} {
		l := newLedger(t)
		spawn(t, l.env.Proc, 1, 5, "/a")
		spawn(t, l.env.Proc, 2, 5, "/b")
		l.Update(listOf(1, 2), test.samples, Span{1600 * time.Millisecond, 2 * time.Second}, after(12))
		if diff := cmp.Diff(test.want, summary(take(&l, 2*time.Second).Processes)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestBusyTimeWithNoSamples(t *testing.T) {
	l := newLedger(t)
	spawn(t, l.env.Proc, 1, 5, "/a")
	spawn(t, l.env.Proc, 2, 5, "/b")
	sampled, second := []ProcessSample{{1, sampleAt(12, 1)}}, Span{time.Second, time.Second}

	l.Update(listOf(1), sampled, Span{99 * time.Second, 99 * time.Second}, after(12))
	l.Update(listOf(1), nil, second, after(13))
	if !take(&l, 100*time.Second).SharesKnown {
		t.Error("one second in a hundred made the shares unknown")
	}

	l.Update(listOf(1), sampled, second, after(14))
	l.Update(listOf(2), nil, second, after(15))
	d := take(&l, 2*time.Second)
	if d.SharesKnown || len(d.Processes) != 2 {
		t.Errorf("half the time is unexplained, and /a gave way to /b in it, but got %+v", d)
	}

	l.Update(listOf(2), nil, Span{0, time.Second}, after(16))
	if d := take(&l, time.Second); !d.SharesKnown || len(d.Processes) != 1 {
		t.Errorf("an idle card needs no samples, but got %+v", d)
	}
}

// PID 1 is /old's until second 10. A sample of it is taken at second 12 or 18, and read at second 20.
func TestLedgerAndReusedPIDs(t *testing.T) {
	for name, test := range map[string]struct {
		seen, reused bool
		list         Listing
		sampled      float64
		want         map[string][2]int
	}{
		"ended":                       {true, false, listOf(), 12, map[string][2]int{"/old": {50, 0}}},
		"successor is not on the GPU": {true, true, listOf(), 18, map[string][2]int{"/old": {50, 0}}},
		"sample before the successor": {true, true, listOf(1), 12, map[string][2]int{"/old": {50, 0}, "/new": {0, 100}}},
		"sample of the successor":     {true, true, listOf(1), 18, map[string][2]int{"/new": {50, 100}}},
		"predecessor never seen":      {false, true, listOf(), 12, map[string][2]int{"": {50, 0}}},
	} {
		l := newLedger(t)
		if test.seen {
			spawn(t, l.env.Proc, 1, 5, "/old")
			l.Update(listOf(1), nil, Span{}, after(10))
			take(&l, time.Second)
			os.RemoveAll(filepath.Join(string(l.env.Proc), "1"))
		}
		if test.reused {
			spawn(t, l.env.Proc, 1, 15, "/new")
		}
		l.Update(test.list, []ProcessSample{{1, sampleAt(test.sampled, 0.5)}}, Span{10 * time.Second, 10 * time.Second}, after(20))
		if diff := cmp.Diff(test.want, summary(take(&l, 10*time.Second).Processes)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSharesNeverPassTheDevice(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	l := newLedger(t)
	for range 200 {
		var total Span
		for range 1 + random.IntN(4) {
			var samples []ProcessSample
			for range random.IntN(8) {
				samples = append(samples, ProcessSample{1 + random.IntN(4), sampleAt(0, measure.Ratio(random.Float64()))})
			}
			var device Span
			device.add(measure.Ratio(random.Float64()), time.Duration(1+random.IntN(5000))*time.Millisecond)
			l.Update(listOf(1, 2), samples, device, epoch)
			total = Span{total.Busy + device.Busy, total.Length + device.Length}
		}
		var sum measure.Ratio
		for _, p := range take(&l, total.Length).Processes {
			sum += p.Share
		}
		if device := total.mean().Or(0); sum > device+1e-12 {
			t.Fatalf("the shares add up to %v of a device at %v", sum, device)
		}
	}
}

func TestParseCgroups(t *testing.T) {
	got := proc.ParseCgroups("9:name=systemd:/x\n4:memory:/m\n3:cpuset:/s\n2:cpu,cpuacct:/docker/a:b\n0::/../u\n")
	if want := []string{"/docker/a:b", "/../u", "/m"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPIDNamespaceEvidence(t *testing.T) {
	for _, test := range []struct {
		link, status string
		outside      bool
	}{
		{"", "", false},
		{"pid:[4026531836]", "", false},
		{"pid:[4026532501]", "NSpid:\t1\n", true},
		{"", "Name:\tx\nNSpid:\t812\n", false},
		{"", "Name:\tx\nNSpid:\t812\t1\n", true},
	} {
		proc := ProcFS(t.TempDir())
		writeProc(t, proc, "self/status", test.status)
		writeProc(t, proc, "self/ns/net", "")
		if test.link != "" {
			if err := os.Symlink(test.link, filepath.Join(string(proc), "self/ns/pid")); err != nil {
				t.Fatal(err)
			}
		}
		if got := proc.OutsideHostPIDNamespace(); got != test.outside {
			t.Errorf("%+v: outside = %v", test, got)
		}
	}
}

func TestWhichProcShowsHostPIDs(t *testing.T) {
	for name, test := range map[string]struct {
		nsPIDs, second string
		want           bool
	}{
		"the host's, from a container":   {"812\t1", "kthreadd", true},
		"the container's own":            {"1", "sh", false},
		"that of a node which is nested": {"812\t1", "containerd", false},
	} {
		proc := ProcFS(t.TempDir())
		writeProc(t, proc, "self/status", "NSpid:\t"+test.nsPIDs+"\n")
		writeProc(t, proc, "self/ns/net", "")
		writeProc(t, proc, "1/comm", "systemd\n")
		writeProc(t, proc, "2/comm", test.second+"\n")
		if err := os.Symlink("pid:[4026532501]", filepath.Join(string(proc), "self/ns/pid")); err != nil {
			t.Fatal(err)
		}
		if got := proc.ShowsHostPIDs(); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func FuzzProcFiles(f *testing.F) {
	f.Add("817 (idle) S 794 817 817 0 -1 4194560 1023 449 0 0 66 102 3 31 20 0 1 0 22698 2056192 393")
	f.Add("2:cpu,cpuacct:/docker/a\n0::/\n")
	f.Fuzz(func(t *testing.T, text string) {
		if started := parseStartTime(text); started < 0 {
			t.Errorf("started %v after boot", started)
		}
		for _, path := range proc.ParseCgroups(text) {
			if path[0] != '/' || strings.Contains(path, "\n") {
				t.Errorf("path %q", path)
			}
		}
	})
}
