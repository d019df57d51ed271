package dispatcher

import (
	"syscall"
	"time"
	"unsafe"
)

// currentThreadClock does without x/sys, so that adopting the SDK does not raise a program's version of it.
func currentThreadClock() cpuClock {
	tid := syscall.Gettid()
	// The id that pthread_getcpuclockid gives: the complement of the thread id,
	// then CPUCLOCK_PERTHREAD_MASK (4) and CPUCLOCK_SCHED (2).
	id := int32(^tid<<3 | 4 | 2)
	return cpuClock{threadID: tid, read: func() (time.Duration, bool) {
		var ts syscall.Timespec
		_, _, errno := syscall.Syscall(syscall.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&ts)), 0)
		return time.Duration(ts.Nano()), errno == 0
	}}
}
