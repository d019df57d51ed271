package headroomreceiver

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
)

// ReservedConfig says what is kept from containers, and so is not allocatable.
type ReservedConfig struct {
	// CPU is a number of CPUs, such as 2, 0.5 or 500m.
	CPU string `mapstructure:"cpu"`
	// Memory is a size, such as 8GiB or 512Mi, or a number of bytes.
	Memory string `mapstructure:"memory"`

	_ struct{}
}

func (c *ReservedConfig) parse() (platform.Reservation, error) {
	const mostCPUs, leastMemory = 1 << 16, 1 << 20
	var errs []error
	cpus, err := kubernetes.ParseQuantity(cmp.Or(strings.TrimSpace(c.CPU), "0"))
	if err != nil || cpus > mostCPUs {
		errs = append(errs, fmt.Errorf("reserved.cpu must be a number of CPUs from 0 up, such as 2 or 500m, not %q", c.CPU))
	}
	bytes, err := humanize.ParseBytes(cmp.Or(strings.TrimSpace(c.Memory), "0"))
	// The library would read 1,5GiB as 15GiB. A small number was meant to have a unit.
	if err != nil || strings.Contains(c.Memory, ",") || bytes > 0 && bytes < leastMemory {
		errs = append(errs, fmt.Errorf("reserved.memory must be 0 or a size of at least 1MiB, with its unit and no comma, such as 1.5GiB, not %q", c.Memory))
	}
	return platform.Reservation{CPUs: measure.CPUs(cpus), Memory: measure.Bytes(bytes)}, errors.Join(errs...)
}
