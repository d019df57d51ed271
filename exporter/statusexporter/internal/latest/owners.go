package latest

import (
	"hash/maphash"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// OwnerNames says whose a container is. Any of them may be empty.
type OwnerNames struct {
	User, Account, Namespace, Queue string
	// Overflow stands for all the owners past a host's limit.
	Overflow bool
}

// Owner returns the names that say whose the container is.
func (n *Names) Owner() OwnerNames {
	return OwnerNames{User: n.User, Account: n.Account, Namespace: n.Namespace, Queue: n.Queue}
}

// Owner is one owner's counters on a host.
type Owner struct {
	OwnerNames
	Series Set
}

// findOwner returns the series of the owner that a point names, or nil if they cannot be kept.
func (in *intake) findOwner(host *Sender, attrs pcommon.Map) Set {
	names := OwnerNames{
		User: text(attrs, semconv.UserNameKey), Account: text(attrs, semconv.JobAccountKey),
		Namespace: text(attrs, semconv.K8sNamespaceNameKey), Queue: text(attrs, semconv.QueueKey),
		Overflow: isTrue(attrs, string(semconv.OverflowKey)),
	}
	key := maphash.Comparable(in.seed, names)
	o := host.Owners[key]
	if o == nil {
		if !in.hasRoom(anOwner) {
			return nil
		}
		o = &Owner{OwnerNames{Shorten(names.User), Shorten(names.Account), Shorten(names.Namespace), Shorten(names.Queue), names.Overflow}, Set{}}
		host.Owners[key] = o
	}
	return o.Series
}

// hold is the longest for which a host can be keeping its new counters at 0: the least age at which
// one was seen above 0. It is learnt, since it is the host's setting. It is 0 until then.
type hold pcommon.Timestamp

// update takes a point of a cumulative counter that reads 0 for a while, and then jumps to all that it has counted.
func (h *hold) update(s *Series, p pmetric.NumberDataPoint, v float64) {
	start, at := p.StartTimestamp(), p.Timestamp()
	if v > 0 && 0 < start && start < at && (*h == 0 || hold(at-start) < *h) {
		*h = hold(at - start)
	}
	// The point before decides, since a hold begins up to an interval after the start.
	over := *h != 0 && s.at >= start+pcommon.Timestamp(*h)
	wasHeld := s.at != 0 && s.at != at && s.start == start && s.total == 0 && !s.Value.Known()
	s.update(counter, p, v, false)
	switch {
	case wasHeld && v > 0:
		s.Value = rate(v, start, at)
	case wasHeld && !over:
		s.Value = measure.Opt[float64]{}
	}
}
