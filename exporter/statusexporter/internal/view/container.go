package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Container names a container.
type Container struct {
	ID, Name, Host string
	// Details holds whichever of its namespace or runtime, queue and user are known, after a mark if it is a remainder.
	Details []string

	job string // as its user calls it
}

func describe(host, id string, c *latest.Names) Container {
	job := cmp.Or(c.ArrayID, shortID(c.JobID))
	name := cmp.Or(join("/", c.Pod, c.PodContainer), c.Name, join("/", c.Job, c.Task), c.ArrayID, shortID(id), "unnamed container")
	details := []string{cmp.Or(c.Namespace, join(" ", c.Runtime, job)), c.Queue, c.User}
	if isRemainder(id, c) {
		details = slices.Insert(details, 0, outsideItsContainers)
	}
	return Container{ID: id, Name: name, Host: host, Details: slices.DeleteFunc(details, func(s string) bool { return s == "" }), job: job}
}

const outsideItsContainers = "outside its containers"

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// shortID cuts a runtime's 64 hex digits as its own tools do.
func shortID(id string) string {
	if isRuntimeID(id) {
		return id[:12]
	}
	return id
}

func isRuntimeID(id string) bool { return len(id) == 64 && strings.Trim(id, "0123456789abcdef") == "" }

// isRemainder reports whether c stands for what lies in a pod, or an ECS task, and in none of its containers.
func isRemainder(id string, c *latest.Names) bool {
	return c.Runtime == "kubernetes" && strings.HasPrefix(id, "pod") || c.Runtime == "ecs" && !isRuntimeID(id)
}

// hasUse is false for a container that is known only by its grant or its limit.
func hasUse(c *latest.Container) bool {
	return c.Series.Value(latest.ContainerCPU).Known() || c.Series.Value(latest.ContainerMemory).Known() || len(devicesOf(c)) > 0
}

func grantOf(c *latest.Container, resource string) Amount {
	return amount(c.Series.Value(latest.ContainerAllocated, resource), resource)
}

// meter returns what reads a container's use of a resource type on this host.
func (n *node) meter(resource string) func(*latest.Container) reading {
	switch resource {
	case cpu:
		return func(c *latest.Container) reading { return c.Series.Value(latest.ContainerCPU) }
	case memory:
		return func(c *latest.Container) reading { return c.Series.Value(latest.ContainerMemory) }
	case vcore:
		perCPU := plain(n.capacity(vcore)).Of(plain(n.capacity(cpu)))
		return func(c *latest.Container) reading {
			if cpus, ok := c.Series.Value(latest.ContainerCPU).Get(); ok && perCPU.Known() {
				return some(min(cpus*perCPU.Or(0), 1<<64))
			}
			return reading{}
		}
	case gpu:
		return func(c *latest.Container) reading {
			if n.attributesGPUs() && hasUse(c) {
				return n.gpusUsed(c, grantOf(c, gpu).reading)
			}
			return reading{}
		}
	}
	return func(*latest.Container) reading { return reading{} }
}

func (n *node) seesGPUUsers() bool {
	used := n.total(gpu).Used
	if !used.Positive() {
		return used.Known()
	}
	for _, c := range n.Containers {
		if len(devicesOf(c)) > 0 {
			return true
		}
	}
	return false // the containers' GPU metrics are switched off
}

// gpusUsed returns the cards that a container keeps busy.
func (n *node) gpusUsed(c *latest.Container, granted reading) reading {
	var used float64
	devices := devicesOf(c)
	for _, id := range devices {
		busy, ok := c.Series.Value(latest.ContainerGPUUtilization, id).Get()
		parent := n.gpu(id).Parent
		switch mig := parent != ""; {
		case !ok && slices.Contains(devices, parent): // a compute partition's busy time is its card's
		case !ok, mig && (len(devices) > 1 || granted.Or(0) == 0): // no metric gives an instance's size
			return reading{}
		case mig:
			busy *= granted.Or(0)
		}
		used += busy
	}
	return some(used)
}
