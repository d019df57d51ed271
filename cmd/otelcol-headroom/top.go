package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/top"
)

func newTopCommand() *cobra.Command {
	var config configFlags
	var once, asJSON bool
	var interval time.Duration
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show this host's capacity, owners and containers",
		Long: "Show what this host has, and what each owner and container is granted and uses. It reads the host as the configuration's\n" +
			"headroom receiver would, and opens no port. On a terminal it refreshes until you press q; otherwise it prints once.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			const shortest = 100 * time.Millisecond // the kernel counts the host's CPU time in hundredths of a second
			if interval < shortest {
				return fmt.Errorf("--interval must be at least %v, not %v", shortest, interval)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			cfg, hostName, err := config.sampling(ctx)
			if err != nil {
				return err
			}
			host := top.Watch(ctx, cfg, hostName, interval)
			defer host.Close()
			if !once && !asJSON && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb" {
				return top.Show(ctx, host, os.Stdin, os.Stdout)
			}
			report, err := host.Named(ctx)
			if err != nil {
				return err
			} else if asJSON {
				return report.WriteJSON(os.Stdout)
			}
			return report.WriteText(os.Stdout)
		},
	}
	config.addTo(cmd)
	cmd.Flags().BoolVar(&once, "once", false, "Print once and exit, even on a terminal")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print once, as JSON")
	cmd.Flags().DurationVar(&interval, "interval", time.Second, "The time over which use is measured, and between refreshes")
	return cmd
}
