// Command otelcol-headroom is an OpenTelemetry collector with Headroom's
// components. With no arguments it reports this host on localhost.
package main

import (
	"os"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
)

// version is set by the linker.
var version = "devel"

func providers() []confmap.ProviderFactory {
	return []confmap.ProviderFactory{envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory(), confmap.NewProviderFactory(newBuiltin)}
}

func main() {
	settings := otelcol.CollectorSettings{
		BuildInfo: component.BuildInfo{Command: "otelcol-headroom", Description: "Headroom's OpenTelemetry collector", Version: version},
		Factories: func() (otelcol.Factories, error) { return withOwnResource(factories()) },
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			ProviderFactories: providers(),
			ConverterFactories: []confmap.ConverterFactory{
				confmap.NewConverterFactory(newNamer), confmap.NewConverterFactory(newExpiry), confmap.NewConverterFactory(newLogsFollower), confmap.NewConverterFactory(newSignpost),
			},
		}},
		LoggingOptions: []zap.Option{sayNoLogsOnce()},
	}
	cmd := otelcol.NewCommand(settings)
	cmd.AddCommand(newTopCommand(), newDoctorCommand(settings))
	// The default goes in the flag, because a lone --set would replace ResolverSettings.URIs.
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if config := cmd.Flags().Lookup("config"); config != nil && !config.Changed {
			return config.Value.Set(defaultURI)
		}
		return nil
	}
	if cmd.Execute() != nil {
		os.Exit(1) // cobra has printed the error
	}
}
