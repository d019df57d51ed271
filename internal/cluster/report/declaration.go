package report

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/filter"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"
)

// declaration is a receiver's metadata.yaml, with the user's switches laid over it.
type declaration struct {
	Metrics            map[string]metricSpec    `mapstructure:"metrics"`
	ResourceAttributes map[string]attributeSpec `mapstructure:"resource_attributes"`
}

type metricSpec struct {
	Enabled     bool       `mapstructure:"enabled"`
	Description string     `mapstructure:"description"`
	Unit        string     `mapstructure:"unit"`
	Sum         numberSpec `mapstructure:"sum"`
	Gauge       numberSpec `mapstructure:"gauge"`
}

type numberSpec struct {
	ValueType string `mapstructure:"value_type"`
	Monotonic bool   `mapstructure:"monotonic"`
}

type attributeSpec struct {
	Enabled bool            `mapstructure:"enabled"`
	Include []filter.Config `mapstructure:"metrics_include"`
	Exclude []filter.Config `mapstructure:"metrics_exclude"`
}

func declare[Switches any](metadata []byte, switches Switches) (*declaration, error) {
	retrieved, err := confmap.NewRetrievedFromYAML(metadata)
	if err != nil {
		return nil, fmt.Errorf("read metadata.yaml: %w", err)
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, fmt.Errorf("read metadata.yaml: %w", err)
	}
	d, set := &declaration{}, confmap.New()
	return d, errors.Join(set.Marshal(switches), conf.Merge(set), conf.Unmarshal(d, confmap.WithIgnoreUnused()))
}

// describe gives a resource those of the attributes that are known and turned on. It reports whether the user's filters keep it.
func (d *declaration) describe(resource pcommon.Resource, attributes ...attribute.KeyValue) (kept bool) {
	for _, a := range attributes {
		spec, value := d.ResourceAttributes[string(a.Key)], a.Value.AsString()
		if !spec.Enabled || value == "" {
			continue
		}
		if len(spec.Include) > 0 && !filter.CreateFilter(spec.Include).Matches(value) || filter.CreateFilter(spec.Exclude).Matches(value) {
			return false
		}
		resource.Attributes().PutStr(string(a.Key), value)
	}
	return true
}

func (s metricSpec) isWhole() bool { return s.Sum.ValueType == "int" || s.Gauge.ValueType == "int" }

// newMetric returns an empty metric, and where its points go.
func (s metricSpec) newMetric(name string) (pmetric.Metric, pmetric.NumberDataPointSlice) {
	m := pmetric.NewMetric()
	m.SetName(name)
	m.SetDescription(s.Description)
	m.SetUnit(s.Unit)
	if s.Sum.ValueType == "" {
		return m, m.SetEmptyGauge().DataPoints()
	}
	sum := m.SetEmptySum()
	sum.SetIsMonotonic(s.Sum.Monotonic)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	return m, sum.DataPoints()
}
