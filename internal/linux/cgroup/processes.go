package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Processes are those of a group and its descendants.
type Processes struct {
	Count measure.Opt[uint64]
	// Leader is one that stands for them all, as numbered in our PID namespace, or 0 if we can see none.
	// It is the first of those nearest the top, and stays the same while it is among those.
	Leader int
}

// census is a count in progress.
type census struct {
	count, before, leader int
	depth                 int // the leader's
	skip                  func(*Group) bool
}

// processEpoch changes when a group has run, or any process has been moved. cpuTime is that of the group, as just read.
func (r *Reader) processEpoch(cpuTime measure.Opt[measure.Seconds]) uint64 {
	if epoch := runEpoch(cpuTime); epoch != noEpoch {
		return epoch + r.tree.migrations // both only rise
	}
	return noEpoch
}

// Stirred reports whether g's processes may have changed, or changed their namespaces, since the last call.
func (r *Reader) Stirred(g *Group, cpuTime measure.Opt[measure.Seconds]) bool {
	before := g.cache.stirred
	g.cache.stirred = r.processEpoch(cpuTime)
	return g.cache.stirred != before || before == noEpoch
}

// Processes lists g, but for the subtrees that skip picks, which may be nil. It reads nothing if they cannot have changed.
func (r *Reader) Processes(g *Group, cpuTime measure.Opt[measure.Seconds], skip func(*Group) bool) (Processes, error) {
	r.problems = r.problems[:0]
	p := recall(r, &g.cache.processes, r.processEpoch(cpuTime), func() Processes { return r.listProcesses(g, skip) })
	g.leader = int32(p.Leader)
	return p, errors.Join(r.problems...)
}

// listProcesses takes the first hierarchy in which any shows. On a hybrid host not every runtime fills
// the v2 tree, while v1 leaves out the processes outside our PID namespace, which v2 lists as 0.
func (r *Reader) listProcesses(g *Group, skip func(*Group) bool) (p Processes) {
	for _, c := range [...]controller{cpuacct, unified, memory, cpu} {
		if !r.tree.in(g, c) {
			continue
		}
		tally := census{before: int(g.leader), depth: math.MaxInt, skip: skip}
		if r.count(g, c, 0, &tally) != found {
			return Processes{}
		}
		if tally.count > 0 {
			return Processes{Count: measure.Some(uint64(tally.count)), Leader: tally.leader}
		}
		if r.host.SeesAllProcesses || r.tree.Mode() == V2 {
			p.Count = measure.Some[uint64](0)
		}
	}
	return p
}

func (r *Reader) count(g *Group, c controller, depth int, tally *census) outcome {
	h := r.tree.indexOf[c]
	fd, err := r.tree.open(g, h, "cgroup.procs", 0)
	if err == nil {
		err = tally.add(fd, r.buf, depth)
		_ = unix.Close(fd)
	}
	switch {
	case isUnsupported(err):
		return absent // also in a threaded group, whose processes an ancestor lists
	case err != nil:
		r.problems = append(r.problems, fmt.Errorf("read %s%s/cgroup.procs: %w", r.tree.hierarchies[h].dir, g.Path, err))
		return broken
	}
	for _, child := range g.Children {
		if r.tree.in(child, c) && (tally.skip == nil || !tally.skip(child)) && r.count(child, c, depth+1, tally) == broken {
			return broken
		}
	}
	return found
}

// maxProcesses is the kernel's own limit.
const maxProcesses = 1 << 22

// add counts the lines of a cgroup.procs, which may be longer than buf.
func (c *census) add(fd int, buf []byte, depth int) error {
	for kept, more := 0, true; more; {
		var n int
		var err error
		if n, more, err = kernfile.ReadLines(fd, buf[kept:]); err != nil {
			return err
		}
		whole := buf[:kept+n]
		if more {
			whole = whole[:bytes.LastIndexByte(whole, '\n')+1]
		}
		for word, rest := kernfile.Word(whole); len(word) > 0; word, rest = kernfile.Word(rest) {
			pid, err := kernfile.Uint(word)
			if c.count++; err != nil || pid > math.MaxInt32 || c.count > maxProcesses {
				return kernfile.Malformed("a list of processes", word)
			}
			if pid != 0 && (depth < c.depth || depth == c.depth && int(pid) == c.before) {
				c.leader, c.depth = int(pid), depth
			}
		}
		if kept = copy(buf, buf[len(whole):kept+n]); kept == len(buf) {
			return kernfile.Malformed("a list of processes", buf)
		}
	}
	return nil
}
