package headroomreceiver

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/node/account"
)

const (
	defaultReleaseFile = "run/headroom/release-gpus"
	// maxGPUPatience is the most that a scrape waits for the driver, once for each call that hangs.
	maxGPUPatience = time.Second
)

// GPUConfig says how to reach the NVIDIA driver.
type GPUConfig struct {
	// LibraryPath is the NVML library's name or path.
	LibraryPath string `mapstructure:"library_path"`
	// ReleaseFile makes the receiver let go of the driver for as long as it exists.
	// If empty, it is run/headroom/release-gpus under the root path.
	ReleaseFile string `mapstructure:"release_file"`

	_ struct{}
}

func defaultGPUConfig() GPUConfig { return GPUConfig{LibraryPath: gpu.DefaultLibrary} }

// Validate reports every wrong setting. A library that is missing is none: it may be installed later.
func (c *GPUConfig) Validate() error {
	var errs []error
	if strings.TrimSpace(c.LibraryPath) == "" {
		errs = append(errs, errors.New("gpu.library_path must not be empty"))
	}
	if c.ReleaseFile != "" && !filepath.IsAbs(c.ReleaseFile) {
		errs = append(errs, errors.New("gpu.release_file must be an absolute path"))
	}
	return errors.Join(errs...)
}

// gpuSource reads the host's GPUs beside the scrape. A scrape calls begin, wait,
// recordContainer for each reported container, emitDevices, supply and statuses.
type gpuSource struct {
	*environment
	monitor *gpu.Monitor // nil until start

	// These describe the last wait.
	reading gpu.Reading
	usage   gpu.Usage[*container]
	at      pcommon.Timestamp
}

func newGPUSource(env *environment) *gpuSource { return &gpuSource{environment: env} }

func (s *gpuSource) start() {
	s.monitor = gpu.Start(gpu.Options{
		Library:     s.cfg.GPU.LibraryPath,
		Root:        s.root,
		ReleaseFile: cmp.Or(s.cfg.GPU.ReleaseFile, filepath.Join(s.root, defaultReleaseFile)),
		Patience:    min(s.cfg.CollectionInterval/4, maxGPUPatience),
		Want:        s.want(),
		Log:         s.set.Logger.Sugar(),
	})
}

func (s *gpuSource) want() gpu.Want {
	m := &s.cfg.Metrics
	shares := m.HeadroomContainerGpuUtilization.Enabled ||
		m.HeadroomNodeUsed.Enabled || m.HeadroomNodeSystemUsed.Enabled || m.HeadroomNodeUtilization.Enabled
	return gpu.Want{
		Utilization:     shares || m.HwGpuUtilization.Enabled,
		Codecs:          m.HwGpuUtilization.Enabled,
		MemoryBusy:      m.HeadroomGpuMemoryBusy.Enabled,
		SMActive:        m.HeadroomGpuSmUtilization.Enabled,
		SMOccupancy:     m.HeadroomGpuSmOccupancy.Enabled,
		Tensor:          m.HeadroomGpuTensorUtilization.Enabled,
		MemoryBandwidth: m.HeadroomGpuMemoryBandwidthUtilization.Enabled,
		Memory: m.HwGpuMemoryUsage.Enabled || m.HwGpuMemoryLimit.Enabled ||
			m.HwGpuMemoryUtilization.Enabled || m.HeadroomGpuMemoryReserved.Enabled,
		Power:        m.HwPower.Enabled,
		PowerLimit:   m.HeadroomGpuPowerLimit.Enabled,
		Energy:       m.HwEnergy.Enabled,
		Temperature:  m.HwTemperature.Enabled,
		Clocks:       m.HeadroomGpuClockFrequency.Enabled,
		Throttling:   m.HeadroomGpuThrottledTime.Enabled,
		PCIe:         m.HwGpuIo.Enabled,
		PCIeReplays:  m.HeadroomGpuPcieReplays.Enabled,
		NVLink:       m.HeadroomGpuNvlinkIo.Enabled,
		Health:       m.HwStatus.Enabled,
		ECC:          m.HwErrors.Enabled,
		RemappedRows: m.HeadroomGpuRemappedRows.Enabled,
		Xids:         m.HeadroomGpuXids.Enabled,
		Processes:    shares || m.HeadroomContainerGpuMemoryUsage.Enabled,
		Shares:       shares,
	}
}

