//go:build linux && cgo

package gpu

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// load is how busy a whole card's engines have been since the last reading, and for whom.
type load struct {
	general, memory, encoder, decoder meter
	ledger                            ledger
	processCursor                     timestamp
	polled, due                       time.Time
}

func (e *env) newLedger() ledger { return ledger{proc: e.proc, boot: e.boot} }
func (e *env) newLoad() load     { return load{ledger: e.newLedger()} }

// instant asks for an engine's current load.
type instant func() measure.Opt[measure.Ratio]

func percentOf(raw measure.Opt[uint64]) measure.Opt[measure.Ratio] {
	if v, ok := raw.Get(); ok {
		return percent(float64(v))
	}
	return measure.Opt[measure.Ratio]{}
}

func (k *card) readLoad(c *caller, d *Device) {
	k.pollLoad(c, true)
	l := &k.load
	d.SharesKnown = k.want.Shares && !l.ledger.gap && l.general.total.length > 0
	k.takeProcesses(&l.ledger, l.general.total.length, d)
	d.Utilization, d.MemoryBusy = l.general.take(), l.memory.take()
	d.Encoder, d.Decoder = l.encoder.take(), l.decoder.take()
}

// pollLoad brings the meters up to date. If it is final, a reading follows.
func (k *card) pollLoad(c *caller, final bool) {
	l, now := &k.load, time.Now()
	if now.UnixMicro() < l.polled.UnixMicro() { // the clock was set back, and the cursors lie in its future
		*l = k.newLoad()
	}
	l.polled = now
	rate := func(pick func(nvml.Utilization) uint32) instant {
		return func() measure.Opt[measure.Ratio] {
			return percentOf(number(c, "nvmlDeviceGetUtilizationRates", func() (uint32, nvml.Return) {
				rates, code := k.handle.GetUtilizationRates()
				return pick(rates), code
			}))
		}
	}
	codec := func(m *meter, ring nvml.SamplingType, function string, call func() (uint32, uint32, nvml.Return)) {
		current := percentOf(number(c, function, func() (uint32, nvml.Return) { v, _, code := call(); return v, code }))
		if current.Known() { // a card without the engine can still have a ring of zeros for it
			k.pollMeter(c, m, ring, func() measure.Opt[measure.Ratio] { return current }, final)
		}
	}

	before, cursor, early := l.general.total, l.general.cursor, false
	period := maxPoll
	if k.want.Utilization {
		early = k.pollMeter(c, &l.general, nvml.GPU_UTILIZATION_SAMPLES, rate(func(u nvml.Utilization) uint32 { return u.Gpu }), final)
		period = l.general.period()
	}
	if k.want.Processes {
		added := span{l.general.total.busy - before.busy, l.general.total.length - before.length}
		k.pollProcesses(c, added, cursor, early, final)
	}
	if k.want.MemoryBusy {
		k.pollMeter(c, &l.memory, nvml.MEMORY_UTILIZATION_SAMPLES, rate(func(u nvml.Utilization) uint32 { return u.Memory }), final)
		period = min(period, l.memory.period())
	}
	if k.want.Codecs {
		codec(&l.encoder, nvml.ENC_UTILIZATION_SAMPLES, "nvmlDeviceGetEncoderUtilization", k.handle.GetEncoderUtilization)
		codec(&l.decoder, nvml.DEC_UTILIZATION_SAMPLES, "nvmlDeviceGetDecoderUtilization", k.handle.GetDecoderUtilization)
	}
	l.due = now.Add(period)
}

// pollMeter reports whether it had to use the current load only because the next sample is not due yet.
func (k *card) pollMeter(c *caller, m *meter, ring nvml.SamplingType, current instant, final bool) (early bool) {
	var kind nvml.ValueType
	raw, _ := get(c, "nvmlDeviceGetSamples", func() (raw []nvml.Sample, code nvml.Return) {
		kind, raw, code = k.handle.GetSamples(ring, uint64(m.cursor))
		return raw, code
	})
	quiet := c.last.is(nvml.ERROR_NOT_FOUND)
	samples := make([]sample, 0, len(raw))
	for _, s := range raw {
		if load, ok := percentOf(decode(kind, s.SampleValue)).Get(); ok {
			samples = append(samples, sample{timestamp(s.TimeStamp), load})
		}
	}
	now := time.Now()
	m.addSamples(samples, now)
	silent := m.silent(now)
	if silent || final && m.total.length == 0 {
		if load, ok := current().Get(); ok || silent && quiet && m.cursor != 0 && c.last.unsupported() {
			m.addInstant(load, now) // with no other word on it, a ring that has stopped means idle
		}
		return !silent
	}
	return false
}

