package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestExportsBeforeItExits(t *testing.T) {
	var received bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(&received, r.Body); err != nil {
			t.Error(err)
		}
	}))
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", server.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_COMPRESSION", "none")
	err := run(t.Context())
	server.Close()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"headroom.dispatcher.events", "node_added", "headroom.cluster.capacity"} {
		if !bytes.Contains(received.Bytes(), []byte(want)) {
			t.Errorf("%s was not exported", want)
		}
	}
}
