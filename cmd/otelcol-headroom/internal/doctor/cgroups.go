package doctor

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
)

// controllerUses says which of containers' figures each controller gives, by its name in v2.
var controllerUses = map[string]string{
	"cpuacct": "CPU use",
	"cpu":     "CPU limits, throttling, and the CPU grants that come from a cgroup",
	"memory":  "memory use and limits, OOM kills, and the memory grants that come from a cgroup",
	"cpuset":  "the limits and grants of those that are pinned to CPUs, such as Slurm's jobs",
	"io":      "disk traffic",
}

// cgroupLayout lists the hierarchies of the host at root, and what they lack.
func cgroupLayout(root string) section {
	tree, err := cgroup.Open(root)
	if err != nil {
		return section{"Cgroups: none", []finding{{state: unavailable, subject: "no hierarchy", cause: err.Error(), costs: "every container's figures"}}}
	}
	defer tree.Close()
	s := section{title: "Cgroups: " + string(tree.Mode())}
	if tree.Partial() {
		s.title += ", of which only a part is visible"
	}
	layout := tree.Layout()
	for _, h := range layout.Hierarchies {
		controllers := "no controllers"
		if len(h.Controllers) > 0 {
			controllers = strings.Join(h.Controllers, ", ")
		}
		s.findings = append(s.findings, finding{state: ok, subject: string(h.Version) + " at " + h.Dir + ": " + controllers})
	}
	for _, lack := range layout.Lacks {
		s.findings = append(s.findings, finding{state: unavailable, subject: lack.Controller + " controller", costs: "containers' " + controllerUses[lack.Controller], remedy: lack.Remedy})
	}
	for _, gap := range tree.Gaps() {
		if !gives(s.findings, gap.Remedy) {
			s.findings = append(s.findings, finding{state: unavailable, subject: gap.What, remedy: gap.Remedy})
		}
	}
	return s
}
