package node

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/platform/systemd"
)

const (
	// A group that matches no rule is named if it keeps so many CPUs busy, or has so much memory. What
	// a service or a user keeps below its own group is mostly its own affair, so that takes more.
	busyUnmatched                  = measure.CPUs(0.05)
	largeUnmatched, largeInService = measure.Bytes(1 << 20), measure.Bytes(32 << 20)

	unmatchedProbed   = 256 // in one sample
	unmatchedNamed    = 5   // in one message
	unmatchedMessages = 32
)

// unmatchedWatch says that groups at work match no rule, since they may be containers that the
// user expects to see. It does so once for each tree of them, and once for all ordinary units.
type unmatchedWatch struct {
	meters           map[*cgroup.Group]account.Meter
	next             int // where the next sample of the groups starts
	rounds, messages int
	named            map[string]bool // by family
}

// family is the top of the tree of groups that g is in, below any ordinary unit.
func family(g *cgroup.Group) string {
	switch {
	case systemd.IsOrdinary(g):
		return "units"
	case g.Parent.Path == "" || systemd.IsOrdinary(g.Parent):
		return g.Path
	}
	return family(g.Parent)
}

func (w *unmatchedWatch) check(reader *cgroup.Reader, strays []*cgroup.Group, anyContainers bool, log *notices) {
	if w.messages == unmatchedMessages {
		return
	}
	var candidates []*cgroup.Group
	for _, g := range strays {
		// Beside containers, busy services and logins are nothing to remark on.
		if f := family(g); !w.named[f] && (!anyContainers || f != "units") {
			candidates = append(candidates, g)
		}
	}
	if w.next >= len(candidates) {
		w.next = 0
	}
	sample := candidates[w.next:min(w.next+unmatchedProbed, len(candidates))]
	if w.rounds++; w.rounds%2 == 0 {
		w.next += unmatchedProbed // a rate takes two rounds
	}

	meters := make(map[*cgroup.Group]account.Meter, len(sample))
	var paths []string
	for _, g := range sample {
		m, seen := w.meters[g]
		cpus := m.Advance(reader.CPUTime(g), time.Now())
		meters[g] = m
		// Children come first, and say more than their parent. A new group may be a runtime's, and not yet have its container.
		explained := len(paths) > 0 && strings.HasPrefix(paths[len(paths)-1], g.Path+"/")
		if seen && !explained && (cpus.Or(0) >= busyUnmatched || isLarge(reader, g)) {
			if paths = append(paths, g.Path); len(paths) <= unmatchedNamed {
				w.note(family(g))
			}
		}
	}
	if w.meters = meters; len(paths) > 0 {
		w.messages++
		log.Info("Cgroups in use match no container rule, so their use counts as system_used",
			zap.Strings("cgroups", paths[:min(len(paths), unmatchedNamed)]),
			zap.String("remedy", "to report them as containers, set containers.patterns or containers.systemd"))
	}
}

func (w *unmatchedWatch) note(family string) {
	if w.named == nil {
		w.named = map[string]bool{}
	}
	w.named[family] = true
}

func isLarge(reader *cgroup.Reader, g *cgroup.Group) bool {
	large := largeUnmatched
	if systemd.IsOrdinary(g) {
		return false
	} else if systemd.IsPrivate(g.Path) {
		large = largeInService
	}
	return reader.RSS(g).Or(0) >= large
}
