package latest

import (
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/semconv"
)

// Container is one container on a host.
type Container struct {
	Names
	Series Set

	named uint64 // the hash of its names as they were sent
}

// Names describes a container. Any of them may be empty.
type Names struct {
	Name, Image, Runtime, Partition string
	User, Account, Namespace, Queue string
	Pod, PodUID, PodContainer       string
	Job, JobID, ArrayID, Task       string
}

// All returns the names in no order that matters.
func (n *Names) All() []*string {
	return []*string{
		&n.Name, &n.Image, &n.Runtime, &n.Partition, &n.User, &n.Account, &n.Namespace, &n.Queue,
		&n.Pod, &n.PodUID, &n.PodContainer, &n.Job, &n.JobID, &n.ArrayID, &n.Task,
	}
}

// namesIn returns names that point into a batch.
func namesIn(resource pcommon.Map) (n Names) {
	for key, value := range resource.All() {
		if field := n.field(attribute.Key(key)); field != nil {
			*field = value.Str()
		}
	}
	return n
}

func (n Names) kept() Names {
	for _, name := range n.All() {
		*name = Shorten(*name)
	}
	return n
}

func (n *Names) field(key attribute.Key) *string {
	switch key {
	case semconv.ContainerNameKey:
		return &n.Name
	case semconv.ContainerImageNameKey:
		return &n.Image
	case semconv.ContainerRuntimeNameKey:
		return &n.Runtime
	case semconv.PartitionKey:
		return &n.Partition
	case semconv.UserNameKey:
		return &n.User
	case semconv.JobAccountKey:
		return &n.Account
	case semconv.K8sNamespaceNameKey:
		return &n.Namespace
	case semconv.QueueKey:
		return &n.Queue
	case semconv.K8sPodNameKey:
		return &n.Pod
	case semconv.K8sPodUIDKey:
		return &n.PodUID
	case semconv.K8sContainerNameKey:
		return &n.PodContainer
	case semconv.JobNameKey:
		return &n.Job
	case semconv.JobIDKey:
		return &n.JobID
	case semconv.JobArrayIDKey:
		return &n.ArrayID
	case semconv.TaskNameKey:
		return &n.Task
	}
	return nil
}

// rename takes the container's names from its resource.
func (c *Container) rename(seed maphash.Seed, resource pcommon.Map) {
	names := namesIn(resource)
	if hash := maphash.Comparable(seed, names); hash != c.named {
		c.Names, c.named = names.kept(), hash
	}
}

// Shorten returns a copy of a name in at most MaxLabel bytes. One that is
// longer keeps its two ends, and a checksum stands for its middle.
func Shorten(name string) string {
	if len(name) <= MaxLabel {
		return strings.Clone(name)
	}
	const head, tail = 120, 100
	from, to := head, len(name)-tail
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(name[from]); i++ {
		from--
	}
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(name[to]); i++ {
		to++
	}
	return fmt.Sprintf("%s…%08x…%s", name[:from], crc32.ChecksumIEEE([]byte(name[from:to])), name[to:])
}
