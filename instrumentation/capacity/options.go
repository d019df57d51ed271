package capacity

import (
	"errors"
	"fmt"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
)

// Option configures [New].
type Option func(*config)

type config struct {
	provider   metric.MeterProvider
	cluster    string
	calculator Calculator
	minimum    Resources
	likeYARN   bool
}

// WithMeterProvider sets where metrics go. The default, and nil, is the global provider.
func WithMeterProvider(mp metric.MeterProvider) Option {
	return func(c *config) { c.provider = mp }
}

// WithCluster tells a Tracker's series from those of the other Trackers of its
// MeterProvider: each carries the name as headroom.cluster.name. A name is
// UTF-8 and at most 256 bytes. The default, and "", adds no attribute.
func WithCluster(name string) Option {
	return func(c *config) { c.cluster = name }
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

// WithYARNGuarantees works out guarantees to the last unit as YARN's Capacity
// Scheduler does by default, for a caller that must agree with one. It departs
// from what [Share] and [Quota] describe in three ways:
//
//   - Shares are float32, which can cost a unit: 70% of 10 GPUs is 6.
//   - The calculator decides whether [Absolute] siblings ask for more than their
//     parent has. If so, every type is scaled to the parent's amount, up as well
//     as down. If not, none is, even one of which the parent has too little.
//   - A guarantee is not cut to the queue's limit.
//
// Siblings that mix kinds of guarantee, which YARN refuses, are not affected.
func WithYARNGuarantees() Option {
	return func(c *config) { c.likeYARN = true }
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
	var clusterErr, calculatorErr error
	if !series.Labels(c.cluster) {
		clusterErr = errors.New("WithCluster: the name is not UTF-8, or is over 256 bytes")
	}
	if c.calculator != DominantResource && c.calculator != MemoryOnly {
		calculatorErr = fmt.Errorf("WithCalculator: unknown calculator %d", c.calculator)
	}
	_, minimumErr := c.minimum.amounts()
	return c, errors.Join(clusterErr, calculatorErr, about(minimumErr, "WithMinimumAllocation"))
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
