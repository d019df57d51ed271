package prometheusliteexporter

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
	"github.com/otel-headroom/headroom/semconv"
)

// tier says how soon a metric's series give way when memory is short.
type tier uint8

const (
	otherTier tier = iota // not Headroom's
	containerTier
	ownerTier
	sumsTier // a host's, a GPU's or a scheduler's
)

// wantOfRoom returns why no series of the tier is added at a level, or "" if one may be.
func (t tier) wantOfRoom(level pressure.Level) vitals.Reason {
	switch {
	case t == containerTier && level >= pressure.NoNewContainers:
		return vitals.NoRoomDetail
	case t == ownerTier && level >= pressure.OnlySums:
		return vitals.NoRoomOwner
	case t == otherTier && level >= pressure.OnlySums:
		return vitals.NoRoomOther
	}
	return ""
}

// role is what Headroom's vocabulary says of a metric.
type role struct {
	tier tier
	// isHostSum is true of the metrics that a host sends whole in each report.
	isHostSum bool
	// isAmount is true of those that people sum, and that must be finite and not negative.
	isAmount bool
	// isProper says that it is one of ours, and has the form that we give it.
	isProper bool
}

// roleOf takes a metric's own name, and that which it has here.
func roleOf(name, served string, k kind) role {
	in := func(groups ...string) bool {
		return slices.ContainsFunc(groups, func(group string) bool { return strings.HasPrefix(name, group+".") })
	}
	var r role
	switch {
	case in("container", "headroom.container"):
		r.tier = containerTier
	case in("headroom.owner"):
		r.tier = ownerTier
	case in("headroom.node", "headroom.cluster", "headroom.partition", "headroom.queue"):
		r = role{tier: sumsTier, isHostSum: in("headroom.node")}
	case in("headroom.dispatcher", "headroom.source", "headroom.gpu", "hw"):
		r.tier = sumsTier
	}
	r.isAmount = r.tier != otherTier && !k.hasSteps() && (!in("hw") || in("hw.gpu")) // a temperature may be negative
	isHistogram := name == semconv.DispatcherEventDurationName || name == semconv.DispatcherEventWaitName
	r.isProper = r.tier != otherTier && k.hasSteps() == isHistogram && (k == counter) == strings.HasSuffix(served, "_total")
	return r
}
