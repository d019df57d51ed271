package view

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

const unknown = "N/A"

type reading = measure.Opt[float64]

func some(v float64) reading { return measure.Some(v) }

// Amount is a number that may be unknown, or known only in part.
type Amount struct {
	reading
	// Resource is the type that gives the unit. It is empty for a plain number.
	Resource string
	// AtLeast says that the number is a sum, and that some of its terms are unknown.
	AtLeast bool
}

func amount(v reading, resource string) Amount { return Amount{reading: v, Resource: resource} }

func plain(v reading) Amount { return Amount{reading: v} }

// add adds a term that should have been known.
func (a *Amount) add(term reading) {
	if v, ok := term.Get(); ok {
		a.reading = measure.Some(a.Or(0) + v)
	} else {
		a.AtLeast = true
	}
}

// Positive reports whether the amount is known to be more than 0.
func (a Amount) Positive() bool { return a.Or(0) > 0 }

func (a Amount) String() string {
	v, ok := a.Get()
	switch {
	case !ok || a.AtLeast && v == 0: // "at least 0" says nothing
		return unknown
	case a.Resource == semconv.ResourceTypeMemory, a.Resource == "ephemeral-storage", strings.HasPrefix(a.Resource, "hugepages-"):
		return atLeast(a.AtLeast) + byteSize(v)
	}
	return atLeast(a.AtLeast) + decimal(v)
}

// WithUnit is String for where nothing else names the resource type.
func (a Amount) WithUnit() string {
	if a.Resource == semconv.ResourceTypeMemory || a.Resource == "" || !a.Known() {
		return a.String()
	}
	return a.String() + " " + a.Label()
}

// Label names the resource type.
func (a Amount) Label() string {
	switch a.Resource {
	case semconv.ResourceTypeCPU, semconv.ResourceTypeGPU:
		return strings.ToUpper(a.Resource)
	case semconv.ResourceTypeMemory:
		return "Memory"
	case semconv.ResourceTypeVCore:
		return "vCore"
	}
	return a.Resource
}

// Of returns a's share of whole. It is unknown unless all of whole is known, and is not 0.
func (a Amount) Of(whole Amount) Share {
	v, ok := a.Get()
	if !ok || !whole.Positive() || whole.AtLeast || a.AtLeast && v == 0 || math.IsInf(v/whole.Or(0), 0) {
		return Share{}
	}
	return Share{measure.Some(v / whole.Or(0)), a.AtLeast}
}

// Share is a ratio that may be unknown, and may pass 1.
type Share struct {
	reading
	AtLeast bool
}

func share(v reading) Share { return Share{reading: v} }

func (s Share) String() string {
	v, ok := s.Get()
	percent := 100 * v
	var text string
	switch {
	case !ok:
		return unknown
	case 0 < percent && percent < 0.1 && !s.AtLeast:
		text = "<0.1"
	case percent < 10:
		text = trimmed(percent, 1)
	case 99 < percent && percent < 99.9999:
		text = "99" // what is not full must not read as full
	default:
		text = decimal(math.Round(percent))
	}
	return atLeast(s.AtLeast) + text + "%"
}

// Width is the share as the length of a bar, in percent.
func (s Share) Width() string { return trimmed(100*min(s.Or(0), 1), 1) }

// High reports whether little is left.
func (s Share) High() bool { return s.Or(0) >= 0.9 }

func atLeast(partial bool) string {
	if partial {
		return "≥ "
	}
	return ""
}

// decimal gives about three digits, or all of a whole part below a million. Only 0 reads as 0.
func decimal(v float64) string {
	switch {
	case 0 < v && v < 0.01:
		return "<0.01"
	case v < 10:
		return trimmed(v, 2)
	case v < 100:
		return trimmed(v, 1)
	case v >= 1e21:
		return strconv.FormatFloat(v, 'g', 3, 64)
	case v >= 999_999.5:
		return scaled(v/1e6, 1000, "M", "G", "T", "P", "E")
	}
	s := strconv.FormatFloat(v, 'f', 0, 64)
	if thousands := len(s) - 3; thousands > 0 {
		s = s[:thousands] + "," + s[thousands:]
	}
	return s
}

// scaled gives v in the largest of the units that it fills, each of which is step times the one before.
func scaled(v, step float64, units ...string) string {
	for v >= step-0.5 && len(units) > 1 {
		v, units = v/step, units[1:]
	}
	return decimal(v) + " " + units[0]
}

func trimmed(v float64, decimals int) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', decimals, 64), "0"), ".")
}

func byteSize(v float64) string {
	if v == 0 {
		return "0"
	}
	return scaled(v, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
}

// Age is a time in seconds that may be unknown.
type Age struct{ reading }

func (a Age) String() string {
	v, ok := a.Get()
	switch {
	case !ok:
		return unknown
	case 0 < v && v < 1:
		return decimal(v*1000) + " ms"
	case v < 120:
		return decimal(v) + " s"
	case v < 2*time.Hour.Seconds():
		return decimal(math.Floor(v/60)) + " min"
	}
	return decimal(v/time.Hour.Seconds()) + " h"
}

// Count gives a number of things, such as "1 host" or "1,200 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number groups the digits of n.
func Number(n int) string { return decimal(float64(n)) }