func (s *gpuSource) shutdown(ctx context.Context) {
	if s.monitor != nil {
		s.monitor.Close(ctx)
	}
}

// begin starts a reading, before the cgroups are read.
func (s *gpuSource) begin() { s.monitor.Begin() }

// wait takes what the reading gave in time, and sets used[account.GPU] on the containers. Its error is a partial one.
func (s *gpuSource) wait(ctx context.Context, cgroups *cgroupSource) error {
	s.reading = s.monitor.Wait(ctx)
	s.at = pcommon.NewTimestampFromTime(time.Now())
	s.usage = gpu.Attribute(s.reading, (&gpuOwners{cgroups: cgroups}).find)
	if s.usage.Busy.Known() {
		for _, c := range cgroups.containers {
			// A container that is on no device uses none. One that is only on unmeasured devices is unknown.
			if used, measured := s.usage.Used[c]; measured || len(s.usage.Uses[c]) == 0 {
				c.used[account.GPU] = measure.Some(float64(used))
			}
		}
	}
	return s.reading.Err
}

func (s *gpuSource) supply() account.Supply {
	capacity := account.Amount(s.reading.Capacity)
	return account.Supply{
		Capacity: capacity, Allocatable: capacity,
		Busy: account.Amount(s.usage.Busy), Unattributed: !s.usage.Busy.Known(), Partial: s.usage.Partial,
	}
}

func (s *gpuSource) statuses() []sourceStatus {
	statuses := []sourceStatus{s.driverStatus()}
	if s.reading.ProcessesHidden {
		statuses = append(statuses, sourceStatus{"gpu_processes", sourceUnavailable,
			"run the collector in the host's PID namespace (--pid=host, or hostPID: true) to see which container uses each GPU"})
	}
	return statuses
}

func (s *gpuSource) driverStatus() sourceStatus {
	switch driver := s.reading.Driver; {
	case driver == gpu.DriverAbsent:
		return sourceStatus{"gpu", sourceUnavailable, "if this host has GPUs, install the NVIDIA driver or set gpu.library_path"}
	case driver == gpu.DriverReleased:
		return sourceStatus{"gpu", sourceUnavailable, "remove the release file to attach to the driver again"}
	case driver == gpu.DriverFailing, s.reading.Err != nil:
		return sourceStatus{"gpu", sourceFailing, "the collector's log says what the NVIDIA driver answers"}
	case driver != gpu.DriverAttached:
		return sourceStatus{"gpu", sourceUnavailable, "wait for the NVIDIA driver to answer"}
	}
	return sourceStatus{"gpu", sourceOK, ""}
}

// gpuOwners finds the containers that processes are in, for one scrape.
type gpuOwners struct {
	cgroups *cgroupSource
	byName  map[string][]*container // by the last element of the path; built on demand
}

func (o *gpuOwners) find(cgroup string) (*container, bool) {
	tail := cgroup
	for strings.HasPrefix(tail, "/../") {
		tail = tail[len("/.."):]
	}
	if tail == cgroup {
		c := o.cgroups.holder(cgroup)
		return c, c != nil
	}
	// From a private cgroup namespace, the kernel leaves out the ancestors that the path shares with ours.
	if o.byName == nil {
		o.byName = map[string][]*container{}
		for _, c := range o.cgroups.containers {
			o.byName[path.Base(c.Path)] = append(o.byName[path.Base(c.Path)], c)
		}
	}
	for ; tail != "/"; tail = path.Dir(tail) {
		var matches []*container
		for _, c := range o.byName[path.Base(tail)] {
			if strings.HasSuffix(c.Path, tail) {
				matches = append(matches, c)
			}
		}
		if len(matches) > 0 {
			return matches[0], len(matches) == 1
		}
	}
	return nil, false
}
