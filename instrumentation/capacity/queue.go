package capacity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Root is the path of the queue that owns every partition whole. It always
// exists, and is not declared.
const Root = "root"

// Queue declares a queue below [Root].
type Queue struct {
	// Path is the parent's path, a dot and a name: "root.a.a1". For a name that
	// may have a dot of its own, see [ChildPath].
	Path string
	// Guarantee and Limit hold in every partition that Partitions leaves out.
	// They mean what they do in a [Quota].
	Guarantee, Limit Share
	// Partitions replaces both in the partitions it names. A partition named
	// here is reported even while it has no nodes, except for a "default" in
	// which nothing waits, while another partition has some.
	Partitions map[string]Quota

	_ struct{} // so that fields can be added
}

// ChildPath returns the path of the queue with a name below parent. A dot in the
// name is written "_dot_", as YARN does for a user's queue, so that each dot in
// a path still means one level: "jo.smith" gives "root.users.jo_dot_smith".
func ChildPath(parent, name string) string {
	return parent + "." + strings.ReplaceAll(name, ".", "_dot_")
}

// Quota is a queue's entitlement in one partition.
//
// Siblings may mix kinds of guarantee. Absolute ones are served first,
// percentages apply to what those leave, and weights divide the rest. A
// guarantee is cut to the queue's limit.
type Quota struct {
	// Guarantee is a share of the parent's guarantee. Unset, it is nothing.
	Guarantee Share
	// Limit is a share of the parent's limit, and cannot be a [Weight]. Unset,
	// it is all of it.
	Limit Share

	_ struct{} // so that fields can be added
}

// Share is a part of what a queue's parent has. The zero Share is unset.
// For its form in JSON and YAML, see [Queues].
//
// A share that has to be calculated comes to whole MiB of [Memory], thousandths
// of a [CPU], and whole units of anything else.
type Share struct {
	kind     shareKind
	number   float64
	absolute Resources
}

type shareKind uint8

const (
	unset shareKind = iota
	absolute
	percent
	weight
)

// Percent is a share from 0 to 100, rounded down. Siblings' guarantees may add
// up to 100 at most.
func Percent(p float64) Share { return Share{kind: percent, number: p} }

// Weight is a share in proportion to the siblings' weights, rounded down.
func Weight(w float64) Share { return Share{kind: weight, number: w} }

// Absolute is a fixed amount. Siblings' guarantees are scaled down alike while
// the parent has less than their sum. A type that is left out is not guaranteed,
// or not limited.
func Absolute(r Resources) Share { return Share{kind: absolute, absolute: maps.Clone(r)} }

func (s Share) validate() error {
	switch {
	case s.kind == percent && !within(s.number, 100):
		return fmt.Errorf("percentage is %v, want 0 to 100", s.number)
	case s.kind == weight && !within(s.number, maxAmount):
		return fmt.Errorf("weight is %v, want 0 to %v", s.number, maxAmount)
	}
	_, err := s.absolute.amounts()
	return err
}

func (q Quota) validate() error {
	limit := q.Limit.validate()
	if q.Limit.kind == weight {
		limit = errors.New("cannot be a weight")
	}
	return errors.Join(about(q.Guarantee.validate(), "guarantee"), about(limit, "limit"))
}

// tree is a set of queues that all descend from the root. It never changes once built, so a collection
// reads it without a lock.
type tree struct {
	queues     map[string]*queue
	partitions map[string]bool // those that some queue names
	flawed     bool            // some quotas may not be valid
}

type queue struct {
	path      string
	fallback  Quota
	overrides map[string]Quota
	children  []*queue // in the order declared
	leftOut   []*queue // those that have no place, and may have been meant for its children
}

// quotasOf returns those of some queues in one partition.
func quotasOf(queues []*queue, partition string) []Quota {
	quotas := make([]Quota, len(queues))
	for i, child := range queues {
		var named bool
		if quotas[i], named = child.overrides[partition]; !named {
			quotas[i] = child.fallback
		}
	}
	return quotas
}

