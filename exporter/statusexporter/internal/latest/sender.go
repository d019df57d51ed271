package latest

import (
	"cmp"
	"hash/maphash"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/semconv"
)

// Sender is a host, or one process's view of a cluster.
type Sender struct {
	// Name may be empty. Instance tells apart the schedulers that share a name, if their resources do.
	Name, Instance string
	// Kind is a scheduler's headroom.scheduler.name, if it has one.
	Kind   string
	Series Set
	// Containers holds a host's containers by id.
	Containers map[string]*Container

	arrived time.Duration // the latest batch, on the store's clock
	pace    pace
	// A scheduler's capacity and its dispatchers may come from two meter providers, each at its own pace.
	capacityPace, dispatcherPace pace
	reports                      reports
	boots                        boots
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
func (s *Sender) noteReport(p pmetric.NumberDataPoint, now time.Duration) {
	s.reports.note(p.Timestamp(), now, &s.pace)
	s.boots.note(p.StartTimestamp(), p.Timestamp())
}

// Container is one container on a host.
type Container struct {
	Names
	Series Set
}

// Names describes a container. Any of them may be empty.
type Names struct {
	Name, Runtime, Partition, Queue, User string
	Namespace, Pod, PodContainer          string
	Job, JobID, Task                      string
}

func (n Names) clone() Names {
	for _, s := range []*string{&n.Name, &n.Runtime, &n.Partition, &n.Queue, &n.User, &n.Namespace, &n.Pod, &n.PodContainer, &n.Job, &n.JobID, &n.Task} {
		*s = strings.Clone(*s)
	}
	return n
}

func (n *Names) field(key attribute.Key) *string {
	switch key {
	case semconv.ContainerNameKey:
		return &n.Name
	case semconv.ContainerRuntimeNameKey:
		return &n.Runtime
	case semconv.PartitionKey:
		return &n.Partition
	case semconv.QueueKey:
		return &n.Queue
	case semconv.UserNameKey:
		return &n.User
	case semconv.K8sNamespaceNameKey:
		return &n.Namespace
	case semconv.K8sPodNameKey:
		return &n.Pod
	case semconv.K8sContainerNameKey:
		return &n.PodContainer
	case semconv.JobNameKey:
		return &n.Job
	case semconv.JobIDKey:
		return &n.JobID
	case semconv.TaskNameKey:
		return &n.Task
	}
	return nil
}

// rename takes the container's names from its resource.
func (c *Container) rename(resource pcommon.Map) {
	var names Names
	for key, value := range resource.All() {
		if field := names.field(attribute.Key(key)); field != nil {
			*field = cut(value.Str(), MaxLabel)
		}
	}
	if names != c.Names {
		c.Names = names.clone()
	}
}

// senderKey identifies a sender by a seeded hash, which is of one size however large the resource.
type senderKey struct {
	scheduler bool
	hash      uint64
}

// hostKey uses only what a host's own resource shares with those of its GPUs and containers.
func hostKey(seed maphash.Seed, resource pcommon.Map) senderKey {
	return senderKey{hash: hashPair(seed, text(resource, semconv.HostNameKey), text(resource, "host.id"))}
}

// schedulerKey uses the whole resource, in any order, so that replicas stay apart whatever they differ in,
// and the cluster that a point names.
func schedulerKey(seed maphash.Seed, resource pcommon.Map, cluster string) senderKey {
	key := senderKey{scheduler: true, hash: maphash.String(seed, cluster)}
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
	name := func(key attribute.Key) string { return strings.Clone(cut(text(resource, key), MaxLabel)) }
	s := &Sender{Series: Set{}, arrived: now, pace: pace{heard: true, last: now}}
	if key.scheduler {
		s.Name = cmp.Or(strings.Clone(cut(cluster, MaxLabel)), name(semconv.ClusterNameKey), name("service.name"), name(semconv.SchedulerNameKey))
		s.Kind = name(semconv.SchedulerNameKey)
		s.Instance = cmp.Or(name("service.instance.id"), name(semconv.K8sPodNameKey), name(semconv.HostNameKey))
	} else {
		s.Name, s.Containers = name(semconv.HostNameKey), map[string]*Container{}
	}
	return s
}
