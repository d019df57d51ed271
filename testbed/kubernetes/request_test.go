//go:build kubernetes

package kubernetes

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// The scheduler that the other tests run is 1.34's. The rule of 1.37 is held to the function that its scheduler calls.
func TestRequestsAsIn137(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	list := func() (l core.ResourceList) {
		for _, name := range []core.ResourceName{"cpu", "memory", "hugepages-2Mi", "nvidia.com/gpu"} {
			if r.IntN(3) == 0 {
				if l == nil {
					l = core.ResourceList{}
				}
				l[name] = resource.MustParse(fmt.Sprint(r.IntN(3000), pick(r, "m", "", "Mi")))
			}
		}
		return l
	}
	sometimes := func() *core.ResourceRequirements { return pick(r, nil, &core.ResourceRequirements{Requests: list()}) }
	containers := func(prefix string, policies ...*core.ContainerRestartPolicy) (specs []core.Container, statuses []core.ContainerStatus) {
		for i := range r.IntN(4) {
			name := fmt.Sprint(prefix, i)
			specs = append(specs, core.Container{Name: name, RestartPolicy: pick(r, policies...), Resources: core.ResourceRequirements{Requests: list()}})
			if r.IntN(2) == 0 {
				statuses = append(statuses, core.ContainerStatus{Name: name, Resources: sometimes(), AllocatedResources: list()})
			}
		}
		return specs, statuses
	}
	for range 20_000 {
		var pod core.Pod
		pod.Spec.Containers, pod.Status.ContainerStatuses = containers("c", nil)
		pod.Spec.InitContainers, pod.Status.InitContainerStatuses = containers("i", nil, new(core.ContainerRestartPolicyAlways))
		pod.Spec.Overhead, pod.Spec.Resources, pod.Status.Resources, pod.Status.AllocatedResources = list(), sometimes(), sometimes(), list()
		if pod.Spec.Resources != nil {
			delete(pod.Spec.Resources.Requests, "nvidia.com/gpu") // the API server refuses it there
		}
		pod.Status.Conditions = []core.PodCondition{{Type: core.PodResizePending, Reason: pick(r, "Deferred", "Deferred", "Infeasible")}}

		want := podspec.Amounts{}
		for name, q := range helpers.PodRequests(&pod, helpers.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}) {
			if want[string(name)] = float64(q.Value()); name == "cpu" {
				want["cpu"] = float64(q.MilliValue()) / 1000
			}
		}
		text, err := json.Marshal(pod)
		require.NoError(t, err)
		var ours podspec.Pod
		require.NoError(t, json.Unmarshal(text, &ours))
		got, err := ours.Request(podspec.ByTotal)
		require.NoError(t, err)
		for _, amounts := range []podspec.Amounts{want, got} {
			maps.DeleteFunc(amounts, func(_ string, v float64) bool { return v == 0 })
		}
		require.Equal(t, want, got, string(text))
	}
}
