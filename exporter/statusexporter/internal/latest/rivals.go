package latest

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// life is the time for which a point shows its sender to have run.
type life struct{ start, at pcommon.Timestamp }

// rivals tells whether several schedulers send one resource, by lives that overlap. Those of a restart follow each
// other, in whatever order and however often their points arrive, but for the old process's last report or two.
type rivals struct {
	// elder is the latest life of the oldest sender that has been seen beside another.
	elder   life
	seen    time.Duration
	reports int           // of the elder's, beside another
	until   time.Duration // for which there are taken to be rivals

	// The last two reports of capacity, each with the earliest start of its points.
	report, before life
}

// noteCapacity finds rivals that have no series in common, and so end each other's.
func (r *rivals) noteCapacity(l life, now time.Duration, pace *pace) {
	switch {
	case l.at == r.report.at:
		r.report.start = min(r.report.start, l.start)
	case l.at > r.report.at:
		r.compare(r.before, r.report, now, pace)
		r.before, r.report = r.report, l
	}
}

// compare takes two points that one sender would give the same start time.
func (r *rivals) compare(a, b life, now time.Duration, pace *pace) {
	const (
		oneReport = pcommon.Timestamp(100 * time.Millisecond)
		forgotten = 5 * time.Minute
	)
	if a.start > b.start {
		a, b = b, a
	}
	if a.start == 0 || a.start == b.start || a.at <= b.start {
		return
	}
	switch gap := now - r.seen; {
	case r.elder.start == 0 || a.start < r.elder.start || gap > forgotten:
		r.elder, r.seen, r.reports = a, now, 1
	case a.start == r.elder.start && a.at >= r.elder.at+oneReport:
		if r.elder, r.seen, r.reports = a, now, r.reports+1; r.reports >= 3 {
			r.until = now + max(pace.patience(), gap*5/2)
		}
	}
}
