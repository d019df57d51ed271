package main

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

const (
	expiryKey     = "exporters::prometheus_lite::metric_expiration"
	builtinExpiry = 25 * time.Second
	yarnInterval  = 30 * time.Second // that receiver's default
)

// expiry keeps a slow receiver's series at /metrics from one scrape to the next. It changes only the built-in expiry.
type expiry struct{}

func newExpiry(confmap.ConverterSettings) confmap.Converter { return expiry{} }

func (expiry) Convert(_ context.Context, conf *confmap.Conf) error {
	if conf.Get(expiryKey) != builtinExpiry.String() {
		return nil
	}
	longest := builtinExpiry
	receivers, _ := conf.Get("receivers").(map[string]any)
	for id := range receivers {
		text, _ := conf.Get("receivers::" + id + "::collection_interval").(string)
		interval, err := time.ParseDuration(text)
		if kind, _, _ := strings.Cut(id, "/"); err != nil && kind == "yarn" {
			interval = yarnInterval
		}
		longest = max(longest, interval*3/2)
	}
	return conf.Merge(confmap.NewFromStringMap(map[string]any{expiryKey: longest.String()}))
}
