package controlplane

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
	"github.com/otel-headroom/headroom/semconv"
)

// Users choose the names of resources, and other schedulers the reasons, so one queue or pool has only so many series.
const maxTypes, maxReasons = 64, 16

// tidy takes the rounding errors out of sums, and holds them to maxTypes. The types that no node offers give way first.
func tidy(offered map[string]bool, all ...cluster.Resources) {
	rank := func(kind string) int {
		switch {
		case kind == cpu || kind == memory || kind == gpu:
			return 0
		case offered[kind]:
			return 1
		}
		return 2
	}
	for _, amounts := range all {
		if len(amounts) > maxTypes {
			kinds := slices.SortedFunc(maps.Keys(amounts), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
			for _, kind := range kinds[maxTypes:] {
				delete(amounts, kind)
			}
		}
		for kind, v := range amounts {
			if v == math.Trunc(v) {
				continue
			}
			steps := 1e9 // a replica can be a third of a card
			if kind == cpu {
				steps = 1000
			}
			amounts[kind] = math.Round(v*steps) / steps
		}
	}
}

// waiters counts the pods or workloads that wait in one queue.
type waiters struct {
	byReason map[string]int64
	oldest   time.Time
}

func (w *waiters) add(reason string, eligible time.Time) {
	if w.byReason == nil {
		w.byReason = map[string]int64{}
	}
	if len(w.byReason) >= maxReasons && w.byReason[reason] == 0 {
		reason = semconv.WaitReasonOther
	}
	w.byReason[reason]++
	if !eligible.IsZero() && (w.oldest.IsZero() || eligible.Before(w.oldest)) {
		w.oldest = eligible
	}
}

var reasonCode = regexp.MustCompile(`^\w{0,64}$`)

// reasonOf returns why a condition is false, if that is a code and not a sentence.
func reasonOf(c podspec.Condition) string {
	switch {
	case c.Status != "False":
		return ""
	case !reasonCode.MatchString(c.Reason):
		return semconv.WaitReasonOther
	}
	return c.Reason
}
