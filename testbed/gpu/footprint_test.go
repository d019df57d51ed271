package gpu_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// BenchmarkEightDividedCards gives the whole collector's CPU time and memory, in its built-in configuration,
// with 200 processes spread over the instances of 8 cards. Each process is a container with a grant.
func BenchmarkEightDividedCards(b *testing.B) {
	const (
		cards, processes = 8, 200
		interval, rounds = 10 * time.Second, 12
		mostMiB          = 32 // beside the executable's pages, of which a kernel maps 40 to 55 MiB as its cache happens to hold them
	)
	for _, vendor := range []string{"NVIDIA", "AMD", "none"} {
		b.Run(vendor, func(b *testing.B) {
			r, host := &rig{t: b, root: recording.MadeUp(b, 8)}, hostOf()
			var amd []*gputest.AMDCard
			for n := range cards {
				switch vendor {
				case "NVIDIA":
					host.GPUs = append(host.GPUs, gputest.H100(n))
					for slot := range 7 {
						host.GPUs[n].Slice(slot, 1, 10).Activity[gputest.EngineBusy] = 50
					}
				case "AMD":
					amd = append(amd, r.sysfs().AddAMD(0x05+0x20*n, busy(gputest.MI300X(), "50")))
					amd[n].Divide("CPX", 8)
				}
			}
			for n := range processes {
				pid, card, slot := n+1, n%cards, n/cards%7
				r.root.SetGroup("docker/"+recording.ID(pid), 1, mib)
				r.spawn(pid, 100, "/docker/"+recording.ID(pid))
				switch vendor {
				case "NVIDIA":
					instance := host.GPUs[card].Instances[slot]
					instance.Processes = append(instance.Processes, process(pid, 0, gib))
					r.dockerRun(pid, withGPU(instance.UUID))
				case "AMD":
					amd[card].HoldOnly(pid, slot, gib)
					r.dockerRun(pid, withGPU(fmt.Sprint(8*card+slot)))
				default:
					r.dockerRun(pid, "{}")
				}
			}
			r.driver, r.sink = gputest.Build(b, host), harness.NewSink(b)
			r.Collector = harness.Start(b, harness.Options{
				Args: []string{"--set=receivers.headroom.gpu.library_path=" + r.driver.Library},
				Env:  []string{"HEADROOM_ROOT_PATH=" + r.root.Root, "OTEL_EXPORTER_OTLP_ENDPOINT=" + r.sink.URL},
			})

			var began time.Time
			var spent, inDriver time.Duration
			for round := -2; round < rounds; round++ {
				if round == 0 {
					began, spent, inDriver = time.Now(), harness.CPUTime(b, r.PID()), r.driver.CPUTime()
				}
				batch := r.sink.Await(b, "a scrape", func(p points) bool { return p.Has("container.cpu.time") })
				if got := len(batch.Select(containerMemory)); round >= 0 && vendor != "none" && got != processes {
					b.Fatalf("%d containers of %d are on a GPU", got, processes)
				}
				r.Prometheus()
			}
			if took := time.Since(began); took < (rounds-1)*interval {
				b.Fatalf("%d scrapes took only %v", rounds, took)
			}
			inDriver = r.driver.CPUTime() - inDriver
			spent = harness.CPUTime(b, r.PID()) - spent - inDriver
			const kibPerMiB = 1024
			status := fmt.Sprintf("/proc/%d/status", r.PID())
			peak := harness.ProcValue(b, status, "VmHWM") / kibPerMiB
			own := peak - harness.ProcValue(b, status, "RssFile")/kibPerMiB
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent.Seconds()*1000/rounds, "CPU-ms/scrape")
			b.ReportMetric(inDriver.Seconds()*1000/rounds, "stand-in-ms/scrape")
			b.ReportMetric(peak, "peak-RSS-MiB")
			if b.ReportMetric(own, "own-MiB"); own > mostMiB {
				b.Errorf("the collector took %.1f MiB of its own, and may take %d", own, mostMiB)
			}
		})
	}
}
