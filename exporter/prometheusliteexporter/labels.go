package prometheusliteexporter

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// label has a Prometheus name, an escaped value, and the attribute key that it came from.
type label struct{ name, value, key string }

// labeller makes labels of attributes. It holds their names by attribute key, and "" for a key that has no valid name.
type labeller map[string]string

var valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

// Each line of the page repeats its series' name and labels, so these bound what one request can make of it.
const (
	maxValue  = 2048     // bytes in a label's value, or in a metric's help; more are shortened
	maxName   = 256      // in a metric's name with its unit; it is refused if it has more
	maxLabels = 16 << 10 // in all the labels of a resource, a scope or a point; their series are refused if they have more
)

// shorten ends a long text with a checksum, so that two stay apart.
func shorten(text string) string {
	if len(text) > maxValue {
		const mark = len("…01234567")
		text = fmt.Sprintf("%s…%08x", strings.ToValidUTF8(text[:maxValue-mark], ""), crc32.ChecksumIEEE([]byte(text)))
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func escape(value string) string { return valueEscaper.Replace(shorten(value)) }

// ofResource makes labels of all attributes but the SDK's own, and job and instance of those that name a service.
func (l labeller) ofResource(attributes pcommon.Map) []label {
	labels := make([]label, 0, attributes.Len())
	var namespace, job, instance string
	for key, value := range attributes.All() {
		switch {
		case key == "service.namespace":
			namespace = value.AsString() + "/"
		case key == "service.name":
			job = value.AsString()
		case key == "service.instance.id":
			instance = value.AsString()
		case !strings.HasPrefix(key, "telemetry."):
			labels = l.add(labels, key, value.AsString())
		}
	}
	if job != "" {
		labels = l.add(labels, "job", namespace+job)
	}
	if instance != "" {
		labels = l.add(labels, "instance", instance)
	}
	return distinct(labels)
}

func (l labeller) ofPoint(attributes pcommon.Map) []label {
	labels := make([]label, 0, attributes.Len())
	for key, value := range attributes.All() {
		labels = l.add(labels, key, value.AsString())
	}
	return distinct(labels)
}

// ofScope names a scope's labels as the OpenTelemetry specification does.
func (l labeller) ofScope(scope pcommon.InstrumentationScope, version, schema string) (labels []label) {
	if scope.Name() != "" {
		labels = l.add(labels, "otel_scope_name", scope.Name())
	}
	if version != "" {
		labels = l.add(labels, "otel_scope_version", version)
	}
	if schema != "" {
		labels = l.add(labels, "otel_scope_schema_url", schema)
	}
	for key, value := range scope.Attributes().All() {
		labels = l.add(labels, "otel_scope_"+key, value.AsString())
	}
	return distinct(labels)
}

func (l labeller) add(labels []label, key, value string) []label {
	name, ok := l[key]
	if !ok {
		namer := otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}
		if name, _ = namer.Build(key); strings.HasPrefix(name, "__") {
			name = "key" + name // Prometheus keeps such names to itself
		}
		l[key] = name
	}
	if name == "" {
		return labels
	}
	return append(labels, label{name, escape(value), key})
}

// distinct sorts labels, and joins the values of keys that come to the same name, as the OpenTelemetry specification asks.
func distinct(labels []label) []label {
	slices.SortFunc(labels, func(a, b label) int { return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.key, b.key)) })
	kept := labels[:0]
	for _, next := range labels {
		if last := len(kept) - 1; last >= 0 && kept[last].name == next.name {
			kept[last].value += ";" + next.value
		} else {
			kept = append(kept, next)
		}
	}
	return kept
}
