package latest

import (
	"cmp"
	"hash/maphash"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/internal/common/timeline"
	"github.com/otel-headroom/headroom/semconv"
)

// Sender is a host, or one process's view of a cluster.
type Sender struct {
	// Name may be empty. Instance tells apart the schedulers that share a name, if their resources do.
	Name, Instance string
	// Kind is a scheduler's headroom.scheduler.name, if it has one.
	Kind string
	// Cluster is its headroom.cluster.name, if it has one.
	Cluster string
	Series  Set
	// Containers holds a host's containers by id.
	Containers map[string]*Container
	// Owners holds a host's owners by a hash of their names.
	Owners map[uint64]*Owner

	arrived time.Duration // the latest batch, on the store's clock
	pace    pace
	clock   timeline.Line
	setting timeline.Setting // of its reports in one batch
	batch   uint64
	lag     lag
	// A scheduler's capacity and its dispatchers may come from two meter providers, each at its own pace.
	capacityPace, dispatcherPace pace
	reports                      reports
	boots                        boots
	rivals                       rivals
	hold                         hold
}

// SharesName reports whether several hosts go by this one's name, and so overwrite each other's values.
func (s *Sender) SharesName() bool { return s.boots.alternate() }

// paceOf returns the pace at which one of the sender's metrics comes.
func (s *Sender) paceOf(m Metric) *pace {
	switch {
	case m >= DispatcherBusy:
		return &s.dispatcherPace
	case m >= ClusterCapacity:
		return &s.capacityPace
	}
	return &s.pace
}

// noteReport takes a point of the sender's capacity.
func (s *Sender) noteReport(m Metric, p pmetric.NumberDataPoint, at timeline.Moment, now time.Duration) {
	s.reports.note(at, now)
	if m == NodeCapacity {
		s.boots.note(p.StartTimestamp(), p.Timestamp())
	} else {
		s.rivals.noteCapacity(life{p.StartTimestamp(), p.Timestamp()}, now, &s.pace)
	}
}

// senderKey identifies a sender by a seeded hash, which is of one size however large the resource.
type senderKey struct {
	scheduler bool
	hash      uint64
}

// hostKey uses only what a host's own resource shares with those of its GPUs and containers.
func hostKey(seed maphash.Seed, resource pcommon.Map) senderKey {
	return senderKey{hash: hashPair(seed, text(resource, semconv.HostNameKey), text(resource, "host.id")) + maphash.String(seed, text(resource, semconv.ClusterNameKey))}
}

// schedulerKey uses the whole resource, in any order, so that replicas stay apart whatever they differ in.
func schedulerKey(seed maphash.Seed, resource pcommon.Map) senderKey {
	key := senderKey{scheduler: true}
	for k, v := range resource.All() {
		if v.Type() == pcommon.ValueTypeInt { // such as process.pid, which as text would allocate
			key.hash += maphash.Comparable(seed, [2]uint64{maphash.String(seed, k), uint64(v.Int())})
		} else {
			key.hash += hashPair(seed, k, v.AsString())
		}
	}
	return key
}

func hashPair(seed maphash.Seed, a, b string) uint64 {
	return maphash.Comparable(seed, [2]uint64{maphash.String(seed, a), maphash.String(seed, b)})
}

func newSender(key senderKey, resource pcommon.Map, cluster string, now time.Duration) *Sender {
	name := func(key attribute.Key) string { return Shorten(text(resource, key)) }
	s := &Sender{Series: Set{}, arrived: now, pace: pace{heard: true, last: now}, reports: newReports()}
	s.Cluster = cmp.Or(Shorten(cluster), name(semconv.ClusterNameKey))
	if key.scheduler {
		s.Name = cmp.Or(s.Cluster, name("service.name"), name(semconv.SchedulerNameKey))
		s.Kind = name(semconv.SchedulerNameKey)
		s.Instance = cmp.Or(name("service.instance.id"), name(semconv.K8sPodNameKey), name(semconv.HostNameKey))
	} else {
		s.Name, s.Containers, s.Owners = name(semconv.HostNameKey), map[string]*Container{}, map[uint64]*Owner{}
	}
	return s
}
