package capacity

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otel-headroom/headroom/semconv"
)

// Resources holds an amount of each resource type. Any name is a type, and one
// that is left out is an amount of zero. Amounts are from 0 to 1e18, and are
// counted to nine decimal places. A Tracker copies the maps it is given.
type Resources map[string]float64

// The resource types that have a fixed unit. Any other is a count.
const (
	CPU    = semconv.ResourceTypeCPU    // logical CPUs
	Memory = semconv.ResourceTypeMemory // bytes
	GPU    = semconv.ResourceTypeGPU    // devices
	VCore  = semconv.ResourceTypeVCore  // a scheduler's virtual cores
)

const maxAmount = 1e18

// amounts is a valid copy of Resources, in less memory than a map.
type amounts []amount

type amount struct {
	resource string
	value    float64
}

// amounts copies what is valid in r, and reports all that is not.
func (r Resources) amounts() (amounts, error) {
	list := make(amounts, 0, len(r))
	for resource, value := range r {
		list = append(list, amount{resource, value})
	}
	slices.SortFunc(list, func(a, b amount) int { return strings.Compare(a.resource, b.resource) })
	var errs []error
	list = slices.DeleteFunc(list, func(a amount) bool {
		before := len(errs)
		if a.resource == "" || !utf8.ValidString(a.resource) {
			errs = append(errs, fmt.Errorf("resource type %q is empty or not UTF-8", a.resource))
		}
		if !within(a.value, maxAmount) {
			errs = append(errs, fmt.Errorf("amount of %q is %v, want 0 to %v", a.resource, a.value, maxAmount))
		}
		return len(errs) > before
	})
	return list, errors.Join(errs...)
}

// within reports whether v is from 0 to most. NaN is not.
func within(v, most float64) bool { return v >= 0 && v <= most }

// partitionName returns the name that a partition is reported under. Names must
// be UTF-8 because one that is not fails the whole OTLP request it is in.
func partitionName(name string) (string, error) {
	if name == "" {
		return semconv.DefaultPartition, nil
	}
	if !utf8.ValidString(name) {
		return "", fmt.Errorf("partition %q is not UTF-8", name)
	}
	return name, nil
}

// sum is a total in fixed point, so that taking a term out undoes putting it in
// exactly, whatever came between. Its parts never carry, and have room for two
// billion terms.
type sum struct {
	terms int64
	high  int64 // units of 2^32
	low   int64 // units
	nano  int64 // units of 1e-9
}

// Directions for [sum.plus].
const (
	in  int64 = 1
	out int64 = -1
)

func (s sum) plus(direction int64, value float64) sum {
	// A term that is itself a total can pass the range of an int64.
	whole, high := math.Floor(value), math.Floor(value/(1<<32))
	s.terms += direction
	s.high += direction * int64(high)
	s.low += direction * int64(whole-high*(1<<32))
	s.nano += direction * int64(math.Round((value-whole)*1e9))
	return s
}

// difference goes through fixed point, so that 1 - 0.7 leaves 0.3. It is never negative.
func difference(whole, part float64) float64 {
	return max(0, sum{}.plus(in, whole).plus(out, part).value())
}

func (s sum) merge(t sum) sum {
	return sum{s.terms + t.terms, s.high + t.high, s.low + t.low, s.nano + t.nano}
}

func (s sum) value() float64 {
	units, nano := s.low+s.nano/1e9, s.nano%1e9
	if nano < 0 { // a difference
		units, nano = units-1, nano+1e9
	}
	return float64(s.high)*(1<<32) + float64(units) + float64(nano)/1e9
}
