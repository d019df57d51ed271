package dispatcher_test

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

// threadCPU reads the calling thread's own clock, not the one under test.
func threadCPU(t *testing.T) time.Duration {
	var ts unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts); err != nil {
		t.Error(err)
	}
	return time.Duration(ts.Nano())
}

func burn(t *testing.T, d time.Duration) {
	for start := threadCPU(t); threadCPU(t)-start < d; { //nolint:revive // spins
	}
}

// CPU time is real here, and wall time fake.
func TestThreadCPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		m, reader := newMonitor(t)
		burn(t, 30*time.Millisecond)
		pass(time.Second)
		expect(t, reader, "cpu.", values{})

		before := threadCPU(t)
		unlock := m.LockThread()
		m.LockThread()() // nested, and counted once
		burn(t, 20*time.Millisecond)
		go func() { // another thread's, and not counted
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			burn(t, 50*time.Millisecond)
		}()
		handleFor(m, "blocked", 2*time.Second)
		unlock()
		unlock()
		most := (threadCPU(t) - before).Seconds()
		burn(t, 30*time.Millisecond)

		got := reader.Values().Under("headroom.dispatcher.cpu.")
		for key, seconds := range map[string]float64{"time d": 1, "utilization d": 2, "utilization.max d": 1} {
			if v := got[key] * seconds; v < 0.02 || v > most {
				t.Errorf("cpu.%s = %v, want from %v to %v", key, got[key], 0.02/seconds, most/seconds)
			}
		}
		pass(2 * time.Minute)
		expect(t, reader, "cpu.", values{"time d": got["time d"]})
	})
}

func TestThreadThatExitsKeepsItsCPUTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t)
		var exit func()
		exit = func() {
			runtime.LockOSThread()
			if unix.Gettid() == unix.Getpid() { // the main thread never exits
				go exit()
				time.Sleep(time.Second)
				runtime.UnlockOSThread()
				return
			}
			m.LockThread()
			burn(t, 10*time.Millisecond)
			time.Sleep(1500 * time.Millisecond)
		}
		go exit()
		for pass(2 * time.Second); m.Snapshot().CPUUtilization.Known; {
			pass(time.Minute)
		}
		if got := reader.Values()["headroom.dispatcher.cpu.time d"]; got < 0.01 {
			t.Errorf("cpu.time = %v, want at least 0.01", got)
		}
	})
}
