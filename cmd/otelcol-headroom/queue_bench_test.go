package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

type extensions map[component.ID]component.Component

func (e extensions) GetExtensions() map[component.ID]component.Component { return e }

// BenchmarkDurableQueue gives the growth of the queue's file for each scrape of 1,000 containers, while the backend is down.
func BenchmarkDurableQueue(b *testing.B) {
	plain, detailed := withoutDetail(scrapeOf(b, 1000)), withDetail(withoutDetail(scrapeOf(b, 1000)))
	for name, md := range map[string]pmetric.Metrics{"20 series": plain, "40 series": detailed} {
		b.Run(name, func(b *testing.B) {
			const scrapes = 100
			down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
			defer down.Close()
			all, err := components()
			require.NoError(b, err)
			dir, id := b.TempDir(), component.MustNewID("file_storage")
			files, otlp := all.Extensions[id.Type()], all.Exporters[component.MustNewType("otlp_http")]
			storage, err := files.Create(b.Context(), extensiontest.NewNopSettings(files.Type()), configure(b, files, map[string]any{"directory": dir}))
			require.NoError(b, err)
			e, err := otlp.CreateMetrics(b.Context(), exportertest.NewNopSettings(otlp.Type()), configure(b, otlp, map[string]any{
				"endpoint": down.URL, "sending_queue": map[string]any{"storage": id.String(), "num_consumers": 1},
			}))
			require.NoError(b, err)
			require.NoError(b, e.Start(b.Context(), extensions{id: storage}))
			for range scrapes {
				require.NoError(b, e.ConsumeMetrics(b.Context(), md))
			}
			require.NoError(b, e.Shutdown(b.Context()))
			entries, err := os.ReadDir(dir)
			require.NoError(b, err)
			require.Len(b, entries, 1)
			file, err := entries[0].Info()
			require.NoError(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(file.Size())/scrapes/(1<<20), "MiB/scrape")
		})
	}
}
