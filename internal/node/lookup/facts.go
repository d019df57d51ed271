package lookup

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// facts is what one source, or all of them together, knows about a container.
type facts struct {
	Names
	granted Limits
	// pod is a grant to the pod as a whole, which its containers share.
	pod    Limits
	vcores measure.Opt[float64]
	// shares are the CPU shares that the container was created with.
	shares measure.Opt[uint64]
	// gpus has an element for each GPU or replica held. Known and empty means none.
	gpus measure.Opt[[]gpuRef]

	progress progress
}

// progress says whether a source should be asked about the container again.
type progress int

const (
	complete progress = iota
	partial           // ask again, with back-off
	imminent          // the source lags behind the cgroup: ask again soon, and hold a new container
)

// fill takes from other whatever f does not know.
func (f *facts) fill(other *facts) {
	f.Names.fill(&other.Names)
	f.granted.fill(other.granted)
	f.pod.fill(other.pod)
	f.vcores = cmp.Or(f.vcores, other.vcores)
	f.shares = cmp.Or(f.shares, other.shares)
	if !f.gpus.Known() {
		f.gpus = other.gpus
	}
}

func (l *Limits) fill(other Limits) {
	l.CPU = cmp.Or(l.CPU, other.CPU)
	l.Memory = cmp.Or(l.Memory, other.Memory)
}

func (n *Names) fill(other *Names) {
	theirs := other.texts()
	for i, text := range n.texts() {
		*text = cmp.Or(*text, cleanText(*theirs[i]))
	}
	n.Sandbox = n.Sandbox || other.Sandbox
	if n.Labels == nil {
		n.Labels = other.Labels
	}
}

func (n *Names) texts() []*string {
	return []*string{
		&n.Container, &n.Image, &n.Pod, &n.Namespace, &n.User, &n.UserID, &n.Partition, &n.Queue,
		&n.JobID, &n.JobName, &n.ArrayID, &n.Account, &n.Task,
	}
}

// maxText is the longest name or label value that is kept, in bytes.
const maxText = 512

// cleanText cuts s to maxText and makes it valid UTF-8, without which a
// protobuf receiver rejects the whole batch. The copy lets go of the reply that s was cut from.
func cleanText(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), maxText)], ""))
}

// pick returns what the rules take from labels.
func (r LabelRules) pick(labels map[string]string) Names {
	var n Names
	for _, key := range r.Include {
		if value, ok := labels[key]; ok {
			n.Labels = append(n.Labels, Label{key, cleanText(value)})
		}
	}
	if r.Partition != "" {
		n.Partition = labels[r.Partition]
	}
	if r.Queue != "" {
		n.Queue = labels[r.Queue]
	}
	return n
}

var (
	yarnContainerID = regexp.MustCompile(`^container_(?:e\d+_)?(\d+_\d+)_\d+_\d+$`)
	// A pod's cgroup under Podman's systemd and cgroupfs managers.
	podmanPodDir    = regexp.MustCompile(`^(?:.*libpod_pod_[0-9a-f]{64}\.slice|[0-9a-f]{64})$`)
	podmanInfraName = regexp.MustCompile(`^[0-9a-f]{12}-infra$`)
)

// pathNames returns the names that the cgroup's path gives.
func pathNames(id workload.Identity) Names {
	var n Names
	if uid, ok := id.OwnerUID.Get(); ok {
		n.UserID = strconv.FormatUint(uint64(uid), 10)
	}
	switch id.Runtime {
	case workload.YARN:
		if m := yarnContainerID.FindStringSubmatch(id.ID); m != nil {
			n.JobID = "application_" + m[1]
		}
	case workload.Slurm:
		if job, ok := strings.CutPrefix(path.Base(id.ID), "job_"); ok {
			n.JobID = job
		}
	case workload.Nomad:
		n.JobID, n.Task, _ = strings.Cut(id.ID, ".")
		n.Container = n.Task
	case workload.LXC, workload.Systemd:
		n.Container = id.ID
	}
	return n
}

// podOf identifies the pod that holds the container, or is "". Where the kubelet's
// and the runtime's cgroup drivers differ, all pods' containers have one parent.
func podOf(id workload.Identity) string {
	if parent := path.Dir(id.Path); id.Runtime == workload.Podman && podmanPodDir.MatchString(path.Base(parent)) {
		return parent
	}
	return id.PodUID
}

// isPodmanInfra goes by the name that Podman gives by default, or else the image, since anyone may end a name in -infra.
func isPodmanInfra(n *Names) bool {
	return podmanInfraName.MatchString(n.Container) || strings.HasSuffix(n.Container, "-infra") && strings.Contains(n.Image, "pause")
}
