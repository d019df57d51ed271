package node

import (
	"errors"
	"io/fs"
	"maps"

	"github.com/otel-headroom/headroom/internal/linux/netns"
)

const networkRemedy = "mount the host's /proc under root_path, without hidepid, or run in the host's PID namespace"

// namespace is a network namespace other than the host's, in one sample.
type namespace struct {
	// oldest is the container that it was read through.
	oldest *group
	// interfaces are its own, if it could be read.
	interfaces []netns.Interface
	read       bool
}

// networkReading is valid until the next read.
type networkReading struct {
	namespaces []namespace
	// in has the index of the namespace that each container is in, by its serial.
	in map[uint64]int
}

// networkSource reads the traffic of each network namespace that a reported container is in, once.
type networkSource struct {
	reader  *netns.Reader
	leaders leaders
	log     *notices

	reading networkReading
	byID    map[netns.ID]int
	whereIs map[uint64]*whereabouts // by the group's serial
}

// whereabouts is what is known of one container's network namespace.
type whereabouts struct {
	leader
	// id is 0 while unknown. It holds for as long as the container does not stir, as its processes keep the namespace alive.
	id netns.ID
	// isOldest says that it was the oldest in its namespace in the last sample.
	isOldest   bool
	interfaces []netns.Interface
	read       bool // in this sample
	round      uint64
}

func newNetworkSource(root string, log *notices) *networkSource {
	return &networkSource{
		reader: netns.NewReader(root), leaders: newLeaders(root), log: log,
		reading: networkReading{in: map[uint64]int{}}, byID: map[netns.ID]int{}, whereIs: map[uint64]*whereabouts{},
	}
}

func (s *networkSource) read(cgroups cgroupReading, problems *Problems) networkReading {
	r := &s.reading
	clear(r.in)
	clear(r.namespaces)
	clear(s.byID)
	r.namespaces = r.namespaces[:0]
	host, hostErr := s.reader.Begin()
	defer s.reader.End()
	s.leaders.begin(cgroups, problems)
	seen := 0
	for _, g := range cgroups.groups {
		if !g.reported || !g.networked {
			continue
		}
		w := s.whereIs[g.serial]
		if w == nil {
			w = &whereabouts{}
			s.whereIs[g.serial] = w
		}
		seen++
		missed := w.round+1 != cgroups.round
		w.round, w.read = cgroups.round, false
		switch {
		case hostErr != nil:
			// Without the host's namespace, its traffic could be taken for a container's.
			if w.id = 0; g.stirred && s.leaders.processesOf(g).Count.Or(0) > 0 {
				s.note(hostErr, problems)
			}
		case g.stirred || missed || w.id == 0:
			s.locate(g, w, problems)
		}
		if w.id != 0 && w.id != host {
			s.join(g, w, cgroups)
		}
		w.isOldest = false
	}
	for i := range r.namespaces {
		s.readNamespace(&r.namespaces[i], problems)
	}
	if len(s.whereIs) > seen {
		maps.DeleteFunc(s.whereIs, func(_ uint64, w *whereabouts) bool { return w.round != cgroups.round })
	}
	return *r
}

// locate finds a container's namespace. It reads it in the same step if it is likely to have to.
func (s *networkSource) locate(g *group, w *whereabouts, problems *Problems) {
	before := w.id
	for range 2 {
		pid := s.leaders.of(g, &w.leader)
		if w.id = 0; pid == 0 {
			if g.stirred && !s.leaders.foreign && s.leaders.processesOf(g).Count.Or(0) > 0 {
				s.log.explain("Containers' network traffic is not available", errors.New("their processes are in another PID namespace"), networkRemedy)
			}
			return
		}
		var err error
		if w.isOldest {
			w.id, w.interfaces, err = s.reader.Read(pid, w.interfaces)
			w.read = err == nil
		} else {
			w.id, err = s.reader.Identify(pid)
		}
		if w.id == 0 {
			s.note(err, problems)
		}
		if w.found == s.leaders.round || w.id != 0 && w.id == before {
			return
		}
		w.pid = 0 // it has ended, and its number may be another's by now
	}
}

func (s *networkSource) join(g *group, w *whereabouts, cgroups cgroupReading) {
	r := &s.reading
	i, known := s.byID[w.id]
	if !known {
		i, r.namespaces = len(r.namespaces), append(r.namespaces, namespace{oldest: g})
		s.byID[w.id] = i
	} else if ns := &r.namespaces[i]; cgroups.older(g, ns.oldest) {
		ns.oldest = g
	}
	r.in[g.serial] = i
}

func (s *networkSource) readNamespace(ns *namespace, problems *Problems) {
	w := s.whereIs[ns.oldest.serial]
	if w.isOldest = true; !w.read {
		id, interfaces, err := s.reader.Read(w.pid, w.interfaces)
		s.note(err, problems)
		if w.interfaces, w.read = interfaces, err == nil && id == w.id; id != w.id {
			w.id = 0
		}
	}
	ns.interfaces, ns.read = w.interfaces, w.read
}

func (s *networkSource) note(err error, problems *Problems) {
	switch {
	case err == nil, errors.Is(err, netns.ErrVanished):
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		s.log.explain("Containers' network traffic is not available", err, networkRemedy)
	default:
		problems.add(err)
	}
}
