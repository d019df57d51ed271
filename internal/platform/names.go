package platform

import (
	"cmp"
	"strings"
)

// Names says what a container is called and whose it is. Empty means unknown.
type Names struct {
	Container string
	Image     string

	Pod       string
	Namespace string
	// Sandbox marks a pod's pause or infra container.
	Sandbox bool

	User      string
	UserID    string
	Partition string
	Queue     string

	JobID   string // a Slurm job, YARN application or Nomad allocation
	JobName string
	ArrayID string // a Slurm array task as users see it, such as 2_7
	Account string
	Task    string // a Nomad task

	// Labels are the container's own, or else its pod's. Both lists are in the order of LabelRules.Include.
	Labels, PodLabels []Label
}

// Label is an allow-listed label.
type Label struct{ Key, Value string }

// Fill takes from other whatever n does not know, and cleans it.
func (n *Names) Fill(other *Names) {
	theirs := other.texts()
	for i, text := range n.texts() {
		*text = cmp.Or(*text, CleanText(*theirs[i]))
	}
	n.Sandbox = n.Sandbox || other.Sandbox
	if n.Labels == nil {
		n.Labels = other.Labels
	}
	if n.PodLabels == nil {
		n.PodLabels = other.PodLabels
	}
}

func (n *Names) texts() []*string {
	return []*string{
		&n.Container, &n.Image, &n.Pod, &n.Namespace, &n.User, &n.UserID, &n.Partition, &n.Queue,
		&n.JobID, &n.JobName, &n.ArrayID, &n.Account, &n.Task,
	}
}

// MaxText is the longest name or label value that is kept, in bytes.
const MaxText = 512

// CleanText cuts s to maxText and makes it valid UTF-8, without which a
// protobuf receiver rejects the whole batch. The copy lets go of the reply that s was cut from.
func CleanText(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), MaxText)], ""))
}

// LabelRules picks from a container's or pod's labels. All others are dropped as they are read.
type LabelRules struct {
	Include   []string // keys to export
	Partition string   // the key whose value is the container's partition
	Queue     string   // the key whose value is its queue
}

// Pick returns what the rules take from labels.
func (r LabelRules) Pick(labels map[string]string) Names {
	var n Names
	for _, key := range r.Include {
		if value, ok := labels[key]; ok {
			n.Labels = append(n.Labels, Label{key, CleanText(value)})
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
