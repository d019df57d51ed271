package prometheusliteexporter

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/otlptranslator"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
)

func TestThePageIsThePlainModels(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			s, m, g := newStore(modelExpiry, zap.NewNop()), model{}, newGenerator(seed)
			for n := range 30 {
				md := pmetric.NewMetrics()
				for range g.IntN(6) {
					resource, sent := pick(g, g.resources...), make([]sentPoint, g.IntN(12))
					for i := range sent {
						sent[i] = g.point()
						m.add(resource, sent[i])
					}
					appendResource(t, md, resource, sent)
				}
				require.NoError(t, s.ConsumeMetrics(t.Context(), md))
				time.Sleep(pick[time.Duration](g, 0, 0, 1, 5, 10, 25, 40) * time.Second)
				s.upkeep()
				require.Equal(t, m.page(), pageOf(t, s), "seed %d, batch %d", seed, n)
			}
		})
	}
}

type attribute struct {
	key   string
	value any
}

// sentPoint is a point of the metric that is named after its kind. Only counters and histograms are sent as deltas.
type sentPoint struct {
	kind         string
	attributes   []attribute
	at           pcommon.Timestamp
	value        float64
	delta, ended bool
}

// generator draws from few keys and values, so that series recur, override labels and come to the same ones.
type generator struct {
	*rand.Rand
	keys              []string
	values            []any
	resources, points [][]attribute
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 2 + g.IntN(12) {
		g.keys = append(g.keys, pick(g, "a", "a.b", "a_b", "a0", "aB", "b", "m", "z", "", "1é", "__x", "le", "quantile", "job",
			"service.name", "service.namespace", "service.instance.id", "telemetry.sdk.name"))
	}
	for range 1 + g.IntN(4) {
		g.values = append(g.values, pick[any](g, "", "1", "1 ", "1,", "10", "x\"\\\n\xff", 1, 2, 1.0, 2.5, true, false, nil, []byte("1"),
			[]any{}, []any{"1"}, []any{1}, []any{"1", "2"}, []any{"12"}, []any{[]any{"1"}, "2"}, map[string]any{"a": "1"}, map[string]any{"a": 1}))
	}
	for range 12 {
		g.resources, g.points = append(g.resources, g.attributes(g.IntN(6))), append(g.points, g.attributes(pick(g, 0, 1, 1, 2, 3, 14)))
	}
	return g
}

func (g *generator) attributes(atMost int) (all []attribute) {
	for range atMost {
		if key := pick(g, g.keys...); !slices.ContainsFunc(all, func(a attribute) bool { return a.key == key }) {
			all = append(all, attribute{key, pick(g, g.values...)})
		}
	}
	return all
}

func (g *generator) point() sentPoint {
	p := sentPoint{
		kind: pick(g, "gauge", "counter", "histogram", "summary"), attributes: pick(g, g.points...), ended: g.IntN(10) == 0,
		at: pcommon.NewTimestampFromTime(time.Now().Add(pick[time.Duration](g, 0, 0, 1, -1) * time.Second)),
		value: pick(g, 0, math.Copysign(0, -1), -3, 999_999, 1e6, 1<<53, 1e-5, math.NaN(), math.Inf(1), math.Inf(-1),
			float64(g.IntN(2e6)), g.NormFloat64()),
	}
	p.delta = (p.kind == "counter" || p.kind == "histogram") && g.IntN(2) == 0
	return p
}

func appendResource(t *testing.T, md pmetric.Metrics, resource []attribute, sent []sentPoint) {
	put := func(to pcommon.Map, attributes []attribute) {
		for _, a := range attributes {
			require.NoError(t, to.PutEmpty(a.key).FromRaw(a.value))
		}
	}
	rm := md.ResourceMetrics().AppendEmpty()
	put(rm.Resource().Attributes(), resource)
	for _, s := range sent {
		m := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		m.SetName(s.kind)
		m.SetDescription("Help.")
		p := s.addTo(m)
		put(p.Attributes(), s.attributes)
		p.SetTimestamp(s.at)
		p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(s.ended))
	}
}

type anyPoint interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

// addTo gives a histogram or a summary a count of 3, and one step that has 1 and 2.
func (s sentPoint) addTo(m pmetric.Metric) anyPoint {
	temporality := pmetric.AggregationTemporalityCumulative
	if s.delta {
		temporality = pmetric.AggregationTemporalityDelta
	}
	var number pmetric.NumberDataPoint
	switch s.kind {
	case "histogram":
		m.SetEmptyHistogram().SetAggregationTemporality(temporality)
		p := m.Histogram().DataPoints().AppendEmpty()
		p.SetSum(s.value)
		p.SetCount(3)
		p.ExplicitBounds().Append(1)
		p.BucketCounts().Append(2, 1)
		return p
	case "summary":
		p := m.SetEmptySummary().DataPoints().AppendEmpty()
		p.SetSum(s.value)
		p.SetCount(3)
		q := p.QuantileValues().AppendEmpty()
		q.SetQuantile(1)
		q.SetValue(2)
		return p
	case "counter":
		m.SetEmptySum().SetAggregationTemporality(temporality)
		m.Sum().SetIsMonotonic(true)
		number = m.Sum().DataPoints().AppendEmpty()
	default:
		number = m.SetEmptyGauge().DataPoints().AppendEmpty()
	}
	number.SetDoubleValue(s.value)
	return number
}

