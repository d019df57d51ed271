package kubernetes

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

var quantityPattern = regexp.MustCompile(`^(\+?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|([eE][+-]?\d+))?$`)

// parseQuantity parses a Kubernetes quantity, such as 250m, 1.5Gi or 1e3. An empty one is unknown.
func parseQuantity[T measure.CPUs | measure.Bytes](s string) (measure.Opt[T], error) {
	if s == "" {
		return measure.Opt[T]{}, nil
	}
	if m := quantityPattern.FindStringSubmatch(s); m != nil {
		number, binary, decimal, exponent := m[1], m[2], m[3], m[4]
		if decimal != "" {
			exponent = "e" + strconv.Itoa(3*(strings.Index("num kMGTPE", decimal)-3))
		}
		v, err := strconv.ParseFloat(number+exponent, 64)
		if binary != "" {
			v = math.Ldexp(v, 10*strings.Index(" KMGTPE", binary))
		}
		if err == nil && v < math.MaxInt64 {
			return measure.Some(T(v)), nil
		}
	}
	return measure.Opt[T]{}, fmt.Errorf("%.40q is not a quantity", s)
}
