package kubernetes

import (
	"math"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestWhatTheKubeletsFileReserves(t *testing.T) {
	for text, want := range map[string]platform.Reservation{
		"kind: KubeletConfiguration": {Memory: 100 << 20},
		"\ufeffsystemReserved: {cpu: 1, memory: 1Gi}\r\nkubeReserved:\r\n  cpu: 80m\r\n":                              {CPUs: 1.08, Memory: 1124 << 20},
		`{"kubeReserved": {"cpu": "70m"}, "reservedSystemCPUs": "8,0-1", "evictionHard": {"memory.available": "5%"}}`: {CPUs: 3, MemoryShare: 0.05},
		"evictionHard: {nodefs.available: 10%}":                                                                       {},
		"evictionHard: {memory.available: 100%}":                                                                      {},
		"evictionHard: {nodefs.available: 10%}\nmergeDefaultEvictionSettings: true":                                   {Memory: 100 << 20},
	} {
		host := platform.Host{Files: pt.WriteTree(t, map[string]string{"var/lib/kubelet/config.yaml": text})}
		got, err := newReserves(host, fetch.Endpoint{}).read(t.Context())
		pt.Must(t, err)
		want.HugePages = true
		pt.Check(t, text, got, want)
	}
	for text, want := range map[string]string{"kubeReserved: {cpu: lots}": `"lots" is not a quantity`, "[": "config.yaml", "reservedSystemCPUs: a": "CPU list"} {
		_, err := newReserves(platform.Host{Files: pt.WriteTree(t, map[string]string{"var/lib/kubelet/config.yaml": text})}, fetch.Endpoint{}).read(t.Context())
		pt.WantError(t, err, want)
	}
}

func TestThePoolsWeightGivesItsCPUsWithinTheStatedError(t *testing.T) {
	for millicores := 100; millicores < 250_000; millicores++ {
		weight := uint64(1 + (millicores*1024/1000-2)*9999/262142) // as the kubelet writes it
		got := poolReservation(&platform.Cgroup{Weight: pt.Raw(weight)})
		off := math.Abs(float64(got.Most.CPU.Or(0)) - float64(millicores)/1000)
		if weight != 100 && (off > float64(got.CPUError)+1e-9 || millicores%50 == 0 && off != 0) {
			t.Fatalf("%dm came back as %+v", millicores, got)
		}
	}
}
