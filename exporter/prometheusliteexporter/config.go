package prometheusliteexporter

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/otel-headroom/headroom/internal/common/httpserver"
	"github.com/otel-headroom/headroom/internal/common/setting"
)

// Config holds the exporter's settings.
type Config struct {
	// ServerConfig has the endpoint, and the collector's usual TLS and authentication settings.
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`
	// MetricExpiration is how long a series is served after its last point. A service's
	// is served for at least one and a half of its own intervals.
	MetricExpiration time.Duration `mapstructure:"metric_expiration"`

	_ struct{} // so that fields can be added
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	err := errors.Join(httpserver.Validate(&c.ServerConfig), setting.HasUnit("metric_expiration", c.MetricExpiration))
	if c.MetricExpiration <= 0 {
		err = errors.Join(err, fmt.Errorf("metric_expiration is %v, want more than 0", c.MetricExpiration))
	}
	return err
}
