package doctor

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/health"
)

var (
	// pointerToLog is how a source's remedy, which is a label and so cannot hold an error, says where to find one.
	pointerToLog = regexp.MustCompile(`(^|; )the collector's log [^;]*`)
	refused      = regexp.MustCompile(`\b(401 Unauthorized|403 Forbidden)`)
)

// remedyBelowCause returns a finding's remedy for a reader who has its cause, and so no need of the collector's log.
func (f finding) remedyBelowCause() string {
	if f.cause == "" || !pointerToLog.MatchString(f.remedy) {
		return f.remedy
	}
	rest := strings.TrimPrefix(pointerToLog.ReplaceAllString(f.remedy, ""), "; ")
	switch {
	case f.subject == "yarn" && refused.MatchString(f.cause):
		return "the ResourceManager refuses the collector: set the receiver's user, or its kerberos settings"
	case f.subject == "host" && strings.Contains(f.cause, "no such file"):
		return health.JoinRemedies(rest, "set HEADROOM_ROOT_PATH, or root_path, to where the host's root is mounted with its /proc and /sys")
	}
	return cmp.Or(rest, "correct what the cause names")
}
