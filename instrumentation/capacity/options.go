package capacity

import (
	"errors"
	"fmt"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
)

// Option configures [New].
type Option func(*config)

type config struct {
	provider   metric.MeterProvider
	calculator Calculator
	minimum    Resources
}

// WithMeterProvider sets where metrics go. The default, and nil, is the global provider.
func WithMeterProvider(mp metric.MeterProvider) Option {
	return func(c *config) { c.provider = mp }
}

// WithCalculator sets how a queue's used capacities weigh several resource
// types. The default is [DominantResource].
func WithCalculator(calculator Calculator) Option {
	return func(c *config) { c.calculator = calculator }
}

// WithMinimumAllocation sets the smallest allocation the scheduler makes; YARN's
// is 1 GiB and one vcore by default. Used capacity is measured against it where
// a queue's guarantee is smaller. Without one, a queue that holds resources but
// is guaranteed none has no used capacity.
func WithMinimumAllocation(r Resources) Option {
	return func(c *config) { c.minimum = maps.Clone(r) }
}

func newConfig(options []Option) (config, error) {
	var c config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	if c.provider == nil {
		c.provider = otel.GetMeterProvider()
	}
	var calculatorErr error
	if c.calculator != DominantResource && c.calculator != MemoryOnly {
		calculatorErr = fmt.Errorf("WithCalculator: unknown calculator %d", c.calculator)
	}
	_, minimumErr := c.minimum.amounts()
	return c, errors.Join(calculatorErr, about(minimumErr, "WithMinimumAllocation"))
}

// Calculator turns amounts of several resource types into one share of a partition.
type Calculator uint8

const (
	// DominantResource takes the largest share of any type that the partition
	// has, like YARN's DominantResourceCalculator.
	DominantResource Calculator = iota
	// MemoryOnly takes the share of [Memory], like YARN's DefaultResourceCalculator.
	MemoryOnly
)

func (c Calculator) counts(resource string) bool { return c == DominantResource || resource == Memory }
