package slurm

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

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
	if gres, ok := fields["Gres"]; ok {
		c.noGPUs.Store(!slurmGRES.MatchString(gres))
	}
	return offered(func(key string) uint64 {
		n, _ := strconv.ParseUint(fields[key], 10, 40) // a field that does not apply is left out
		return n
	}), nil
}

func offered(field func(key string) uint64) (r platform.Reservation) {
	// CPUEfctv leaves out the specialized cores. Where Slurm's CPUs are cores, a job gets all their threads.
	cpus := field("CPUEfctv")
	if field("CPUTot") == field("Sockets")*field("CoresPerSocket") {
		cpus *= max(field("ThreadsPerCore"), 1)
	}
	if cpus > 0 {
		r.Most.CPU = measure.Some(measure.CPUs(cpus))
	}
	// RealMemory is 1 unless slurm.conf sets it.
	if megabytes, kept := field("RealMemory"), field("MemSpecLimit"); megabytes > 1 {
		r.Most.Memory = measure.Some(measure.Bytes(megabytes-min(kept, megabytes)) << 20)
	}
	return r
}
