package main

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"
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
	signal      pipeline.Signal
	variable    string // the one that gives the endpoint
	url         *url.URL
	protocol    string
	headers     map[string]string
	compression string
	timeout     time.Duration // 0 for none
	// The files of the CA's certificate, and of our own certificate and key.
	caFile, certFile, keyFile string
}

// destinationFrom returns nil if no endpoint is set.
func destinationFrom(env otlpEnvironment) (*destination, error) {
	endpointKey, endpoint := env.text("ENDPOINT")
	if endpoint == "" {
		return nil, nil
	}
	if !strings.Contains(endpoint, "://") {
		scheme := "https://"
		if env.choice("INSECURE", "true", "false") == "true" {
			scheme = "http://"
		}
		endpoint = scheme + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s must be an http or https URL, such as http://gateway:%s", endpointKey, httpPort)
	}
	d := &destination{signal: env.signal, variable: endpointKey, url: u, compression: cmp.Or(env.choice("COMPRESSION", "gzip", "none"), "gzip"), timeout: env.timeout()}
	if d.protocol = env.choice("PROTOCOL", protocolGRPC, protocolProto, protocolJSON); d.protocol == "" {
		if d.protocol = protocolProto; u.Port() == grpcPort {
			d.protocol = protocolGRPC
		}
	}
	if d.protocol != protocolGRPC && !strings.HasPrefix(endpointKey, ownPrefix(env.signal)) {
		d.url = u.JoinPath("v1", env.signal.String())
	}

	headersKey, headers := env.text("HEADERS")
	if d.headers, err = parseHeaders(headers); err != nil {
		return nil, fmt.Errorf("%s: %w", headersKey, err)
	}
	_, d.caFile = env.text("CERTIFICATE")
	_, d.certFile = env.text("CLIENT_CERTIFICATE")
	_, d.keyFile = env.text("CLIENT_KEY")
	return d, nil
}

// destinationsFrom returns the metrics' destination, if there is one, and that of the logs, if it is another.
func destinationsFrom(getenv func(string) string, log *zap.Logger) ([]*destination, error) {
	ignored := map[string]string{}
	forMetrics, err := destinationFrom(otlpEnvironment{getenv, pipeline.SignalMetrics, ignored})
	if err != nil {
		return nil, err
	}
	var forLogs *destination
	if logsGoApart(getenv) && !logsAreOff(getenv) {
		// These variables may have been set for other programs, and must not cost the metrics.
		if forLogs, err = destinationFrom(otlpEnvironment{getenv, pipeline.SignalLogs, ignored}); err != nil {
			log.Warn("Endings go with the metrics, since their own destination is not valid", zap.Error(err))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(ignored)) {
		log.Warn("Ignoring " + key + ": " + ignored[key])
	}
	return slices.DeleteFunc([]*destination{forMetrics, forLogs}, func(d *destination) bool { return d == nil }), nil
}

// askedFor returns the environment's destinations, in silence: the built-in configuration reports what is wrong with them.
func askedFor() []*destination {
	destinations, _ := destinationsFrom(os.Getenv, zap.NewNop())
	return destinations
}

// logsGoApart reports whether the variables ask for logs to be sent otherwise than the metrics.
func logsGoApart(getenv func(string) string) bool {
	names := []string{"ENDPOINT", "COMPRESSION", "TIMEOUT", "PROTOCOL", "HEADERS", "INSECURE", "CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"}
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.TrimSpace(getenv(ownPrefix(pipeline.SignalMetrics)+name)+getenv(ownPrefix(pipeline.SignalLogs)+name)) != ""
	})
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

func (d *destination) port() string {
	return cmp.Or(d.url.Port(), map[string]string{"http": "80", "https": "443"}[d.url.Scheme])
}

func (d *destination) exporterName() string {
	name := "otlp_http"
	if d.protocol == protocolGRPC {
		name = "otlp_grpc"
	}
	if d.signal == pipeline.SignalLogs {
		name += "/" + ownLogsExporter
	}
	return name
}

// endpointSetting returns the exporter's key that says where to send, and its value.
func (d *destination) endpointSetting() (key, value string) {
	if d.protocol == protocolGRPC {
		return "endpoint", d.url.Scheme + "://" + net.JoinHostPort(d.url.Hostname(), d.port())
	}
	return d.signal.String() + "_endpoint", d.url.String()
}

func (d *destination) exporter() listener {
	return listener{section: "exporters", name: d.exporterName()}
}

// isIn reports whether conf has the destination's exporter, and not one of the user's own with the same name.
func (d *destination) isIn(conf *confmap.Conf) bool {
	key, endpoint := d.endpointSetting()
	return conf.Get(d.exporter().componentKey()+"::"+key) == endpoint
}

// literal keeps the resolver from expanding ${...} in a value.
func literal(value string) string { return strings.ReplaceAll(value, "$", "$$") }

// addedTo returns what must be merged into conf for its pipeline to export here too.
func (d *destination) addedTo(conf *confmap.Conf) *confmap.Conf {
	headers := map[string]any{}
	for name, value := range d.headers {
		headers[name] = literal(value)
	}
	key, endpoint := d.endpointSetting()
	exporter := map[string]any{
		key: literal(endpoint), "headers": headers, "compression": d.compression, "timeout": d.timeout.String(),
		"tls": map[string]any{
			"insecure": d.url.Scheme == "http", "ca_file": literal(d.caFile), "cert_file": literal(d.certFile), "key_file": literal(d.keyFile),
		},
		// gRPC servers refuse more than 4 MiB by default, which is about 1,000 containers.
		"sending_queue": map[string]any{"batch": map[string]any{"sizer": "items", "min_size": 1, "max_size": 8192, "flush_timeout": "200ms"}},
	}
	if d.protocol == protocolJSON {
		exporter["encoding"] = "json"
	}
	name := d.exporterName()
	if d.signal == pipeline.SignalLogs {
		return confmap.NewFromStringMap(map[string]any{"exporters::" + name: exporter})
	}
	if d.protocol != protocolGRPC && strings.HasSuffix(d.url.Path, "v1/metrics") {
		exporter["logs_endpoint"] = literal(d.url.JoinPath("../logs").String())
	}
	const pipelineExporters = metricsPipeline + "::exporters"
	exporters, _ := conf.Get(pipelineExporters).([]any)
	return confmap.NewFromStringMap(map[string]any{"exporters::" + name: exporter, pipelineExporters: append(exporters, name)})
}
