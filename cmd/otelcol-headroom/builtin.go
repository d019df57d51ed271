package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/platform/yarn"
)

const (
	builtinScheme = "builtin"
	defaultURI    = builtinScheme + ":default"
)

//go:embed default.yaml
var defaultYAML []byte

const yarnVariable = "HEADROOM_YARN_ENDPOINT"

var reference = regexp.MustCompile(`\$\{env:(\w+):-([^}]*)\}`)

// settle takes an empty variable for an unset one, which the resolver would not.
func settle(config []byte) []byte {
	return reference.ReplaceAllFunc(config, func(ref []byte) []byte {
		if parts := reference.FindSubmatch(ref); variable(string(parts[1])) == "" {
			return parts[2]
		}
		return ref
	})
}

// addresses returns each listener's, with its variables filled in and an IPv6 host in brackets.
func addresses(conf *confmap.Conf) *confmap.Conf {
	all := map[string]any{}
	for _, l := range listeners() {
		template, _ := l.address(conf)
		all[l.addressKey()] = builtinAddress(reference.ReplaceAllStringFunc(template, func(ref string) string {
			value := variable(reference.FindStringSubmatch(ref)[1])
			if ip, err := netip.ParseAddr(value); err == nil && ip.Is6() {
				return "[" + value + "]"
			}
			return value
		}))
	}
	return confmap.NewFromStringMap(all)
}

// hostSettings returns the host receiver's, with its variables filled in as variable reads them.
func hostSettings(conf *confmap.Conf) *confmap.Conf {
	all := map[string]any{}
	for _, key := range conf.AllKeys() {
		if template, ok := conf.Get(key).(string); ok && strings.HasPrefix(key, "receivers::"+hostType+"::") {
			all[key] = reference.ReplaceAllStringFunc(template, func(ref string) string { return variable(reference.FindStringSubmatch(ref)[1]) })
		}
	}
	return confmap.NewFromStringMap(all)
}

// builtin serves the embedded configuration. builtin:NAME is the same with the receiver of that name in place of the host's.
type builtin struct{ log *zap.Logger }

func newBuiltin(set confmap.ProviderSettings) confmap.Provider { return builtin{set.Logger} }

func (builtin) Scheme() string                 { return builtinScheme }
func (builtin) Shutdown(context.Context) error { return nil }

func (b builtin) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	conf, err := b.configuration(uri)
	if err != nil {
		return nil, err
	}
	return confmap.NewRetrieved(conf.ToStringMap())
}

func (b builtin) configuration(uri string) (*confmap.Conf, error) {
	retrieved, err := confmap.NewRetrievedFromYAML(settle(defaultYAML))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(conf.Merge(addresses(conf)), conf.Merge(hostSettings(conf))); err != nil {
		return nil, err
	}
	if uri != defaultURI {
		if err := insteadOfTheHost(conf, strings.TrimPrefix(uri, builtinScheme+":")); err != nil {
			return nil, err
		}
	}
	destinations, err := destinationsFrom(os.Getenv, b.log)
	if err != nil {
		return nil, err
	}
	for _, to := range destinations {
		if err := conf.Merge(to.addedTo(conf)); err != nil {
			return nil, err
		}
	}
	return conf, nil
}

// insteadOfTheHost replaces the host's receiver with a scheduler's.
func insteadOfTheHost(conf *confmap.Conf, name string) error {
	if !slices.Contains(schedulerTypes(), name) {
		return fmt.Errorf("there is no %s:%s: the built-in configurations are default, %s", builtinScheme, name, strings.Join(schedulerTypes(), ", "))
	}
	settings := map[string]any{}
	if name == "yarn" {
		endpoints, err := resourceManagers()
		if err != nil {
			return err
		}
		settings["endpoints"] = endpoints
	}
	conf.Delete("receivers::" + hostType)
	return conf.Merge(confmap.NewFromStringMap(map[string]any{"receivers::" + name: settings, metricsPipeline + "::receivers": []any{name, otlpType}}))
}

// resourceManagers reads a list of URLs. An entry may be host:port, as yarn-site.xml has it, or a host alone, with Hadoop's usual port.
func resourceManagers() (endpoints []any, err error) {
	for i, entry := range strings.Fields(strings.ReplaceAll(cmp.Or(variable(yarnVariable), "localhost"), ",", " ")) {
		if !strings.Contains(entry, ":") {
			entry += ":8088"
		}
		if !strings.Contains(entry, "://") {
			entry = "http://" + entry
		}
		if _, err := yarn.ParseEndpoint(entry); err != nil {
			return nil, fmt.Errorf("%s: entry %d: %w", yarnVariable, i+1, err)
		}
		endpoints = append(endpoints, literal(entry))
	}
	return endpoints, nil
}
