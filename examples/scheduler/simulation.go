package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

const (
	gib       = 1 << 30
	heartbeat = 200 * time.Millisecond
	// maxJobs bounds the jobs submitted and not yet finished.
	maxJobs = 60
)

func queues() []queue {
	return []queue{
		{"root.prod", 60, 100},
		{"root.prod.serving", 50, 100},
		{"root.prod.etl", 50, 75},
		{"root.research", 40, 75},
	}
}

func nodes() []capacity.Node {
	plain := capacity.Resources{capacity.CPU: 16, capacity.Memory: 64 * gib}
	withGPUs := capacity.Resources{capacity.CPU: 32, capacity.Memory: 256 * gib, capacity.GPU: 4}
	return []capacity.Node{
		{ID: "gpu-1", Partition: "gpu", Capacity: withGPUs},
		{ID: "gpu-2", Partition: "gpu", Capacity: withGPUs},
		{ID: "cpu-1", Partition: "default", Capacity: plain},
		{ID: "cpu-2", Partition: "default", Capacity: plain},
		{ID: "cpu-3", Partition: "default", Capacity: plain},
		{ID: "spot-1", Partition: "default", Capacity: plain}, // away for the last quarter of every two minutes
	}
}

// simulation stands in for a cluster's nodes and users.
type simulation struct {
	events chan event

	mu                  sync.Mutex
	rng                 *rand.Rand
	tasks               []task
	submitted, finished int
}

// task is a job on a node.
type task struct {
	job  capacity.Request
	node string
	load float64 // the share of its allocation that it uses
	ends time.Time
}

func newSimulation(seed uint64) *simulation {
	return &simulation{events: make(chan event, 1024), rng: rand.New(rand.NewPCG(seed, 0))}
}

func (c *simulation) start(job capacity.Request, node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lasts := time.Duration(2000+c.rng.IntN(10_000)) * time.Millisecond
	c.tasks = append(c.tasks, task{job: job, node: node, load: 0.3 + 0.6*c.rng.Float64(), ends: time.Now().Add(lasts)})
}

func (c *simulation) run(ctx context.Context) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(heartbeat) {
		for _, e := range c.step(time.Since(began)) {
			e.sent = time.Now()
			select {
			case c.events <- e:
			case <-ctx.Done():
				return
			}
		}
	}
}

// step returns the events of one heartbeat.
func (c *simulation) step(age time.Duration) (events []event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks = slices.DeleteFunc(c.tasks, func(t task) bool {
		over := time.Now().After(t.ends)
		if over {
			c.finished++
			events = append(events, event{kind: jobFinished, job: t.job})
		}
		return over
	})

	// Busy and quiet minutes take turns.
	arrivals := 0.7
	if age%(2*time.Minute) >= time.Minute {
		arrivals = 0.15
	}
	if c.submitted-c.finished < maxJobs && c.rng.Float64() < arrivals {
		events = append(events, event{kind: jobSubmitted, job: c.newJob()})
	}

	for _, node := range nodes() {
		if node.ID == "spot-1" && age%(2*time.Minute) >= 90*time.Second {
			c.tasks = slices.DeleteFunc(c.tasks, func(t task) bool { return t.node == node.ID })
			events = append(events, event{kind: nodeLost, node: node})
			continue
		}
		node.Used = capacity.Resources{}
		for resource := range node.Capacity {
			node.Used[resource] = c.used(node.ID, resource)
		}
		events = append(events, event{kind: nodeUpdate, node: node})
	}
	return events
}

func (c *simulation) used(node, resource string) (total float64) {
	for _, t := range c.tasks {
		if t.node == node {
			total += t.job.Resources[resource] * t.load
		}
	}
	return total
}

func (c *simulation) newJob() capacity.Request {
	c.submitted++
	leaves := queues()[1:]
	cpus := float64(1 + c.rng.IntN(8))
	job := capacity.Request{
		ID: fmt.Sprint("job-", c.submitted), Queue: leaves[c.rng.IntN(len(leaves))].path, Partition: "default",
		Resources: capacity.Resources{capacity.CPU: cpus, capacity.Memory: cpus * float64(2+c.rng.IntN(4)) * gib},
	}
	if c.rng.IntN(5) == 0 {
		job.Partition, job.Resources[capacity.GPU] = "gpu", float64(1+c.rng.IntN(3))
	}
	return job
}
