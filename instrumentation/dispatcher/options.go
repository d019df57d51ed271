package dispatcher

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
)

const (
	maxSamplesPerMinute = 6000
	// maxInFlight bounds the memory that Begin without End can take.
	maxInFlight = 1_000_000
)

// Option configures [New].
type Option func(*config)

type config struct {
	provider         metric.MeterProvider
	workers          int
	sized            bool
	samplesPerMinute int
	maxEventTypes    int
	maxErrorTypes    int
	errorType        func(error) string
	queueSize        func() int
	nilQueueSize     bool
	timeEvents       bool
}

// WithMeterProvider sets where metrics go. The default, and nil, is the global provider.
func WithMeterProvider(mp metric.MeterProvider) Option {
	return func(c *config) { c.provider = mp }
}

// WithWorkers sets how many events can be handled at once, from 1 to a million.
// The default is the number of loops over [FromChannel] and [FromQueue], and at
// least 1. See also [Monitor.SetWorkers].
func WithWorkers(n int) Option {
	return func(c *config) { c.workers, c.sized = n, true }
}

// WithSamplesPerMinute sets how often utilization is sampled, up to 6000 times
// a minute. The default is 60. With 0 there are no utilization gauges and no
// background goroutine; the counters are not affected.
func WithSamplesPerMinute(n int) Option {
	return func(c *config) { c.samplesPerMinute = n }
}

// WithMaxEventTypes sets how many event types get series of their own. The
// default is 100. Later types are counted together as "_OTHER", as is any whose
// name is over 256 bytes or not UTF-8.
func WithMaxEventTypes(n int) Option {
	return func(c *config) { c.maxEventTypes = n }
}

// WithErrorType names the error.type of each failure. Where typeOf returns "",
// the default holds: see [Monitor.RecordError]. It is called by the failing worker.
func WithErrorType(typeOf func(error) string) Option {
	return func(c *config) { c.errorType = typeOf }
}

// WithMaxErrorTypes is [WithMaxEventTypes] for the types of failure. The default is 16.
func WithMaxErrorTypes(n int) Option {
	return func(c *config) { c.maxErrorTypes = n }
}

// WithQueueSize reports the backlog as what size returns, in place of the length
// of whatever [FromChannel] and [FromQueue] read. Each collection calls size
// from another goroutine, and leaves the backlog out if that takes over a second
// or is negative.
func WithQueueSize(size func() int) Option {
	return func(c *config) { c.queueSize, c.nilQueueSize = size, size == nil }
}

// WithDurationHistogram also records how long each event took to handle. That
// adds one Record of OpenTelemetry's, which is several times the cost of Begin and End.
func WithDurationHistogram() Option {
	return func(c *config) { c.timeEvents = true }
}

func newConfig(name string, options []Option) (config, error) {
	c := config{workers: 1, samplesPerMinute: 60, maxEventTypes: 100, maxErrorTypes: 16}
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	if c.provider == nil {
		c.provider = otel.GetMeterProvider()
	}
	errs := []error{
		checkRange("WithWorkers", c.workers, 1, maxInFlight),
		checkRange("WithSamplesPerMinute", c.samplesPerMinute, 0, maxSamplesPerMinute),
	}
	if c.maxEventTypes < 1 {
		errs = append(errs, fmt.Errorf("WithMaxEventTypes(%d): want at least 1", c.maxEventTypes))
	}
	if c.maxErrorTypes < 1 {
		errs = append(errs, fmt.Errorf("WithMaxErrorTypes(%d): want at least 1", c.maxErrorTypes))
	}
	if c.nilQueueSize {
		errs = append(errs, errors.New("WithQueueSize(nil): want a function"))
	}
	if name == "" || !utf8.ValidString(name) {
		errs = append(errs, errors.New("name is empty or not UTF-8"))
	}
	return c, errors.Join(errs...)
}

func checkRange(setting string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s(%d): want %d to %d", setting, n, least, most)
	}
	return nil
}
