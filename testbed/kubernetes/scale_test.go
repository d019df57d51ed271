//go:build kubernetes

package kubernetes

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// BenchmarkLargeCluster measures the whole collector, its export over OTLP included. Its peak
// of memory covers a second list, during which it holds both the old objects and the new.
func BenchmarkLargeCluster(b *testing.B) {
	harness.Patience = 10 * time.Minute
	for _, poolsEach := range []int{2, 10} {
		b.Run(fmt.Sprint("pools-each=", poolsEach), func(b *testing.B) {
			server := kubetest.New(b).Large(poolsEach)
			collector, sink := harness.Scrape(b, "kubernetes", "collection_interval: 2s\nkubeconfig: "+kubetest.Listen(b, server).Kubeconfig, harness.Options{})
			listed := func(p metricstest.Points) bool { return p.Has(allocated) }
			points := sink.Await(b, "the first list", listed)
			listing := harness.CPUTime(b, collector.PID())
			kubetest.WantLarge(b, points)

			const scrapes = 15
			sink.Fresh(b)
			before := harness.CPUTime(b, collector.PID())
			for range scrapes {
				require.True(b, listed(sink.Next(b)))
			}
			each := (harness.CPUTime(b, collector.PID()) - before) / scrapes

			pages := server.Requests("list pods")
			server.Fault("watch pods", kubetest.Refuse(http.StatusGone))
			server.Cut(true)
			harness.Eventually(b, "the second list", func() bool { return server.Requests("list pods") > pages })
			server.Fault("watch pods", nil)
			sink.Fresh(b)
			sink.Await(b, "the second list", listed)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(points)), "series")
			b.ReportMetric(listing.Seconds(), "list-cpu-s")
			b.ReportMetric(float64(each.Microseconds())/1000, "scrape-cpu-ms")
			b.ReportMetric(harness.ProcValue(b, fmt.Sprintf("/proc/%d/status", collector.PID()), "VmHWM")/1024, "peak-RSS-MiB")
		})
	}
}
