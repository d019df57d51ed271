// Package setting checks what several components' configurations share.
package setting

import (
	"fmt"
	"time"
)

// HasUnit refuses a duration so short that it must be a bare number, which the collector takes for nanoseconds.
func HasUnit(key string, d time.Duration) error {
	if d > 0 && d < time.Millisecond {
		return fmt.Errorf("%s is %v, want at least 1ms: give it a unit, as in 10s", key, d)
	}
	return nil
}
