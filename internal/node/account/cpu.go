// Package account turns readings into rates, virtual cores and a node's sums. It reads nothing itself.
package account

import (
	"cmp"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Meter turns a running total of CPU time into busy CPUs. The zero Meter has no earlier reading.
type Meter struct {
	total measure.Seconds
	at    time.Time
}

// Advance returns the mean since the last known total. There is none for a
// first reading, or for a total that fell.
func (m *Meter) Advance(total measure.Opt[measure.Seconds], at time.Time) measure.Opt[measure.CPUs] {
	now, ok := total.Get()
	if !ok {
		return measure.Opt[measure.CPUs]{}
	}
	last := *m
	*m = Meter{total: now, at: at}
	if last.at.IsZero() || !at.After(last.at) || now < last.total {
		return measure.Opt[measure.CPUs]{}
	}
	return measure.Some(measure.CPUs(now-last.total) / measure.CPUs(at.Sub(last.at).Seconds()))
}

// CPUShare is how a host's CPUs are offered to containers.
type CPUShare struct {
	// Host is N, the number of online logical CPUs.
	Host measure.Opt[int]
	// Percentage is P, the part of them that containers may use: above 0, up to 100.
	Percentage float64
	// VCores is V, the number of virtual cores that part is divided into. It defaults to one for each CPU.
	VCores measure.Opt[float64]
}

// Offered returns N * P/100.
func (s CPUShare) Offered() measure.Opt[float64] {
	if n, ok := s.Host.Get(); ok {
		return measure.Some(float64(n) * s.Percentage / 100)
	}
	return measure.Opt[float64]{}
}

// ToVCores converts CPUs to virtual cores: c * V / (N * P/100).
func (s CPUShare) ToVCores(cpus measure.Opt[float64]) measure.Opt[float64] {
	if !s.VCores.Known() {
		return cpus
	}
	return scale(cpus, s.VCores, s.Offered())
}

// Complete adds to a grant whichever of CPUs and virtual cores follows from the other.
// A scheduler's own virtual cores have no size in CPUs unless V is configured.
func (s CPUShare) Complete(grant Amounts) Amounts {
	if !grant[VCore].Known() {
		grant[VCore] = s.ToVCores(grant[CPU])
	} else if !grant[CPU].Known() {
		grant[CPU] = scale(grant[VCore], s.Offered(), s.VCores)
	}
	return grant
}

// Supplies returns what the host has in CPUs and in virtual cores, given its busy CPUs and how many are left after reservations.
func (s CPUShare) Supplies(busy measure.Opt[measure.CPUs], unreserved measure.Opt[measure.CPUs]) (cpu, vcore Supply) {
	cpu = Supply{Capacity: Amount(s.Host), Allocatable: s.Offered(), Busy: Amount(busy)}
	vcore = Supply{Capacity: s.ToVCores(cpu.Capacity), Allocatable: cmp.Or(s.VCores, cpu.Allocatable), Busy: s.ToVCores(cpu.Busy)}
	if left, ok := Amount(unreserved).Get(); ok && left < cpu.Allocatable.Or(0) {
		cpu.Allocatable = measure.Some(left)
		vcore.Allocatable = s.ToVCores(cpu.Allocatable)
	}
	return cpu, vcore
}

// scale returns x * times / over, if all three are known.
func scale(x, times, over measure.Opt[float64]) measure.Opt[float64] {
	if x.Known() && times.Known() && over.Known() {
		return measure.Some(x.Or(0) * times.Or(0) / over.Or(1))
	}
	return measure.Opt[float64]{}
}
