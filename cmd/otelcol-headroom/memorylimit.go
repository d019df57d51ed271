package main

import (
	"context"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/confmap"
)

const memoryLimitVariable = "HEADROOM_MEMORY_LIMIT_MIB"

// memoryLimit names the variable if the memory limiter would refuse its value. It is a converter, because a user's file may set another limit.
type memoryLimit struct{}

func newMemoryLimit(confmap.ConverterSettings) confmap.Converter { return memoryLimit{} }

func (memoryLimit) Convert(_ context.Context, conf *confmap.Conf) error {
	const limiter = "processors::memory_limiter::"
	given, inUse := variable(memoryLimitVariable), conf.Get(limiter+"limit_mib")
	if strings.TrimSpace(fmt.Sprint(inUse)) != given {
		return nil
	}
	var limit struct{ MiB uint32 }
	err := confmap.NewFromStringMap(map[string]any{"MiB": inUse}).Unmarshal(&limit)
	if given != "" && (err != nil || limit.MiB == 0 && !conf.IsSet(limiter+"limit_percentage")) {
		return fmt.Errorf("%s must be a number of MiB above 0, with no unit, such as 1024, not %q", memoryLimitVariable, given)
	}
	return nil
}
