//go:build linux && cgo

package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// env is what a monitor's cards have in common.
type env struct {
	want    Want
	log     *notices
	history *history
	proc    procFS
	boot    time.Time
}

// card reads the GPU at one NVML index. It belongs to one goroutine, which must hold shared.calls.
type card struct {
	*env
	session *session
	shared  *sharedCard
	index   int
	driver  driverVersion

	handle nvml.Device
	cardState
}

// cardState starts afresh when another GPU takes the index.
type cardState struct {
	id        Identity
	sliced    bool // MIG is on
	load      load
	events    nvml.EventSet
	activity  map[activityKey]*activity
	instances map[string]*ledger // by UUID
	pcie      link
	nvlink    link
	broken    []error // since the last reading
}

// outcome is a card's reading. It has no devices if the card is gone or we may not open it.
type outcome struct {
	devices []Device
	fault   error
	broken  error
}

// poll keeps up with what the driver would otherwise forget between readings,
// and returns how soon it must run again.
func (k *card) poll() time.Duration {
	c := &caller{lib: k.session.library}
	defer k.report(c)
	if k.handle == nil && !k.open(c) {
		return maxPoll
	}
	k.drainXids()
	now, next := time.Now(), maxPoll
	if !k.sliced {
		if !now.Before(k.load.due) {
			k.pollLoad(c, false)
		}
		next = k.load.due.Sub(now)
	}
	if k.want.PCIe && k.readPCIe(c, now).Received.Known() && k.pcie.narrow() {
		next = min(next, pciePoll)
	}
	if c.fault != nil {
		return maxPoll
	}
	return next
}

// read takes a full reading.
func (k *card) read() outcome {
	c := &caller{lib: k.session.library}
	k.drainXids() // first, as the last Xid of a lost card tells why
	var devices []Device
	if k.open(c) {
		devices = k.readDevices(c)
	}
	k.report(c)
	out := outcome{fault: c.fault, broken: errors.Join(k.broken...)}
	k.broken = nil
	if c.fault == nil {
		out.devices = devices
	}
	return out
}

func (k *card) readDevices(c *caller) []Device {
	c.answers = 0
	now := time.Now()
	d := Device{Identity: k.id}
	var instances []Device
	if k.sliced {
		instances = k.readInstances(c, now)
	} else {
		k.readLoad(c, &d)
		k.readActivity(c, &d, activityKey{uuid: k.id.UUID}, now)
	}
	k.dropActivity(now)
	if len(instances) == 0 {
		d.Size = 1
	}
	if !slices.ContainsFunc(instances, func(i Device) bool { return i.MemoryLimit.Known() }) {
		k.readMemory(c, k.handle, &d)
	}
	k.readSensors(c, &d, now)
	k.readLinks(c, &d, now)
	k.readHealth(c, &d, now)
	for i := range instances {
		instances[i].Health = d.Health
	}
	return append([]Device{d}, instances...)
}

// open takes the handle anew, since neither it nor the GPU behind the index is for good.
func (k *card) open(c *caller) bool {
	handle, ok := get(c, "nvmlDeviceGetHandleByIndex", func() (nvml.Device, nvml.Return) {
		return k.session.api.DeviceGetHandleByIndex(k.index)
	})
	var uuid string
	if ok {
		uuid, ok = text(c, "nvmlDeviceGetUUID", handle.GetUUID), c.last.code == nvml.SUCCESS
	}
	if !ok || uuid == "" {
		// The count includes cards that we may not open. They are there, but nameless.
		nameless := k.id.UUID == "" && (ok || c.last.unsupported() || c.last.is(nvml.ERROR_NO_PERMISSION))
		if c.fault == nil && !nameless {
			c.fault, c.broken, c.unsupported = c.last, nil, nil
		}
		return false
	}
	if handle != k.handle {
		k.close()
	}
	k.handle = handle
	k.session.uuids.Store(handle, uuid)
	if uuid != k.id.UUID {
		k.close()
		k.cardState = cardState{}
		k.identify(c, uuid)
	}
	k.watchXids(c)
	k.checkMIGMode(c)
	return c.fault == nil
}

