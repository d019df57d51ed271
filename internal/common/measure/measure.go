// Package measure holds the units that readings are given in, and the
// difference between a value that is zero and one that is unknown.
package measure

// Bytes is an amount of memory or data.
type Bytes uint64

// CPUs is a number of logical CPUs, or CPU seconds a second.
type CPUs float64

// Seconds is a kernel's running total of time. A time.Duration ends at 292
// years, which 384 busy CPUs reach in nine months.
type Seconds float64

// Ratio is a share from 0 to 1.
type Ratio float64

// Share returns part/whole, clamped to 0..1. It is unknown unless whole is positive.
func Share[T ~float64 | ~uint64 | ~int64](part, whole T) Opt[Ratio] {
	if whole > 0 {
		return Some(Ratio(min(max(float64(part)/float64(whole), 0), 1)))
	}
	return Opt[Ratio]{}
}

// Opt is a value that may be unknown. The zero Opt is unknown, so cmp.Or gives the first that is known.
type Opt[T any] struct {
	value T
	known bool
}

// Some returns a known value.
func Some[T any](v T) Opt[T] { return Opt[T]{value: v, known: true} }

// Get returns the value and whether it is known.
func (o Opt[T]) Get() (T, bool) { return o.value, o.known }

// Known reports whether there is a value.
func (o Opt[T]) Known() bool { return o.known }

// Or returns the value, or fallback if it is unknown.
func (o Opt[T]) Or(fallback T) T {
	if o.known {
		return o.value
	}
	return fallback
}
