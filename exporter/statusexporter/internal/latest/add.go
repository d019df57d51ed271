package latest

import (
	"cmp"
	"hash/maphash"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/timeline"
	"github.com/otel-headroom/headroom/semconv"
)

// Add keeps a batch's values. The batch may be any part of a report. Only what is new or renamed allocates.
func (s *Store) Add(md pmetric.Metrics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches++
	wall, level := time.Now(), s.Pressure()
	now := wall.Sub(s.epoch)
	for _, rm := range md.ResourceMetrics().All() {
		in := intake{Store: s, wall: wall, now: now, level: level, resource: rm.Resource().Attributes()}
		for _, in.scope = range rm.ScopeMetrics().All() {
			for _, m := range in.scope.Metrics().All() {
				if spec := s.specs[m.Name()]; spec != nil {
					in.addMetric(spec, m)
				}
			}
		}
		for why, points := range in.lost {
			if points > 0 {
				s.Board.Drop(s.Component, Loss(why).reason(), points)
			}
		}
	}
	if now-s.swept >= sweepEvery {
		s.sweep(now)
	}
}

// intake adds one resource's points. A metric's name decides its subject, not the
// resource: a scheduler's may well have a host.name and a container.id.
type intake struct {
	*Store
	wall     time.Time
	now      time.Duration
	level    pressure.Level
	resource pcommon.Map
	scope    pmetric.ScopeMetrics

	// cluster is that of the scheduler in from, if its points name one. A process may schedule several.
	cluster string
	from    [numSubjects]*Sender
	sets    [numSubjects]Set

	// A resource may be large, so each of these is worked out once.
	asHost, asScheduler measure.Opt[senderKey]
	containerID         measure.Opt[string]

	lost [numLosses]int // points that are not yet counted on the board
}

func (in *intake) addMetric(spec *spec, m pmetric.Metric) {
	var points pmetric.NumberDataPointSlice
	var delta bool
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		points = m.Gauge().DataPoints()
	case pmetric.MetricTypeSum:
		points, delta = m.Sum().DataPoints(), m.Sum().AggregationTemporality() == pmetric.AggregationTemporalityDelta
	default:
		return
	}
	if spec.metric == SourceStatus && in.isAScheduler() {
		spec = spec.about(aScheduler)
	}
	for _, p := range points.All() {
		if spec.subject == aScheduler {
			if cluster := text(p.Attributes(), semconv.ClusterNameKey); cluster != in.cluster {
				in.cluster, in.sets[aScheduler] = cluster, nil
			}
		}
		if spec.onlyKey != "" && text(p.Attributes(), spec.onlyKey) != spec.onlyValue {
			continue
		}
		if in.sets[spec.subject] == nil || spec.subject == anOwner {
			in.sets[spec.subject] = in.findSet(spec.subject, p.Attributes())
		}
		switch set := in.sets[spec.subject]; {
		case set == nil:
		case delta && (spec.form == level || spec.form == state):
			in.refuse(DeltaLevel)
		default:
			in.addPoint(set, spec, p, delta)
		}
	}
}

// isAScheduler tells whose sources a scope has. A scheduler's receiver may be too old to name its kind, but it does name its cluster.
func (in *intake) isAScheduler() bool {
	if text(in.resource, semconv.SchedulerNameKey) != "" {
		return true
	}
	for _, m := range in.scope.Metrics().All() {
		if strings.HasPrefix(m.Name(), "headroom.node.") {
			return false
		}
	}
	return text(in.resource, semconv.ClusterNameKey) != "" && !strings.HasSuffix(in.scope.Scope().Name(), "/headroomreceiver")
}

// findSet returns the series of a point's subject, or nil if they cannot be kept.
func (in *intake) findSet(of subject, attrs pcommon.Map) Set {
	if of == aContainer && !in.containerID.Known() {
		in.containerID = measure.Some(text(in.resource, semconv.ContainerIDKey))
	}
	id := in.containerID.Or("")
	if of == aContainer && id == "" {
		return nil // another receiver's, which we could not tell from its neighbours
	}
	sender := in.findSender(of)
	if sender == nil {
		return nil
	}
	in.from[of] = sender
	switch of {
	case aHost, aScheduler:
		return sender.Series
	case anOwner:
		return in.findOwner(sender, attrs)
	}
	if !in.fits(id) {
		return nil
	}
	c := sender.Containers[id]
	if c == nil {
		if !in.hasRoom(aContainer) {
			return nil
		}
		c = &Container{Series: Set{}}
		sender.Containers[strings.Clone(id)] = c
	}
	c.rename(in.seed, in.resource)
	return c.Series
}

// keyOf adds to a scheduler's key the cluster that its point names.
func (in *intake) keyOf(of subject) senderKey {
	if of != aScheduler {
		if !in.asHost.Known() {
			in.asHost = measure.Some(hostKey(in.seed, in.resource))
		}
		return in.asHost.Or(senderKey{})
	}
	if !in.asScheduler.Known() {
		in.asScheduler = measure.Some(schedulerKey(in.seed, in.resource))
	}
	key := in.asScheduler.Or(senderKey{})
	key.hash += maphash.String(in.seed, in.cluster)
	return key
}

