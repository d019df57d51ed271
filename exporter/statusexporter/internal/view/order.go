package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/semconv"
)

// natural orders names so that node2 comes before node10.
func natural(a, b string) int {
	for x, y := a, b; x != "" || y != ""; {
		m, n := digits(x), digits(y)
		if m == 0 || n == 0 {
			m, n = min(len(x), 1), min(len(y), 1)
		}
		if order := cmp.Or(cmp.Compare(m, n), strings.Compare(x[:m], y[:n])); order != 0 {
			return order
		}
		x, y = x[m:], y[n:]
	}
	return 0
}

// digits counts the digits that s starts with.
func digits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}

// leading orders the given names first, and all others after them.
func leading(a, b string, first ...string) int {
	// As a uint, the -1 of a name that is not there comes last.
	return cmp.Or(cmp.Compare(uint(slices.Index(first, a)), uint(slices.Index(first, b))), natural(a, b))
}

// measuredTypes are the resource types that every host should report.
func measuredTypes() []string {
	return []string{semconv.ResourceTypeCPU, semconv.ResourceTypeVCore, semconv.ResourceTypeMemory, semconv.ResourceTypeGPU}
}

func byResourceType(a, b string) int { return leading(a, b, measuredTypes()...) }

// byPartitionName puts the default partition first, and what is tied to none last.
func byPartitionName(a, b string) int {
	if a == semconv.AnyPartition || b == semconv.AnyPartition {
		return -leading(a, b, semconv.AnyPartition)
	}
	return leading(a, b, semconv.DefaultPartition)
}

func byPartition(a, b Partition) int {
	return cmp.Or(natural(a.Cluster, b.Cluster), byPartitionName(a.Name, b.Name))
}
