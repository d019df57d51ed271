//go:build !linux || !cgo

package gpu

import (
	"context"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Monitor cannot load NVML in this build. It only tells whether the host has a driver.
type Monitor struct {
	opts Options
	log  notices
}

// Start logs how to get a build that reads GPUs.
func Start(opts Options) *Monitor {
	m := &Monitor{opts: opts, log: notices{Logger: opts.Log}}
	if m.Wait(context.Background()).Driver == DriverAbsent {
		m.log.Infof("Found no NVIDIA driver. %s", cgoRemedy)
	}
	return m
}

const cgoRemedy = "This build cannot read GPUs, because it was made without cgo. " +
	"For GPU metrics, build for Linux with CGO_ENABLED=1 (in an ocb manifest, dist.cgo_enabled: true)."

// Begin does nothing.
func (*Monitor) Begin() {}

// Wait reports no capacity on a host with a driver, and 0 on any other.
func (m *Monitor) Wait(context.Context) Reading {
	if !kernelDriverLoaded(m.opts.Root) && !libraryInstalled(m.opts.Library) {
		return Reading{Driver: DriverAbsent, Capacity: measure.Some[Cards](0)}
	}
	if m.log.First("cgo") {
		m.log.Warnf("This host has an NVIDIA driver. %s", cgoRemedy)
	}
	return Reading{Driver: DriverFailing}
}

// Close does nothing.
func (*Monitor) Close(context.Context) {}
