package dispatcher

import (
	"testing"
	"time"
)

func TestLateSamplesStillCoverAMinute(t *testing.T) {
	var s sampler
	for _, at := range []time.Duration{0, 30 * time.Second, 60 * time.Second, 90 * time.Second} {
		busy := min(at, 30*time.Second)
		s.add(sample{at: at, wall: usage{spent: nanos{lo: uint64(busy)}, available: nanos{lo: uint64(at)}}}, 60)
	}
	if got, _ := s.utilization(); got != (Utilization{Known: true}) {
		t.Errorf("utilization = %v after an idle minute", got)
	}
}
