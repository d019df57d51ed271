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
	"go.uber.org/zap/zapcore"
)

// version is set by the linker.
var version = "devel"

func providers() []confmap.ProviderFactory {
	return []confmap.ProviderFactory{
		envprovider.NewFactory(), fileprovider.NewFactory(), withEmptyKeys(yamlprovider.NewFactory()),
		confmap.NewProviderFactory(newBuiltin), withEmptyKeys(confmap.NewProviderFactory(newConfigFile)),
	}
}

// converters complete the merged configuration, in this order. No port is tried unless willRun says so.
func converters(willRun func() bool) []confmap.ConverterFactory {
	var all []confmap.ConverterFactory
	for _, create := range []confmap.CreateConverterFunc{newPorts(willRun), newMemoryLimit, newNamer, newExpiry, newRemoteWriteLabels, newLogsFollower, newPatience, newSignpost} {
		all = append(all, confmap.NewConverterFactory(create))
	}
	return all
}

func main() {
	// This is known once the arguments are parsed, which is before the configuration is read.
	var isSubcommand bool
	willRun := func() bool { return !isSubcommand }
	settings := otelcol.CollectorSettings{
		BuildInfo: component.BuildInfo{Command: "otelcol-headroom", Description: "Headroom's OpenTelemetry collector", Version: version},
		Factories: func() (otelcol.Factories, error) { return withOwnResource(factories()) },
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			ProviderFactories: providers(), ConverterFactories: converters(willRun),
		}},
		LoggingOptions: []zap.Option{sayNoLogsOnce(), showWarningsUnless(willRun)},
	}
	cmd := otelcol.NewCommand(settings)
	cmd.Long = help
	cmd.AddCommand(newTopCommand(), newDoctorCommand(settings))
	for _, each := range append(cmd.Commands(), cmd) {
		if config := each.Flags().Lookup("config"); config != nil {
			config.Value = configFlag{config.Value}
		}
		shortenHelp(each)
	}
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		isSubcommand = cmd.HasParent()
		// The default goes in the flag, because a lone --set would replace ResolverSettings.URIs.
		if config := cmd.Flags().Lookup("config"); config != nil && !config.Changed {
			return config.Value.Set(defaultURI)
		}
		return nil
	}
	if cmd.Execute() != nil {
		os.Exit(1) // cobra has printed the error
	}
}

// showWarningsUnless has validate print the configuration's warnings, which the collector holds back for a log that only a run opens.
func showWarningsUnless(willRun func() bool) zap.Option {
	return zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		if willRun() {
			return core
		}
		format := zapcore.EncoderConfig{LevelKey: "level", MessageKey: "message", EncodeLevel: zapcore.LowercaseLevelEncoder}
		return zapcore.NewCore(zapcore.NewConsoleEncoder(format), os.Stderr, zapcore.WarnLevel)
	})
}
