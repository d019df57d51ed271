package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/doctor"
)

func newDoctorCommand(collector otelcol.CollectorSettings) *cobra.Command {
	var config configFlags
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, its sources, this host and the backends",
		Long: "Print each source's state and remedy, the cgroup layout, the privileges that are lacking, and whether each backend answers.\n" +
			"Run it with the collector's user, variables and configuration. It opens no port, and sends a backend only an empty request.\n" +
			"It exits with 1 if something is failing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if timeout <= 0 {
				return fmt.Errorf("--timeout must be above 0, not %v", timeout)
			}
			if collector.ConfigProviderSettings.ResolverSettings.URIs, err = config.locations(); err != nil {
				return err
			}
			plain, err := components()
			if err != nil {
				return err
			}
			variables := map[string]string{}
			for _, to := range askedFor() {
				variables[to.exporterName()] = to.variable
			}
			log.SetOutput(io.Discard) // net/http would write there what a server sends out of turn
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return doctor.Run(ctx, doctor.Settings{Collector: collector, Components: plain, EndpointVariables: variables, Timeout: timeout}, os.Stdout)
		},
	}
	config.addTo(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "How long to wait for a backend, or a source on this host. A scheduler has its receiver's timeout")
	return cmd
}
