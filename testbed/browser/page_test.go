//go:build browser

package browser_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	example = `[data-scheduler^="example-scheduler ("] `
	hadoop  = `[data-scheduler="hadoop"] `
)

func TestEmpty(t *testing.T) {
	t.Parallel()
	gateway, b := startGateway(t, ""), newTab(t)
	b.open(gateway)
	b.await("#empty h2", "Waiting for metrics")
	b.await(".tile", "Scheduler Busy N/A nothing measures it\nHosts reporting 0\nContainers N/A\nGPUs N/A")
	b.review("empty")

	// The page that is already open shows a scheduler that has had nothing to do.
	exporter, err := otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithEndpointURL("http://"+gateway.HTTPAddr+"/v1/metrics"))
	harness.Must(t, err)
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithInterval(time.Second))))
	idle, err := dispatcher.New("scheduler", dispatcher.WithMeterProvider(provider))
	harness.Must(t, err)
	defer idle.Close()
	b.await("#busy strong", "0%")
	b.await("#empty", "")
	harness.Must(t, provider.Shutdown(t.Context()))

	gateway.Stop(t)
	b.await("#offline:not([hidden])", gone)
}

// TestGateway has three collectors, the example scheduler and the yarn receiver all report a default and a gpu partition.
func TestGateway(t *testing.T) {
	t.Parallel()
	rm := yarntest.Serve(t, yarntest.Load(t, harness.Checkout("receiver/yarnreceiver/testdata/3.5.0/reserved.zip")))
	gateway := startGateway(t, rm.URL)
	startExample(t, gateway)
	var nodes []*harness.Collector
	for _, h := range threeHosts() {
		nodes = append(nodes, h.start(t, gateway))
	}
	b := newTab(t)
	b.open(gateway)

	b.await(`#partitions [data-partition="default"] tbody tr`, ""+
		"CPU | * | # #% | 21 66% | 32\n"+
		"Memory | 4 GiB outside containers | 48 GiB 38% | 84 GiB 66% | 128 GiB")
	b.await(`#partitions [data-partition="gpu"] tbody tr`, ""+
		"CPU | *grant unknown for 1 container | # #% | ≥ 16 ≥ 50% | 32\n"+
		"Memory | 2 GiB outside containers | 98 GiB 38% | 144 GiB 56% | 256 GiB\n"+
		"GPU | 1.84 46% | 3 75% | 4")
	b.await(".tile:not(#busy)", "Hosts reporting 3 in 2 partitions\nContainers 7 2 throttled\nGPUs 4 1 failed or degraded")
	b.await("#busy strong", "#%")

	b.await(example+".resources td:last-child", "#\n# GiB\n64\n512 GiB\n8")
	b.await(example+`[data-partition="gpu"] .queues tbody th`, "root\nprod\netl\nserving\nresearch")
	b.await(example+".dispatchers tbody tr", "scheduler | workers busy: # of 1 | #% | #% | #% | # | # | #*")
	b.await(hadoop+`[data-partition="gpu"] .resources td:nth-last-child(-n+2):not(:empty)`, "1 8.3%\n12\n5 GiB 42%\n12 GiB\n2 50%\n4")
	b.await(hadoop+`[data-partition="gpu"] [data-queue^="root.a."]`, ""+
		"a1 | guaranteed * limit * | 200% | 50% | 1 vCore 5 GiB 2 GPU | 0\n"+
		"a2 | guaranteed * limit * | 44% | 33% | 0 reserved 1 vCore 4 GiB 1 GPU | 2 vCore 8 GiB 2 GPU")

	b.await("#gpus tbody tr", ""+
		"gpu-1 GPU 0 NVIDIA A100-SXM4-80GB | ok | 96% | 70 GiB of 80 GiB | 348 W | 72 °C | train-ranker 96% 70 GiB docker\n"+
		"gpu-1 GPU 1 * | ok | 88% | * | train-ranker 88% 68 GiB docker\n"+
		"gpu-1 GPU 2 * | ok | 0% | * | notebook 0% 5 GiB docker\n"+
		"gpu-1 GPU 3 * | failed | 0% | * | idle")
	b.await("#busiest li p.name", "train-ranker\nnightly-etl\ncheckout-api\npostgres\nsearch-index\nredis")
	b.await("#throttled li", "checkout-api node-1 docker # s limit 4 CPU\nnightly-etl node-2 docker # s limit 8 CPU")
	b.await("#over-allocated li:nth-child(-n+2)", "search-index node-2 docker 28 GiB uses 4 GiB of 32 GiB\nnotebook gpu-1 docker 1 GPU uses 0 of 1")
	b.await(`[data-source="gpu"]`, "gpu | unavailable | node-1 node-2 | if this host has GPUs, install *\ngpu | ok | gpu-1")
	if drawn := eval[float64](b, `(bar => bar.querySelector(".allocated").offsetWidth / bar.offsetWidth)(
		document.querySelector('#partitions [data-resource="gpu"] .bar'))`); drawn < 0.74 || drawn > 0.76 {
		t.Errorf("3 of 4 GPUs are drawn as %.2f of the bar", drawn)
	}
	b.review("gateway")

	// A folded tree stays folded.
	b.click(hadoop + "summary")
	b.refresh()
	b.await("details:not([open]) summary", "5 queues")

	b.click(`#hosts a[href="?host=node-2"]`)
	b.await("h1, #host-count strong, #container-count strong", "Headroom / node-2\n1\n2")
	b.await(`#partitions [data-resource="memory"]`, "Memory | * | 18 GiB 28% | 48 GiB 75% | 64 GiB")
	b.open(gateway)

	nodes[1].Signal(syscall.SIGKILL)
	b.await("main .notice", "node-2 has sent nothing for # s, and is left out of the sums.")
	b.await(`#partitions [data-partition="default"] [data-resource="memory"]`, "Memory | * | 30 GiB 47% | 36 GiB 56% | 64 GiB")
}

