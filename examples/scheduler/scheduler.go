package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

type eventKind string

const (
	nodeUpdate   eventKind = "node_update" // a heartbeat; the first one adds the node
	nodeLost     eventKind = "node_lost"
	jobSubmitted eventKind = "job_submitted"
	jobFinished  eventKind = "job_finished"
)

type event struct {
	kind eventKind
	sent time.Time
	node capacity.Node
	job  capacity.Request
}

func (e event) typeName() string { return string(e.kind) }

// queue has percentages of its parent's guarantee and limit, in every partition.
type queue struct {
	path             string
	guarantee, limit float64
}

func (q queue) contains(path string) bool { return strings.HasPrefix(path+".", q.path+".") }

type job struct {
	capacity.Request
	node    string // where it runs or is reserved; empty while it waits
	running bool
}

func (j *job) reserves() bool { return j.node != "" && !j.running }

// reservation is the id of what the job has set aside.
func (j *job) reservation() string { return j.ID + "/reserved" }

// scheduler places jobs on a node when the node reports in. The queue furthest
// below its guarantee goes first, and within a queue the oldest job. In each
// partition, one job that does not fit yet reserves what it needs of a node as
// that comes free, so that small jobs cannot starve it.
type scheduler struct {
	tracker *capacity.Tracker
	start   func(job capacity.Request, node string)
	queues  []queue
	nodes   map[string]capacity.Node
	jobs    []*job // oldest first
}

func newScheduler(tracker *capacity.Tracker, queues []queue, start func(capacity.Request, string)) (*scheduler, error) {
	var declared []capacity.Queue
	for _, q := range queues {
		declared = append(declared, capacity.Queue{Path: q.path, Guarantee: capacity.Percent(q.guarantee), Limit: capacity.Percent(q.limit)})
	}
	return &scheduler{tracker: tracker, start: start, queues: queues, nodes: map[string]capacity.Node{}}, tracker.SetQueues(declared...)
}

func (s *scheduler) handle(e event) error {
	switch e.kind {
	case nodeUpdate:
		if err := s.tracker.SetNode(e.node); err != nil {
			return err
		}
		s.nodes[e.node.ID] = e.node
		return s.fill(e.node)
	case nodeLost:
		s.tracker.RemoveNode(e.node.ID)
		delete(s.nodes, e.node.ID)
		var errs []error
		for _, j := range s.jobs {
			if j.node == e.node.ID {
				j.node, j.running = "", false
				errs = append(errs, s.tracker.Request(j.Request))
			}
		}
		return errors.Join(errs...)
	case jobSubmitted:
		e.job.Since = time.Now() // a job that loses its node keeps its place
		if err := s.tracker.Request(e.job); err != nil {
			return err
		}
		s.jobs = append(s.jobs, &job{Request: e.job})
	case jobFinished:
		s.tracker.Release(e.job.ID)
		s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j.ID == e.job.ID })
	}
	return nil
}

// fill starts jobs on a node until one has to reserve it, or none is left.
func (s *scheduler) fill(node capacity.Node) error {
	for {
		busy := s.sum(func(other *job) bool { return other.running && other.node == node.ID })
		j := s.next(node, busy)
		if j == nil {
			return nil
		}
		if j.node, j.running = node.ID, fits(j.Resources, busy, node.Capacity, 1); !j.running {
			return s.reserve(j, node, busy)
		}
		s.tracker.Release(j.reservation())
		if err := s.tracker.Allocate(capacity.Allocation{ID: j.ID, Queue: j.Queue, Node: node.ID, Resources: j.Resources}); err != nil {
			return err
		}
		s.start(j.Request, node.ID)
	}
}

// reserve sets aside the part of a job's need that is free. The job goes on waiting for the rest.
func (s *scheduler) reserve(j *job, node capacity.Node, busy capacity.Resources) error {
	reserved, rest := capacity.Resources{}, j.Request
	rest.Resources = capacity.Resources{}
	for resource, need := range j.Resources {
		reserved[resource] = min(need, node.Capacity[resource]-busy[resource])
		rest.Resources[resource] = need - reserved[resource]
	}
	return errors.Join(s.tracker.Request(rest),
		s.tracker.Allocate(capacity.Allocation{ID: j.reservation(), Queue: j.Queue, Node: node.ID, Resources: reserved, Reserved: true}))
}

// next returns the job that has reserved a node, or else the best one for it.
func (s *scheduler) next(node capacity.Node, busy capacity.Resources) *job {
	if !slices.ContainsFunc(s.jobs, func(j *job) bool { return j.reserves() && j.Partition == node.Partition }) {
		busy = nil // a job need not fit yet
	}
	total := capacity.Resources{}
	for _, n := range s.nodes {
		if n.Partition == node.Partition {
			add(total, n.Capacity)
		}
	}
	var candidates []*job
	for _, j := range s.jobs {
		if j.node == node.ID && j.reserves() {
			return j
		}
		if j.node == "" && j.Partition == node.Partition && fits(j.Resources, busy, node.Capacity, 1) && s.withinLimits(j, total) {
			candidates = append(candidates, j)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *job) int { return cmp.Compare(s.usedCapacity(a, total), s.usedCapacity(b, total)) })
}

func (s *scheduler) withinLimits(j *job, total capacity.Resources) bool {
	share := 1.0
	for _, q := range s.queues { // parents come first
		if q.contains(j.Queue) {
			if share *= q.limit / 100; !fits(j.Resources, s.held(q, j.Partition), total, share) {
				return false
			}
		}
	}
	return true
}

// usedCapacity is the dominant share that a job's queue holds, over its guarantee.
func (s *scheduler) usedCapacity(j *job, total capacity.Resources) float64 {
	var used float64
	for resource, amount := range s.held(queue{path: j.Queue}, j.Partition) {
		used = max(used, amount/total[resource])
	}
	for _, q := range s.queues {
		if q.contains(j.Queue) {
			used /= q.guarantee / 100
		}
	}
	return used
}

func (s *scheduler) held(q queue, partition string) capacity.Resources {
	return s.sum(func(j *job) bool { return j.node != "" && j.Partition == partition && q.contains(j.Queue) })
}

func (s *scheduler) sum(counts func(*job) bool) capacity.Resources {
	total := capacity.Resources{}
	for _, j := range s.jobs {
		if counts(j) {
			add(total, j.Resources)
		}
	}
	return total
}

func add(total, r capacity.Resources) {
	for resource, amount := range r {
		total[resource] += amount
	}
}

// fits reports whether want, on top of taken, is within a share of total.
func fits(want, taken, total capacity.Resources, share float64) bool {
	for resource, amount := range want {
		if taken[resource]+amount > total[resource]*share {
			return false
		}
	}
	return true
}
