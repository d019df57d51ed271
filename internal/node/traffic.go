package node

import (
	"maps"

	"github.com/otel-headroom/headroom/internal/node/grant"
)

// traffic gives each network namespace to one workload, so that a plain sum counts it once.
type traffic struct {
	logs map[workloadKey]*interfaceLog

	// These are buffers, with the index of a draft for each namespace, and the state of each holder.
	owners []int
	pods   []podNetwork
}

type podNetwork struct {
	remainder int // the index of its draft, if that can be reported
	namespace int // its oldest container's
	sandboxed bool
}

const none = -1

func newTraffic() traffic { return traffic{logs: map[workloadKey]*interfaceLog{}} }

// assign notes each namespace on the draft that owns it. That is a pod's sandbox, or for want of one the pod's remainder:
// both outlast the restarts of its containers. Any other namespace is its oldest container's.
func (t *traffic) assign(r *roster, e *evidence) {
	network := &e.network
	if len(network.namespaces) == 0 {
		return
	}
	t.owners, t.pods = t.owners[:0], t.pods[:0]
	for range network.namespaces {
		t.owners = append(t.owners, none)
	}
	for range r.holders {
		t.pods = append(t.pods, podNetwork{remainder: none, namespace: none})
	}
	for i := range r.drafts {
		d, holder := &r.drafts[i], r.claims[i].Holder
		if d.rest != nil {
			if r.holders[holder].Platform.Holders.ShareNetwork && r.passesFilters(d) {
				t.pods[holder].remainder = i
			}
			continue
		}
		if d.group == nil {
			continue
		}
		ns, in := network.in[d.group.serial]
		if !in {
			continue
		}
		if owner := t.owners[ns]; owner == none || d.outranks(&r.drafts[owner], e) {
			t.owners[ns] = i
		}
		if holder != grant.NoHolder && !d.group.Guest {
			pod := &t.pods[holder]
			pod.sandboxed = pod.sandboxed || d.names.Sandbox
			if pod.namespace == none || e.cgroups.older(network.namespaces[ns].oldest, network.namespaces[pod.namespace].oldest) {
				pod.namespace = ns
			}
		}
	}
	for _, pod := range t.pods {
		if pod.remainder != none && pod.namespace != none && !pod.sandboxed {
			t.owners[pod.namespace] = pod.remainder
		}
	}
	for ns, owner := range t.owners {
		if owner != none && network.namespaces[ns].read {
			r.drafts[owner].namespace = &network.namespaces[ns]
		}
	}
}

// outranks reports whether d has a better claim than another container to the namespace that they share.
func (d *draft) outranks(other *draft, e *evidence) bool {
	if d.names.Sandbox != other.names.Sandbox {
		return d.names.Sandbox
	}
	return e.cgroups.older(d.group, other.group)
}

// measure gives w the interfaces of the namespace that its draft owns.
// isNew says that w was in no earlier sample. One that was has taken the namespace over, and what it finds there is no traffic of its own.
func (t *traffic) measure(w *Workload, d *draft, isNew bool) {
	log := t.logs[d.key]
	if log == nil {
		log = &interfaceLog{}
		t.logs[d.key] = log
	}
	interfaces := make([]Interface, len(d.namespace.interfaces))
	for i, one := range d.namespace.interfaces {
		interfaces[i] = Interface{Name: one.Name, Totals: one.Traffic}
	}
	started := w.Stats.At
	if isNew {
		started = w.Started
	}
	w.Interfaces = log.advance(interfaces, started, w.Stats.At)
}

// sweep forgets the workloads that have gone.
func (t *traffic) sweep(r *roster) {
	maps.DeleteFunc(t.logs, func(key workloadKey, _ *interfaceLog) bool {
		return r.labels.known[key] == nil && r.remainders[key.id] == nil
	})
}
