package slurmctld

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/platform/slurm"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	cpu      = semconv.ResourceTypeCPU
	memory   = semconv.ResourceTypeMemory
	mebibyte = 1 << 20

	// maxName is the most bytes in an attribute's value, and is what the status page takes.
	maxName = 256
)

// cleanName returns a valid and bounded copy of a name. A long one is cut, and ends in a digest that keeps it apart from others.
func cleanName(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if len(name) <= maxName {
		return strings.Clone(name)
	}
	sum := sha256.Sum256([]byte(name))
	digest := fmt.Sprintf("~%x", sum[:4])
	return strings.ToValidUTF8(name[:maxName-len(digest)], "") + digest
}

// isNone reports whether a field is one of Slurm's ways to say that it has no value.
func isNone(field string) bool { return field == "" || field == "N/A" || field == "(null)" }

// parseTime reads seconds since 1970. Anything else, such as N/A, gives the zero time.
func parseTime(field string) time.Time {
	if seconds, err := strconv.ParseUint(field, 10, 33); err == nil && seconds > 0 {
		return time.Unix(int64(seconds), 0)
	}
	return time.Time{}
}

// parseCount reads a whole number. Anything else is NaN.
func parseCount(field string) float64 {
	if n, err := strconv.ParseUint(field, 10, 53); err == nil {
		return float64(n)
	}
	return math.NaN()
}

// parseSize reads a number such as 62.50G, whose suffix is a power of 1024. One with no suffix is times bare. Anything else is NaN.
func parseSize(field string, bare float64) float64 {
	if field == "" || field[0] < '0' || field[0] > '9' {
		return math.NaN()
	}
	if power := strings.IndexByte("kmgtp", field[len(field)-1]|0x20); power >= 0 {
		field, bare = field[:len(field)-1], math.Ldexp(1, 10*(power+1))
	}
	if n, err := strconv.ParseFloat(field, 64); err == nil && n*bare < math.MaxInt64 {
		return n * bare
	}
	return math.NaN()
}

// gres is some of one generic resource, of any of its types.
type gres struct {
	name  string
	count float64
}

// gresList has each name once.
type gresList []gres

func (l gresList) index(name string) int {
	for i, g := range l {
		if g.name == name {
			return i
		}
	}
	return -1
}

// with returns the list with a count folded into that of its name.
func (l gresList) with(name string, count float64, fold func(a, b float64) float64) gresList {
	i := l.index(name)
	if i < 0 {
		return append(l, gres{name, count})
	}
	l[i].count = fold(l[i].count, count)
	return l
}

func plus(a, b float64) float64   { return a + b }
func larger(a, b float64) float64 { return max(a, b) }

// resourceTypes gives the names of a reply's generic resources as resource types, and bounds their number.
type resourceTypes map[string]string

func (t resourceTypes) of(name string) (string, error) {
	if resource, ok := t[name]; ok {
		return resource, nil
	}
	if len(t)+len([...]string{cpu, memory}) >= maxResourceTypes {
		return "", tooMany(maxResourceTypes, "resource types")
	}
	resource := cleanName(name)
	if name == cpu || name == memory || name == semconv.ResourceTypeVCore {
		resource = "custom:" + name // Slurm's names have no colon
	}
	t[strings.Clone(name)] = resource
	return resource, nil
}

// parseGRES sums a list such as gpu:a100:2(IDX:0,2),gpu:t4,bw:no_consume:4G by name. No count means 1.
// In a job's list, only the items that start with gres: or gres/ are generic resources, and = may come before the count.
func (t resourceTypes) parseGRES(list string, ofJob bool) (sums gresList, err error) {
	if isNone(list) {
		return nil, nil
	}
	for item := range slurm.Items(list, '(', ')') {
		if ofJob {
			if !strings.HasPrefix(item, "gres:") && !strings.HasPrefix(item, "gres/") {
				continue
			}
			item = item[len("gres:"):]
		}
		if open := strings.LastIndexByte(item, '('); open >= 0 && strings.HasSuffix(item, ")") {
			item = item[:open]
		}
		name, count := item, 1.0
		if last := strings.LastIndexAny(item, ":="); last >= 0 {
			name = item[:strings.IndexAny(item, ":=")]
			if n := parseSize(item[last+1:], 1); !math.IsNaN(n) {
				count = n
			}
		}
		if name == "" {
			continue
		}
		if name, err = t.of(name); err != nil {
			return nil, err
		}
		sums = sums.with(name, count, plus)
	}
	return sums, nil
}
