package measure

import "math"

// IsAmount reports whether a value that was sent can be an amount of anything, and can be summed without overflow.
// A counter may be larger than a level: 2 TiB held for 100 days are over 2^64 byte seconds.
func IsAmount(v float64, isCounter bool) bool {
	const longest = 1 << 32 // seconds
	return v >= 0 && (v <= math.MaxUint64 || isCounter && v <= math.MaxUint64*longest)
}
