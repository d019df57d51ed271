package prometheusliteexporter

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/common/timeline"
	"github.com/otel-headroom/headroom/internal/common/vitals"
	"github.com/otel-headroom/headroom/semconv"
)

type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

type points[P point] interface {
	Len() int
	At(int) P
}

func addPoints[P point, S points[P]](in *intake, m pmetric.Metric, k kind, all S, read func(P) reading, delta bool) {
	t := in.translate(m, k, in.pressure)
	f := t.family
	if f == nil {
		in.drop(t.refusal, all.Len())
		return
	}
	noRoom := f.tier.wantOfRoom(in.pressure)
	from, refusal := in.originOf(k, noRoom)
	if from == nil {
		in.drop(refusal, all.Len())
		return
	}
	if f.outvoted {
		in.drop(complaint{vitals.TypeConflict, m.Name(), "others send " + f.name + " as another type than " + k.String()}, all.Len())
	}
	for i := range all.Len() {
		p := all.At(i)
		id, at := identity{from, in.labels.ofPoint(p.Attributes(), k.stepLabel(), noRoom == "")}, in.place(from.sender, p.Timestamp())
		switch id.point {
		case nil:
			in.drop(shortOfMemory(noRoom), 1)
			continue
		case in.labels.tooLarge:
			in.drop(labelsTooLarge(), 1)
			continue
		}
		if i == 0 && f.isProper {
			in.noteReport(m.Name(), f.tier, id, at)
		}
		r, ends := read(p), p.Flags().NoRecordedValue()
		isBad := !ends && f.isAmount && !measure.IsAmount(r.value, k == counter)
		if isBad {
			in.drop(complaint{vitals.BadValue, m.Name(), "an amount is negative or not finite"}, 1)
		}
		switch row, found := f.find(id); {
		case found && ends:
			if kept := &f.states[row]; at >= kept.at || p.Timestamp() == 0 {
				kept.until = ended
			}
		case found && isBad:
			if kept := &f.states[row]; at >= kept.at {
				kept.at, kept.life = at, ended
			}
		case found:
			in.update(f, row, at, r, delta)
		case ends, isBad:
		case noRoom != "":
			in.drop(shortOfMemory(noRoom), 1)
		default:
			in.update(f, f.add(id), at, r, delta)
		}
	}
}

// place reads a stamp by the setting of the sender's clock, which its first point in a batch decides.
func (in *intake) place(s *sender, at pcommon.Timestamp) timeline.Moment {
	if s.batch != in.batches && at != 0 {
		s.batch, s.setting = in.batches, s.clock.Place(timeline.Stamp(at), in.now, in.wall)
	}
	return s.setting.Moment(timeline.Stamp(at))
}

// noteReport takes the first point of one of our metrics.
func (in *intake) noteReport(metric string, t tier, id identity, at timeline.Moment) {
	switch s := id.sender; {
	case metric == semconv.NodeCapacityName:
		s.isHost = true
		s.noteReport(at, id.partition+id.point.hashOf("headroom_partition"))
	case t == containerTier && in.container && !s.isHost:
		s.noteReport(at, id.partition)
	}
}

// sdkInterval is how often an OpenTelemetry SDK exports by default.
const sdkInterval = time.Minute

func (in *intake) update(f *family, row row, at timeline.Moment, r reading, delta bool) {
	kept, interval, now := &f.states[row], sdkInterval, ticks(in.now)
	switch {
	case now < kept.until && !delta && at < kept.at:
		return // overtaken, perhaps by a bad value
	case f.gone(row, now):
	case delta && at == kept.at:
		return // sent twice
	default:
		if delta {
			r = r.plus(f.reading(row))
		}
		if at > kept.at {
			interval = min(time.Duration(at-kept.at), kept.life.duration()) // the sender's clock may have been stepped
		}
	}
	life := in.life(interval)
	*kept = state{value: r.value, at: at, until: ticks(in.now+life) + 1, life: max(ticks(life), 1)}
	if f.kind.hasSteps() {
		f.spreads[row] = r.spread
	}
}

// life returns how long to serve a point whose series comes at the given
// interval. A service sets its own, which the collector's settings cannot know.
func (in *intake) life(interval time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour // so that its end is within a tick's range
	if !in.service {
		interval = 0
	}
	return min(max(in.expiry, interval*3/2), longest)
}