// TestOneHost runs the built-in configuration, as `make demo` does.
func TestOneHost(t *testing.T) {
	t.Parallel()
	c := threeHosts()[2].startAlone(t, 2*time.Second)
	startExample(t, c)
	b := newTab(t)
	b.open(c)
	b.await("#busiest li p.name", "train-ranker")
	b.await(`#partitions [data-resource="gpu"]`, "GPU | 1.84 46% | 3 75% | 4")
	b.await(example+`[data-partition="gpu"] [data-resource="gpu"]`, "GPU | * | 8")
	b.review("host")
	b.click(example + "summary")
	run(b, chromedp.EmulateViewport(1280, eval[int64](b, `Math.round(gpus.getBoundingClientRect().bottom) + 20`)))
	b.save("status-page", chromedp.CaptureScreenshot()) // the one in the docs

	b.click("#pause")
	b.await("#pause", "Resume")
	if fetches := eval[int](b, `(() => { let n = 0; const real = fetch; fetch = () => n++; refresh(); fetch = real; return n })()`); fetches != 0 {
		t.Error("a paused page refreshes")
	}

	b.allowScripts(false)
	b.open(c)
	b.await("#updated", "#:#:# UTC") // the script would have made it local time
	b.await("#largest li:first-child", "train-ranker docker 96 GiB of 128 GiB granted")
	loaded := b.text("#updated")
	harness.Eventually(t, "a reload without JavaScript", func() bool {
		now, err := b.read("#updated")
		return err == nil && now != "" && now != loaded
	})
}

// TestAFullSlurmNode has the recorded node, whose 4 CPUs are held by jobs of two partitions, send to a gateway beside another host.
func TestAFullSlurmNode(t *testing.T) {
	t.Parallel()
	gateway := startGateway(t, "")
	node := harness.StartSlurmNode(t, "node1", "batch", fmt.Sprintf(
		`--config=yaml:{exporters: {otlp_http: {endpoint: "http://%s"}}, service: {pipelines: {metrics: {exporters: [status, otlp_http]}}}}`, gateway.HTTPAddr))
	b := newTab(t)
	b.open(node)
	b.await(`#partitions [data-partition] h3`, "Partition batch")
	b.await(`#partitions [data-resource="cpu"]`, "CPU | # #% | 4 100% | 4")
	b.await("#job-partitions tbody tr", ""+
		"batch | batch | 2 allocated # used | 256 MiB allocated * used\n"+
		"debug | batch | 2 allocated # used | 128 MiB allocated * used")
	b.review("slurm")

	host{name: "node2", partition: "debug", cpus: 4, memory: 8 * gib, containers: []container{{name: "test", cpuLimit: 1, memory: gib, memoryLimit: 2 * gib}}}.start(t, gateway)
	b.open(gateway)
	b.await(`#partitions [data-resource="cpu"] [data-label="Allocated"]`, "4 100%\n1 25%")
	b.await(`#hosts [data-label="CPU used"]`, "# of 4 100% allocated\n# of 4 25% allocated")
	b.await(`[data-job-partition="debug"]`, "debug | batch debug | 3 allocated # used | *")
	b.review("slurm-gateway")
}

