//go:build runtimes

package runtimes

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

const (
	byDirection = "network.io.direction"
	byDevice    = "system.device"

	// The most that a bridge sends a new port by itself, such as its IGMP reports.
	strayFrames, strayBytes = 6, 6 * 70
)

// figure is one of the collector's, with the range that the load puts it in and what others say of it.
type figure struct {
	metric    string
	attrs     []string
	low, high float64
	others    amounts
}

// check returns a line for the log, and whether the collector's point is in range and equal to the others.
func (f figure) check(points metricstest.Points) (line string, ok bool) {
	found := points.Select(f.metric, f.attrs...)
	got := only(found)
	ok = got >= f.low && got <= f.high
	line = fmt.Sprintf("%s %v: %.10g in %d points; the load gives %.10g to %.10g", f.metric, f.attrs, got, len(found), f.low, f.high)
	for name, other := range f.others {
		ok = ok && math.Abs(got-other) < 1e-6
		line += fmt.Sprintf("; %s %.10g", name, other)
	}
	return line, ok
}

// only returns the value of the only point, or else NaN, which equals nothing.
func only(points metricstest.Points) float64 {
	if len(points) != 1 {
		return math.NaN()
	}
	return points[0].Value
}

// expectFigures waits until a container's figures are right, since each side samples at its own times. It returns that batch.
func (c *collector) expectFigures(t *testing.T, id string, figures func() []figure) metricstest.Points {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; {
		points := c.fresh(t)
		var right, wrong []string
		for _, f := range figures() {
			if line, ok := f.check(points.Select("", byID, id)); ok {
				right = append(right, line)
			} else {
				wrong = append(wrong, line)
			}
		}
		if len(wrong) > 0 && time.Now().Before(deadline) {
			continue
		}
		t.Logf("the collector %s is right about:\n%s", c.name, strings.Join(right, "\n"))
		if len(wrong) > 0 {
			t.Errorf("and wrong about:\n%s", strings.Join(wrong, "\n"))
		}
		return points
	}
}
