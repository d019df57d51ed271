package kubernetes

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/platform"
)

// theSandbox picks a pod's sandbox from among its containers that nothing names, or returns nil.
func theSandbox(nameless []*platform.Subject) *platform.Subject {
	for _, unlikely := range []func(*platform.Subject) bool{
		func(*platform.Subject) bool { return false },
		func(s *platform.Subject) bool { return s.Vacant },
		func(s *platform.Subject) bool {
			return s.Vacant || s.Cgroup.Weight.Or(0) != 1 && s.Cgroup.Shares.Or(0) != minShares
		},
	} {
		if left := slices.DeleteFunc(slices.Clone(nameless), unlikely); len(left) == 1 {
			return left[0]
		}
	}
	return nil
}
