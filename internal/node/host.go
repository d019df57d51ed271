package node

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node/account"
)

const seeLog = "the collector's log names the files that cannot be read"

// hostSource reads the host as a whole.
type hostSource struct {
	cpu     account.Meter
	started time.Time // zero until the first read
}

type hostReading struct {
	Host
	busy   measure.Opt[measure.CPUs]
	first  bool
	status health.Status
}

func (s *hostSource) read(root string, problems *Problems) hostReading {
	stats, err := host.Read(root)
	problems.add(err)
	first := s.started.IsZero()
	if first {
		s.started = stats.Booted.Or(stats.At)
	}
	s.started = notAfter(s.started, stats.At)
	return hostReading{Host{Stats: stats, Started: s.started}, s.cpu.Advance(stats.CPUTime, stats.At), first, health.Of("host", err, seeLog)}
}

// notAfter keeps a start time from passing its point's time when the wall clock is stepped back.
func notAfter(start, at time.Time) time.Time {
	if start.UnixNano() > at.UnixNano() {
		return at
	}
	return start
}
