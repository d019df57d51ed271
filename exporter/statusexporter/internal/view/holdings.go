package view

import (
	"cmp"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/semconv"
)

// holding is an owner's grants of one resource type, split by whether their use is measured, and the use of the measured.
type holding struct{ measured, unmeasured, used float64 }

type holdingKey struct {
	latest.OwnerNames
	resource string
}

// holdings sums what owners hold over hosts.
type holdings struct {
	sums map[holdingKey]*holding
	// partial counts the hosts on which some grants are missing from the sums.
	partial int
}

// add takes a host's containers if it sends them all, and else its owners' counters.
func (hs *holdings) add(n *node) {
	whole := n.sendsEveryContainer()
	if known, unknown := n.ownerRates(); !whole && known > 0 {
		hs.addCounters(n)
		whole = unknown == 0
	} else {
		hs.addContainers(n)
	}
	if !whole && slices.ContainsFunc(measuredTypes(), func(resource string) bool { return n.total(resource).Allocated.Positive() }) {
		hs.partial++
	}
}

// sendsEveryContainer reports whether the host's containers are all there, with their grants and their use.
func (n *node) sendsEveryContainer() bool {
	var containers, granted, shouldBeGranted float64
	var used bool
	for id, c := range n.Containers {
		if used = used || hasUse(c); !isRemainder(id, &c.Names) {
			containers++
		}
		if grantOf(c, cpu).Known() {
			granted++
		}
	}
	for _, partition := range n.partitions {
		shouldBeGranted += n.Series.Value(latest.NodeContainers, partition, cpu, semconv.AllocationKnown).Or(0)
	}
	return len(n.Containers) > 0 && containers >= n.containers(n.partitions...).Or(0) &&
		(len(n.Owners) == 0 || used && (granted > 0 || shouldBeGranted == 0))
}

// ownerRates counts the counters of grants that have a rate, and those of grants or their unmeasured parts that have none yet.
func (n *node) ownerRates() (known, unknown int) {
	for _, o := range n.Owners {
		for key, series := range o.Series {
			if key.Metric == latest.OwnerAllocated && series.Value.Known() {
				known++
			} else if key.Metric == latest.OwnerAllocated || key.Metric == latest.OwnerUnmeasured && !series.Value.Known() {
				unknown++
			}
		}
	}
	return known, unknown
}

func (hs *holdings) addCounters(n *node) {
	for _, o := range n.Owners {
		for key, series := range o.Series {
			held, ok := series.Value.Get()
			if !ok || key.Metric != latest.OwnerAllocated {
				continue
			}
			var unmeasured float64
			if s := o.Series[latest.Key{Metric: latest.OwnerUnmeasured, Labels: key.Labels}]; s != nil {
				unmeasured = min(s.Value.Or(0), held) // a new one is mostly a small part, and the host counts as partial meanwhile
			}
			used, ok := o.Series.Value(latest.OwnerUsed, key.Labels[0], key.Labels[1]).Get()
			if !ok || held > 0 && unmeasured == held {
				used, unmeasured = 0, held
			}
			h := entry(hs.sums, holdingKey{o.OwnerNames, key.Labels[1]})
			h.measured, h.unmeasured, h.used = h.measured+held-unmeasured, h.unmeasured+unmeasured, h.used+used
		}
	}
}

// pod is a remainder, if there is one, and the containers that may share their grants and their use with it.
type pod struct{ remainders, containers []*latest.Container }

func (hs *holdings) addContainers(n *node) {
	type podKey struct {
		owner latest.OwnerNames
		name  string
	}
	pods, anyUse := map[podKey]*pod{}, false
	for id, c := range n.Containers {
		// Nothing but the runtime ties a task's containers to its remainder.
		p := entry(pods, podKey{c.Owner(), cmp.Or(c.PodUID, c.Pod, c.Runtime)})
		if anyUse = anyUse || hasUse(c); isRemainder(id, &c.Names) {
			p.remainders = append(p.remainders, c)
		} else {
			p.containers = append(p.containers, c)
		}
	}
	for _, resource := range measuredTypes() {
		use, hostUse := n.meter(resource), n.total(resource).Used
		for key, p := range pods {
			if part := p.holding(resource, use, anyUse && hostUse.Known() && !hostUse.AtLeast); part != (holding{}) {
				h := entry(hs.sums, holdingKey{key.owner, resource})
				h.measured, h.unmeasured, h.used = h.measured+part.measured, h.unmeasured+part.unmeasured, h.used+part.used
			}
		}
	}
}

// holding compares a pod's grants with its use. hostMeasured says that the host would have seen any use.
func (p *pod) holding(resource string, use func(*latest.Container) reading, hostMeasured bool) (h holding) {
	var spare, outside Amount // the remainder's grant and use
	for _, c := range p.remainders {
		spare.add(grantOf(c, resource).reading)
		outside.add(use(c))
	}
	var inside, drawn Amount // the use of all the containers, and of those that draw on the spare grant
	for _, c := range p.containers {
		used := use(c)
		if !hasUse(c) && outside.Known() {
			used = some(0) // it runs in the pod's sandbox
		}
		inside.add(used)
		switch grant, ok := grantOf(c, resource).Get(); {
		case ok && used.Known():
			h.measured, h.used = h.measured+grant, h.used+used.Or(0)
		case ok:
			h.unmeasured += grant
		case spare.Positive():
			drawn.add(used)
		}
	}
	// A remainder has no series of use while that is next to nothing.
	if !drawn.AtLeast && (outside.Known() || inside.Known() || len(p.containers) == 0 && hostMeasured) {
		h.measured, h.used = h.measured+spare.Or(0), h.used+drawn.Or(0)
	} else {
		h.unmeasured += spare.Or(0)
	}
	if h.measured > 0 {
		h.used += outside.Or(0)
	}
	return h
}
