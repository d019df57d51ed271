package headroomreceiver

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/gpu/all"
	"github.com/otel-headroom/headroom/internal/gpu/amd"
	"github.com/otel-headroom/headroom/internal/gpu/nvidia"
	"github.com/otel-headroom/headroom/internal/linux/pci"
)

const (
	defaultReleaseFile = "run/headroom/release-gpus"
	// maxGPUPatience is the most that a scrape waits for the driver, once for each call that hangs.
	maxGPUPatience = time.Second
)

// GPUConfig says how to reach the NVIDIA driver, and which AMD cards count.
type GPUConfig struct {
	// LibraryPath is the NVML library's name or path.
	LibraryPath string `mapstructure:"library_path"`
	// ReleaseFile makes the receiver let go of the driver for as long as it exists.
	// If empty, it is run/headroom/release-gpus under the root path.
	ReleaseFile string `mapstructure:"release_file"`
	// AMD says which of AMD's cards are capacity. If nil, all but integrated adapters are.
	AMD *AMDConfig `mapstructure:"amd"`

	_ struct{}
}

// AMDConfig says which of the cards under the amdgpu driver are capacity.
type AMDConfig struct {
	// Integrated counts the display adapters that are part of a CPU, which are otherwise left out.
	Integrated bool `mapstructure:"integrated"`
	// Exclude leaves out the cards at these PCI addresses, such as 0000:c1:00.0.
	Exclude []string `mapstructure:"exclude"`

	_ struct{}
}

func defaultGPUConfig() GPUConfig { return GPUConfig{LibraryPath: nvidia.DefaultLibrary} }

// Validate reports every wrong setting. A library that is missing is none: it may be installed later.
func (c *GPUConfig) Validate() error {
	var errs []error
	if strings.TrimSpace(c.LibraryPath) == "" {
		errs = append(errs, errors.New("gpu.library_path must not be empty"))
	}
	if c.ReleaseFile != "" && !filepath.IsAbs(c.ReleaseFile) {
		errs = append(errs, errors.New("gpu.release_file must be an absolute path"))
	}
	_, err := c.AMD.parse()
	return errors.Join(append(errs, err)...)
}

func (c *AMDConfig) parse() (cfg amd.Config, err error) {
	if c == nil {
		return cfg, nil
	}
	cfg.Integrated = c.Integrated
	for i, text := range c.Exclude {
		address, ok := pci.ParseAddress(text)
		if !ok {
			err = errors.Join(err, fmt.Errorf("gpu.amd.exclude[%d] must be a PCI address such as 0000:c1:00.0, not %.40q", i, text))
		}
		cfg.Exclude = append(cfg.Exclude, address)
	}
	return cfg, err
}

func (c *Config) gpuOptions(root string, endings bool) (gpu.Options, error) {
	amdConfig, err := c.GPU.AMD.parse()
	return gpu.Options{
		Vendors: all.Vendors(all.Config{
			NVIDIA: nvidia.Config{Library: c.GPU.LibraryPath, ReleaseFile: cmp.Or(c.GPU.ReleaseFile, filepath.Join(root, defaultReleaseFile))},
			AMD:    amdConfig,
		}),
		Patience: min(c.CollectionInterval/4, maxGPUPatience),
		Want:     c.gpuWant(endings),
	}, err
}

func (c *Config) gpuWant(endings bool) gpu.Want {
	m := &c.Metrics
	shares := endings || m.HeadroomContainerGpuUtilization.Enabled || m.HeadroomOwnerUsedTime.Enabled || m.HeadroomOwnerUnmeasuredTime.Enabled ||
		m.HeadroomNodeUsed.Enabled || m.HeadroomNodeSystemUsed.Enabled || m.HeadroomNodeUtilization.Enabled
	// A pod's annotation gives its share of a card in bytes.
	sizesGrants := c.Kubernetes.Kubelet.Endpoint != ""
	return gpu.Want{
		Utilization:     shares || m.HwGpuUtilization.Enabled,
		Codecs:          m.HwGpuUtilization.Enabled,
		MemoryBusy:      m.HeadroomGpuMemoryBusy.Enabled,
		SMActive:        m.HeadroomGpuSmUtilization.Enabled,
		SMOccupancy:     m.HeadroomGpuSmOccupancy.Enabled,
		Tensor:          m.HeadroomGpuTensorUtilization.Enabled,
		MemoryBandwidth: m.HeadroomGpuMemoryBandwidthUtilization.Enabled,
		Memory: sizesGrants || m.HwGpuMemoryUsage.Enabled || m.HwGpuMemoryLimit.Enabled ||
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
