package view

import (
	"cmp"
	"strings"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// GPU is a card, a MIG instance or a compute partition.
type GPU struct {
	Host, ID, Index, Model string
	// Instance describes one that is part of a card, such as "MIG 1g.10gb". It is empty for a card.
	Instance string
	// Parent is an instance's card.
	Parent              string
	State               string // empty if unknown
	Utilization         Share
	Memory, MemoryLimit Amount
	Watts, Celsius      Amount
	Users               List[GPUUser]
}

// GPUUser is a container that has a process on a GPU.
type GPUUser struct {
	Container
	Utilization Share
	Memory      Amount
}

// Unhealthy reports whether the device is known to be degraded or failed.
func (g GPU) Unhealthy() bool { return g.State != "" && g.State != "ok" }

// Idle reports whether the device is known to do nothing.
func (g GPU) Idle() bool { return g.Utilization.Or(1) == 0 }

func (g GPU) weight() float64 {
	if g.Unhealthy() {
		return 2
	}
	return min(g.Utilization.Or(0), 1)
}

func (p *Page) addGPUs(hosts []*node, rows int) {
	var list []GPU
	for _, n := range hosts {
		list = append(list, n.gpus()...)
	}
	for _, g := range list {
		if g.Unhealthy() && g.Instance == "" {
			p.UnhealthyGPUs++
		}
	}
	p.GPUs = listOf(list, rows, byDevice, GPU.weight)
}

// byDevice puts a card's instances, which have its index, after it.
func byDevice(a, b GPU) int {
	return cmp.Or(natural(a.Host, b.Host), natural(a.Index, b.Index), natural(a.Instance, b.Instance), natural(a.ID, b.ID))
}

func (n *node) gpus() (list []GPU) {
	users := map[string][]GPUUser{}
	for key := range n.Series {
		if latest.GPUInfo <= key.Metric && key.Metric <= latest.GPUTemperature {
			users[key.Labels[0]] = nil
		}
	}
	if len(users) == 0 {
		return nil
	}
	for id, c := range n.Containers {
		for _, device := range devicesOf(c) {
			if known, ok := users[device]; ok {
				users[device] = append(known, GPUUser{
					describe(n.name, id, &c.Names), share(c.Series.Value(latest.ContainerGPUUtilization, device)), amount(c.Series.Value(latest.ContainerGPUMemory, device), memory),
				})
			}
		}
	}
	for id := range users {
		const named = 4
		g := n.gpu(id)
		g.Users = listOf(users[id], named, func(a, b GPUUser) int {
			return cmp.Or(cmp.Compare(b.Utilization.Or(0), a.Utilization.Or(0)), cmp.Compare(b.Memory.Or(0), a.Memory.Or(0)), cmp.Compare(a.ID, b.ID))
		}, nil)
		list = append(list, g)
	}
	return list
}

func (n *node) gpu(id string) GPU {
	value := func(m latest.Metric) reading { return n.Series.Value(m, id) }
	g := GPU{
		Host: n.name, ID: id, Utilization: share(value(latest.GPUUtilization)),
		Memory: amount(value(latest.GPUMemory), memory), MemoryLimit: amount(value(latest.GPUMemoryLimit), memory),
		Watts: plain(value(latest.GPUPower)), Celsius: plain(value(latest.GPUTemperature)),
	}
	if info := n.Series.Notes(latest.GPUInfo, id); info != nil {
		g.Index, g.Model, g.Parent = info[0], info[1], info[2]
		if profile, mode := info[3], info[4]; g.Parent != "" && mode != "" {
			g.Instance = mode + " partition " + strings.TrimPrefix(id, g.Parent+"/")
		} else if g.Parent != "" {
			g.Instance = "MIG " + profile
		}
	}
	if status := n.Series.Notes(latest.GPUStatus, id); status != nil {
		g.State = status[0]
	}
	return g
}

// devicesOf lists the devices that a container is on.
func devicesOf(c *latest.Container) (ids []string) {
	for key := range c.Series {
		id := key.Labels[0]
		if key.Metric == latest.ContainerGPUUtilization || key.Metric == latest.ContainerGPUMemory && !c.Series.Value(latest.ContainerGPUUtilization, id).Known() {
			ids = append(ids, id)
		}
	}
	return ids
}
