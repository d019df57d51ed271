package cgroup

import "github.com/otel-headroom/headroom/internal/common/measure"

// memoryLayout says where a version of cgroups keeps the use of memory.
type memoryLayout struct {
	usage, stat          file
	rss, inactive, cache string
}

var (
	v1Memory = memoryLayout{v1MemoryUsage, v1MemoryStat, "total_rss", "total_inactive_file", "total_cache"}
	v2Memory = memoryLayout{v2MemoryUsage, v2MemoryStat, "anon", "inactive_file", "file"}
)

func (r *Reader) readMemory(g *Group, want Want, s *Stats) {
	in := &v2Memory
	if r.tree.mounts.has(memory) {
		in = &v1Memory
	}
	s.Memory = asBytes(r.number(g, in.usage))
	if want.Swap && in == &v2Memory {
		s.Swap = r.v2Swap(g)
	}
	b, o := r.read(g, in.stat)
	if o != found {
		return
	}
	s.RSS = asBytes(r.required(g, in.stat, b, in.rss))
	if r.host.HugePages > 0 {
		s.HugePages = measure.Bytes(r.optional(g, in.stat, b, "hugetlb").Or(0))
	}
	if inactive, ok := asBytes(r.required(g, in.stat, b, in.inactive)).Get(); ok && s.Memory.Known() {
		s.WorkingSet = measure.Some(s.Memory.Or(0) - min(inactive, s.Memory.Or(0)))
	}
	if want.Cache {
		s.Cache = asBytes(r.optional(g, in.stat, b, in.cache))
	}
	if want.Swap && in == &v1Memory {
		s.Swap = asBytes(r.optional(g, in.stat, b, "total_swap"))
	}
}

// v2Swap reads a group only once while the host has no swap.
func (r *Reader) v2Swap(g *Group) measure.Opt[measure.Bytes] {
	epoch := uint64(noEpoch)
	if r.host.Swap == measure.Some[measure.Bytes](0) {
		epoch = untilInvalidated
	}
	return recall(r, &g.cache.swap, epoch, func() measure.Opt[measure.Bytes] { return asBytes(r.number(g, v2MemorySwap)) })
}

// memoryPeak reads nothing for a group that has not run since the last time.
func (r *Reader) memoryPeak(g *Group, cpuTime measure.Opt[measure.Seconds]) measure.Opt[measure.Bytes] {
	return recall(r, &g.cache.memoryPeak, runEpoch(cpuTime), func() measure.Opt[measure.Bytes] {
		return asBytes(r.number(g, r.pick(v1MemoryPeak, v2MemoryPeak)))
	})
}

func asBytes(count measure.Opt[uint64]) measure.Opt[measure.Bytes] {
	if n, ok := count.Get(); ok {
		return measure.Some(measure.Bytes(n))
	}
	return measure.Opt[measure.Bytes]{}
}
