package node

import (
	"path/filepath"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/host"
)

const seeLog = "the collector's log names the files that cannot be read"

// hostSource reads the host as a whole.
type hostSource struct {
	started time.Time // zero until the first read
	vantage vantage
}

// vantage is how the host is seen, which does not change.
type vantage struct {
	// isContainer says that the host is a system container, whose /proc shows some of its neighbours' use.
	isContainer      bool
	seesAllProcesses bool
}

type hostReading struct {
	Host
	vantage
	first  bool
	status health.Status
}

func (s *hostSource) read(root string, problems *Problems) hostReading {
	stats, err := host.Read(root)
	problems.add(err)
	first := s.started.IsZero()
	if first {
		s.started = stats.Booted.Or(stats.At)
		s.vantage = vantage{host.UnderLXCFS(root), host.InFirstPIDNamespace(filepath.Join(root, "proc")).Or(false)}
	}
	if s.vantage.isContainer {
		stats.CPUTime, stats.HugePages, stats.ZFSCache = measure.Opt[measure.Seconds]{}, 0, 0
	}
	s.started = notAfter(s.started, stats.At)
	return hostReading{Host{Stats: stats, Started: s.started}, s.vantage, first, health.Of("host", err, seeLog)}
}

// notAfter keeps a start time from passing its point's time when the wall clock is stepped back.
func notAfter(start, at time.Time) time.Time {
	if start.UnixNano() > at.UnixNano() {
		return at
	}
	return start
}
