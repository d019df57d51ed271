// Package doctor tries out what a configuration asks for, beside any collector that is running, and says what is wrong.
package doctor

import (
	"context"
	"fmt"
	"io"
	"time"

	"go.opentelemetry.io/collector/otelcol"

	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// Settings say what to examine.
type Settings struct {
	// Collector reads the configuration as the collector does.
	Collector otelcol.CollectorSettings
	// Components make what is tried out. They lack what the distribution adds to them, which may hold ports.
	Components otelcol.Factories
	// EndpointVariables has, by the name of each exporter that the environment asks for, the variable that gives its endpoint.
	EndpointVariables map[string]string
	// Timeout is how long a backend, or a source on this host, may take.
	Timeout time.Duration
}

// exam is one run.
type exam struct {
	Settings
	*configuration
}

// Run makes all checks at the same time, and prints them in order. It returns an error if any is failing.
func Run(ctx context.Context, settings Settings, out io.Writer) error {
	config, verdict := readConfiguration(ctx, settings.Collector)
	p := printer{out: out, secrets: findSecrets(config.conf, settings.Collector.ConfigProviderSettings.ResolverSettings.URIs)}
	p.print(verdict)
	var checks []func(context.Context) []section
	if config.valid {
		checks = (&exam{settings, config}).checks()
	}
	var results []chan []section
	for _, check := range checks {
		result := make(chan []section, 1)
		results = append(results, result)
		go func() { result <- check(ctx) }()
	}
	for _, result := range results {
		sections := <-result
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for _, s := range sections {
			p.print(s)
		}
	}
	return p.conclude()
}

func (e *exam) checks() (checks []func(context.Context) []section) {
	for _, id := range e.receivers() {
		if id.Type() == headroomreceiver.NewFactory().Type() {
			checks = append(checks, func(ctx context.Context) []section { return e.host(ctx, id) })
		} else if limit, scrapes := e.scrapeTimeout(id); scrapes {
			checks = append(checks, func(ctx context.Context) []section { return []section{e.scheduler(ctx, id, limit)} })
		}
	}
	return append(checks, func(ctx context.Context) []section { return []section{e.backends(ctx)} })
}

// grace is how long past its own time-out something may take to say so.
const grace = 2 * time.Second

// within gives up on a call that outlives its context, as a read from a hung file system does.
func within[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan outcome, 1)
	go func() {
		value, err := call(limited)
		done <- outcome{value, err}
	}()
	var o outcome
	select {
	case o = <-done:
		if deadline, _ := limited.Deadline(); o.err != nil && !time.Now().Before(deadline) {
			o.err = fmt.Errorf("no answer within %v: %w", limit, o.err)
		}
	case <-time.After(limit + grace):
		o.err = fmt.Errorf("no answer within %v", limit)
	}
	return o.value, o.err
}