const modelExpiry = 25 * time.Second

// model keeps each series by its kind and the whole text of its labels, with no cache and no sharing.
type model map[string]map[string]modelSeries

type modelSeries struct {
	value, points float64 // points is how many have been added up
	at            pcommon.Timestamp
	arrived       time.Time
	life          time.Duration
}

func (s modelSeries) live() bool { return time.Since(s.arrived) <= s.life }

func (m model) add(resource []attribute, p sentPoint) {
	labels := modelLabels(asPrometheus(resource))
	maps.Copy(labels, modelLabels(p.attributes))
	delete(labels, map[string]string{"histogram": "le", "summary": "quantile"}[p.kind])
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+`="`+labels[name]+`"`)
	}
	if m[p.kind] == nil {
		m[p.kind] = map[string]modelSeries{}
	}
	key, interval := strings.Join(pairs, ","), time.Minute
	old, next := m[p.kind][key], modelSeries{p.value, 1, p.at, time.Now(), modelExpiry}
	switch {
	case p.ended && old.live() && p.at < old.at:
		return
	case p.ended:
		delete(m[p.kind], key)
		return
	case !old.live():
	case p.delta && p.at == old.at, !p.delta && p.at < old.at:
		return
	case p.delta:
		next.value, next.points = p.value+old.value, old.points+1
	}
	if old.live() && p.at > old.at {
		interval = min(time.Duration(p.at-old.at), old.life)
	}
	if slices.ContainsFunc(resource, func(a attribute) bool { return a.key == "service.name" }) {
		next.life = max(modelExpiry, interval*3/2)
	}
	m[p.kind][key] = next
}

func asText(raw any) string {
	v := pcommon.NewValueEmpty()
	if err := v.FromRaw(raw); err != nil {
		panic(err)
	}
	return v.AsString()
}

// asPrometheus returns a resource's attributes without the SDK's own, and with job and instance for a service's.
func asPrometheus(resource []attribute) (kept []attribute) {
	service := map[string]string{}
	for _, a := range resource {
		if part, ok := strings.CutPrefix(a.key, "service."); ok {
			service[part] = asText(a.value)
		} else if !strings.HasPrefix(a.key, "telemetry.") {
			kept = append(kept, a)
		}
	}
	if namespace, ok := service["namespace"]; service["name"] != "" && ok {
		kept = append(kept, attribute{"job", namespace + "/" + service["name"]})
	} else if service["name"] != "" {
		kept = append(kept, attribute{"job", service["name"]})
	}
	if id := service["instance.id"]; id != "" {
		kept = append(kept, attribute{"instance", id})
	}
	return kept
}

func modelLabels(attributes []attribute) map[string]string {
	labels, namer := map[string]string{}, otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}
	for _, a := range slices.SortedStableFunc(slices.Values(attributes), func(a, b attribute) int { return strings.Compare(a.key, b.key) }) {
		name, err := namer.Build(a.key)
		if err != nil {
			continue
		}
		if strings.HasPrefix(name, "__") {
			name = "key" + name
		}
		value := strings.ToValidUTF8(asText(a.value), "\uFFFD")
		value = strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`), "\n", `\n`)
		if earlier, ok := labels[name]; ok {
			value = earlier + ";" + value
		}
		labels[name] = value
	}
	return labels
}

func (m model) page() string {
	var page strings.Builder
	sample := func(name, labels, step string, value float64) {
		if labels = strings.Trim(labels+","+step, ","); labels != "" {
			name += "{" + labels + "}"
		}
		fmt.Fprintf(&page, "%s %s\n", name, strconv.FormatFloat(value, 'g', -1, 64))
	}
	for _, kind := range slices.Sorted(maps.Keys(m)) {
		name := strings.Replace(kind, "counter", "counter_total", 1)
		if maps.DeleteFunc(m[kind], func(_ string, s modelSeries) bool { return !s.live() }); len(m[kind]) > 0 {
			fmt.Fprintf(&page, "# HELP %s Help.\n# TYPE %[1]s %s\n", name, kind)
		}
		for _, labels := range slices.Sorted(maps.Keys(m[kind])) {
			s := m[kind][labels]
			switch kind {
			case "histogram":
				sample(name+"_bucket", labels, `le="1"`, 2*s.points)
				sample(name+"_bucket", labels, `le="+Inf"`, 3*s.points)
			case "summary":
				sample(name, labels, `quantile="1"`, 2)
			default:
				sample(name, labels, "", s.value)
				continue
			}
			sample(name+"_sum", labels, "", s.value)
			sample(name+"_count", labels, "", 3*s.points)
		}
	}
	return page.String()
}