func (in *intake) findSender(of subject) *Sender {
	key := in.keyOf(of)
	sender := in.senders[key]
	switch {
	case sender == nil && !in.hasRoom(aHost):
		return nil
	case sender == nil:
		sender = newSender(key, in.resource, in.cluster, in.now)
		in.senders[key] = sender
		in.size++
	case sender.arrived != in.now:
		if in.isSilent(sender, in.now) {
			in.dropStale(sender, in.now) // before the long gap makes old values look fresh
		}
		sender.arrived = in.now
		sender.pace.note(in.now)
	}
	return sender
}

func (in *intake) addPoint(set Set, spec *spec, p pmetric.NumberDataPoint, delta bool) {
	attrs := p.Attributes()
	key := Key{Metric: spec.metric}
	for i, label := range spec.labels {
		key.Labels[i] = text(attrs, label)
	}
	sender := in.from[spec.subject]
	moment := in.place(sender, p.Timestamp())
	if spec.metric == NodeCapacity || spec.metric == ClusterCapacity {
		sender.noteReport(spec.metric, p, moment, in.now)
	}
	sender.paceOf(spec.metric).note(in.now)
	series := set[key]
	if series != nil && spec.subject == aScheduler {
		sender.rivals.compare(life{series.start, series.at}, life{p.StartTimestamp(), p.Timestamp()}, in.now, &sender.pace)
	}
	if series != nil && moment < series.moment {
		return
	}
	v, ok := spec.reading(p)
	// A bad amount keeps its series, so that the sums that lack it are marked.
	isBad := !ok && spec.metric.isSummed() && !p.Flags().NoRecordedValue() && p.ValueType() != pmetric.NumberDataPointValueTypeEmpty
	if !ok && !isBad {
		// The end of an old state says nothing about the present one.
		if series != nil && series.hasNotes(spec.notes, attrs) {
			delete(set, key)
			in.count(spec.subject, -1)
		}
		return
	}
	if series == nil {
		if series = in.newSeries(set, key, spec.subject); series == nil {
			return
		}
	}
	if !series.hasNotes(spec.notes, attrs) {
		series.setNotes(spec.notes, attrs)
	}
	stepped := series.at != 0 && time.Duration(moment-series.moment) != time.Duration(p.Timestamp()-series.at)
	if spec.form == held && !delta {
		sender.hold.update(series, p, v)
	} else {
		series.update(spec.form, p, v, delta)
	}
	if isBad || stepped && (spec.form == counter || spec.form == held) { // a rate has no time to divide by
		series.Value = measure.Opt[float64]{}
	}
	series.moment, series.arrived, series.isBad = moment, in.now, isBad
}

// place reads a stamp by the setting of the sender's clock, which its first point in a batch decides.
func (in *intake) place(s *Sender, at pcommon.Timestamp) timeline.Moment {
	if s.batch != in.batches && at != 0 {
		s.batch, s.setting = in.batches, s.clock.Place(timeline.Stamp(at), in.now, in.wall)
		s.lag.note(s.setting.Moment(timeline.Stamp(at)), in.now)
	}
	return s.setting.Moment(timeline.Stamp(at))
}

func (in *intake) newSeries(set Set, key Key, of subject) *Series {
	if !in.hasRoom(of) {
		return nil
	}
	for i, label := range key.Labels {
		if !in.fits(label) {
			return nil
		}
		key.Labels[i] = strings.Clone(label)
	}
	series := &Series{}
	set[key] = series
	in.count(of, 1)
	return series
}

func (in *intake) fits(label string) bool { return len(label) <= MaxLabel || in.refuse(LongLabel) }

// hasRoom has containers give way to owners, whose counters cover them, and both to what the sums are made of.
func (in *intake) hasRoom(of subject) bool {
	switch {
	case of == aContainer && in.level >= pressure.NoNewContainers:
		return in.refuse(ContainersShed)
	case of == anOwner && in.level >= pressure.OnlySums:
		return in.refuse(OwnersShed)
	case in.size < in.maxSeries:
		return true
	case of == aContainer:
		return in.refuse(ContainersFull)
	case in.seriesOf[aContainer] > 0:
		in.dropOne(aContainer)
		in.sets[aContainer] = nil // it may have been this one
		in.refuse(ContainersFull)
		return true
	case of == anOwner:
		return in.refuse(OwnersFull)
	case in.seriesOf[anOwner] > 0:
		in.dropOne(anOwner)
		in.refuse(OwnersFull)
		return true
	}
	return in.refuse(Full)
}

// refuse has the page admit to a loss for as long as the point would have been shown. It returns false.
func (in *intake) refuse(why Loss) bool {
	pace := &pace{}
	if sender := cmp.Or(in.from[:]...); sender != nil {
		pace = &sender.pace
	}
	in.lost[why]++
	in.admitUntil[why] = max(in.admitUntil[why], in.now+in.patience(pace))
	return false
}
