package kubernetes

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// vastExponent would keep the library's arithmetic busy for minutes.
var vastExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)

// ParseQuantity parses a Kubernetes quantity, such as 250m, 1.5Gi or 1e3, and rounds it up to a thousandth.
func ParseQuantity(s string) (float64, error) {
	const longest, most = 64, 1 << 62
	if len(s) <= longest && strings.ContainsAny(s, "0123456789") && !vastExponent.MatchString(s) {
		if q, err := resource.ParseQuantity(s); err == nil && q.Sign() >= 0 && q.CmpInt64(most) < 0 {
			if q.CmpInt64(math.MaxInt64/1000) >= 0 {
				return float64(q.Value()), nil
			}
			return float64(q.MilliValue()) / 1000, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a quantity", s)
}

// quantities are amounts as the kubelet writes them. An empty one is unknown.
type quantities struct{ CPU, Memory string }

func (q quantities) parse() (l platform.Limits, err error) {
	if q.CPU != "" {
		cpus, err := ParseQuantity(q.CPU)
		if err != nil {
			return l, err
		}
		l.CPU = measure.Some(measure.CPUs(cpus))
	}
	if q.Memory != "" {
		bytes, err := ParseQuantity(q.Memory)
		if err != nil {
			return l, err
		}
		l.Memory = measure.Some(measure.Bytes(math.Ceil(bytes)))
	}
	return l, nil
}
