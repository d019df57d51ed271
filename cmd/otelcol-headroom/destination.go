package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"
)

const (
	protocolGRPC  = "grpc"
	protocolProto = "http/protobuf"
	protocolJSON  = "http/json"

	grpcPort = "4317"
	httpPort = "4318"
)

// destination is where the standard OTEL_EXPORTER_OTLP_* variables ask one signal to be sent.
type destination struct {
	signal   pipeline.Signal
	url      *url.URL
	protocol string
	headers  map[string]string
	// The files of the CA's certificate, and of our own certificate and key.
	caFile, certFile, keyFile string
}

// destinationFrom returns nil if no endpoint is set.
func destinationFrom(getenv func(string) string, signal pipeline.Signal) (*destination, error) {
	own := ownPrefix(signal)
	setting := func(name string) (key, value string) {
		if key = own + name; getenv(key) == "" {
			key = "OTEL_EXPORTER_OTLP_" + name
		}
		return key, strings.TrimSpace(getenv(key))
	}
	endpointKey, endpoint := setting("ENDPOINT")
	if endpoint == "" {
		return nil, nil
	}
	if !strings.Contains(endpoint, "://") {
		scheme := "https://"
		if _, insecure := setting("INSECURE"); strings.EqualFold(insecure, "true") {
			scheme = "http://"
		}
		endpoint = scheme + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s must be an http or https URL, such as http://gateway:%s", endpointKey, httpPort)
	}
	d := &destination{signal: signal, url: u}

	protocolKey, protocol := setting("PROTOCOL")
	switch d.protocol = protocol; protocol {
	case protocolGRPC, protocolProto, protocolJSON:
	case "":
		if d.protocol = protocolProto; u.Port() == grpcPort {
			d.protocol = protocolGRPC
		}
	default:
		return nil, fmt.Errorf("%s must be %s, %s or %s, not %q", protocolKey, protocolGRPC, protocolProto, protocolJSON, protocol)
	}
	if d.protocol != protocolGRPC && !strings.HasPrefix(endpointKey, own) {
		d.url = u.JoinPath("v1", signal.String())
	}

	headersKey, headers := setting("HEADERS")
	if d.headers, err = parseHeaders(headers); err != nil {
		return nil, fmt.Errorf("%s: %w", headersKey, err)
	}
	_, d.caFile = setting("CERTIFICATE")
	_, d.certFile = setting("CLIENT_CERTIFICATE")
	_, d.keyFile = setting("CLIENT_KEY")
	return d, nil
}

func ownPrefix(signal pipeline.Signal) string {
	return "OTEL_EXPORTER_OTLP_" + strings.ToUpper(signal.String()) + "_"
}

// logsDestinationFrom returns nil unless the variables give logs another destination than the metrics'.
func logsDestinationFrom(getenv func(string) string) (*destination, error) {
	apart := getenv(ownPrefix(pipeline.SignalMetrics)+"ENDPOINT") != ""
	for _, name := range []string{"ENDPOINT", "PROTOCOL", "HEADERS", "INSECURE", "CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"} {
		apart = apart || getenv(ownPrefix(pipeline.SignalLogs)+name) != ""
	}
	if !apart || logsAreOff(getenv) {
		return nil, nil
	}
	return destinationFrom(getenv, pipeline.SignalLogs)
}

// parseHeaders reads "a=1,b=x%20y". Its errors leave the text out, since it may hold a secret.
func parseHeaders(list string) (map[string]string, error) {
	headers := map[string]string{}
	for i, entry := range strings.Split(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, encoded, ok := strings.Cut(entry, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if name = strings.TrimSpace(name); !ok || name == "" || err != nil {
			return nil, fmt.Errorf("entry %d must be name=value, with the value percent-encoded", i+1)
		}
		headers[name] = value
	}
	return headers, nil
}

// isSelf recognises the built-in configuration's own receiver, to which every batch would be sent round for ever.
func (d *destination) isSelf(getenv func(string) string) bool {
	port := d.url.Port()
	if port != cmp.Or(getenv("HEADROOM_OTLP_GRPC_PORT"), grpcPort) && port != cmp.Or(getenv("HEADROOM_OTLP_HTTP_PORT"), httpPort) {
		return false
	}
	bound := strings.Trim(getenv(bindHostVariable), "[]")
	own := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "::", bound}
	if net.ParseIP(bound).IsUnspecified() {
		own = append(own, hostAliases()...)
	}
	return slices.ContainsFunc(own, func(name string) bool { return strings.EqualFold(name, d.url.Hostname()) })
}

// hostAliases returns this host's name and addresses, as far as they are known without asking DNS.
func hostAliases() []string {
	name, _ := os.Hostname()
	short, _, _ := strings.Cut(name, ".")
	aliases := []string{name, short}
	addrs, _ := net.InterfaceAddrs()
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok {
			aliases = append(aliases, network.IP.String())
		}
	}
	return aliases
}

// addedTo returns what must be merged into conf for its pipeline to export here too.
func (d *destination) addedTo(conf *confmap.Conf) *confmap.Conf {
	// The resolver would expand ${...} in these values.
	literal := strings.NewReplacer("$", "$$").Replace
	headers := map[string]any{}
	for name, value := range d.headers {
		headers[name] = literal(value)
	}
	exporter := map[string]any{
		"headers": headers,
		"tls": map[string]any{
			"insecure": d.url.Scheme == "http", "ca_file": literal(d.caFile), "cert_file": literal(d.certFile), "key_file": literal(d.keyFile),
		},
		// gRPC servers refuse more than 4 MiB by default, which is about 1,000 containers.
		"sending_queue": map[string]any{"batch": map[string]any{"sizer": "items", "min_size": 1, "max_size": 8192, "flush_timeout": "200ms"}},
	}
	name := "otlp_http"
	switch d.protocol {
	case protocolGRPC:
		name = "otlp_grpc"
		port := cmp.Or(d.url.Port(), map[string]string{"http": "80", "https": "443"}[d.url.Scheme])
		exporter["endpoint"] = d.url.Scheme + "://" + literal(net.JoinHostPort(d.url.Hostname(), port))
	case protocolJSON:
		exporter["encoding"] = "json"
		fallthrough
	default:
		exporter[d.signal.String()+"_endpoint"] = literal(d.url.String())
		if strings.HasSuffix(d.url.Path, "v1/metrics") && d.signal == pipeline.SignalMetrics {
			exporter["logs_endpoint"] = literal(d.url.JoinPath("../logs").String())
		}
	}
	if d.signal == pipeline.SignalLogs {
		return confmap.NewFromStringMap(map[string]any{"exporters::" + name + "/" + ownLogsExporter: exporter})
	}
	const pipelineExporters = metricsPipeline + "::exporters"
	exporters, _ := conf.Get(pipelineExporters).([]any)
	return confmap.NewFromStringMap(map[string]any{"exporters::" + name: exporter, pipelineExporters: append(exporters, name)})
}
