//go:build linux

package kubernetesreceiver

import (
	"fmt"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// BenchmarkScrape measures the receiver once it has listed, with no exporter.
func BenchmarkScrape(b *testing.B) {
	for _, poolsEach := range []int{2, 10} {
		b.Run(fmt.Sprint("pools-each=", poolsEach), func(b *testing.B) {
			r := newRig(b)
			r.Large(poolsEach)
			kubetest.WantLarge(b, r.scrape())
			metricstest.Cost(b, r.scraper.scrape)
		})
	}
}
