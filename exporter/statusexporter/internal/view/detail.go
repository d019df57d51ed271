package view

import (
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Detail is all that is known of one container.
type Detail struct {
	Container
	// Gone says that it has no series. Its names are then those of its ending, if it has one.
	Gone, Remainder bool
	Labels          []Label

	Resources           []Usage
	OOMKills, Throttled Amount
	GPUs                []DeviceUse
}

// Usage is what one container has and does of one resource type.
type Usage struct {
	Granted, Used, Limit Amount
	// Unlimited says that it is known to have no limit.
	Unlimited bool
}

// Scale returns the largest of the three amounts.
func (u Usage) Scale() (largest Amount) {
	for _, a := range []Amount{u.Granted, u.Used, u.Limit} {
		if a.Or(0) > largest.Or(0) {
			largest = a
		}
	}
	return largest
}

// Idle returns the part of the grant that is not used.
func (u Usage) Idle() Amount {
	if !u.Used.Known() || !u.Granted.Known() {
		return Amount{}
	}
	return amount(some(max(u.Granted.Or(0)-u.Used.Or(0), 0)), u.Used.Resource)
}

// Present reports whether the container holds or uses any.
func (u Usage) Present() bool { return u.Granted.Positive() || u.Used.Positive() }

// DeviceUse is one container's use of one GPU.
type DeviceUse struct {
	GPU         GPU
	Utilization Share
	Memory      Amount
}

func (n *node) usage(c *latest.Container, resource string) Usage {
	return Usage{Granted: grantOf(c, resource), Used: amount(n.meter(resource)(c), resource), Limit: amount(c.Series.Value(latest.ContainerLimit, resource), resource)}
}

// newDetail looks for the container among the hosts' and then among the endings, which must be its own.
func newDetail(hosts []*node, endings []*latest.Ending, host, id string) *Detail {
	for _, n := range hosts {
		if c := n.Containers[id]; c != nil {
			return n.detail(id, c)
		}
	}
	d := named(host, id, &latest.Names{})
	if len(endings) > 0 {
		last := slices.MaxFunc(endings, func(a, b *latest.Ending) int { return a.At.Compare(b.At) })
		d = named(hostName(last.Host), id, &last.Names)
	}
	d.Gone = true
	return d
}

func named(host, id string, c *latest.Names) *Detail {
	return &Detail{Container: describe(host, id, c), Remainder: isRemainder(id, c), Labels: slices.Concat(
		newOwner(c.Owner()).Labels,
		labels(
			Label{"job", c.Job}, Label{"array task", c.ArrayID}, Label{"job id", c.JobID}, Label{"task", c.Task},
			Label{"pod", c.Pod}, Label{"pod UID", c.PodUID}, Label{"container", c.Name}, Label{"image", c.Image},
			Label{"runtime", c.Runtime}, Label{"partition", c.Partition},
		),
	)}
}

func (n *node) detail(id string, c *latest.Container) *Detail {
	d := named(n.name, id, &c.Names)
	d.OOMKills, d.Throttled = plain(c.Series.Value(latest.ContainerOOMKills)), plain(c.Series.Value(latest.ContainerThrottled))
	types := measuredTypes()
	for key := range c.Series {
		if key.Metric == latest.ContainerAllocated || key.Metric == latest.ContainerLimit {
			types = append(types, key.Labels[0])
		}
	}
	// A limit has no series where there is none, but neither where the metric is off or the cgroup was not read.
	readsLimits := !d.Remainder && !n.failing() && n.sendsLimits()
	for _, resource := range distinct(types) {
		u := n.usage(c, resource)
		u.Unlimited = readsLimits && !u.Limit.Known() && u.Used.Known() && (resource == cpu || resource == memory)
		switch {
		case resource == vcore && !n.hasOwnVCores() && (!u.Granted.Known() || u.Granted.reading == grantOf(c, cpu).reading):
		case resource == gpu && !n.mayHaveGPUs() && !u.Present():
		default:
			d.Resources = append(d.Resources, u)
		}
	}
	for _, device := range devicesOf(c) {
		d.GPUs = append(d.GPUs, DeviceUse{
			n.gpu(device), share(c.Series.Value(latest.ContainerGPUUtilization, device)), amount(c.Series.Value(latest.ContainerGPUMemory, device), memory),
		})
	}
	slices.SortFunc(d.GPUs, func(a, b DeviceUse) int { return byDevice(a.GPU, b.GPU) })
	return d
}

func (n *node) sendsLimits() bool {
	for _, c := range n.Containers {
		if c.Series.Value(latest.ContainerLimit, cpu).Known() || c.Series.Value(latest.ContainerLimit, memory).Known() {
			return true
		}
	}
	return false
}
