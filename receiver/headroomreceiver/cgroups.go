package headroomreceiver

import (
	"errors"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

const mountRemedy = "mount the host's / read-only and point root_path at it"

// cgroupSource finds and reads the host's containers.
type cgroupSource struct {
	*environment
	matchers pathMatchers
	want     cgroup.Want

	tree    *cgroup.Tree // nil until a hierarchy is found
	reader  *cgroup.Reader
	finder  *workload.Finder
	tracked []*container
	byFound map[*workload.Container]*container
	strays  strayWatch
	gaps    accountingGaps
	healthy sourceStatus

	// These describe the last read.
	containers []*container
	complete   bool // no container can have been missed
	// cpuLost and memoryLost say that a broken or missing file hides some container's use.
	cpuLost, memoryLost bool
	polling             bool
	overLimit           bool
	status              sourceStatus
}

func newCgroupSource(env *environment) (*cgroupSource, error) {
	matchers, err := env.cfg.Containers.compile()
	m := &env.cfg.Metrics
	return &cgroupSource{environment: env, matchers: matchers, want: cgroup.Want{
		Throttling: m.HeadroomContainerCPUThrottledTime.Enabled,
		OOMKills:   m.HeadroomContainerOomKills.Enabled,
		Pressure:   m.HeadroomContainerPressureTime.Enabled,
		Limits:     m.HeadroomContainerLimit.Enabled,
	}}, err
}

func (s *cgroupSource) close() {
	if s.tree != nil {
		s.tree.Close()
	}
}

// open looks for the hierarchies, and says once what they lack.
func (s *cgroupSource) open() bool {
	tree, err := cgroup.Open(s.root)
	if err != nil {
		if s.status.state != sourceUnavailable {
			s.set.Logger.Warn("No cgroups found, so no containers are reported", zap.Error(err), zap.String("remedy", mountRemedy))
		}
		s.status = sourceStatus{"cgroup", sourceUnavailable, mountRemedy}
		return false
	}
	s.tree, s.reader = tree, cgroup.NewReader(tree)
	s.finder = workload.NewFinder(tree, s.reader, workload.Rules{Systemd: s.cfg.Containers.Systemd, Patterns: s.matchers.patterns})
	s.healthy = sourceStatus{"cgroup", sourceOK, ""}
	if tree.Partial() {
		s.set.Logger.Warn("Only a part of the host's cgroups is visible, as from inside a container", zap.String("remedy", mountRemedy))
		s.healthy = sourceStatus{"cgroup", sourceUnavailable, mountRemedy}
	}
	for _, gap := range tree.Gaps() {
		s.set.Logger.Info("Some container metrics are not available", zap.String("reason", gap.What), zap.String("remedy", gap.Remedy))
	}
	return true
}

// read returns the containers that exist now, each with a new reading. The result is valid until the next call.
func (s *cgroupSource) read(host cgroup.Host, share account.CPUShare, booted time.Time, problems *problems) []*container {
	first := s.tree == nil
	if first && !s.open() {
		return nil
	}
	before := problems.count
	s.discover(host, problems)
	s.containers, s.cpuLost, s.memoryLost = s.containers[:0], false, false
	s.gaps.findSplit(s.tree, s.tracked)
	for _, c := range s.tracked {
		g := c.Scope.Group
		if c.started.IsZero() || c.incarnation != g.Incarnation {
			*c = container{Container: c.Container, included: c.included, reported: c.reported, incarnation: g.Incarnation, started: g.NotBefore}
			if c.started.IsZero() {
				c.started = booted // the kernel keeps no creation time, and this is the nearest bound
			}
		}
		want := s.want
		if !c.reported {
			want = cgroup.Want{}
		}
		lastRead := c.stats.At
		err := s.reader.Read(c.Scope, want, &c.stats)
		if errors.Is(err, cgroup.ErrVanished) {
			continue
		}
		s.gaps.dropOverlap(s.tree, c)
		if err != nil {
			problems.add(err)
			s.complete = s.complete && !outOfDescriptors(err)
		} else if !lastRead.IsZero() {
			s.gaps.explain(c, s.set.Logger) // not at first, when the runtime may still be making its directories
		}
		// A directory with neither figure, such as a cpuset left behind, holds no use.
		if hasCPU, hasMemory := c.stats.CPUTime.Known(), c.stats.WorkingSet.Known(); err != nil || hasCPU || hasMemory {
			s.cpuLost, s.memoryLost = s.cpuLost || !hasCPU, s.memoryLost || !hasMemory
		}
		c.advance(share, lastRead)
		s.containers = append(s.containers, c)
	}
	if s.status = s.healthy; problems.count > before {
		s.status = sourceStatus{"cgroup", sourceFailing, seeLog}
	}
	if first {
		s.set.Logger.Info("Reading cgroups", zap.String("mode", string(s.tree.Mode())), zap.String("root_path", s.root),
			zap.Int("containers", len(s.containers)), zap.Int("cpus", host.CPUs))
	}
	s.strays.check(s.reader, s.finder, s.set.Logger)
	return s.containers
}

func (s *cgroupSource) discover(host cgroup.Host, problems *problems) {
	unlisted := s.tree.Refresh()
	s.reader.Begin(host)
	if s.finder.Update() {
		s.track(s.finder.Containers())
	}
	if s.tree.Polling() && !s.polling {
		s.polling = true
		s.set.Logger.Info("Some cgroups are polled, which costs more CPU", zap.String("remedy", "raise fs.inotify.max_user_watches and max_user_instances"))
	}
	// A collector that sees only its own container knows nothing of the host's.
	s.complete = len(s.tracked) > 0 || s.root != "/" || s.healthy.state == sourceOK
	for _, u := range unlisted {
		// What lies inside a container is already in its figures.
		if s.finder.Holder(u.Group.Path) != nil {
			continue
		}
		problems.add(u.Err)
		// A service or a user may keep a directory to itself for good, which must not cost the node its sums.
		if !isPrivate(u.Group.Path) || errors.Is(u.Err, cgroup.ErrTooLarge) || outOfDescriptors(u.Err) {
			s.complete = false
		}
	}
}

// track keeps what is known of the containers that remain. Those already reported stay so, whatever the limit.
func (s *cgroupSource) track(found []*workload.Container) {
	byFound := make(map[*workload.Container]*container, len(found))
	clear(s.tracked)
	clear(s.containers)
	s.tracked = s.tracked[:0]
	room := s.cfg.Containers.Limit
	for _, f := range found {
		c := s.byFound[f]
		if c == nil {
			c = &container{Container: f, included: s.matchers.reports(f.Path)}
		}
		if c.reported {
			room--
		}
		byFound[f] = c
		s.tracked = append(s.tracked, c)
	}
	s.byFound = byFound
	for _, c := range s.tracked {
		if c.included && !c.reported {
			c.reported = room > 0
			room--
		}
	}
	if room < 0 && !s.overLimit {
		s.set.Logger.Warn("More containers than containers.limit: the rest are not reported, but count in the node's sums",
			zap.Int("limit", s.cfg.Containers.Limit), zap.Int("not_reported", -room), zap.String("remedy", "raise containers.limit, or set containers.exclude"))
	}
	s.overLimit = room < 0
}

// holder returns the container at or above a cgroup path, or nil.
func (s *cgroupSource) holder(path string) *container {
	if s.finder == nil {
		return nil
	}
	return s.byFound[s.finder.Holder(path)]
}

// outOfDescriptors recognises a failure that is ours and may hit any number of containers, not one file's.
func outOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
