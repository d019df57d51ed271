package slurm

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// scontrol does not escape what a job's owner writes, such as its name and
// comment. So a field is taken only from its own place on its own line, and
// not at all if the owner has used a line break to make two such lines.
var (
	slurmHeading   = regexp.MustCompile(`(?m)^JobId=(\d+) (?:ArrayJobId=(\d+) ArrayTaskId=(?:(\d+) )?)?.*?JobName=(.*)$`)
	slurmUser      = regexp.MustCompile(`(?m)^ +UserId=([^(\n]*)\((\d+)\)`)
	slurmAccount   = regexp.MustCompile(`(?m)^ +Priority=\S+ Nice=\S+ Account=(\S+)`)
	slurmPartition = regexp.MustCompile(`(?m)^ +Partition=(\S+)`)
	slurmNodes     = regexp.MustCompile(`(?m)^ +Nodes=(\S+) CPU_IDs=(\S*) Mem=(\d+) GRES(?:_IDX)?=(\S*)`)
	slurmGRES      = regexp.MustCompile(`(?:^|,)(gpu|shard|mps)(:[^(,]*)?(?:\(([^)]*)\)|\b)`)
)

// parseSlurmJob parses "scontrol --details show job" for one job, and takes its grants on node.
func parseSlurmJob(reply, node string) (*platform.Facts, error) {
	heading := slurmHeading.FindStringSubmatch(reply)
	if heading == nil {
		return nil, errors.New("it does not describe a job")
	}
	f := &platform.Facts{Names: platform.Names{JobID: heading[1], JobName: heading[4]}}
	if heading[3] != "" {
		f.ArrayID = heading[2] + "_" + heading[3]
	}
	if m := onlyMatch(slurmUser, reply); m != nil {
		f.User, f.UserID = m[1], m[2]
	}
	if m := onlyMatch(slurmAccount, reply); m != nil && m[1] != "(null)" {
		f.Account = m[1]
	}
	// A job that waits again after a requeue lists all the partitions it asked for.
	if m := onlyMatch(slurmPartition, reply); m != nil && !strings.Contains(m[1], ",") {
		f.Partition = m[1]
	}

	allocations := slurmNodes.FindAllStringSubmatch(reply, -1)
	if len(allocations) > 1 {
		allocations = slices.DeleteFunc(allocations, func(m []string) bool { return !hostlistHas(m[1], node) })
	}
	if len(allocations) == 1 {
		cpus, megabytes, gres := allocations[0][2], allocations[0][3], allocations[0][4]
		if ids, ok := expandRanges(cpus, 1<<16); ok {
			f.Granted.CPU = measure.Some(measure.CPUs(len(ids)))
		}
		if mb, err := strconv.ParseUint(megabytes, 10, 40); err == nil {
			f.Granted.Memory = measure.Some(measure.Bytes(mb << 20))
		}
		f.GPUs = slurmGPUs(gres)
	}
	return f, nil
}

func onlyMatch(pattern *regexp.Regexp, s string) []string {
	if all := pattern.FindAllStringSubmatch(s, 2); len(all) == 1 {
		return all[0]
	}
	return nil
}

// slurmGPUs parses a list such as gpu:a100:2(IDX:0-1),nic:1(CNT:1), or
// shard:1(0/4,1/4), which gives the shares held of each GPU in turn.
func slurmGPUs(gres string) measure.Opt[[]platform.GPURef] {
	var gpus []platform.GPURef
	for _, m := range slurmGRES.FindAllStringSubmatch(gres, -1) {
		name, kind, detail := m[1], m[2], m[3]
		var indices []int
		if list, ok := strings.CutPrefix(detail, "IDX:"); ok {
			indices, _ = expandRanges(list, platform.MaxGPUs)
		} else if name != "gpu" {
			for index, shares := range strings.Split(detail, ",") {
				if held, _, ok := strings.Cut(shares, "/"); ok && held != "0" {
					indices = append(indices, index)
				}
			}
		}
		if len(indices) == 0 {
			return measure.Opt[[]platform.GPURef]{}
		}
		ref := platform.GPURef{ID: platform.SchedulerOrder, Profile: platform.MIGProfileIn(kind)}
		if ref.Profile != "" {
			ref.By = platform.MIGByProfile
		}
		for _, ref.Number = range indices {
			gpus = append(gpus, ref)
		}
	}
	return measure.Some(gpus)
}
