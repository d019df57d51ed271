package main

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"
)

const (
	builtinScheme = "builtin"
	defaultURI    = builtinScheme + ":default"
)

//go:embed default.yaml
var defaultYAML []byte

const bindHostVariable = "HEADROOM_BIND_HOST"

var reference = regexp.MustCompile(`\$\{env:(\w+):-([^}]*)\}`)

// settle does what the resolver would not: it takes an empty variable for an
// unset one, as an empty host would listen everywhere, and puts an IPv6 host in brackets.
func settle(config []byte, getenv func(string) string) []byte {
	return reference.ReplaceAllFunc(config, func(ref []byte) []byte {
		parts := reference.FindSubmatch(ref)
		switch name, value := string(parts[1]), strings.TrimSpace(getenv(string(parts[1]))); {
		case value == "":
			return parts[2]
		case name == bindHostVariable && strings.Contains(value, ":") && net.ParseIP(value) != nil:
			return []byte("[" + value + "]")
		}
		return ref
	})
}

// builtin serves the embedded configuration. builtin:NAME is the same with the receiver of that name in place of the host's.
type builtin struct{ log *zap.Logger }

func newBuiltin(set confmap.ProviderSettings) confmap.Provider { return builtin{set.Logger} }

func (builtin) Scheme() string                 { return builtinScheme }
func (builtin) Shutdown(context.Context) error { return nil }

func (b builtin) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	retrieved, err := confmap.NewRetrievedFromYAML(settle(defaultYAML, os.Getenv))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	if uri != defaultURI {
		if conf, err = insteadOfTheHost(conf, strings.TrimPrefix(uri, builtinScheme+":")); err != nil {
			return nil, err
		}
	}
	forMetrics, err := destinationFrom(os.Getenv, pipeline.SignalMetrics)
	if err != nil {
		return nil, err
	}
	// These variables may have been set for other programs, and must not cost the metrics.
	forLogs, err := logsDestinationFrom(os.Getenv)
	if err != nil {
		b.log.Warn("Endings go with the metrics, since their own destination is not valid", zap.Error(err))
	}
	for _, to := range []*destination{forMetrics, forLogs} {
		if to == nil {
			continue
		}
		if to.isSelf(os.Getenv) {
			b.log.Warn("Not exporting over OTLP: the endpoint is this collector's own receiver",
				zap.String("endpoint", to.url.Host), zap.String("remedy", "change HEADROOM_OTLP_GRPC_PORT and HEADROOM_OTLP_HTTP_PORT, or the endpoint"))
		} else if err := conf.Merge(to.addedTo(conf)); err != nil {
			return nil, err
		}
	}
	return confmap.NewRetrieved(conf.ToStringMap())
}

// insteadOfTheHost replaces the host's receiver with one that the built-in configuration does not have.
func insteadOfTheHost(conf *confmap.Conf, name string) (*confmap.Conf, error) {
	factories, err := components()
	if err != nil {
		return nil, err
	}
	var choices []string
	for kind := range factories.Receivers {
		if !conf.IsSet("receivers::" + kind.String()) {
			choices = append(choices, kind.String())
		}
	}
	if slices.Sort(choices); !slices.Contains(choices, name) {
		return nil, fmt.Errorf("there is no %s:%s: the built-in configurations are default, %s", builtinScheme, name, strings.Join(choices, ", "))
	}
	conf.Delete("receivers::headroom")
	return conf, conf.Merge(confmap.NewFromStringMap(map[string]any{
		"receivers::" + name: map[string]any{}, metricsPipeline + "::receivers": []any{name, "otlp"},
	}))
}
