package yarn

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// A Router stands in front of a federation's subclusters. It merges their /nodes, and from
// Hadoop 3.4 it answers /info and /scheduler with a list that has each one's own reply.
const subclusterKey = "subCluster"

const (
	remedyOwnReceivers = "give each subcluster a yarn receiver of its own, with its ResourceManagers as endpoints"
	remedyOldRouter    = "a YARN Router before Hadoop 3.4 does not serve queues: " + remedyOwnReceivers
	remedyNoQueues     = "a subcluster has neither the Capacity nor the Fair Scheduler, so the Router's queues cannot be added up: " + remedyOwnReceivers
)

// routerExceptions are what a Router throws for a route that it lacks, and for a subcluster that does not answer.
var routerExceptions = regexp.MustCompile(`(?i)(NotImplementedException)|sub ?cluster`)

// routerRefusal reports whether only a Router would fail so, and whether it would always.
func routerRefusal(err error) (isRouter, unimplemented bool) {
	refused, ok := errors.AsType[*statusError](err)
	if !ok || refused.location != nil {
		return false, false
	}
	match := routerExceptions.FindStringSubmatch(refused.detail)
	return match != nil, match != nil && match[1] != ""
}

// managers reads a whole reply, which is one ResourceManager's under wrapper, or a Router's list of them.
// For each it calls read with every key, and then done. The id is empty unless it is a subcluster.
func (d *decoder) managers(wrapper string, read func(key []byte), done func(id string)) (routed bool) {
	seen, found := map[string]bool{}, false
	var object func(inner bool)
	object = func(inner bool) {
		var id string
		lists := false
		for key := range d.members() {
			switch name := string(key); {
			case name == subclusterKey:
				lists, routed, found = true, true, true
				d.each(func() { object(true) })
			case !inner && (name == wrapper || strings.HasPrefix(name, "federation")):
				found = true
				object(true)
			case inner && name == "subClusterId":
				id = d.text()
			case inner:
				read(key)
			}
		}
		if !inner || lists {
			return
		}
		if !routed {
			id = ""
		} else if seen[id] {
			d.fail(fmt.Errorf("the reply has the subcluster %q twice", id))
		}
		seen[id] = true
		d.atMost(len(seen), maxSubclusters, "subclusters")
		done(id)
	}
	if object(false); !found {
		d.fail(fmt.Errorf("the reply has no %q", wrapper))
	}
	return routed
}

// setFederatedQueues adds up the subclusters' queues, unless one of those that /info has listed would be missing from the sums.
func (r *Reading) setFederatedQueues(listed []string, schedulers map[string]scheduler) error {
	for _, id := range listed {
		if _, ok := schedulers[id]; !ok {
			return fmt.Errorf("the Router's reply from /scheduler lacks the subcluster %q", id)
		}
	}
	var parts [][]cluster.Queue
	anyFair := false
	for _, id := range slices.Sorted(maps.Keys(schedulers)) {
		switch s := schedulers[id]; {
		case s.root == nil:
			r.NoQueues = remedyNoQueues
			return nil
		case s.fair:
			parts, anyFair = append(parts, fairQueues(s.root, nil)), true
		default:
			parts = append(parts, capacityQueues(s.root, nil))
		}
	}
	r.Queues = addUp(parts)
	hasNodes := r.Partitions != nil
	if !hasNodes {
		if anyFair {
			return nil // its root queue has every partition's nodes
		}
		r.Partitions = map[string]*cluster.Partition{}
	}
	for _, root := range r.Queues {
		switch {
		case root.Depth > 0:
		case !hasNodes:
			r.Partitions[root.Partition] = &cluster.Partition{Capacity: root.Limit, Allocated: root.Allocated}
		case r.Partitions[root.Partition] == nil:
			r.Partitions[root.Partition] = emptyPartition(slices.Collect(maps.Keys(root.Limit))...)
		}
	}
	return nil
}

// queuePart is a queue in one subcluster, and the size that its partition has there.
type queuePart struct {
	cluster.Queue
	size Resources
}

// addUp makes one queue of those that have the same path and partition. A container
// runs in one subcluster, and each guarantee and limit is of that subcluster's nodes alone.
func addUp(subclusters [][]cluster.Queue) []cluster.Queue {
	type place struct{ path, partition string }
	var order []place
	parts, sizes := map[place][]queuePart{}, map[string][]Resources{}
	everyType := typesOf(slices.Concat(subclusters...))
	for _, queues := range subclusters {
		// It has none of a resource type that only the others know.
		foreign, own := maps.Clone(everyType), typesOf(queues)
		maps.DeleteFunc(foreign, func(resource string, _ float64) bool { _, has := own[resource]; return has })
		size := map[string]Resources{}
		for _, q := range queues {
			for _, amount := range amountsOf(&q) {
				if *amount != nil {
					*amount = maps.Clone(*amount)
					maps.Copy(*amount, foreign)
				}
			}
			at := place{q.Path, q.Partition}
			if parts[at] == nil {
				order = append(order, at)
			}
			if size[q.Partition] == nil {
				size[q.Partition] = Resources{} // the root, which comes last, fills it in
			}
			if q.Depth == 0 {
				maps.Copy(size[q.Partition], q.Limit)
			}
			parts[at] = append(parts[at], queuePart{q, size[q.Partition]})
		}
		for partition, amount := range size {
			sizes[partition] = append(sizes[partition], amount)
		}
	}
	queues := make([]cluster.Queue, len(order))
	for i, at := range order {
		queues[i] = joined(parts[at], sizes[at.partition])
	}
	return queues
}

func amountsOf(q *cluster.Queue) []*cluster.Resources {
	return []*cluster.Resources{&q.Guaranteed, &q.Limit, &q.Allocated, &q.Reserved, &q.Pending}
}

// typesOf returns nothing of each resource type that any of the queues has an amount of.
func typesOf(queues []cluster.Queue) Resources {
	types := Resources{}
	for i := range queues {
		for _, amount := range amountsOf(&queues[i]) {
			maps.Copy(types, *amount)
		}
	}
	return types.zeros()
}

// joined adds up one queue's parts. sizes are those of its partition, in every subcluster that has it.
func joined(parts []queuePart, sizes []Resources) cluster.Queue {
	q := parts[0].Queue
	if len(sizes) == 1 {
		return q
	}
	for i, amount := range amountsOf(&q) {
		*amount = sum(parts, func(p queuePart) Resources { return *amountsOf(&p.Queue)[i] })
	}
	q.UsedCapacity, q.AbsoluteUsedCapacity = measure.Opt[float64]{}, measure.Opt[float64]{}
	total := sum(sizes, func(size Resources) Resources { return size })
	if len(total) == 0 || len(q.Allocated) == 0 {
		return q
	}
	// The reply does not name the calculator. A share above that of memory shows it to be the dominant one.
	dominant := slices.ContainsFunc(parts, func(p queuePart) bool {
		return p.AbsoluteUsedCapacity.Or(0) > heldBy(&p.Queue).shareOf(p.size, false)+1e-5
	})
	setShares(&q, total, dominant)
	return q
}
