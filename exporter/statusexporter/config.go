package statusexporter

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
)

// Config holds the exporter's settings.
type Config struct {
	// ServerConfig has the endpoint, and the collector's usual TLS and authentication settings.
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`
	// StaleAfter is how long a value is shown after it arrived. Zero follows each sender's interval.
	StaleAfter time.Duration `mapstructure:"stale_after"`
	// MaxSeries is the most series that are kept.
	MaxSeries int `mapstructure:"max_series"`

	_ struct{} // so that fields can be added
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	var errs []error
	if addr := c.ServerConfig.NetAddr; addr.Transport != confignet.TransportTypeUnix && !isHostPort(addr.Endpoint) {
		errs = append(errs, fmt.Errorf("endpoint is %q, want host:port", addr.Endpoint))
	}
	if c.StaleAfter != 0 && c.StaleAfter < time.Second {
		errs = append(errs, fmt.Errorf("stale_after is %v, want 1s or more, or 0 to follow each sender's interval", c.StaleAfter))
	}
	if c.MaxSeries < 1 {
		errs = append(errs, fmt.Errorf("max_series is %d, want 1 or more", c.MaxSeries))
	}
	return errors.Join(errs...)
}

func isHostPort(endpoint string) bool {
	_, port, err := net.SplitHostPort(endpoint)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}
