package node

import (
	"cmp"
	"errors"
	"syscall"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/platform/systemd"
)

const mountRemedy = "mount the host's / read-only and point root_path at it"

// cgroupSource finds and reads the host's containers.
type cgroupSource struct {
	cfg       *Config
	log       *notices
	platforms *all.Platforms

	tree    *cgroup.Tree // nil until a hierarchy is found
	reader  *cgroup.Reader
	finder  *discover.Finder
	devices *block.Devices
	partial bool // only a part of the host's cgroups is visible

	followers        []*follower
	byFound          map[*discover.Found]*follower
	containers, room int // how many of them are containers, and how many more may be reported
	serials, rounds  uint64
	unmatched        unmatchedWatch
	gaps             accountingGaps
	groups           []*group // a buffer
}

// cgroupReading is the cgroups of containers and holders that exist now. It is valid until the next read.
type cgroupReading struct {
	groups []*group
	// list returns a group's processes, whether or not they were counted.
	list func(*group) (cgroup.Processes, error)
	// at returns the group at or above a cgroup path, or nil.
	at       func(path string) *group
	tree     *cgroup.Tree
	complete bool // no container can have been missed
	holders  []discover.Holder
	// pools has the settings of each platform's pool.
	pools map[*platform.Platform]platform.Cgroup
	// room is how many more workloads may be reported.
	room int
	// ownCPUTime is the whole host's, if it is a container and that was asked for.
	ownCPUTime measure.Opt[measure.Seconds]
	// round is that of the groups.
	round uint64
	// strayKills is there if endings are wanted. keepsKills says that a group counts those of children that have gone.
	strayKills map[*cgroup.Group]cgroup.Stray
	keepsKills bool
	status     health.Status
}

// older reports whether one container was made before another.
func (r *cgroupReading) older(g, other *group) bool {
	return r.tree.Older(g.Scope.Group, other.Scope.Group)
}

func (s *cgroupSource) close() {
	if s.tree != nil {
		s.tree.Close()
	}
}

// open looks for the hierarchies, and says once what they lack.
func (s *cgroupSource) open() bool {
	tree, err := cgroup.Open(s.cfg.Root)
	if err != nil {
		if s.log.First("no cgroups") {
			s.log.Warn("No cgroups found, so no containers are reported", zap.Error(err), zap.String("remedy", mountRemedy))
		}
		return false
	}
	s.tree, s.reader, s.partial = tree, cgroup.NewReader(tree), tree.Partial()
	s.finder = discover.NewFinder(tree, s.reader, s.platforms)
	if s.partial {
		s.log.Warn("Only a part of the host's cgroups is visible, as from inside a container", zap.String("remedy", mountRemedy))
	}
	for _, gap := range tree.Gaps() {
		s.log.Info("Some container metrics are not available", zap.String("reason", gap.What), zap.String("remedy", gap.Remedy))
	}
	return true
}

func (s *cgroupSource) read(host hostReading, problems *Problems) cgroupReading {
	r := cgroupReading{list: s.list, at: s.groupAt, status: health.Status{Source: "cgroup", State: health.Unavailable, Remedy: mountRemedy}}
	if s.tree == nil && !s.open() {
		return r
	}
	before, overLimit := problems.Count, 0
	r.tree, r.groups, r.complete = s.tree, s.groups[:0], s.discover(problems)
	if s.devices == nil {
		s.devices = block.NewDevices(s.cfg.Root, s.tree.Live())
	}
	s.devices.Forget()
	s.reader.Begin(cgroup.Host{
		CPUs: host.CPUs.Or(0), Memory: host.Memory.Or(0), HugePages: host.HugePages, Swap: host.Swap,
		SeesAllProcesses: host.seesAllProcesses, OOMKills: host.OOMKills,
	})
	if host.isContainer {
		r.ownCPUTime = s.reader.OwnCPUTime()
	}
	s.rounds++
	if r.round = s.rounds; s.cfg.Endings {
		r.strayKills, r.keepsKills = s.reader.StrayOOMKills(), s.reader.KeepsOOMKills()
	}
	s.gaps.findSplit(s.tree, s.followers)
	for _, f := range s.followers {
		err := s.readOne(f, host.Host)
		if f.vanished = errors.Is(err, cgroup.ErrVanished); f.vanished {
			continue
		}
		f.round = r.round
		problems.add(err)
		r.complete = r.complete && !outOfDescriptors(err)
		if f.included && !f.reported && !f.IsHolder && f.stats.Occupancy != cgroup.Vacant {
			overLimit++
		}
		r.groups = append(r.groups, &f.group)
	}
	if s.log.Began("over the limit", overLimit > s.room && s.cfg.Limit > 0) {
		s.log.Warn("More containers than containers.limit: the rest are not reported, but count in the node's sums",
			zap.Int("limit", s.cfg.Limit), zap.Int("not_reported", overLimit), zap.String("remedy", "raise containers.limit, or set containers.exclude"))
	}
	s.groups, r.holders, r.room, r.pools = r.groups, s.finder.Holders(), s.room, s.readPools(problems)
	if problems.Count > before {
		r.status = health.Status{Source: "cgroup", State: health.Failing, Remedy: seeLog}
	} else if !s.partial {
		r.status = health.Status{Source: "cgroup", State: health.OK}
	}
	if s.log.First("reading cgroups") {
		s.log.Info("Reading cgroups", zap.String("mode", string(s.tree.Mode())), zap.String("root_path", s.cfg.Root),
			zap.Int("containers", s.containers), zap.Int("cpus", host.CPUs.Or(0)))
	}
	s.unmatched.check(s.reader, s.finder.Strays(), s.containers > 0, s.log)
	return r
}

