package yarn

import (
	"maps"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	memory = semconv.ResourceTypeMemory
	vcore  = semconv.ResourceTypeVCore

	mebibyte = 1 << 20
)

// Resources is an amount by Headroom's resource type: memory in bytes, all else
// a count. A type that is left out is unknown.
//
// An amount that was given but unreadable is NaN, which spreads to every sum,
// difference and share that it is a part of.
type Resources map[string]float64

// set stores v times scale. Replies repeat amounts, so an unknown one replaces nothing.
func (r Resources) set(resource string, v measure.Opt[float64], scale float64) {
	r.keep(resource, v.Or(math.NaN())*scale)
}

func (r Resources) keep(resource string, v float64) {
	if _, has := r[resource]; !has || !math.IsNaN(v) {
		r[resource] = v
	}
}

func (r Resources) merge(other Resources) {
	for resource, v := range other {
		r.keep(resource, v)
	}
}

func (r Resources) dropUnknown() {
	maps.DeleteFunc(r, func(_ string, v float64) bool { return math.IsNaN(v) })
}

func (r Resources) add(other Resources) {
	for resource, v := range other {
		r[resource] += v
	}
}

func (r Resources) or(fallback Resources) Resources {
	if r == nil {
		return fallback
	}
	return r
}

// sum adds up one amount of each part. A type is unknown if it is for any part.
func sum[T any](parts []T, amount func(T) Resources) Resources {
	total := amount(parts[0]).zeros()
	for _, part := range parts {
		r := amount(part)
		for resource := range total {
			if v, ok := r[resource]; ok {
				total[resource] += v
			} else {
				delete(total, resource)
			}
		}
	}
	return total
}

// beyond returns how far r passes other, in each of r's types.
func (r Resources) beyond(other Resources) Resources {
	return r.mapped(func(resource string, v float64) float64 { return max(v-other[resource], 0) })
}

// zeros returns nothing of each of r's types.
func (r Resources) zeros() Resources { return r.filled(0) }

func (r Resources) filled(v float64) Resources {
	return r.mapped(func(string, float64) float64 { return v })
}

func (r Resources) mapped(f func(resource string, v float64) float64) Resources {
	if r == nil {
		return nil
	}
	out := make(Resources, len(r))
	for resource, v := range r {
		out[resource] = f(resource, v)
	}
	return out
}

// portion is a share of r, rounded down as the Capacity Scheduler does. The
// share has come through a float32, so a third of 3 may be just under 1.
func (r Resources) portion(share float64) Resources {
	return r.mapped(func(resource string, v float64) float64 {
		step := 1.0
		if resource == memory {
			step = mebibyte
		}
		exact := v / step * share
		return math.Floor(exact+min(exact*1e-7, 0.5)) * step
	})
}

// shareOf is r's share of total: of its memory or, if dominant, the largest of any type.
func (r Resources) shareOf(total Resources, dominant bool) float64 {
	var share float64
	for resource, whole := range total {
		if whole > 0 && (dominant || resource == memory) {
			share = max(share, r[resource]/whole)
		}
	}
	return share
}

// unit turns YARN's figure for a resource type into ours.
type unit struct {
	resource string
	scale    float64
}

// resources reads a resource object. Its list repeats memory and vcores, where
// the release has a list. Negative amounts are unknown unless signed.
func (d *decoder) resources(signed bool) Resources {
	number := d.quantity
	if signed {
		number = d.number
	}
	r := Resources{}
	for key := range d.members() {
		switch string(key) {
		case "memory":
			r.set(memory, number(), mebibyte)
		case "vCores":
			r.set(vcore, number(), 1)
		case "resourceInformations":
			d.eachUnder("resourceInformation", func() {
				var name, units string
				var value measure.Opt[float64]
				for key := range d.members() {
					switch string(key) {
					case "name":
						name = d.text()
					case "units":
						units = d.text()
					case "value":
						value = number()
					}
				}
				if u, ok := unitOf(name, units); ok {
					if known := d.units[name]; known == u {
						u = known // so that all queues share one copy of the name
					}
					r.set(u.resource, value, u.scale)
					d.units[name] = u
					d.atMost(len(d.units), maxResourceTypes, "resource types")
				}
			})
		}
	}
	if len(r) == 0 {
		return nil
	}
	return r
}

func unitOf(name, units string) (unit, bool) {
	scale, known := prefix(units)
	switch name {
	case "":
		return unit{}, false
	case "memory-mb":
		if units == "" {
			scale = mebibyte
		}
		name = memory
	case "vcores":
		name = vcore
	case "yarn.io/gpu":
		name = semconv.ResourceTypeGPU
	case memory, vcore, semconv.ResourceTypeGPU, semconv.ResourceTypeCPU:
		name = "custom:" + name // YARN's names have no colon
	}
	return unit{name, scale}, known
}

// prefix returns the factor of one of YARN's units.
func prefix(units string) (float64, bool) {
	for i, p := range [...]string{"p", "n", "u", "m", "", "k", "M", "G", "T", "P"} {
		if units == p {
			return math.Pow10(3 * (i - 4)), true
		}
	}
	for i, p := range [...]string{"", "Ki", "Mi", "Gi", "Ti", "Pi"} {
		if units == p {
			return math.Ldexp(1, 10*i), true
		}
	}
	return 0, false
}

// partitionOf names the partition of a node label.
func partitionOf(label string) string {
	switch label {
	case "", "<DEFAULT_PARTITION>":
		return semconv.DefaultPartition
	case semconv.DefaultPartition:
		return "label:" + label // a label has no colon
	}
	return label
}
