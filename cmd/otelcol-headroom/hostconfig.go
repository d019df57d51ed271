package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// configFlags are --config and --set for a command of our own. The collector's cannot be read from outside it.
type configFlags struct{ uris, sets []string }

func (f *configFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.uris, "config", nil, "A configuration, as for the collector. Later ones are merged over earlier ones")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "One setting, such as receivers.headroom.root_path=/hostfs")
}

// locations returns the configurations in the order in which they are merged.
func (f *configFlags) locations() ([]string, error) {
	uris := slices.Clone(f.uris)
	for i, set := range f.sets {
		key, value, ok := strings.Cut(set, "=")
		if !ok {
			return nil, fmt.Errorf("--set must be KEY=VALUE, but number %d has no =", i+1) // its text may hold a secret
		}
		uris = append(uris, "yaml:"+strings.ReplaceAll(strings.TrimSpace(key), ".", confmap.KeyDelimiter)+": "+strings.TrimSpace(value))
	}
	return uris, nil
}

func (f *configFlags) resolve(ctx context.Context) (*confmap.Conf, error) {
	uris, err := f.locations()
	if err != nil {
		return nil, err
	}
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: uris, ProviderFactories: providers(), DefaultScheme: "env", ConverterFactories: []confmap.ConverterFactory{confmap.NewConverterFactory(newNamer)},
	})
	if err != nil {
		return nil, err
	}
	conf, err := resolver.Resolve(ctx)
	return conf, errors.Join(err, resolver.Shutdown(ctx))
}

// sampling returns how the configuration's headroom receiver reads the host. Nothing is started.
func (f *configFlags) sampling(ctx context.Context) (cfg node.Config, hostName string, err error) {
	conf, err := f.resolve(ctx)
	if err != nil {
		return cfg, "", err
	}
	id, ok := hostReceiver(conf, headroomreceiver.NewFactory().Type())
	if !ok {
		return cfg, "", errors.New("the configuration has no headroom receiver: to add a file to the built-in one, put --config builtin:default first")
	}
	return standalone.Sampling(ctx, conf, id)
}

// hostReceiver returns the first of a type, by name, that is in a pipeline, or else the first that is configured.
func hostReceiver(conf *confmap.Conf, kind component.Type) (component.ID, bool) {
	ids := slices.DeleteFunc(configured(conf, "receivers"), func(id component.ID) bool { return id.Type() != kind })
	if len(ids) == 0 {
		return component.ID{}, false
	}
	slices.SortFunc(ids, func(a, b component.ID) int { return strings.Compare(a.Name(), b.Name()) })
	runs := func(id component.ID) bool {
		return slices.ContainsFunc(configured(conf, "service::pipelines"), func(pipeline component.ID) bool {
			return len(listed(conf, keyOf("service::pipelines", pipeline, "receivers"), func(other component.ID) bool { return other == id })) > 0
		})
	}
	return ids[max(slices.IndexFunc(ids, runs), 0)], true
}
