//go:build linux && cgo

package gpu

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// maxXidsPerPoll keeps a storm of errors from holding up the card's other readings.
const maxXidsPerPoll = 1024

// readHealth runs last, as it also judges by how the card answered the calls before it.
func (k *card) readHealth(c *caller, d *Device, now time.Time) {
	if k.want.ECC {
		ecc := func(name string, kind nvml.MemoryErrorType) measure.Opt[Counter[uint64]] {
			return observe[uint64](k.history, k.key(name), number(c, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
				return k.handle.GetTotalEccErrors(kind, nvml.VOLATILE_ECC)
			}), now)
		}
		d.ECCCorrected = ecc("ecc corrected", nvml.MEMORY_ERROR_TYPE_CORRECTED)
		d.ECCUncorrected = ecc("ecc uncorrected", nvml.MEMORY_ERROR_TYPE_UNCORRECTED)
	}
	var corrected, uncorrected int
	var remapPending, remapFailed bool
	if (k.want.RemappedRows || k.want.Health) && c.do("nvmlDeviceGetRemappedRows", func() (code nvml.Return) {
		corrected, uncorrected, remapPending, remapFailed, code = k.handle.GetRemappedRows()
		return code
	}) {
		d.RemappedCorrected, d.RemappedUncorrected = available(uint32(corrected)), available(uint32(uncorrected))
	}
	if !k.want.Health {
		return
	}
	remapKnown := d.RemappedCorrected.Known() // the binding turns a sentinel's flags into true

	state := c.fields(k.handle, "recovery action", 0, nvml.FI_DEV_GET_GPU_RECOVERY_ACTION, nvml.FI_DEV_RETIRED_PENDING)
	action, retirementPending := nvml.DeviceGpuRecoveryAction(state[0].Or(0)), state[1].Or(0) != 0
	mustReset := action == nvml.GPU_RECOVERY_ACTION_GPU_RESET || action == nvml.GPU_RECOVERY_ACTION_BUS_RESET ||
		action == nvml.GPU_RECOVERY_ACTION_NODE_REBOOT || action == nvml.GPU_RECOVERY_ACTION_SYSTEM_REBOOT
	slowed := k.clockEvents(c)&(nvml.ClocksThrottleReasonHwThermalSlowdown|nvml.ClocksThrottleReasonHwPowerBrakeSlowdown) != 0
	switch {
	case mustReset, remapKnown && remapFailed, c.answers == 0 && len(c.broken) > 0:
		d.Health = Failed
	case action != nvml.GPU_RECOVERY_ACTION_NONE, remapKnown && remapPending, retirementPending, slowed:
		d.Health = Degraded
	default:
		d.Health = Healthy
	}
}

// clockEvents returns the bits for what holds the clocks down now.
func (k *card) clockEvents(c *caller) uint64 {
	if bits, ok := number(c, "nvmlDeviceGetCurrentClocksEventReasons", k.handle.GetCurrentClocksEventReasons).Get(); ok {
		return bits
	}
	return number(c, "nvmlDeviceGetCurrentClocksThrottleReasons", k.handle.GetCurrentClocksThrottleReasons).Or(0)
}

// watchXids gives the card an event set of its own, so that no other card can block or spoil it.
func (k *card) watchXids(c *caller) {
	if !k.want.Xids || k.events != nil {
		return
	}
	set, ok := get(c, "nvmlEventSetCreate", k.session.api.EventSetCreate)
	if !ok {
		return
	}
	k.events = set
	if !c.do("nvmlDeviceRegisterEvents", func() nvml.Return { return k.handle.RegisterEvents(nvml.EventTypeXidCriticalError, set) }) &&
		!c.last.unsupported() { // which leaves an empty set, and no reason to try again
		k.unwatchXids()
	}
}

func (k *card) unwatchXids() {
	if k.events != nil {
		c := caller{lib: k.session.library}
		c.do("nvmlEventSetFree", k.events.Free)
		k.events = nil
	}
}

// drainXids counts the events that the driver has queued. Its failures say nothing
// of this card: the driver answers "lost" while any card is.
func (k *card) drainXids() {
	if k.events == nil {
		return
	}
	c := &caller{lib: k.session.library}
	for range maxXidsPerPoll {
		event, ok := get(c, "nvmlEventSetWait", func() (nvml.EventData, nvml.Return) { return k.events.Wait(0) })
		if !ok {
			break
		}
		if event.EventType&nvml.EventTypeXidCriticalError != 0 {
			uuid := k.id.UUID
			if other, ok := k.session.uuids.Load(event.Device); ok {
				uuid = other.(string)
			}
			k.history.addXid(uuid, event.EventData)
		}
	}
	if len(c.broken) > 0 { // the set is in no defined state; the next reading makes another
		k.unwatchXids()
	}
	k.report(c)
}
