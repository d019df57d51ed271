package node

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/platform/systemd"
)

const (
	busyStray    = measure.CPUs(0.05)
	straysNamed  = 5
	straysProbed = 256
)

// unmatchedWatch says once that busy groups match no rule, since they may be containers that the user expects to see.
type unmatchedWatch struct {
	meters map[*cgroup.Group]account.Meter
	next   int // where the next sample of the strays starts
	rounds int
	said   bool
}

func (w *unmatchedWatch) check(reader *cgroup.Reader, finder *discover.Finder, log *notices) {
	if w.said {
		return
	}
	var candidates []*cgroup.Group
	for _, g := range finder.Strays() {
		// Beside containers, busy services and logins are nothing to remark on.
		if len(finder.Containers()) == 0 || !systemd.IsHostsOwn(g.Path) {
			candidates = append(candidates, g)
		}
	}
	if w.next >= len(candidates) {
		w.next = 0
	}
	sample := candidates[w.next:min(w.next+straysProbed, len(candidates))]
	if w.rounds++; w.rounds%2 == 0 {
		w.next += straysProbed // a rate takes two rounds
	}

	meters := make(map[*cgroup.Group]account.Meter, len(sample))
	var busy []string
	for _, g := range sample {
		m := w.meters[g]
		cpus := m.Advance(reader.CPUTime(g), time.Now())
		meters[g] = m
		// Children come first, and say more than their parent.
		if explained := len(busy) > 0 && strings.HasPrefix(busy[len(busy)-1], g.Path+"/"); cpus.Or(0) >= busyStray && !explained {
			busy = append(busy, g.Path)
		}
	}
	w.meters = meters
	if len(busy) > 0 {
		log.Info("Busy cgroups match no container rule, so their use counts as system_used",
			zap.Strings("cgroups", busy[:min(len(busy), straysNamed)]),
			zap.String("remedy", "to report them as containers, set containers.patterns or containers.systemd"))
		*w = unmatchedWatch{said: true}
	}
}
