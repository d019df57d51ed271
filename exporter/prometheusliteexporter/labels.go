package prometheusliteexporter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// label has a Prometheus name, an escaped value, and the attribute key that it came from.
type label struct{ name, value, key string }

// labeller writes the labels of one resource's points. It allocates nothing for attributes that are plain strings.
type labeller struct {
	names           map[string]string // by attribute key; empty for one that has no valid name
	resource, point []label
	text            []byte
}

var valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

func escape(value string) string { return valueEscaper.Replace(strings.ToValidUTF8(value, "\uFFFD")) }

// setResource makes labels of all attributes but the SDK's own, and job and instance of those that name a service.
func (l *labeller) setResource(attributes pcommon.Map) {
	l.resource = l.resource[:0]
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
			l.resource = l.add(l.resource, key, value.AsString())
		}
	}
	if job != "" {
		l.resource = l.add(l.resource, "job", namespace+job)
	}
	if instance != "" {
		l.resource = l.add(l.resource, "instance", instance)
	}
	l.resource = distinct(l.resource)
}

func (l *labeller) add(labels []label, key, value string) []label {
	name, ok := l.names[key]
	if !ok {
		namer := otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}
		if name, _ = namer.Build(key); strings.HasPrefix(name, "__") {
			name = "key" + name // Prometheus keeps such names to itself
		}
		l.names[key] = name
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

// render returns a point's and its resource's labels, but for a reserved one. The
// point's own win over the resource's. The result is valid until the next call.
func (l *labeller) render(attributes pcommon.Map, reserved string) []byte {
	l.point, l.text = l.point[:0], l.text[:0]
	for key, value := range attributes.All() {
		l.point = l.add(l.point, key, value.AsString())
	}
	for own, inherited := distinct(l.point), l.resource; len(own)+len(inherited) > 0; {
		var next label
		if len(own) == 0 || len(inherited) > 0 && inherited[0].name < own[0].name {
			next, inherited = inherited[0], inherited[1:]
		} else if next, own = own[0], own[1:]; len(inherited) > 0 && inherited[0].name == next.name {
			inherited = inherited[1:]
		}
		if next.name != reserved {
			l.text = appendLabel(l.text, next.name, next.value)
		}
	}
	return l.text
}

func appendLabel(text []byte, name, value string) []byte {
	if len(text) > 0 {
		text = append(text, ',')
	}
	for _, part := range [...]string{name, `="`, value, `"`} {
		text = append(text, part...)
	}
	return text
}
