package gpu

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
)

// DefaultLibrary is the name under which the dynamic loader finds NVML.
const DefaultLibrary = "libnvidia-ml.so.1"

// Options configure a [Monitor].
type Options struct {
	// Library is NVML's file name or path.
	Library string
	// Root is where the host's root directory is mounted.
	Root string
	// ReleaseFile makes the monitor let go of the driver for as long as it exists.
	ReleaseFile string
	// Patience is the longest that [Monitor.Wait] waits, counted from [Monitor.Begin].
	Patience time.Duration
	Want     Want
	Log      Logger
}

// Want chooses what to read. What is not wanted causes no driver call.
type Want struct {
	Utilization, Codecs, MemoryBusy                bool
	SMActive, SMOccupancy, Tensor, MemoryBandwidth bool
	Memory, Power, PowerLimit, Energy              bool
	Temperature, Clocks, Throttling                bool
	PCIe, PCIeReplays, NVLink                      bool
	Health, ECC, RemappedRows, Xids                bool
	// Processes lists who is on each device; Shares, which needs Processes and
	// Utilization, also asks how busy each of them kept it.
	Processes, Shares bool
}

// Logger takes the monitor's messages.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// notices is a Logger that remembers what has been said.
type notices struct {
	Logger
	health.Once
}
