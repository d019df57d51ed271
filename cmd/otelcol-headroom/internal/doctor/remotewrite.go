package doctor

import (
	"bytes"
	"context"
	"net/http"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
)

// writeNothing sends a remote write with no series, through the exporter's own client.
// The exporter itself would skip such a request, and would open its write-ahead log.
func writeNothing(ctx context.Context, host component.Host, c *prometheusremotewriteexporter.Config) error {
	client, err := c.HTTP.ToClient(ctx, host.GetExtensions(), standalone.Telemetry(zap.NewNop()))
	if err != nil {
		return startError{err}
	}
	defer client.CloseIdleConnections()
	emptySnappyBlock := []byte{0}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.HTTP.Endpoint, bytes.NewReader(emptySnappyBlock))
	if err != nil {
		return startError{err}
	}
	kind, version := "application/x-protobuf", "0.1.0"
	if c.RemoteWriteProtoMsg == "io.prometheus.write.v2.Request" {
		kind, version = kind+";proto="+string(c.RemoteWriteProtoMsg), "2.0.0"
	}
	req.Header.Set("Content-Encoding", "snappy")
	req.Header.Set("Content-Type", kind)
	req.Header.Set("X-Prometheus-Remote-Write-Version", version)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close() // the witness has made an error of any refusal
}