// pollProcesses divides the time just added to the general meter, whose cursor was at from.
func (k *card) pollProcesses(c *caller, added span, from timestamp, early, final bool) {
	l := &k.load
	var samples []processSample
	// Where the ring shows an idle card, there is nothing to divide and its cursor will do for ours.
	if k.want.Shares && added.length > 0 && (added.busy > 0 || l.general.cursor == from) {
		var answered bool
		samples, answered = k.processSamples(c, max(l.processCursor, from))
		if added.busy > 0 && (!answered || early && len(samples) == 0) {
			l.ledger.gap = true
		}
	}
	if final || added.busy > 0 {
		l.ledger.update(listProcesses(c, k.handle, nil), samples, added, time.Now())
	}
}

// processSamples returns the processes that were active after since. None at all is an answer.
func (k *card) processSamples(c *caller, since timestamp) (samples []processSample, answered bool) {
	l := &k.load
	if since == 0 { // would be the whole ring
		since = l.general.cursor.before(instantSpan)
	}
	raw, ok := get(c, "nvmlDeviceGetProcessUtilization", func() ([]nvml.ProcessUtilizationSample, nvml.Return) {
		raw, code := k.handle.GetProcessUtilization(uint64(since))
		if code == nvml.ERROR_INSUFFICIENT_SIZE && len(raw) == 0 { // the binding's way to say that it needed no room
			code = nvml.ERROR_NOT_FOUND
		}
		return raw, code
	})
	for _, s := range raw {
		if load, valid := percent(float64(s.SmUtil)).Get(); valid && s.Pid != 0 && timestamp(s.TimeStamp) > since {
			samples = append(samples, processSample{int(s.Pid), sample{timestamp(s.TimeStamp), load}})
			l.processCursor = max(l.processCursor, timestamp(s.TimeStamp))
		}
	}
	if since == 0 {
		samples = slices.DeleteFunc(samples, func(s processSample) bool { return s.at < l.processCursor.before(instantSpan) })
	}
	return samples, ok || c.last.is(nvml.ERROR_NOT_FOUND)
}

// listProcesses merges the driver's three lists. keep, if not nil, chooses among their entries.
func listProcesses(c *caller, device nvml.Device, keep func(nvml.ProcessInfo) bool) listing {
	var list listing
	add := func(function string, call func() ([]nvml.ProcessInfo, nvml.Return)) bool {
		infos, ok := get(c, function, call)
		for _, info := range infos {
			if info.Pid != 0 && (keep == nil || keep(info)) {
				list.add(int(info.Pid), bytesOf(info.UsedGpuMemory))
			}
		}
		return ok || c.last.is(nvml.ERROR_NOT_FOUND)
	}
	compute := add("nvmlDeviceGetComputeRunningProcesses", device.GetComputeRunningProcesses)
	graphics := add("nvmlDeviceGetGraphicsRunningProcesses", device.GetGraphicsRunningProcesses) || c.last.unsupported()
	mps := add("nvmlDeviceGetMPSComputeRunningProcesses", device.GetMPSComputeRunningProcesses) || c.last.unsupported()
	list.complete = compute && graphics && mps
	return list
}

func (e *env) takeProcesses(l *ledger, length time.Duration, d *Device) {
	d.Processes, d.AllListed = l.take(length), l.listing.complete
	if l.hidden && e.log.First("hidden") {
		e.log.Warnf("A process on a GPU does not show in %s, so its use counts as the system's. "+
			"Mount the host's /proc there, without hidepid.", e.proc)
	}
}
