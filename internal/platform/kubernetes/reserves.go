package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// kubeletConfig is the part of a KubeletConfiguration that decides the node's allocatable.
type kubeletConfig struct {
	SystemReserved     quantities        `yaml:"systemReserved"`
	KubeReserved       quantities        `yaml:"kubeReserved"`
	ReservedSystemCPUs string            `yaml:"reservedSystemCPUs"`
	EvictionHard       map[string]string `yaml:"evictionHard"`
	MergeDefaults      bool              `yaml:"mergeDefaultEvictionSettings" json:"mergeDefaultEvictionSettings"`
}

// configFiles are where kubeadm, EKS and GKE keep it.
var configFiles = []string{
	"var/lib/kubelet/config.yaml", "etc/kubernetes/kubelet/config.json", "etc/kubernetes/kubelet/kubelet-config.json", "home/kubernetes/kubelet-config.yaml",
}

// reserves reads the configuration that the kubelet runs with, or else its file, which flags may overrule.
type reserves struct {
	host     platform.Host
	kubelet  *fetch.API // nil unless configured
	answered bool
}

func newReserves(host platform.Host, kubelet fetch.Endpoint) *reserves {
	if kubelet.URL == "" {
		return &reserves{host: host}
	}
	return &reserves{host: host, kubelet: new(fetch.NewAPI(kubelet))}
}

func (r *reserves) read(ctx context.Context) (platform.Reservation, error) {
	if r.kubelet != nil {
		reply, err := fetch.GetJSON[struct{ KubeletConfig *kubeletConfig }](ctx, *r.kubelet, "/configz")
		if err == nil && reply.KubeletConfig == nil {
			err = fmt.Errorf("get %s/configz: the reply has no kubeletconfig", r.kubelet)
		}
		if err == nil {
			r.answered = true
			return reply.KubeletConfig.reservation()
		} else if r.answered {
			return platform.Reservation{}, err // its last answer is better than the file
		}
		r.host.Explain("The kubelet's allocatable is taken from its files and its cgroup", err, "for the exact figure, let the token get nodes/configz")
	}
	var errs fetch.FileErrors
	for _, name := range configFiles {
		if data, err := fetch.ReadFile(r.host.Files.Path(name)); errs.OK(err) {
			var config kubeletConfig
			if err := yaml.Unmarshal(data, &config); err != nil {
				return platform.Reservation{}, fmt.Errorf("parse %s: %w", r.host.Files.Path(name), err)
			}
			return config.reservation()
		}
	}
	return platform.Reservation{}, errs.First
}

func (c *kubeletConfig) reservation() (platform.Reservation, error) {
	system, systemErr := c.SystemReserved.parse()
	kube, kubeErr := c.KubeReserved.parse()
	millicores := math.Round(1000 * float64(system.CPU.Or(0)+kube.CPU.Or(0))) // so that 0.1 and 0.2 make 0.3
	r, errs := platform.Reservation{CPUs: measure.CPUs(millicores / 1000), Memory: system.Memory.Or(0) + kube.Memory.Or(0), HugePages: true}, []error{systemErr, kubeErr}
	if c.ReservedSystemCPUs != "" {
		r.CPUs = 0
		for span := range strings.SplitSeq(c.ReservedSystemCPUs, ",") { // in any order
			n, err := kernfile.CountCPUs([]byte(span))
			r.CPUs, errs = r.CPUs+measure.CPUs(n), append(errs, err)
		}
	}

	threshold, ok := c.EvictionHard["memory.available"]
	if !ok && (c.EvictionHard == nil || c.MergeDefaults) {
		threshold = "100Mi"
	}
	if percent, ok := strings.CutSuffix(threshold, "%"); ok {
		n, err := ParseQuantity(percent)
		if errs = append(errs, err); n < 100 { // 100% turns eviction off
			r.MemoryShare = measure.Ratio(n / 100)
		}
	} else {
		evicted, err := quantities{Memory: threshold}.parse()
		r.Memory, errs = r.Memory+evicted.Memory.Or(0), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return platform.Reservation{}, fmt.Errorf("the kubelet's configuration: %w", err)
	}
	return r, nil
}

// poolReservation reads what the kubelet enforces on all pods together: its allocatable, but for the eviction threshold.
func poolReservation(cg *platform.Cgroup) platform.Reservation {
	r := platform.Reservation{Most: platform.Limits{Memory: cg.Own.Memory}}
	if cg.Shares.Or(defaultShares) != defaultShares {
		r.Most.CPU = requestFromShares(cg, measure.Opt[uint64]{})
	} else if weight := cg.Weight.Or(defaultWeight); weight != defaultWeight && weight > 1 && weight < 10000 {
		r.Most.CPU, r.CPUError = roundestRequest(weight), 0.026
	}
	return r
}

// roundestRequest picks one of the 26 or so numbers of millicores that the kubelet turns into a weight.
func roundestRequest(weight uint64) measure.Opt[measure.CPUs] {
	least := (weight - 1) * (maxShares - minShares) / 9999 * 1000 / sharesPerCPU
	for _, step := range []uint64{100, 50, 10} {
		for millicores := least / step * step; millicores < least+40; millicores += step {
			if linearWeight(max(millicores*sharesPerCPU/1000, minShares)) == weight {
				return measure.Some(measure.CPUs(millicores) / 1000)
			}
		}
	}
	return measure.Opt[measure.CPUs]{}
}
