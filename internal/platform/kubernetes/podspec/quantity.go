package podspec

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Names of resources.
const (
	CPU    = "cpu"
	Memory = "memory"
)

// Quantity is an amount as Kubernetes writes it, such as 250m, 1.5Gi or 1e3.
type Quantity string

// UnmarshalJSON takes a bare number too, as custom resources may have.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	*q = Quantity(strings.Trim(string(data), `"`))
	return nil
}

// vastExponent would keep the library's arithmetic busy for minutes.
var vastExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)

// Value returns the amount, rounded up to a thousandth. With an error it is NaN.
func (q Quantity) Value() (float64, error) {
	const longest = 64
	if s := string(q); len(s) <= longest && strings.ContainsAny(s, "0123456789") && !vastExponent.MatchString(s) {
		switch parsed, err := resource.ParseQuantity(s); {
		case err != nil || parsed.Sign() < 0:
		case parsed.CmpInt64(math.MaxInt64/1000) < 0:
			return float64(parsed.MilliValue()) / 1000, nil
		case parsed.CmpInt64(math.MaxInt64) < 0:
			return float64(parsed.Value()), nil
		default:
			return parsed.AsApproximateFloat64(), nil
		}
	}
	return math.NaN(), fmt.Errorf("%.40q is not a quantity", string(q))
}

// List is a quantity for each of some resources.
type List map[string]Quantity

// Amounts are by a resource's name: CPUs, bytes or a count. One that could not be read is NaN.
type Amounts map[string]float64

// Amounts returns the list as the scheduler counts it, and the error of a quantity that cannot be read.
func (l List) Amounts() (Amounts, error) {
	var r reader
	return r.read(l).roundedUp(), r.err
}

// thousandths are amounts times 1000, which add up exactly.
type thousandths map[string]float64

// reader parses lists, and keeps an error that it met.
type reader struct{ err error }

// read returns the largest amount of each resource in any of the lists.
func (r *reader) read(lists ...List) thousandths {
	most := thousandths{}
	for _, l := range lists {
		for name, q := range l {
			v, err := q.Value()
			if err != nil {
				r.err = fmt.Errorf("resource %.100q: %w", name, err)
			}
			most[name] = max(most[name], math.Round(1000*v))
		}
	}
	return most
}

func (t thousandths) add(other thousandths) thousandths {
	for name, v := range other {
		t[name] += v
	}
	return t
}

func (t thousandths) raiseTo(other thousandths) thousandths {
	for name, v := range other {
		t[name] = max(t[name], v)
	}
	return t
}

// roundedUp turns t into millicores and whole units. It uses t up.
func (t thousandths) roundedUp() Amounts {
	for name, v := range t {
		if t[name] = v / 1000; name != CPU {
			t[name] = math.Ceil(v / 1000)
		}
	}
	return Amounts(t)
}
