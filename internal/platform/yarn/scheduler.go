package yarn

import (
	"errors"
	"fmt"
	"strings"
)

// scheduler is what one ResourceManager says of its queues.
type scheduler struct {
	kind string
	// root is nil if the scheduler is of a kind that has no queues.
	root  *queue
	fair  bool
	units map[string]unit
}

// queue is a node of either scheduler's tree. Each fills in its own half.
type queue struct {
	name     string // the full path, once qualified
	children []*queue
	capacityQueue
	fairQueue
}

// schedulers is a /scheduler reply: a ResourceManager's own, or a Router's by subcluster.
type schedulers struct {
	own         scheduler
	subclusters map[string]scheduler // nil unless it is a Router's
}

func (d *decoder) schedulers() (all schedulers) {
	var s scheduler
	found := map[string]scheduler{}
	routed := d.managers("scheduler", func(key []byte) {
		if string(key) == "schedulerInfo" {
			d.each(func() { s.read(d) })
		}
	}, func(id string) {
		d.fail(s.check())
		found[id], s = s, scheduler{}
	})
	if routed {
		return schedulers{subclusters: found}
	}
	return schedulers{own: found[""]}
}

func (s *scheduler) read(d *decoder) {
	s.units = d.units
	// The Capacity Scheduler's root queue is this very object.
	self := &queue{}
	for key := range d.members() {
		switch string(key) {
		case "type", "@type":
			s.kind = d.text()
		case "rootQueue":
			s.root, s.fair = d.queue(), true
		default:
			self.read(d, key)
		}
	}
	if !s.fair && self.name != "" {
		s.root = self
	}
}

// check gives the queues their full paths, and returns what is wrong with them.
func (s *scheduler) check() error {
	if s.root != nil {
		return s.root.qualify("", map[string]bool{})
	} else if s.kind == "" || s.kind == "capacityScheduler" || s.kind == "fairScheduler" {
		return errors.New("the reply has no root queue")
	}
	return nil
}

func (d *decoder) queue() *queue {
	d.countRow()
	q := &queue{}
	for key := range d.members() {
		q.read(d, key)
	}
	return q
}

func (q *queue) read(d *decoder, key []byte) {
	switch string(key) {
	case "queueName":
		q.name = d.text()
	case "queues", "childQueues", "queue":
		d.each(func() {
			// What has no name is a wrapper, which some releases leave out.
			if child := d.queue(); child.name == "" {
				q.children = append(q.children, child.children...)
			} else {
				q.children = append(q.children, child)
			}
		})
	default:
		if !q.capacityQueue.read(d, key) {
			q.fairQueue.read(d, key)
		}
	}
}

func (d *decoder) countRow() {
	d.rows++
	d.atMost(d.rows, maxQueueRows, "entries for queues and their partitions")
}

// qualify turns names into full paths. The Fair Scheduler's already are.
func (q *queue) qualify(parent string, seen map[string]bool) error {
	if parent != "" && !strings.HasPrefix(q.name, parent+".") {
		q.name = parent + "." + q.name
	}
	switch {
	case q.name == "":
		return errors.New("the reply's root queue has no name")
	case len(q.name) > maxName:
		return limitError(fmt.Sprintf("the reply has more than %d bytes in a queue's path", maxName))
	case seen[q.name]:
		return fmt.Errorf("the reply has the queue %q twice", q.name)
	}
	seen[q.name] = true
	for _, child := range q.children {
		if err := child.qualify(q.name, seen); err != nil {
			return err
		}
	}
	return nil
}

// walk visits children before their parent.
func (q *queue) walk(visit func(*queue)) {
	for _, child := range q.children {
		child.walk(visit)
	}
	visit(q)
}
