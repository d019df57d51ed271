// Package httpserver runs a component's HTTP server from its start to its shutdown.
package httpserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"

	"github.com/otel-headroom/headroom/internal/common/ticking"
)

// Validate refuses an endpoint that is not host:port, such as an empty one, which would listen everywhere.
func Validate(cfg *confighttp.ServerConfig) error {
	_, port, err := net.SplitHostPort(cfg.NetAddr.Endpoint)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil && cfg.NetAddr.Transport != confignet.TransportTypeUnix {
		return fmt.Errorf("endpoint is %q, want host:port", cfg.NetAddr.Endpoint)
	}
	return nil
}

// Server is a component.Component.
type Server struct {
	Config    *confighttp.ServerConfig
	Telemetry component.TelemetrySettings
	Handler   http.Handler
	// Upkeep is called once a second while it serves.
	Upkeep func()

	upkeep  ticking.Loop
	server  *http.Server // nil until started
	serving sync.WaitGroup
}

// Start listens, and serves in the background.
func (s *Server) Start(ctx context.Context, host component.Host) error {
	server, err := s.Config.ToServer(ctx, host.GetExtensions(), s.Telemetry, s.Handler)
	if err != nil {
		return err
	}
	listener, err := s.Config.ToListener(ctx)
	if err != nil {
		return err
	}
	s.server = server
	s.upkeep.Start(s.Upkeep)
	s.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewPermanentErrorEvent(err))
		}
	})
	return nil
}

// Shutdown does not wait for clients: a browser's spare connection would hold it up for seconds.
func (s *Server) Shutdown(context.Context) error {
	if s.server == nil {
		return nil
	}
	defer s.serving.Wait()
	s.upkeep.Stop()
	return s.server.Close()
}