// TestASlurmCluster has a recorded controller send to a gateway beside one of its hosts.
func TestASlurmCluster(t *testing.T) {
	t.Parallel()
	gateway := startGateway(t, "")
	harness.StartSlurmCluster(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+gateway.HTTPAddr)
	host{name: "g1", partition: "gpu", cpus: 16, memory: 48 * gib, containers: []container{{name: "train", cpuLimit: 16, memory: 3 * gib, memoryLimit: 4 * gib}}}.start(t, gateway)
	b := newTab(t)
	b.open(gateway)
	b.await(`[data-dispatcher] th`, "backfill\nmain\nrpc")
	b.await(`article[data-partition="gpu"] h3`, "Partition gpu nodes: * 1 draining used as measured on 1 host\nPartition gpu*")
	b.review("slurm-cluster")
}

func TestAKubernetesClusterWithKueue(t *testing.T) {
	t.Parallel()
	gateway := startGateway(t, "")
	harness.StartKubernetesCluster(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+gateway.HTTPAddr)
	host{name: "c", partition: "ml", cpus: 16, memory: 16 * gib, containers: []container{{name: "train", cpuLimit: 12, memory: 4 * gib, memoryLimit: 12 * gib}}}.start(t, gateway)
	b := newTab(t)
	b.open(gateway)
	const pools, kueue = `[data-scheduler="test · kubernetes"] `, `[data-scheduler="test · kueue"] `
	b.await(pools+`[data-resource="memory"]`, "Memory | * | ≥ 4 GiB ≥ 25% | 13 GiB 81% | 16 GiB")
	b.await(pools+`[data-partition="*"] [data-queue="vision"] .wide`, "limit 24 CPU 4 GPU")
	b.await(kueue+`[data-partition="on-demand"] [data-queue="vision"] .warn`, "150%")
	b.await(kueue+`[data-partition="a100"] [data-queue="speech"] .facts.warn`, "1 GPU")
	b.review("kubernetes")
}

func TestFiveThousandContainers(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title='run'"></p><script>document.title='run'</script>`
	h := host{name: "big", cpus: 256, memory: 1024 * gib}
	for range 4997 {
		h.containers = append(h.containers, container{memory: 100 * mib, memoryLimit: 128 * mib})
	}
	h.containers = append(h.containers,
		container{name: markup, cpus: 30, memory: 9 * gib, memoryLimit: 10 * gib},
		container{name: strings.Repeat("long", 100), cpus: 9, cpuLimit: 9, throttled: 2, memory: 8 * gib, memoryLimit: 100 * gib},
		container{name: "\u202eשלום", cpus: 2, memory: 7 * gib, memoryLimit: 8 * gib})
	c := h.startAlone(t, 5*time.Second)
	startExample(t, c)
	b := newTab(t)
	b.open(c)

	b.await("#containers h2", "Containers those that stand out, of 5,000")
	b.await("#container-count", "Containers 5,000 1 throttled")
	// 4,997 × 100 MiB + 24 GiB are used, and 4,997 × 128 MiB + 118 GiB granted.
	b.await(`#partitions [data-resource="memory"]`, "Memory | * | 512 GiB 50% | 743 GiB 73% | 1 TiB")
	b.await("#busiest li p.name", markup+"\n"+strings.Repeat("long", 30)+"…*…"+strings.Repeat("long", 25)+"\n\u202eשלום")
	b.await("#busy strong", "#%")
	b.await("title, main img, main script", "Headroom")
	b.review("5000")

	page := harness.Get("http://" + c.StatusAddr)
	if t.Logf("the page has %d bytes", len(page)); len(page) > 100<<10 {
		t.Error("the page grows with the number of containers")
	}
	b.click("footer a")
	b.await("#largest li:nth-child(n+100) b", "100 MiB")
}
