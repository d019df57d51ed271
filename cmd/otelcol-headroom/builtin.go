package main

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/confmap"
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

// builtin serves the embedded configuration.
type builtin struct{ log *zap.Logger }

func newBuiltin(set confmap.ProviderSettings) confmap.Provider { return builtin{set.Logger} }

func (builtin) Scheme() string                 { return builtinScheme }
func (builtin) Shutdown(context.Context) error { return nil }

func (b builtin) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	if uri != defaultURI {
		return nil, fmt.Errorf("there is no %s: the one built-in configuration is %s", uri, defaultURI)
	}
	retrieved, err := confmap.NewRetrievedFromYAML(settle(defaultYAML, os.Getenv))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	to, err := destinationFrom(os.Getenv)
	switch {
	case err != nil:
		return nil, err
	case to == nil:
	case to.isSelf(os.Getenv):
		b.log.Warn("Not exporting over OTLP: the endpoint is this collector's own receiver",
			zap.String("endpoint", to.url.Host), zap.String("remedy", "change HEADROOM_OTLP_GRPC_PORT and HEADROOM_OTLP_HTTP_PORT, or the endpoint"))
	default:
		if err := conf.Merge(to.addedTo(conf)); err != nil {
			return nil, err
		}
	}
	return confmap.NewRetrieved(conf.ToStringMap())
}
