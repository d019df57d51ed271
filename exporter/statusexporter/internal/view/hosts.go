package view

import "cmp"

// Host is one row of the list of hosts.
type Host struct {
	Name, Cluster, Partition string
	Containers               Amount
	CPU, Memory, GPU         Resource
	Failing                  bool
}

func (p *Page) addHosts(hosts []*node, rows int) {
	list := make([]Host, len(hosts))
	for i, n := range hosts {
		list[i] = Host{
			Name: n.name, Cluster: n.Cluster, Partition: n.home, Containers: plain(n.containers(n.partitions...)),
			CPU: n.total(cpu), Memory: n.total(memory), GPU: n.total(gpu), Failing: n.failing(),
		}
		p.Containers.add(list[i].Containers.reading)
		p.Cards.add(n.capacity(gpu))
		if list[i].Failing {
			p.HostsFailingSource++
		}
	}
	p.Hosts = listOf(list, rows, func(a, b Host) int {
		return cmp.Or(natural(a.Name, b.Name), natural(a.Cluster, b.Cluster), natural(a.Partition, b.Partition))
	}, Host.weight)
}

// weight puts the hosts that fail first, and then the fullest.
func (h Host) weight() float64 {
	if h.Failing {
		return 2
	}
	return min(max(h.CPU.weight(), h.Memory.weight(), h.GPU.weight()), 1)
}
