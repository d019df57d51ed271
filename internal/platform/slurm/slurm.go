// Package slurm knows the cgroups of Slurm's jobs, and what scontrol says of them.
package slurm

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// Config says how to reach the controller.
type Config struct {
	// Scontrol is the program and leading arguments that run scontrol. If empty, the controller is not asked.
	Scontrol []string
	// Node is this host's NodeName. If empty, it is taken from the job's cgroup path, or else is the short host name.
	Node string
}

// New returns the platform.
func New(host platform.Host, cfg Config) platform.Platform {
	p := platform.Platform{Runtime: "slurm", Match: match, ReusesIDs: true, RunsInPlace: true, HasSteps: true, FitsHost: true, PathNames: pathNames, Claim: claimOf}
	if len(cfg.Scontrol) == 0 {
		p.NamelessRemedy = "set slurm.scontrol, which also gives each job its own partition"
		return p
	}
	c := &controller{scontrol: cfg.Scontrol, node: cfg.Node, host: host}
	p.Reserves = &platform.Reserves{Read: c.readNode, Interval: 6 * time.Hour, Retry: 30 * time.Minute}
	p.Sources = []platform.Source{{
		Name: "slurm", Remote: true, Judges: true, Batch: 16, Ask: c.ask,
		Remedy: "check that slurm.scontrol can show jobs as the collector's user",
	}}
	return p
}

var (
	// Slurm 26.05 names a job's v2 directory by an opaque id in Crockford's base 32.
	jobName   = regexp.MustCompile(`^(?:job_\d+|s[0-9A-HJKMNP-TV-Z]{13})$`)
	jobParent = regexp.MustCompile(`/(?:[^/]*slurmstepd[^/]*|slurm[^/]*(?:/uid_\d+)?)$`)
)

func match(p platform.Place) (platform.Identity, bool) {
	return platform.Identity{ID: p.Name}, jobName.MatchString(p.Name) && jobParent.MatchString(p.Parent)
}

func pathNames(id *platform.Identity) platform.Names {
	if job, ok := strings.CutPrefix(path.Base(id.ID), "job_"); ok {
		return platform.Names{JobID: job}
	}
	return platform.Names{}
}

func claimOf(_ *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Claim {
	own := platform.Limits{CPU: cmp.Or(cg.CPUSet, f.Granted.CPU), Memory: cmp.Or(f.Granted.Memory, cg.Own.Memory)}
	if own.Memory == measure.Some[measure.Bytes](0) {
		// Memory is not scheduled here, and each job's limit is the whole node.
		own.Memory = measure.Opt[measure.Bytes]{}
	}
	if f.Standing == platform.Suspended {
		own.CPU = measure.Some[measure.CPUs](0)
	}
	return platform.Claim{Own: own}
}
