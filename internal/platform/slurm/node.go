package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// nodeRecord is what the node's record tells about its jobs'.
type nodeRecord struct {
	noGPUs bool
	// threads is the logical CPUs in one of Slurm's, which may be cores.
	threads measure.CPUs
}

// readNode takes what Slurm offers of this node from its record. That too
// costs the table of all nodes, so it is for a rare call.
func (c *controller) readNode(ctx context.Context) (platform.Reservation, error) {
	name, _ := c.nodeName("")
	reply, err := c.run(ctx, "show", "node", name)
	if err != nil {
		return platform.Reservation{}, err
	}
	// Free text comes after the fields that it could mimic, so a key's first value counts.
	fields := map[string]string{}
	for _, word := range slices.Backward(strings.Fields(reply)) {
		key, value, _ := strings.Cut(word, "=")
		fields[key] = value
	}
	if fields["NodeName"] != name {
		return platform.Reservation{}, fmt.Errorf("scontrol does not show a node %s", name)
	}
	number := func(key string) uint64 {
		n, _ := strconv.ParseUint(fields[key], 10, 40) // a field that does not apply is left out
		return n
	}
	gres, hasGRES := fields["Gres"]
	threadsPerCore, threads := max(number("ThreadsPerCore"), 1), uint64(1)
	if number("CPUTot") == number("Sockets")*number("CoresPerSocket") {
		threads = threadsPerCore
	}
	c.record.Store(&nodeRecord{noGPUs: hasGRES && !slurmGRES.MatchString(gres), threads: measure.CPUs(threads)})

	var r platform.Reservation
	// CPUEfctv, which leaves out the specialized cores, came with Slurm 22.05.
	all := number("CPUTot") * threads
	if cpus := cmp.Or(number("CPUEfctv")*threads, all-min(number("CoreSpecCount")*threadsPerCore, all)); cpus > 0 {
		r.Most.CPU = measure.Some(measure.CPUs(cpus))
	}
	// RealMemory is 1 unless slurm.conf sets it.
	if megabytes, kept := number("RealMemory"), number("MemSpecLimit"); megabytes > 1 {
		r.Most.Memory = measure.Some(measure.Bytes(megabytes-min(kept, megabytes)) << 20)
	}
	return r, nil
}