func (k *card) identify(c *caller, uuid string) {
	k.id = Identity{UUID: uuid, Index: k.index}
	if known := k.shared.identity.Load(); known == nil || known.UUID != uuid {
		k.publish() // any of the next calls may hang
	}
	k.id.Model = text(c, "nvmlDeviceGetName", k.handle.GetName)
	k.id.Minor = ordinal(c, "nvmlDeviceGetMinorNumber", k.handle.GetMinorNumber)
	k.id.Serial = text(c, "nvmlDeviceGetSerial", k.handle.GetSerial)
	k.id.Firmware = text(c, "nvmlDeviceGetVbiosVersion", k.handle.GetVbiosVersion)
	if pci, ok := get(c, "nvmlDeviceGetPciInfo", k.handle.GetPciInfo); ok {
		k.id.PCIAddress = pciAddress(pci)
	}
	k.publish()
	k.load = k.newLoad()
	if k.log.First(uuid) {
		k.log.Infof("Found GPU %d: %s %s", k.index, k.id.Model, uuid)
	}
}

func (k *card) publish() {
	id := k.id
	k.shared.identity.Store(&id)
}

func (k *card) checkMIGMode(c *caller) {
	mode, ok := get(c, "nvmlDeviceGetMigMode", func() (int, nvml.Return) {
		current, _, code := k.handle.GetMigMode()
		return current, code
	})
	if sliced := mode == nvml.DEVICE_MIG_ENABLE; sliced != k.sliced && (ok || c.last.unsupported()) {
		k.sliced, k.load = sliced, k.newLoad()
		k.id.Minor = ordinal(c, "nvmlDeviceGetMinorNumber", k.handle.GetMinorNumber) // changes with the mode
		k.publish()
	}
}

// close frees what the card holds in the library.
func (k *card) close() {
	k.unwatchXids()
	k.dropActivity(time.Time{})
}

// report keeps what broke for the next reading, and logs once what the card cannot or may not tell.
func (k *card) report(c *caller) {
	for _, err := range c.broken {
		if !slices.ContainsFunc(k.broken, func(old error) bool { return old.Error() == err.Error() }) {
			k.broken = append(k.broken, err)
		}
	}
	news := func(kind string, calls []string) string {
		return strings.Join(slices.DeleteFunc(calls, func(call string) bool { return !k.log.First(kind + k.id.Model + call) }), ", ")
	}
	if calls := news("unsupported", c.unsupported); calls != "" {
		k.log.Infof("GPU %d (%s) or its driver does not support: %s. Metrics with no other source are left out; "+
			"a newer driver may add some.", k.index, k.id.Model, calls)
	}
	if calls := news("denied", c.denied); calls != "" {
		k.log.Warnf("GPU %d: no permission for %s, so their metrics are left out. Give the collector access to /dev/nvidia*; "+
			"MIG and activity metrics can also need CAP_SYS_ADMIN and NVIDIA_MIG_MONITOR_DEVICES=all.", k.index, calls)
	}
}

// text is get for a string, made fit to export.
func text(c *caller, function string, call func() (string, nvml.Return)) string {
	s, _ := get(c, function, call)
	return strings.ToValidUTF8(s, "?")
}

// pciAddress turns NVML's 00000000:3B:00.0 into the kernel's 0000:3b:00.0.
func pciAddress(pci nvml.PciInfo) string {
	raw := make([]byte, len(pci.BusId))
	for i, b := range pci.BusId {
		raw[i] = byte(b)
	}
	domain, bus, device, function := pci.Domain, pci.Bus, pci.Device, 0
	_, _ = fmt.Sscanf(string(raw), "%x:%x:%x.%x", &domain, &bus, &device, &function) // else the numbers stand
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}
