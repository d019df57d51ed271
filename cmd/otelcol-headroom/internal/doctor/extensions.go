package doctor

import (
	"context"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
)

// extensions is the host of a component that is tried out.
type extensions map[component.ID]component.Component

func (x extensions) GetExtensions() map[component.ID]component.Component { return x }

func (x extensions) shutdown(ctx context.Context) {
	for _, started := range x {
		_ = started.Shutdown(ctx) // the process is about to end
	}
}

// startAuthenticator starts the extension that the client settings at key name, if any. It starts no other,
// since the health check would open a port, and the storage a running collector's queue.
func (e *exam) startAuthenticator(ctx context.Context, key string) (extensions, error) {
	host := extensions{}
	name, has := e.conf.Get(key + "::auth::authenticator").(string)
	if !has {
		return host, nil
	}
	var id component.ID
	if err := id.UnmarshalText([]byte(name)); err != nil {
		return host, err
	}
	if !slices.Contains(e.service.Extensions, id) {
		return host, fmt.Errorf("the authenticator %s is not in service::extensions", id)
	}
	factory := e.Components.Extensions[id.Type()]
	config, err := standalone.Config(e.conf, "extensions", id, factory)
	if err != nil {
		return host, err
	}
	created, err := factory.Create(ctx, extension.Settings{ID: id, TelemetrySettings: standalone.Telemetry(zap.NewNop()), BuildInfo: e.Collector.BuildInfo}, config)
	if err != nil {
		return host, err
	}
	if _, authenticates := created.(extensionauth.HTTPClient); !authenticates {
		return host, fmt.Errorf("the extension %s does not authenticate a client", id)
	}
	host[id] = created
	return host, created.Start(ctx, host)
}
