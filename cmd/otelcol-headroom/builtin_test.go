package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// resolve returns the built-in configuration with an addition merged over it.
func resolve(t *testing.T, addition string) *confmap.Conf {
	conf, err := resolveWith(t, zap.NewNop(), defaultURI, "yaml:"+addition)
	if err != nil {
		t.Fatal(err)
	}
	return conf
}

func resolveWith(t *testing.T, log *zap.Logger, uris ...string) (*confmap.Conf, error) {
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:               uris,
		ProviderFactories:  providers(),
		ConverterFactories: converters(func() bool { return false }),
		ConverterSettings:  confmap.ConverterSettings{Logger: log},
	})
	if err != nil {
		t.Fatal(err)
	}
	return resolver.Resolve(t.Context())
}

func TestABuiltInConfigurationForEachScheduler(t *testing.T) {
	conf, err := resolveWith(t, zap.NewNop(), "builtin:slurm")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(conf.Get("service::pipelines::metrics::receivers")); got != "[slurm otlp]" || conf.IsSet("receivers::headroom") || !conf.IsSet("receivers::slurm") {
		t.Errorf("the receivers are %s, of %v", got, conf.Get("receivers"))
	}
	for _, uri := range []string{"builtin:Slurm", "builtin:otlp", "builtin:nop", "builtin:"} {
		if _, err := resolveWith(t, zap.NewNop(), uri); err == nil || !strings.Contains(err.Error(), "are default, kubernetes, slurm, yarn") {
			t.Errorf("%s gives %v", uri, err)
		}
	}
}

func TestTheBindHost(t *testing.T) {
	t.Setenv("HEADROOM_STATUS_PORT", "")
	for host, want := range map[string]string{
		"": "localhost:9465", " ": "localhost:9465", "::": "[::]:9465", "[::1]": "[::1]:9465", "0.0.0.0": "0.0.0.0:9465",
	} {
		t.Setenv(bindHostVariable, host)
		if got := resolve(t, "{}").Get("exporters::status::endpoint"); got != want {
			t.Errorf("%q gives %v, want %s", host, got, want)
		}
	}
}

func TestSeriesOutlastTheSlowestReceiver(t *testing.T) {
	t.Setenv("INTERVAL", "2m")
	for addition, want := range map[string]string{
		"{}":                                 "25s",
		"receivers: {yarn/a: {}}":            "45s",
		"receivers: {slurm: }":               "45s",
		"receivers: {nonesuch: {}, '/': {}}": "25s",
		"{receivers: {slurm: {}}, exporters: {prometheus_lite: {metric_expiration: 25s}}}": "25s",
		"receivers: {yarn: {collection_interval: 5s}}":                                     "25s",
		`receivers: {headroom: {collection_interval: "${env:INTERVAL}"}}`:                  "3m0s",
		"{receivers: {yarn: {}}, exporters: {prometheus_lite: {metric_expiration: 5s}}}":   "5s",
	} {
		if got := resolve(t, addition).Get("exporters::prometheus_lite::metric_expiration"); got != want {
			t.Errorf("%s gives %v, want %s", addition, got, want)
		}
	}
}

func TestAnExpiryShorterThanAnIntervalIsPointedOut(t *testing.T) {
	for expiry, want := range map[string]int{"25s": 1, "45s": 0} {
		core, logs := observer.New(zap.WarnLevel)
		if _, err := resolveWith(t, zap.New(core), "builtin:slurm", "yaml:exporters::prometheus_lite::metric_expiration: "+expiry); err != nil || logs.Len() != want {
			t.Errorf("%s gives %v, and logs %v", expiry, err, logs.All())
		}
	}
}

func TestListeningEverywhereMakesTheHostsNameOurOwn(t *testing.T) {
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	d := destination{url: &url.URL{Host: name + ":4318"}}
	for bound, want := range map[string]bool{"0.0.0.0": true, "::": true, "": name == "localhost"} {
		if d.reaches(net.JoinHostPort(cmp.Or(bound, "localhost"), "4318")) != want {
			t.Errorf("bound to %q: want %v", bound, want)
		}
	}
}
