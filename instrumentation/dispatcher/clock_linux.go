package dispatcher

import (
	"time"

	"golang.org/x/sys/unix"
)

func currentThreadClock() cpuClock {
	tid := unix.Gettid()
	// The id that pthread_getcpuclockid gives: the complement of the thread id,
	// then CPUCLOCK_PERTHREAD_MASK (4) and CPUCLOCK_SCHED (2).
	id := int32(^tid<<3 | 4 | 2)
	return cpuClock{threadID: tid, read: func() (time.Duration, bool) {
		var ts unix.Timespec
		err := unix.ClockGettime(id, &ts)
		return time.Duration(ts.Nano()), err == nil
	}}
}
