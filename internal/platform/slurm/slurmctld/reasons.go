package slurmctld

import (
	"strings"
	"time"

	"github.com/otel-headroom/headroom/semconv"
)

// The reasons of jobs that are not demand: they would not start on an empty cluster.
// All but reasonHeld are Slurm's own words. The alerts name them too.
const (
	reasonHeld       = "JobHeld"
	reasonDependency = "Dependency"
	reasonBeginTime  = "BeginTime"
	reasonArrayLimit = "JobArrayTaskLimit"
)

const (
	maxReasonLength = 48
	// maxReasons is more than Slurm has.
	maxReasons = 400
)

// wait tells why a job waits, and whether that is for the scheduler. Slurm's
// reason is only what a scheduler last thought, so the job's other fields decide.
func (r *record) wait(now time.Time) (reason string, demand bool) {
	reason, eligible := reasonOf(r[fieldReason]), parseTime(r[fieldEligible])
	// explained keeps Slurm's reason if it is a kind of ours, such as JobHeldUser.
	explained := func(ours string) (string, bool) {
		if strings.HasPrefix(reason, ours) {
			return reason, false
		}
		return ours, false
	}
	switch {
	case r[fieldPriority] == "0":
		return explained(reasonHeld)
	// A job whose dependency fails before its start time keeps that time.
	case !isNone(r[fieldDependency]) && (eligible.IsZero() || eligible.After(now) || reason == "DependencyNeverSatisfied"):
		return explained(reasonDependency)
	case eligible.After(now):
		return reasonBeginTime, false
	case !isOwnDoing(reason):
		return reason, true
	case eligible.IsZero():
		return reason, false
	}
	return "", true // it has become eligible since
}

func isOwnDoing(reason string) bool {
	return reason == reasonBeginTime || reason == reasonArrayLimit || strings.HasPrefix(reason, reasonHeld) || strings.HasPrefix(reason, reasonDependency)
}

// reasonOf bounds a reason, which may be prose or have a list of nodes after it. It is empty until a scheduler has looked.
func reasonOf(field string) string {
	word, _, _ := strings.Cut(field, ",")
	switch {
	case word == "None" || isNone(word):
		return ""
	case strings.HasPrefix(word, "Nodes required for job are"):
		return "Resources" // the code that goes with this text
	case len(word) > maxReasonLength || strings.ContainsFunc(word, func(c rune) bool { return (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') }):
		return semconv.WaitReasonOther
	}
	return word
}
