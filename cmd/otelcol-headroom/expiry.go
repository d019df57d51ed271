package main

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/exporter/prometheusliteexporter"
)

// expiry keeps a slow receiver's series at /metrics from one scrape to the next. It leaves alone an expiry that the user has set.
type expiry struct{ log *zap.Logger }

func newExpiry(set confmap.ConverterSettings) confmap.Converter { return expiry{set.Logger} }

func (e expiry) Convert(_ context.Context, conf *confmap.Conf) error {
	factories, err := components()
	if err != nil {
		return err
	}
	var slowest time.Duration
	for _, id := range configured(conf, "receivers") {
		if factory, ok := factories.Receivers[id.Type()]; ok {
			slowest = max(slowest, duration(conf, "receivers", id, "collection_interval", factory))
		}
	}
	lite := prometheusliteexporter.NewFactory()
	for _, id := range configured(conf, "exporters") {
		if id.Type() != lite.Type() {
			continue
		}
		const setting = "metric_expiration"
		switch key, lasts := keyOf("exporters", id, setting), duration(conf, "exporters", id, setting, lite); {
		case conf.Get(key) == nil:
			if err := conf.Merge(confmap.NewFromStringMap(map[string]any{key: max(lasts, slowest*3/2).String()})); err != nil {
				return err
			}
		case lasts < slowest:
			e.log.Warn("Series will be missing from /metrics between two scrapes of the slowest receiver",
				zap.Stringer("exporter", id), zap.String("remedy", fmt.Sprintf("remove %s, or set it above %v", setting, slowest)))
		}
	}
	return nil
}

// configured lists a section's components. The collector itself refuses a name that is not valid.
func configured(conf *confmap.Conf, section string) (ids []component.ID) {
	entries, _ := conf.Get(section).(map[string]any)
	for name := range entries {
		var id component.ID
		if id.UnmarshalText([]byte(name)) == nil && id.String() == name {
			ids = append(ids, id)
		}
	}
	return ids
}

func keyOf(section string, id component.ID, setting string) string {
	return section + confmap.KeyDelimiter + id.String() + confmap.KeyDelimiter + setting
}

// duration returns a component's setting, or else its factory's default. It is 0 if there is neither.
func duration(conf *confmap.Conf, section string, id component.ID, setting string, factory component.Factory) time.Duration {
	value, defaults := conf.Get(keyOf(section, id, setting)), confmap.New()
	if value == nil && defaults.Marshal(factory.CreateDefaultConfig()) == nil {
		value = defaults.Get(setting)
	}
	d, _ := time.ParseDuration(fmt.Sprint(value))
	return d
}
