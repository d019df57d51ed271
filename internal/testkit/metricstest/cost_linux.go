package metricstest

import (
	"context"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Cost runs a benchmark's loop. It reports one scrape's points and CPU time, and the
// peak of resident memory. Those are the whole process's, and leave out its children's.
func Cost(b *testing.B, scrape func(context.Context) (pmetric.Metrics, error)) {
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // forgets the peak so far
	before, points := cpuTime(b), 0
	b.ReportAllocs()
	for b.Loop() {
		metrics, err := scrape(b.Context())
		require.NoError(b, err)
		points = metrics.DataPointCount()
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(peakMiB(b), "peak-MiB")
	b.ReportMetric(float64(points), "points/op")
}

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func peakMiB(t testing.TB) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kib / 1024
}
