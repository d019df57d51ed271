package main

import (
	"net/url"
	"os"
	"testing"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"

	"github.com/otel-headroom/headroom/receiver/yarnreceiver"
)

// resolve returns the built-in configuration with an addition merged over it.
func resolve(t *testing.T, addition string) *confmap.Conf {
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:               []string{defaultURI, "yaml:" + addition},
		ProviderFactories:  []confmap.ProviderFactory{envprovider.NewFactory(), yamlprovider.NewFactory(), confmap.NewProviderFactory(newBuiltin)},
		ConverterFactories: []confmap.ConverterFactory{confmap.NewConverterFactory(newExpiry)},
	})
	if err != nil {
		t.Fatal(err)
	}
	conf, err := resolver.Resolve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return conf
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
	if d := yarnreceiver.NewFactory().CreateDefaultConfig().(*yarnreceiver.Config).ControllerConfig.CollectionInterval; d != yarnInterval {
		t.Errorf("the yarn receiver's interval is %v", d)
	}
	t.Setenv("INTERVAL", "2m")
	for addition, want := range map[string]string{
		"{}":                      "25s",
		"receivers: {yarn/a: {}}": "45s",
		"receivers: {yarn: {collection_interval: 5s}}":                                   "25s",
		`receivers: {headroom: {collection_interval: "${env:INTERVAL}"}}`:                "3m0s",
		"{receivers: {yarn: {}}, exporters: {prometheus_lite: {metric_expiration: 5s}}}": "5s",
	} {
		if got := resolve(t, addition).Get(expiryKey); got != want {
			t.Errorf("%s gives %v, want %s", addition, got, want)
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
		t.Setenv(bindHostVariable, bound)
		if d.isSelf(os.Getenv) != want {
			t.Errorf("bound to %q: want %v", bound, want)
		}
	}
}
