package main

import (
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
)

const (
	bindHostVariable = "HEADROOM_BIND_HOST"
	otlpType         = "otlp"
	// nopType stands in for a pipeline's last receiver or exporter, without which the collector would not start.
	nopType = "nop"
)

// builtinAddress is a listener's host:port as the built-in configuration gives it. Its type
// outlasts the merge, and so tells it from the same text in a user's file.
type builtinAddress string

// listener is a port that the built-in configuration opens.
type listener struct {
	variable, serves string
	// section and name are its component's, and protocol is its part of the OTLP receiver.
	section, name, protocol string
}

func listeners() []listener {
	return []listener{
		{"HEADROOM_PROMETHEUS_PORT", "/metrics", "exporters", "prometheus_lite", ""},
		{"HEADROOM_STATUS_PORT", "the status page", "exporters", "status", ""},
		{"HEADROOM_HEALTH_PORT", "the health check", "extensions", "health_check", ""},
		{"HEADROOM_OTLP_GRPC_PORT", "OTLP over gRPC", "receivers", otlpType, "grpc"},
		{"HEADROOM_OTLP_HTTP_PORT", "OTLP over HTTP", "receivers", otlpType, "http"},
	}
}

func (l listener) componentKey() string { return l.section + "::" + l.name }

func (l listener) settingsKey() string {
	if l.protocol != "" {
		return l.componentKey() + "::protocols::" + l.protocol
	}
	return l.componentKey()
}

func (l listener) addressKey() string { return l.settingsKey() + "::endpoint" }

// address returns the listener's host:port, whose port may be any text, or "" if it has none.
func (l listener) address(conf *confmap.Conf) (address string, isBuiltin bool) {
	if own, ok := conf.Get(l.addressKey()).(builtinAddress); ok {
		return string(own), true
	}
	if l.isBare(conf) && l.name == otlpType {
		return "localhost:" + map[string]string{"grpc": grpcPort, "http": httpPort}[l.protocol], false
	}
	address, _ = conf.Get(l.addressKey()).(string)
	return address, false
}

// isBare reports whether the listener is there with no address. A file that says only "grpc:" erases the built-in one.
func (l listener) isBare(conf *confmap.Conf) bool {
	return conf.IsSet(l.settingsKey()) && conf.Get(l.addressKey()) == nil
}

// mayGiveWay reports whether the collector runs on if the port is taken. OTLP's usual ports often are, by another collector.
func (l listener) mayGiveWay() bool { return l.name == otlpType && variable(l.variable) == "" }

func (l listener) is(id component.ID) bool { return id.String() == l.name }

// lists returns the keys of those of the service's lists that name the listener's component. With none, it is not started.
func (l listener) lists(conf *confmap.Conf) []string {
	keys := []string{"service::" + l.section}
	for _, pipeline := range configured(conf, "service::pipelines") {
		keys = append(keys, keyOf("service::pipelines", pipeline, l.section))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return len(listed(conf, key, l.is)) == 0 })
}

// remove takes the listener out of the configuration, and with it a component that has no other.
func (l listener) remove(conf *confmap.Conf) error {
	conf.Delete(l.settingsKey())
	if protocols, _ := conf.Get(l.componentKey() + "::protocols").(map[string]any); len(protocols) > 0 {
		return nil
	}
	conf.Delete(l.componentKey())
	return unlist(conf, l.lists(conf), l.name)
}

// unlist takes a component out of some of the service's lists.
func unlist(conf *confmap.Conf, keys []string, name string) error {
	changes := map[string]any{}
	for _, key := range keys {
		rest := listed(conf, key, func(id component.ID) bool { return id.String() != name })
		// An empty logs pipeline is left for logsFollower to remove.
		if path := strings.Split(key, confmap.KeyDelimiter); len(rest) == 0 && path[1] == "pipelines" && !strings.HasPrefix(key, logsPipeline+"::") {
			rest = append(rest, nopType)
			changes[fmt.Sprint(path[3], "::", nopType)] = map[string]any{}
		}
		changes[key] = rest
	}
	return conf.Merge(confmap.NewFromStringMap(changes))
}
