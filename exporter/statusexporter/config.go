package statusexporter

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/otel-headroom/headroom/internal/common/httpserver"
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
	errs := []error{httpserver.Validate(&c.ServerConfig)}
	if c.StaleAfter != 0 && c.StaleAfter < time.Second {
		errs = append(errs, fmt.Errorf("stale_after is %v, want 1s or more, or 0 to follow each sender's interval", c.StaleAfter))
	}
	if c.MaxSeries < 1 {
		errs = append(errs, fmt.Errorf("max_series is %d, want 1 or more", c.MaxSeries))
	}
	return errors.Join(errs...)
}
