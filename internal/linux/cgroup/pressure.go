package cgroup

import (
	"bytes"
	"errors"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Pressure is the time for which some tasks, or all of them, were stalled.
type Pressure struct{ Some, Full measure.Opt[measure.Seconds] }

var pressureFiles = [...]file{v2CPUPressure, v2MemoryPressure, v2IOPressure}

// pressure reads pressureFiles[i], unless nothing has stalled in the top-level group that g is in.
func (r *Reader) pressure(g *Group, i int) Pressure {
	if !r.tree.in(g, unified) {
		return Pressure{}
	}
	f, top := pressureFiles[i], g
	for top.Parent != nil && top.Parent != r.tree.root {
		top = top.Parent
	}
	if top == g || !r.tree.hierarchies[r.tree.indexOf[unified]].live {
		return r.readPressure(g, f)
	}
	if top.stalls == nil {
		top.stalls = new([len(pressureFiles)]changeDetector[Pressure])
	}
	detector := &top.stalls[i]
	if detector.checked != r.tree.refreshes {
		problems := len(r.problems)
		var total measure.Opt[Pressure]
		if p := r.readPressure(top, f); p.Some.Known() {
			total = measure.Some(p)
		}
		detector.check(total, r.tree.refreshes)
		r.problems = r.problems[:problems] // g loses nothing by them
	}
	return recall(r, &g.cache.pressure[i], detector.epoch(), func() Pressure { return r.readPressure(g, f) })
}

func (r *Reader) readPressure(g *Group, f file) Pressure {
	b, o := r.read(g, f)
	if o != found {
		return Pressure{}
	}
	p, err := parsePressure(b)
	if err != nil {
		r.fail(g, f, err)
	}
	return p
}

// parsePressure reads the totals, in microseconds. Before Linux 5.13, CPU has no "full" line.
//
//	some avg10=0.00 avg60=0.00 avg300=0.00 total=6284165
func parsePressure(b []byte) (Pressure, error) {
	total := func(line []byte) (measure.Opt[measure.Seconds], error) {
		_, digits, _ := bytes.Cut(line, []byte("total="))
		digits, _, _ = bytes.Cut(digits, []byte{' '})
		us, err := kernfile.Uint(digits)
		if err != nil {
			return measure.Opt[measure.Seconds]{}, kernfile.Malformed("a line with total=NUMBER", line)
		}
		return seconds(measure.Some(us), time.Microsecond), nil
	}
	var p Pressure
	var someErr, fullErr error
	line, _ := kernfile.Line(b, "some")
	p.Some, someErr = total(line)
	if line, ok := kernfile.Line(b, "full"); ok {
		p.Full, fullErr = total(line)
	}
	return p, errors.Join(someErr, fullErr)
}
