package doctor

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// advice is a remedy in terms of an exporter's settings.
type advice struct {
	text string
	// variables do the same for an exporter that the environment asks for. No other reads them.
	variables string
}

func (a advice) given(to route) string {
	if to.readsVariables && a.variables != "" {
		return a.text + ", or " + a.variables
	}
	return a.text
}

const (
	remedyProtocol = "check the protocol against the port: as a rule gRPC is on 4317, and HTTP on 4318"
	remedyBackend  = "look in the backend's own log"
	remedyNetwork  = "check that the backend is running and that no firewall lies between"
)

var adviceCredentials = advice{"check the exporter's headers or auth", "OTEL_EXPORTER_OTLP_HEADERS"}

// transportFaults are told by their text, which is all that gRPC keeps of them. The first that matches counts.
var transportFaults = []struct {
	text   *regexp.Regexp
	advice advice
}{
	{regexp.MustCompile(`invalid header field|header key .* contains`), advice{"a header's name or value has a character that is not allowed, such as a space in a name or a line break: correct the exporter's headers", "OTEL_EXPORTER_OTLP_HEADERS"}},
	{regexp.MustCompile(`HTTP response to HTTPS client|does not look like a TLS handshake`), advice{text: "the backend does not use TLS: write http:// in the endpoint, and for an otlp_grpc exporter in a file set tls.insecure: true"}},
	{regexp.MustCompile(`no application protocol|ALPN`), advice{text: remedyProtocol}},
	{regexp.MustCompile(`remote error: tls`), advice{"the backend refuses the TLS handshake: check tls.cert_file and tls.key_file", "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY"}},
	{regexp.MustCompile(`x509:`), advice{"check the backend's certificate and name, and give its authority in tls.ca_file", "OTEL_EXPORTER_OTLP_CERTIFICATE"}},
	{regexp.MustCompile(`connection refused`), advice{text: "nothing listens there: start the backend, or correct the endpoint's host and port"}},
	{regexp.MustCompile(`no such host|produced zero addresses|lookup `), advice{text: "the endpoint's host name does not resolve: correct it, or check DNS"}},
	{regexp.MustCompile(`^no answer within`), advice{text: remedyNetwork + ", or raise --timeout"}},
	{regexp.MustCompile(`(?i)deadline ?exceeded|Client\.Timeout`), advice{remedyNetwork + "; if it is only slow, raise the exporter's timeout", "OTEL_EXPORTER_OTLP_TIMEOUT"}},
	{regexp.MustCompile(`(?i)timeout|timed out|unreachable|no route`), advice{text: remedyNetwork}},
	// A gRPC server speaks first, so what an HTTP client makes of one depends on when it hears that.
	{regexp.MustCompile(`failed to make an HTTP request|malformed HTTP|readLoop|connection error|server preface|unexpected HTTP status|content-type|connection reset|broken pipe|EOF`), advice{text: remedyProtocol + ", and whether it wants TLS"}},
}

// diagnose returns what one request's outcome means.
func diagnose(err error, r route) finding {
	if err == nil {
		return finding{state: ok}
	}
	f := finding{state: failing, cause: strings.Replace(err.Error(), "Permanent error: ", "", 1), remedy: remedyBackend}
	var notServed bool
	reply, replied := errors.AsType[replyError](err)
	switch code := status.Code(err); {
	case errors.As(err, new(startError)):
		f.remedy = "the collector would not start: correct the exporter's settings"
	case replied:
		f.cause, notServed = reply.Error(), reply.notServed()
		f.state, f.remedy = reply.verdict(r)
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		f.remedy = adviceCredentials.given(r)
	case code == codes.Unimplemented:
		f.remedy, notServed = "the server does not take this signal over OTLP: check the endpoint, and the backend's settings", true
	default:
		for _, fault := range transportFaults {
			if fault.text.MatchString(f.cause) {
				f.remedy = fault.advice.given(r)
				break
			}
		}
	}
	if notServed && r.followsMetrics {
		f.state, f.remedy = unavailable, "the backend takes no logs, so it gets no endings: set OTEL_EXPORTER_OTLP_LOGS_ENDPOINT to one that does, or OTEL_LOGS_EXPORTER=none"
	}
	return f
}

func (e replyError) notServed() bool {
	return e.code == http.StatusNotFound || e.code == http.StatusMethodNotAllowed || e.code == http.StatusNotImplemented
}

func (e replyError) verdict(r route) (_ state, remedy string) {
	switch {
	case e.code == http.StatusUnauthorized || e.code == http.StatusForbidden:
		return failing, adviceCredentials.given(r)
	case keepsBody(e.code):
		return unavailable, "the collector follows this redirect, but doctor asks only the configured server: set the endpoint to the new address"
	case e.code/100 == 3:
		return failing, "such a redirect drops the data: set the endpoint to the final address, with any credentials that it needs"
	case e.notServed() || e.code/100 == 2:
		return failing, "check the endpoint's port and path, and that the backend's receiver is turned on"
	case strings.Contains(e.text, "HTTPS"):
		return failing, "the backend wants TLS: write https:// in the endpoint"
	case e.code == http.StatusUnsupportedMediaType:
		return failing, remedyProtocol
	}
	return failing, remedyBackend
}
