package slurm

import (
	"errors"
	"iter"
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

// hostlistHas reports whether a Slurm host list, such as gpu[01-04,07],big1, includes host.
func hostlistHas(list, host string) bool {
	return slices.ContainsFunc(slices.Collect(Items(list, '[', ']')), func(pattern string) bool { return hostMatches(pattern, host) })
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

// Hosts calls visit for each member of a host list. It fails on a list that is malformed or has more than limit members.
func Hosts(list string, limit int, visit func(host string)) (ok bool) {
	var expand func(done, rest string) bool
	expand = func(done, rest string) bool {
		prefix, rest, bracketed := strings.Cut(rest, "[")
		if !bracketed {
			if limit--; limit >= 0 {
				visit(done + prefix)
			}
			return limit >= 0
		}
		numbers, rest, _ := strings.Cut(rest, "]")
		for first, last := range ranges(numbers) {
			low, lowErr := strconv.ParseUint(first, 10, 63)
			high, highErr := strconv.ParseUint(last, 10, 63)
			if lowErr != nil || highErr != nil || high < low {
				return false
			}
			for n := low; n <= high; n++ {
				digits := strconv.FormatUint(n, 10)
				if !expand(done+prefix+strings.Repeat("0", max(len(first)-len(digits), 0))+digits, rest) {
					return false
				}
			}
		}
		return true
	}
	const mostBrackets = 16 // Slurm itself takes only a few in one name
	for pattern := range Items(list, '[', ']') {
		if strings.Count(pattern, "[") > mostBrackets || !expand("", pattern) {
			return false
		}
	}
	return true
}

// Items yields the parts of a list between the commas that lie outside brackets. It leaves out empty ones.
func Items(list string, opening, closing byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, inside := 0, false
		for i := range len(list) + 1 {
			switch {
			case i == len(list) || list[i] == ',' && !inside:
				if i > start && !yield(list[start:i]) {
					return
				}
				start = i + 1
			case list[i] == opening || list[i] == closing:
				inside = list[i] == opening
			}
		}
	}
}
