// Package configtest loads a component's settings as the collector does.
package configtest

import "go.opentelemetry.io/collector/confmap"

// Load lays YAML over a component's defaults, and validates the result.
func Load[Config any](defaults *Config, settings string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(settings))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	if err := conf.Unmarshal(defaults); err != nil {
		return nil, err
	}
	return defaults, confmap.Validate(defaults)
}
