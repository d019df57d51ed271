package podspec

import "strings"

// Rule is a way to count a pod that is being resized. It follows PodRequests in k8s.io/component-helpers.
type Rule uint8

const (
	// ByContainer takes the largest of each container's spec and status, as Kubernetes does up to 1.36.
	ByContainer Rule = iota
	// ByTotal takes the largest of the whole pod's spec and status, as it does from 1.37.
	ByTotal
)

// Request returns what the scheduler holds for the pod, and the error of a quantity that cannot be read.
func (p *Pod) Request(rule Rule) (Amounts, error) {
	var r reader
	var total thousandths
	if rule == ByTotal {
		total = p.largestTotal(&r)
	} else {
		total = p.sum(func(c *Container, stays bool) thousandths {
			if stays {
				return p.largestOf(c, &r)
			}
			return r.read(c.Resources.Requests)
		})
	}
	if own := p.Spec.Resources.Requests; len(own) > 0 {
		for name, v := range p.largest(own, &p.Status.Resized, &r) {
			if _, asked := own[name]; (asked || rule == ByTotal) && isPodLevel(name) {
				total[name] = v
			}
		}
	}
	return total.add(r.read(p.Spec.Overhead)).roundedUp(), r.err
}

// RequestOf returns what one of the pod's containers holds.
func (p *Pod) RequestOf(c *Container) (Amounts, error) {
	var r reader
	return p.largestOf(c, &r).roundedUp(), r.err
}

func isPodLevel(name string) bool {
	return name == CPU || name == Memory || strings.HasPrefix(name, "hugepages-")
}

// sum returns the most that the containers hold at any one time. Sidecars start in turn among the init containers, and then stay.
func (p *Pod) sum(of func(c *Container, stays bool) thousandths) thousandths {
	running, peak := thousandths{}, thousandths{}
	for i := range p.Spec.InitContainers {
		if c := &p.Spec.InitContainers[i]; c.IsSidecar() {
			running.add(of(c, true))
		} else {
			peak.raiseTo(of(c, false).add(running))
		}
	}
	for i := range p.Spec.Containers {
		running.add(of(&p.Spec.Containers[i], true))
	}
	return running.raiseTo(peak)
}

func (p *Pod) largestOf(c *Container, r *reader) thousandths {
	return p.largest(c.Resources.Requests, p.statusOf(c), r)
}

func (p *Pod) largest(spec List, status *Resized, r *reader) thousandths {
	if status.Resources == nil {
		return r.read(spec)
	}
	return r.read(p.unlessInfeasible(spec), status.inForce(), status.AllocatedResources)
}

func (p *Pod) largestTotal(r *reader) thousandths {
	asked := func(c *Container) List { return p.unlessInfeasible(c.Resources.Requests) }
	total := p.sum(func(c *Container, _ bool) thousandths { return r.read(asked(c)) })
	if own := &p.Status.Resized; own.AllocatedResources != nil && own.inForce() != nil {
		return total.raiseTo(r.read(own.AllocatedResources, own.inForce()))
	}
	total.raiseTo(p.sum(func(c *Container, _ bool) thousandths {
		return r.read(firstGiven(p.statusOf(c).AllocatedResources, asked(c)))
	}))
	return total.raiseTo(p.sum(func(c *Container, _ bool) thousandths {
		status := p.statusOf(c)
		return r.read(firstGiven(status.inForce(), status.AllocatedResources, asked(c)))
	}))
}

func firstGiven(lists ...List) List {
	for _, l := range lists {
		if l != nil {
			return l
		}
	}
	return nil
}

// unlessInfeasible drops a spec that the node has refused to resize the pod to.
func (p *Pod) unlessInfeasible(spec List) List {
	if p.Status.Resize == "Infeasible" || p.Status.Conditions.Of("PodResizePending").Reason == "Infeasible" {
		return nil
	}
	return spec
}

func (p *Pod) statusOf(c *Container) *Resized {
	for _, statuses := range [][]ContainerStatus{p.Status.ContainerStatuses, p.Status.InitContainerStatuses} {
		for i := range statuses {
			if statuses[i].Name == c.Name {
				return &statuses[i].Resized
			}
		}
	}
	return &Resized{}
}
