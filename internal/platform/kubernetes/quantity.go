package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// mostOnAHost is more than any host has of anything, and leaves room to add a few such amounts.
const mostOnAHost = 1 << 62

// ParseQuantity parses a Kubernetes quantity, such as 250m, 1.5Gi or 1e3, and rounds it up to a thousandth.
func ParseQuantity(s string) (float64, error) {
	if v, _ := podspec.Quantity(s).Value(); v < mostOnAHost {
		return v, nil
	}
	return 0, fmt.Errorf("%.40q is not a quantity", s)
}

// limitsOf takes the CPUs and memory from some amounts. Their error counts only if it is about one of those.
func limitsOf(amounts podspec.Amounts, err error) (l platform.Limits, _ error) {
	for _, name := range []string{podspec.CPU, podspec.Memory} {
		if v := amounts[name]; math.IsNaN(v) || v >= mostOnAHost {
			return l, cmp.Or(err, errors.New("the request for "+name+" is more than any host has"))
		}
	}
	if cpus, ok := amounts[podspec.CPU]; ok {
		l.CPU = measure.Some(measure.CPUs(cpus))
	}
	if bytes, ok := amounts[podspec.Memory]; ok {
		l.Memory = measure.Some(measure.Bytes(bytes))
	}
	return l, nil
}

// quantities are amounts in the kubelet's configuration. An empty one is 0.
type quantities struct{ CPU, Memory string }

func (q quantities) parse() (platform.Limits, error) {
	return limitsOf(podspec.List{podspec.CPU: podspec.Quantity(cmp.Or(q.CPU, "0")), podspec.Memory: podspec.Quantity(cmp.Or(q.Memory, "0"))}.Amounts())
}
