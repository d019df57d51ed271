// Command cadvisor is cAdvisor's manager, Docker driver and Prometheus collector, serving /metrics
// at the address in its argument. cAdvisor's own command is not published as a Go module.
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	_ "github.com/google/cadvisor/container/docker/install"
	"github.com/google/cadvisor/lib/cache/memory"
	"github.com/google/cadvisor/lib/container"
	_ "github.com/google/cadvisor/lib/fs/overlay/install"
	_ "github.com/google/cadvisor/lib/fs/tmpfs/install"
	_ "github.com/google/cadvisor/lib/fs/vfs/install"
	"github.com/google/cadvisor/lib/manager"
	"github.com/google/cadvisor/lib/metrics"
	"github.com/google/cadvisor/lib/model"
	"github.com/google/cadvisor/lib/utils/sysfs"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/utils/clock"
)

func main() {
	flag.Parse() // cAdvisor's packages declare its usual flags
	kinds := container.MetricSet{}
	if err := kinds.Set("cpu,memory,network,diskIO,process,pressure,oom_event"); err != nil {
		log.Fatal(err)
	}
	noPrefixes := []string{""} // the raw driver looks at the first
	m, err := manager.New(memory.New(2*time.Minute, nil), sysfs.NewRealSysFs(), manager.HousekeepingConfigFlags, kinds, noPrefixes, nil, "", 0)
	if err == nil {
		err = m.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		metrics.NewPrometheusCollector(m, nil, kinds, clock.RealClock{}, model.RequestOptions{IdType: model.TypeName, Count: 1, Recursive: true}),
		metrics.NewPrometheusMachineCollector(m, kinds),
	)
	log.Print("serving")
	log.Fatal(http.ListenAndServe(flag.Arg(0), promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})))
}
