package headroomreceiver

import (
	"context"

	"github.com/otel-headroom/headroom/internal/account"
)

// GPUConfig says how to reach the NVIDIA driver.
type GPUConfig struct {
	// LibraryPath is the NVML library's name or path.
	LibraryPath string `mapstructure:"library_path"`

	_ struct{}
}

func defaultGPUConfig() GPUConfig { return GPUConfig{LibraryPath: "libnvidia-ml.so.1"} }

// gpuSource reads the host's GPUs beside the scrape. A scrape calls begin, wait,
// recordContainer for each reported container, emitDevices, supply and status.
type gpuSource struct{ *environment }

func newGPUSource(env *environment) *gpuSource { return &gpuSource{environment: env} }

func (*gpuSource) start()                         {}
func (*gpuSource) shutdown(context.Context) error { return nil }

// begin starts a reading, before the cgroups are read.
func (*gpuSource) begin() {}

// wait takes what the reading gave in time, and sets used[account.GPU] on the
// containers: see cgroupSource.containers and cgroupSource.holder. Its error is a partial one.
func (*gpuSource) wait(context.Context, *cgroupSource) error { return nil }

// recordContainer adds points to the container that is about to be emitted.
func (*gpuSource) recordContainer(*container) {}

// emitDevices emits the devices under their own resources, which carry host.name and the partition.
func (*gpuSource) emitDevices(string) {}

func (*gpuSource) supply() account.Supply { return account.Supply{Unattributed: true} }

func (*gpuSource) status() sourceStatus { return sourceStatus{"gpu", sourceUnavailable, ""} }
