package main

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/semconv"
)

const hostType = "headroom"

// schedulerTypes are the receivers that report a cluster.
func schedulerTypes() []string { return []string{"kubernetes", "slurm", "yarn"} }

// namer gives Headroom's receivers the names in the environment, where the configuration gives none.
type namer struct{ log *zap.Logger }

func newNamer(set confmap.ConverterSettings) confmap.Converter { return namer{set.Logger} }

func (n namer) Convert(_ context.Context, conf *confmap.Conf) error {
	env, err := resourceFrom(os.Getenv)
	if err != nil {
		n.log.Warn("Ignoring a part of "+resourceVariable, zap.Error(err))
	}
	names, receivers := map[string]any{}, configured(conf, "receivers")
	for _, id := range receivers {
		settings, err := conf.Sub("receivers::" + id.String())
		if err != nil {
			continue // the collector says what is wrong with it
		}
		fill := func(setting, name string, unset ...string) {
			text, isText := settings.Get(setting).(string)
			if name != "" && (settings.Get(setting) == nil || isText && slices.Contains(append(unset, ""), strings.TrimSpace(text))) {
				names[keyOf("receivers", id, setting)] = name
			}
		}
		// Two receivers of one scheduler watch two clusters, whose series one name would merge.
		hasTwin := slices.ContainsFunc(receivers, func(other component.ID) bool { return other != id && other.Type() == id.Type() })
		if isOneOf(id, hostType) {
			fill("cluster", env.cluster)
			fill("host_name", env.hostName)
			fill("partition", env.partition, semconv.DefaultPartition)
		} else if isOneOf(id, schedulerTypes()...) && !hasTwin {
			fill("cluster", env.cluster)
		}
	}
	return conf.Merge(confmap.NewFromStringMap(names))
}

// withOwnResource has Headroom's receivers add the environment's other attributes.
// A processor would also add them to what other collectors send through this one.
func withOwnResource(all otelcol.Factories, err error) (otelcol.Factories, error) {
	env, _ := resourceFrom(os.Getenv) // namer logs the error
	if err != nil || len(env.added) == 0 {
		return all, err
	}
	for _, name := range append(schedulerTypes(), hostType) {
		kind := component.MustNewType(name)
		all.Receivers[kind] = describing{all.Receivers[kind], slices.Sorted(maps.Keys(env.added)), env.added}
	}
	return all, nil
}

// describing makes receivers whose every resource has some more attributes.
type describing struct {
	receiver.Factory
	keys   []string // in order, so that a resource is the same in each batch
	values map[string]string
}

func (d describing) describe(resource pcommon.Resource) {
	for _, key := range d.keys {
		if _, ok := resource.Attributes().Get(key); !ok {
			resource.Attributes().PutStr(key, d.values[key])
		}
	}
}

func (d describing) CreateMetrics(ctx context.Context, set receiver.Settings, cfg component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	described, err := consumer.NewMetrics(func(ctx context.Context, metrics pmetric.Metrics) error {
		for _, resource := range metrics.ResourceMetrics().All() {
			d.describe(resource.Resource())
		}
		return next.ConsumeMetrics(ctx, metrics)
	})
	if err != nil {
		return nil, err
	}
	return d.Factory.CreateMetrics(ctx, set, cfg, described)
}

func (d describing) CreateLogs(ctx context.Context, set receiver.Settings, cfg component.Config, next consumer.Logs) (receiver.Logs, error) {
	described, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		for _, resource := range logs.ResourceLogs().All() {
			d.describe(resource.Resource())
		}
		return next.ConsumeLogs(ctx, logs)
	})
	if err != nil {
		return nil, err
	}
	return d.Factory.CreateLogs(ctx, set, cfg, described)
}
