package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"
)

// configuration is what the collector would run.
type configuration struct {
	// conf is empty if the configuration could not be read at all.
	conf    *confmap.Conf
	valid   bool
	service struct {
		Extensions []component.ID          `mapstructure:"extensions"`
		Pipelines  map[pipeline.ID]members `mapstructure:"pipelines"`
	}
}

// Convert keeps the configuration. As the last converter it sees what the collector would, with no second read of a pipe.
func (c *configuration) Convert(_ context.Context, conf *confmap.Conf) error {
	c.conf = conf
	return nil
}

// readConfiguration does what the validate command does, which starts no component.
func readConfiguration(ctx context.Context, set otelcol.CollectorSettings) (*configuration, section) {
	c := &configuration{conf: confmap.New()}
	core, logs := observer.New(zap.WarnLevel)
	set.LoggingOptions = []zap.Option{zap.WrapCore(func(zapcore.Core) zapcore.Core { return core })}
	resolver := &set.ConfigProviderSettings.ResolverSettings
	resolver.DefaultScheme = "env"
	resolver.ConverterFactories = append(slices.Clip(resolver.ConverterFactories), confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return c }))
	collector, err := otelcol.NewCollector(set)
	if err == nil {
		err = collector.DryRun(ctx)
	}
	if err == nil {
		err = c.readService()
	}
	verdict := finding{state: ok, subject: "valid"}
	if c.valid = err == nil; c.valid {
		err = c.checkQueues()
	}
	if err != nil {
		verdict = finding{state: failing, subject: "the collector would not start", cause: err.Error(), remedy: "correct the setting or the variable, and run doctor again"}
	}
	return c, section{title: "Configuration", findings: append([]finding{verdict}, notes(logs.All())...)}
}

func (c *configuration) readService() error {
	service, err := c.conf.Sub("service")
	if err != nil {
		return err
	}
	return service.Unmarshal(&c.service, confmap.WithIgnoreUnused())
}

// checkQueues finds a durable queue that has no storage, which the collector notices only as it starts.
func (c *configuration) checkQueues() (err error) {
	for _, id := range byName(c.exporters()) {
		key := "exporters::" + id.String() + "::sending_queue::"
		storage, durable := c.conf.Get(key + "storage").(string)
		isListed := func(extension component.ID) bool { return extension.String() == strings.TrimSpace(storage) }
		if durable && c.conf.Get(key+"enabled") != false && !slices.ContainsFunc(c.service.Extensions, isListed) {
			err = errors.Join(err, fmt.Errorf("%sstorage is %s, which service::extensions does not list", key, storage))
		}
	}
	return err
}

// receivers returns those that are in a pipeline.
func (c *configuration) receivers() []component.ID {
	ids := map[component.ID]bool{}
	for _, p := range c.service.Pipelines {
		for _, id := range p.Receivers {
			ids[id] = true
		}
	}
	return byName(ids)
}

// exporters returns the signals that pipelines send to each exporter.
func (c *configuration) exporters() map[component.ID][]pipeline.Signal {
	signals := map[component.ID][]pipeline.Signal{}
	for name, p := range c.service.Pipelines {
		for _, id := range p.Exporters {
			signals[id] = append(signals[id], name.Signal())
		}
	}
	return signals
}

func byName[T any](components map[component.ID]T) []component.ID {
	return slices.SortedFunc(maps.Keys(components), func(a, b component.ID) int { return strings.Compare(a.String(), b.String()) })
}

// members are the ends of a pipeline.
type members struct {
	Receivers []component.ID `mapstructure:"receivers"`
	Exporters []component.ID `mapstructure:"exporters"`
}
