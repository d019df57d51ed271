//go:build gateway

package gateway_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
)

// The OTLP receiver's default limits.
const (
	mostOverHTTP = 20 << 20
	mostOverGRPC = 4 << 20
)

func (g gateway) dial(t *testing.T) *grpc.ClientConn {
	conn, err := grpc.NewClient(g.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (g gateway) postGzipped(t *testing.T, path string, body []byte) (status int) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(body)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	req, err := http.NewRequest(http.MethodPost, "http://"+g.HTTPAddr+path, &packed)
	require.NoError(t, err)
	req.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"gzip"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestAReportRefusedForItsSizeMarksTheSums(t *testing.T) {
	padded := func(size int) pmetricotlp.ExportRequest {
		md := report("large", "x", 4, time.Now())
		md.ResourceMetrics().At(0).Resource().Attributes().PutStr("padding", strings.Repeat("x", size))
		return pmetricotlp.NewExportRequestFromMetrics(md)
	}
	body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(padded(mostOverHTTP).Metrics())
	require.NoError(t, err)
	overGRPC := func(options ...grpc.CallOption) func(*testing.T, gateway) {
		return func(t *testing.T, g gateway) {
			_, err := pmetricotlp.NewGRPCClient(g.dial(t)).Export(t.Context(), padded(mostOverGRPC), options...)
			require.ErrorContains(t, err, "larger than max")
		}
	}
	for name, send := range map[string]func(*testing.T, gateway){
		"HTTP": func(t *testing.T, g gateway) {
			require.NotEqual(t, http.StatusOK, g.post(http.DefaultClient, body).status)
		},
		"HTTP with gzip": func(t *testing.T, g gateway) {
			require.Equal(t, http.StatusBadRequest, g.postGzipped(t, "/v1/metrics", body))
		},
		"gRPC":           overGRPC(),
		"gRPC with gzip": overGRPC(grpc.UseCompressor(grpcgzip.Name)),
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t)
			g.send(report("a", "x", 8, time.Now()))
			send(t, g)
			require.Eventually(t, func() bool { return g.dropped("oversize") == 1 }, 10*time.Second, 20*time.Millisecond)
			assert.Equal(t, map[string]string{"x": "≥ 8"}, g.cpusOnPage())
			assert.Contains(t, g.page(), "Reports are being refused for their size")
		})
	}
}

func TestRefusalsThatHoldNoReportLeaveTheSumsWhole(t *testing.T) {
	g, logs := start(t), plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(strings.Repeat("x", mostOverHTTP))
	_, err := plogotlp.NewGRPCClient(g.dial(t)).Export(t.Context(), plogotlp.NewExportRequestFromLogs(logs))
	require.ErrorContains(t, err, "larger than max")
	body, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
	require.NoError(t, err)
	require.Equal(t, http.StatusBadRequest, g.postGzipped(t, "/v1/logs", body))
	require.Equal(t, http.StatusBadRequest, g.postGzipped(t, "/v1/metrics", []byte("no protobuf")))

	g.send(report("a", "x", 8, time.Now()))
	g.shows("x", 8, "after logs that were too large, and noise")
	assert.Zero(t, g.dropped("oversize"))
}

func TestTheLimitOnSizeCanBeRaised(t *testing.T) {
	g := start(t, "--set=receivers.otlp.protocols.grpc.max_recv_msg_size_mib=16")
	md := report("large", "x", 4, time.Now())
	addResource(md, "padding", strings.Repeat("x", mostOverGRPC))
	_, err := pmetricotlp.NewGRPCClient(g.dial(t)).Export(t.Context(), pmetricotlp.NewExportRequestFromMetrics(md))
	require.NoError(t, err)
	g.shows("x", 4, "with the limit raised")
}
