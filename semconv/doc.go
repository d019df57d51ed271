// Package semconv is Headroom's vocabulary: the name and unit of every metric
// and the key of every attribute that the receivers and the SDK emit.
//
// Each metric has a pair of constants, XName and XUnit. Attribute keys end in
// Key. Names outside the "headroom." prefix are OpenTelemetry's own.
package semconv
