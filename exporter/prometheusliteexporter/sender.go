package prometheusliteexporter

import (
	"github.com/otel-headroom/headroom/internal/common/timeline"
)

// origin is one scope of one resource. A snapshot may read its labels with no lock.
type origin struct {
	originKey
	sender    *sender
	partition uint64 // stands for its resource's
	kept      uint64 // the label cache's generation in which it was last listed
}

type originKey struct{ resource, scope *labelSet }

// sender is what the origins of one host, one container or one service share, whichever partition they name.
type sender struct {
	key   uint64
	clock timeline.Line
	// setting is that of its reports in one batch.
	setting timeline.Setting
	batch   uint64

	// These follow a host's capacity, which is in each of its reports, or a container's first point.
	isHost          bool
	home            uint64 // stands for its partition
	report          timeline.Moment
	cutoff, movedAt timeline.Moment // between its last two reports, and between the last two in different partitions
}

func (s *sender) noteReport(at timeline.Moment, home uint64) {
	if at <= s.report {
		return
	}
	if s.report != timeline.Never {
		if s.cutoff = timeline.Halfway(s.report, at); home != s.home {
			s.movedAt = s.cutoff
		}
	}
	s.report, s.home = at, home
}

// hasEnded is true of a point from before a change of partition, and of a host's sum that its latest report left out.
// Other series stay until they expire, so that a scrape sees the last values of a container that was soon gone.
func (s *sender) hasEnded(r role, at timeline.Moment) bool {
	return at < s.movedAt || r.isHostSum && at < s.cutoff
}

// origins finds those of live series, and those that have come since the last sweep.
type origins struct {
	byLabels map[originKey]*origin
	senders  map[uint64]*sender
}

func newOrigins() origins { return origins{map[originKey]*origin{}, map[uint64]*sender{}} }

func (all origins) keep(o *origin) {
	all.byLabels[o.originKey], all.senders[o.sender.key] = o, o.sender
}

// find adds the origin if it is new.
func (all origins) find(key originKey) *origin {
	o := all.byLabels[key]
	if o == nil {
		o = &origin{originKey: key, partition: key.resource.hashOf("headroom_partition")}
		senderKey := key.resource.sum - o.partition + key.scope.sum
		if o.sender = all.senders[senderKey]; o.sender == nil {
			o.sender = &sender{key: senderKey, report: timeline.Never, cutoff: timeline.Never, movedAt: timeline.Never}
		}
		all.keep(o)
	}
	return o
}
