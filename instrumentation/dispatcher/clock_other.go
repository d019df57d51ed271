//go:build !linux

package dispatcher

import "time"

func currentThreadClock() cpuClock {
	return cpuClock{read: func() (time.Duration, bool) { return 0, false }}
}