func (s *cgroupSource) readOne(f *follower, host Host) error {
	if g := f.Scope.Group; f.serial == 0 || f.incarnation != g.Incarnation {
		s.serials++
		lineage := s.serials
		if f.serial != 0 && g.Moved && !f.vanished {
			lineage = f.lineage
		}
		*f = follower{group: group{Found: f.Found, serial: s.serials, lineage: lineage, included: f.included, reported: f.reported, started: g.NotBefore}, incarnation: g.Incarnation}
		if f.started.IsZero() {
			f.started = host.Started // the kernel keeps no creation time, and this is the nearest bound
		}
	}
	mayReport := f.reported || f.included && !f.IsHolder && s.room > 0
	want, lastRead := s.wantOf(f, mayReport), f.stats.At
	err := s.reader.Read(f.Scope, want.Want, &f.stats)
	if errors.Is(err, cgroup.ErrVanished) {
		return err
	}
	// A group with no process, of which leaks leave thousands, keeps no place from one that has.
	if reported := mayReport && f.stats.Occupancy != cgroup.Vacant; reported && !f.reported {
		f.reported, s.room = true, s.room-1
	} else if !reported && f.reported {
		f.reported, s.room = false, s.room+1
	}
	if s.gaps.dropOverlap(s.tree, &f.group) {
		want.Processes, want.Network = false, false
	}
	if f.broken = err != nil; !f.broken && !lastRead.IsZero() && !f.IsHolder && f.stats.Occupancy != cgroup.Vacant {
		explainGap(&f.group, s.log) // not at first, when the runtime may still be making its directories
	}
	if f.made.IsZero() {
		f.date(s.tree, host)
	}
	f.advance(lastRead)
	err = errors.Join(err, s.readDisks(f, want), s.readProcesses(f, want))
	if f.settingsDue() {
		var settingsErr error
		f.settings, settingsErr = readSettings(s.tree, s.reader, f.Scope, f.Holder != "")
		f.settingsBroken, err = settingsErr != nil, cmp.Or(err, settingsErr) // a broken limit is in both
	}
	return err
}

func (s *cgroupSource) wantOf(f *follower, mayReport bool) (want Want) {
	if f.IsHolder {
		if f.included && s.cfg.Limit > 0 {
			want = s.cfg.Want.ofRemainder()
		}
		want.Limits = true // so that a resize shows at once where cgroups are polled
		return want
	}
	if mayReport {
		want = s.cfg.Want
	}
	if s.cfg.Endings && f.included {
		want.OOMKills, want.Limits, want.MemoryPeak = true, true, true
	}
	return want
}

func (s *cgroupSource) readPools(problems *Problems) (pools map[*platform.Platform]platform.Cgroup) {
	for _, pool := range s.finder.Pools() {
		if pools == nil {
			pools = map[*platform.Platform]platform.Cgroup{}
		}
		settings, err := readSettings(s.tree, s.reader, cgroup.Scope{Group: pool.Group}, false)
		problems.add(err)
		pools[pool.Platform] = settings
	}
	return pools
}

// discover brings the followers up to date, and reports whether no container can have been missed.
func (s *cgroupSource) discover(problems *Problems) (complete bool) {
	unlisted := s.tree.Refresh()
	if s.finder.Update() {
		s.follow(s.finder.Found())
	}
	if s.tree.Polling() && s.log.First("polling") {
		s.log.Info("Some cgroups are polled, which costs more CPU", zap.String("remedy", "raise fs.inotify.max_user_watches and max_user_instances"))
	}
	// A collector that sees only its own container knows nothing of the host's.
	complete = len(s.followers) > 0 || s.cfg.Root != "/" || !s.partial
	for _, u := range unlisted {
		// What lies inside a container is already in its figures.
		if c := s.finder.At(u.Group.Path); c != nil && !c.IsHolder {
			continue
		}
		problems.add(u.Err)
		// A service or a user may keep a directory to itself for good, which must not cost the node its sums.
		if !systemd.IsPrivate(u.Group.Path) || errors.Is(u.Err, cgroup.ErrTooLarge) || outOfDescriptors(u.Err) {
			complete = false
		}
	}
	return complete
}

// follow keeps what is known of the containers that remain.
func (s *cgroupSource) follow(found []*discover.Found) {
	byFound := make(map[*discover.Found]*follower, len(found))
	clear(s.followers)
	clear(s.groups)
	s.followers = s.followers[:0]
	room := s.cfg.Limit
	s.containers = 0
	for _, c := range found {
		f := s.byFound[c]
		if f == nil {
			f = &follower{group: group{Found: c, included: s.cfg.includes(c.Path)}}
		}
		if !c.IsHolder {
			s.containers++
		}
		if f.reported {
			room--
		}
		byFound[c] = f
		s.followers = append(s.followers, f)
	}
	s.byFound = byFound
	s.room = room
}

func (s *cgroupSource) groupAt(path string) *group {
	if s.finder != nil {
		if f := s.byFound[s.finder.At(path)]; f != nil {
			return &f.group
		}
	}
	return nil
}

// outOfDescriptors recognises a failure that is ours and may hit any number of containers, not one file's.
func outOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
