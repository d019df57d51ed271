package lookup

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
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
	migProfile     = regexp.MustCompile(`\d+g\.\d+gb`)
)

// parseSlurmJob parses "scontrol --details show job" for one job, and takes its grants on node.
func parseSlurmJob(reply, node string) (*facts, error) {
	heading := slurmHeading.FindStringSubmatch(reply)
	if heading == nil {
		return nil, errors.New("it does not describe a job")
	}
	f := &facts{Names: Names{JobID: heading[1], JobName: heading[4]}}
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
			f.granted.CPU = measure.Some(measure.CPUs(len(ids)))
		}
		if mb, err := strconv.ParseUint(megabytes, 10, 40); err == nil {
			f.granted.Memory = measure.Some(measure.Bytes(mb << 20))
		}
		f.gpus = slurmGPUs(gres)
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
func slurmGPUs(gres string) measure.Opt[[]gpuRef] {
	var gpus []gpuRef
	for _, m := range slurmGRES.FindAllStringSubmatch(gres, -1) {
		name, kind, detail := m[1], m[2], m[3]
		var indices []int
		if list, ok := strings.CutPrefix(detail, "IDX:"); ok {
			indices, _ = expandRanges(list, maxGPUs)
		} else if name != "gpu" {
			for index, shares := range strings.Split(detail, ",") {
				if held, _, ok := strings.Cut(shares, "/"); ok && held != "0" {
					indices = append(indices, index)
				}
			}
		}
		if len(indices) == 0 {
			return measure.Opt[[]gpuRef]{}
		}
		ref := gpuRef{id: slurmOrder, profile: migProfile.FindString(kind)}
		if ref.profile != "" {
			ref.by = migByProfile
		}
		for _, ref.number = range indices {
			gpus = append(gpus, ref)
		}
	}
	return measure.Some(gpus)
}

// ranges yields the bounds of each part of a list such as 0-3,7.
func ranges(list string) iter.Seq2[string, string] {
	return func(yield func(first, last string) bool) {
		for part := range strings.SplitSeq(list, ",") {
			first, last, ok := strings.Cut(part, "-")
			if !ok {
				last = first
			}
			if !yield(first, last) {
				return
			}
		}
	}
}

// expandRanges fails on a list that is malformed or has more than limit members.
func expandRanges(list string, limit int) ([]int, bool) {
	var members []int
	for first, last := range ranges(list) {
		low, lowOK := numberAfter(first, "")
		high, highOK := numberAfter(last, "")
		if !lowOK || !highOK || high < low || len(members)+high-low >= limit {
			return nil, false
		}
		for n := low; n <= high; n++ {
			members = append(members, n)
		}
	}
	return members, true
}

var hostlistPart = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\])+`)

// hostlistHas reports whether a Slurm host list, such as gpu[01-04,07],big1, includes host.
func hostlistHas(list, host string) bool {
	return slices.ContainsFunc(hostlistPart.FindAllString(list, -1), func(pattern string) bool { return hostMatches(pattern, host) })
}

func hostMatches(pattern, host string) bool {
	prefix, pattern, bracketed := strings.Cut(pattern, "[")
	host, ok := strings.CutPrefix(host, prefix)
	if !ok || !bracketed {
		return ok && host == ""
	}
	list, pattern, _ := strings.Cut(pattern, "]")
	rest := strings.TrimLeft(host, "0123456789")
	digits := host[:len(host)-len(rest)]
	n, err := strconv.Atoi(digits)
	for first, last := range ranges(list) {
		low, lowErr := strconv.Atoi(first)
		high, highErr := strconv.Atoi(last)
		// Numbers are padded to the width of the range's first.
		if errors.Join(err, lowErr, highErr) == nil && low <= n && n <= high && len(digits) == max(len(first), len(strconv.Itoa(n))) {
			return hostMatches(pattern, rest)
		}
	}
	return false
}
