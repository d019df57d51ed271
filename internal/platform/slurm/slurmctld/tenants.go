package slurmctld

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
)

// maxTenancies bounds the work of going through all jobs' lists of nodes.
const maxTenancies = 5_000_000

// tenants finds the jobs that have their nodes to themselves. squeue shows only the generic resources
// that a job asked for, and an exclusive job gets all of its nodes'. What is in use there is that job's.
type tenants struct {
	// byNode is nil for a node with several jobs.
	byNode map[string]*tenant
	seen   int
	// lost says that some job's nodes are unknown, so that any node may be shared.
	lost bool
}

type tenant struct {
	queue *cluster.Queue
	asked request
	nodes int

	// Of the nodes on which it is alone: their number, and what is allocated there.
	alone int
	found cluster.Resources
}

func (t *tenants) add(hosts string, q *cluster.Queue, asked request) {
	if t.lost || isNone(hosts) {
		return
	}
	job := &tenant{queue: q, asked: asked}
	t.lost = !slurm.Hosts(hosts, min(maxNodes, maxTenancies-t.seen), func(host string) {
		job.nodes++
		if other, has := t.byNode[host]; !has {
			t.byNode[strings.Clone(host)] = job
		} else if other != nil {
			t.byNode[strings.Clone(host)] = nil
		}
	}) || len(t.byNode) > maxNodes
	t.seen += job.nodes
}

// correct replaces what each sole tenant asked for with what it got.
func (t *tenants) correct(nodes []*node) {
	for _, n := range nodes {
		job := t.byNode[n.name]
		if job == nil || t.lost {
			continue
		}
		if job.alone++; job.found == nil {
			job.found = cluster.Resources{}
		}
		for resource, v := range n.Allocated {
			job.found[resource] += v
		}
		// Nodes and jobs come from two calls. The CPUs show that both saw the same jobs.
		if job.alone != job.nodes || job.found[cpu] != job.asked.cpus {
			continue
		}
		for _, g := range job.asked.gres {
			job.queue.Allocated[g.name] -= g.count
		}
		for resource, v := range job.found {
			if resource != cpu && resource != memory {
				job.queue.Allocated[resource] += v
			}
		}
	}
}
