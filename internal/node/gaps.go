package node

import (
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
)

// accountingGaps deals with containers that are not in every hierarchy or controller.
type accountingGaps struct {
	// split says that this hybrid host has had a container in cpuacct alone. The v2
	// hierarchy books the time of such a one to the service that started it, for good.
	split bool
}

func (a *accountingGaps) findSplit(tree *cgroup.Tree, followers []*follower) {
	for _, c := range followers {
		if v1, v2 := tree.Accounts(c.Scope.Group); v1 && !v2 && !c.stats.At.IsZero() {
			a.split = true
		}
	}
}

// dropOverlap makes a service's CPU time unknown where it may include other containers', and reports that. Its processes then may too.
func (a *accountingGaps) dropOverlap(tree *cgroup.Tree, c *group) (overlaps bool) {
	if a.split && c.Platform.IsService {
		if v1, _ := tree.Accounts(c.Scope.Group); !v1 {
			c.stats.CPUTime, c.stats.Modes = measure.Opt[measure.Seconds]{}, cgroup.Modes{}
			return true
		}
	}
	return false
}

// explainGap names the first container that lacks CPU time, and the first that lacks memory.
func explainGap(c *group, log *notices) {
	say := func(message, remedy string) {
		if log.First(message) {
			log.Info(message, zap.String("example", c.Path), zap.String("remedy", remedy))
		}
	}
	switch hasCPU, hasMemory := c.stats.CPUTime.Known(), c.stats.WorkingSet.Known(); {
	case !hasCPU && (hasMemory || c.Platform.IsService):
		say("Some containers have no CPU accounting, so the node's CPU sums leave them out",
			"have the runtime use the cpuacct controller: JobAcctGatherType=jobacct_gather/cgroup in Slurm, DefaultCPUAccounting=yes in systemd")
	case hasCPU && !hasMemory:
		say("Some containers have no memory accounting, so the node's memory sums leave them out",
			"have the runtime use the memory controller: ConstrainRAMSpace=yes in Slurm, yarn.nodemanager.resource.memory.enabled in YARN")
	}
}
