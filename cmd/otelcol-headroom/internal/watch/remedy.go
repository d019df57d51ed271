package watch

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/health"
)

// TakesNoLogs finds, in an OTLP exporter's error, a backend that has no such service.
var TakesNoLogs = regexp.MustCompile(`/v1/logs\S* responded with HTTP Status Code (404|405|501)|code = Unimplemented .*LogsService`)

// NoLogsRemedy is what to do about that.
const NoLogsRemedy = "set OTEL_EXPORTER_OTLP_LOGS_ENDPOINT to one that does, or OTEL_LOGS_EXPORTER=none"

const swallowedRemedy = "a web page or a redirect answers in the backend's place: correct the endpoint, or give it credentials"

// answer finds the status in the error of an OTLP or a remote write exporter.
var answer = regexp.MustCompile(`HTTP [sS]tatus (?:Code )?(\d{3})|code = ([A-Za-z]+) desc`)

// diagnose returns a fixed text for an exporter's error, whose own may hold a token or anything that a backend said.
func diagnose(cause string) (health.State, string) {
	const (
		credentials = "check the credentials in the exporter's headers, which OTEL_EXPORTER_OTLP_HEADERS sets for OTLP"
		address     = "check the endpoint's path, its port and the protocol"
		seeLog      = "the collector's log has its reason"
	)
	if TakesNoLogs.MatchString(cause) {
		return health.Unavailable, "the backend takes no logs, so it gets no endings: " + NoLogsRemedy
	}
	var code string
	for _, m := range answer.FindAllStringSubmatch(cause, 2) { // an HTTP status comes wrapped in a gRPC one
		if m[1] != "" {
			return health.Failing, "the backend answers HTTP " + m[1] + ": " + cmp.Or(map[string]string{"401": credentials, "403": credentials, "404": address, "405": address, "415": address}[m[1]], seeLog)
		} else if code == "" {
			code = m[2]
		}
	}
	for _, known := range []struct{ sign, remedy string }{
		{"connection refused", "the backend refuses connections: start it, or correct the endpoint"},
		{"no such host", "the backend's name is not found: correct the endpoint"},
		{"produced zero addresses", "the backend's name is not found: correct the endpoint"},
		{"x509:", "the backend's certificate is not trusted: name its CA, as in OTEL_EXPORTER_OTLP_CERTIFICATE"},
		{"tls:", "TLS fails: check the endpoint's scheme, and any client certificate"},
		{"HTTP response to HTTPS", "TLS fails: check the endpoint's scheme, and any client certificate"},
		{"deadline exceeded", "the backend does not answer in time: check it and the network, or raise the timeout"},
		{"Client.Timeout", "the backend does not answer in time: check it and the network, or raise the timeout"},
		{"no space left", "the disk is full: free some of it"},
	} {
		if strings.Contains(cause, known.sign) {
			return health.Failing, known.remedy
		}
	}
	switch code {
	case "Unauthenticated", "PermissionDenied":
		return health.Failing, "the backend answers " + code + ": " + credentials
	case "Unimplemented":
		return health.Failing, "the backend answers " + code + ": " + address
	}
	return health.Failing, "sending fails: " + seeLog
}
