package slurm

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

// ranges yields the bounds of each part of a list such as 0-3,7.
func ranges(list string) iter.Seq2[string, string] {
	return func(yield func(first, last string) bool) {
		for part := range strings.SplitSeq(list, ",") {
			first, last, ok := strings.Cut(part, "-")
			if !ok {
				last = first
			}
			if !yield(first, last) {
				return
			}
		}
	}
}

// expandRanges fails on a list that is malformed or has more than limit members.
func expandRanges(list string, limit int) ([]int, bool) {
	var members []int
	for first, last := range ranges(list) {
		low, lowOK := platform.NumberAfter(first, "")
		high, highOK := platform.NumberAfter(last, "")
		if !lowOK || !highOK || high < low || len(members)+high-low >= limit {
			return nil, false
		}
		for n := low; n <= high; n++ {
			members = append(members, n)
		}
	}
	return members, true
}

var hostlistPart = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\])+`)

// hostlistHas reports whether a Slurm host list, such as gpu[01-04,07],big1, includes host.
func hostlistHas(list, host string) bool {
	return slices.ContainsFunc(hostlistPart.FindAllString(list, -1), func(pattern string) bool { return hostMatches(pattern, host) })
}

func hostMatches(pattern, host string) bool {
	prefix, pattern, bracketed := strings.Cut(pattern, "[")
	host, ok := strings.CutPrefix(host, prefix)
	if !ok || !bracketed {
		return ok && host == ""
	}
	list, pattern, _ := strings.Cut(pattern, "]")
	rest := strings.TrimLeft(host, "0123456789")
	digits := host[:len(host)-len(rest)]
	n, err := strconv.Atoi(digits)
	for first, last := range ranges(list) {
		low, lowErr := strconv.Atoi(first)
		high, highErr := strconv.Atoi(last)
		// Numbers are padded to the width of the range's first.
		if errors.Join(err, lowErr, highErr) == nil && low <= n && n <= high && len(digits) == max(len(first), len(strconv.Itoa(n))) {
			return hostMatches(pattern, rest)
		}
	}
	return false
}
