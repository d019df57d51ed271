package host

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestReadAgreesWithSystemCalls(t *testing.T) {
	s, err := Read("/")
	var info syscall.Sysinfo_t
	if err != nil || syscall.Sysinfo(&info) != nil {
		t.Fatal(err)
	}
	if want := measure.Bytes(info.Totalram) * measure.Bytes(info.Unit); s.Memory.Or(0) != want {
		t.Errorf("memory is %v, and sysinfo says %d", s.Memory, want)
	}
	if s.CPUs.Or(0) < runtime.NumCPU() {
		t.Errorf("%v CPUs, but this process may use %d", s.CPUs, runtime.NumCPU())
	}
}

func TestBusyTimeLeavesOutIdleWaitStealAndGuest(t *testing.T) {
	h := recording.MadeUp(t, 1)
	h.Remove("sys/devices")
	h.Write("proc/stat", "cpu  100 200 400 800 1600 3200 6400 12800 50 50\ncpu0 1\ncpu2 1\ncpu3 1\nintr 1\n")
	s, err := Read(h.Root)
	if err != nil || s.CPUTime.Or(0) != 103 || s.CPUs.Or(0) != 3 || s.WorkingSet.Or(0) != 6<<30 || s.OOMKills.Known() {
		t.Errorf("got %+v, %v", s, err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("cpu  1 2 3 4 5 6 7 8\ncpu0 1\nbtime 5\n")
	f.Add("MemTotal: 8 kB\nMemFree: 7 kB\nInactive(file): 6 kB\noom_kill 1\n")
	f.Add("0-3\n")
	f.Fuzz(func(t *testing.T, text string) {
		var s Stats
		for _, parse := range []func([]byte) error{s.parseStat, s.parseOnline, s.parseMeminfo, s.parseARC, s.parseVmstat} {
			_ = parse([]byte(text)) // what counts is what it left in s
		}
		if s.CPUs.Or(1) < 1 || s.WorkingSet.Or(0) > s.Memory.Or(0) {
			t.Errorf("%q gave %+v", text, s)
		}
	})
}
