package headroomreceiver

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu"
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

func (c *Config) gpuOptions(root string) gpu.Options {
	return gpu.Options{
		Library:     c.GPU.LibraryPath,
		ReleaseFile: cmp.Or(c.GPU.ReleaseFile, filepath.Join(root, defaultReleaseFile)),
		Patience:    min(c.CollectionInterval/4, maxGPUPatience),
		Want:        c.gpuWant(),
	}
}

func (c *Config) gpuWant() gpu.Want {
	m := &c.Metrics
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
