package watch

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
)

// witness sees an exporter's HTTP requests, and changes nothing. The exporters take a login page for a success, and
// that for remote write tries again by itself, for minutes, with no word of it.
type witness struct {
	component.StartFunc
	component.ShutdownFunc
	export *export
	next   http.RoundTripper
}

// witnessed returns an HTTP exporter's settings with one. They are a copy, since traces have none.
func witnessed(cfg component.Config) component.Config {
	switch c := cfg.(type) {
	case *otlphttpexporter.Config:
		own := *c
		addMiddleware(&own.ClientConfig.Middlewares)
		return &own
	case *prometheusremotewriteexporter.Config:
		own := *c
		addMiddleware(&own.HTTP.Middlewares)
		return &own
	}
	return cfg
}

func (w witness) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
		return witness{export: w.export, next: next}, nil
	}, nil
}

func (w witness) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.next.RoundTrip(req)
	switch {
	case err != nil:
		w.export.heard(reply{fault: err.Error()})
	case resp.StatusCode/100 == 2:
		// Most redirects turn the request into a GET, with no data. Some frameworks call an empty answer HTML.
		isPage := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") && resp.ContentLength != 0
		w.export.heard(reply{swallowed: isPage || req.Method != http.MethodPost})
	case resp.StatusCode/100 != 3:
		w.export.heard(reply{fault: fmt.Sprint("HTTP status ", resp.StatusCode)})
	}
	return resp, err
}

// reply is how the latest HTTP request went.
type reply struct {
	fault     string
	swallowed bool // it was answered as a success, by something that is no backend
}