func emptyTree() *tree {
	return &tree{queues: map[string]*queue{Root: {path: Root}}, partitions: map[string]bool{}}
}

// newTree returns a tree even with an error. It then lacks the queues that have no place.
func newTree(declared []Queue) (*tree, error) {
	t := emptyTree()
	var errs []error
	var added, leftOut []*queue
	for _, d := range declared {
		q, err := t.add(d)
		errs = append(errs, aboutID(err, "queue", d.Path))
		if q != nil && t.queues[q.path] == q {
			added = append(added, q)
		} else if q != nil {
			leftOut = append(leftOut, q)
		}
	}
	var orphans []*queue
	for _, q := range added {
		if parent, ok := t.queues[parentPath(q.path)]; ok {
			parent.children = append(parent.children, q)
		} else {
			orphans = append(orphans, q)
			errs = append(errs, fmt.Errorf("queue %q: parent: %w %q: declare it, or write a dot within a name as _dot_", q.path, ErrUnknownQueue, parentPath(q.path)))
		}
	}
	for _, q := range append(added, t.queues[Root]) {
		errs = append(errs, aboutID(q.checkPercentages(), "queue", q.path))
	}
	t.prune(orphans)
	for _, q := range append(leftOut, orphans...) {
		above := t.nearest(q.path)
		above.leftOut = append(above.leftOut, q)
	}
	err := errors.Join(errs...)
	t.flawed = err != nil
	return t, err
}

func (t *tree) prune(queues []*queue) {
	for _, q := range queues {
		delete(t.queues, q.path)
		t.prune(q.children)
	}
}

// add files a queue under its path. One with a good path is filed even if its
// quotas are bad, so that its children are not blamed too. It returns nil for a repeat.
func (t *tree) add(d Queue) (*queue, error) {
	q, quotasErr := newQueue(d)
	switch {
	case d.Path == "":
		return q, errNoPath
	case !strings.HasPrefix(d.Path, Root+".") || slices.Contains(strings.Split(d.Path, "."), "") || !utf8.ValidString(d.Path):
		err := errors.New(`want a UTF-8 path below the root, such as "root.a"`)
		if d.Path == Root {
			return nil, err
		}
		return q, err
	case t.queues[d.Path] != nil:
		return nil, errTwice
	}
	t.queues[q.path] = q
	for name := range q.overrides {
		t.partitions[name] = true
	}
	return q, quotasErr
}

// newQueue returns a queue even if its quotas are bad.
func newQueue(d Queue) (*queue, error) {
	q := &queue{path: d.Path, fallback: Quota{Guarantee: d.Guarantee, Limit: d.Limit}, overrides: map[string]Quota{}}
	errs := []error{q.fallback.validate()}
	for _, given := range slices.Sorted(maps.Keys(d.Partitions)) {
		name, err := partitionName(given)
		if _, seen := q.overrides[name]; seen && err == nil {
			err = aboutID(errTwice, "partition", name)
		}
		errs = append(errs, err, aboutID(d.Partitions[given].validate(), "partition", name))
		if err == nil {
			q.overrides[name] = d.Partitions[given]
		}
	}
	return q, errors.Join(errs...)
}

// checkPercentages refuses children that are promised more than q has.
func (q *queue) checkPercentages() error {
	partitions := map[string]bool{"": true} // "" is no partition's name, and so selects the fallback
	for _, child := range q.children {
		for name := range child.overrides {
			partitions[name] = true
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		if total, overbooked := percentages(quotasOf(q.children, name)); overbooked {
			err := fmt.Errorf("its children are guaranteed %.12g%%, want at most 100%%", total)
			if name != "" {
				err = aboutID(err, "partition", name)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// nearest returns the queue at path or, if it has been removed, its closest
// ancestor that has not. That is the root for a path that is not below it.
func (t *tree) nearest(path string) *queue {
	if !strings.HasPrefix(path, Root+".") {
		path = Root
	}
	for t.queues[path] == nil {
		path = parentPath(path)
	}
	return t.queues[path]
}

func parentPath(path string) string { return path[:strings.LastIndexByte(path, '.')] }
