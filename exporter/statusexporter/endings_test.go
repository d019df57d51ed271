package statusexporter

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/metadata"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

// ended returns the record of a container that was last seen now. Its resource is as batch takes it.
func ended(resource string, attributes ...func(pcommon.Map)) plog.Logs {
	ld := plog.NewLogs()
	rl := ld.ResourceLogs().AppendEmpty()
	batch("@ " + resource).ResourceMetrics().At(0).Resource().CopyTo(rl.Resource())
	record := rl.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.SetEventName("headroom.container.end")
	record.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	for _, put := range attributes {
		put(record.Attributes())
	}
	return ld
}

func recordOf(ld plog.Logs) plog.LogRecord {
	return ld.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
}

func endWith[T int | float64 | bool | string](name string, value T) func(pcommon.Map) {
	return func(m pcommon.Map) { _ = m.PutEmpty("headroom.end." + name).FromRaw(value) } // it takes each of these types
}

func (r rig) endings() []string {
	return lines(r.page().Endings.Rows, func(e view.Ending) string { return e.Name })
}

func TestAnEndingAsText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.AddLogs(ended("host.name=a container.id=3 container.runtime.name=slurm .job.id=3 .job.array_id=2_7 .job.name=fold user.name=alice",
			endWith("duration", 9000), endWith("final", true), endWith("oom_kills", 2.0), endWith("cpu.efficiency", 0.25), endWith("gpu.efficiency", 1),
			endWith("memory.working_set_peak", 3<<30), endWith("memory.peak", 4<<30), endWith("memory.allocated", float64(4<<30)), endWith("memory.limit", 5<<30)))
		r.AddLogs(ended("host.name=b container.id=odd", endWith("final", false), endWith("oom_suspected", true), endWith("memory.peak", 1024),
			endWith("duration", -1), endWith("oom_kills", math.NaN()), endWith("cpu.efficiency", math.Inf(1)), endWith("gpu.efficiency", "high")))
		time.Sleep(5 * time.Minute)
		const (
			killed = "fold OOM kill × 2 a slurm 2_7 user alice 5 min ago final reading 2.5 h 25% 3 GiB of 4 GiB granted limit 5 GiB 100%"
			odd    = "odd OOM kill suspected b no named owner 5 min ago reading not final N/A N/A 1 KiB with cache N/A"
		)
		assert.Contains(t, r.text(t, "/"), killed+" "+odd)
		assert.NotContains(t, r.text(t, "/"), "Waiting for metrics")
		for _, target := range []string{"/?host=a", "/?q=ALICE+2_7", "/?host=a&container=3"} {
			assert.Contains(t, r.text(t, target), killed, target)
			assert.NotContains(t, r.text(t, target), "odd", target)
		}
		assert.Contains(t, r.text(t, "/?host=a&container=3"), "This container has ended.")
		assert.Contains(t, r.text(t, "/?host=b&container=3"), "No container with this id is reporting.")
	})
}

func TestAFloodOfEndingsLeavesTheOOMKills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.AddLogs(ended("container.id=killed", endWith("oom_kills", 1)))
		r.AddLogs(ended("container.id=suspect", endWith("oom_kills", 0), endWith("oom_suspected", true)))
		for i := range 3000 {
			time.Sleep(time.Second)
			r.AddLogs(ended(fmt.Sprint("container.id=", i)))
		}
		assert.Equal(t, []string{"killed", "suspect", "2999", "2998", "2997", "2996", "2995", "2994", "2993", "2992"}, r.endings())
		assert.Equal(t, 1002, r.page().Endings.Total())
		time.Sleep(24*time.Hour - time.Second)
		assert.Equal(t, []string{"2999", "2998"}, r.endings())
	})
}

func TestWhichRecordsAreEndings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, twice, unnamed, other := newRig(), ended("host.name=a container.id=c"), ended("container.id=unnamed"), ended("container.id=other")
		recordOf(unnamed).SetEventName("")
		recordOf(unnamed).Body().SetStr("headroom.container.end")
		recordOf(other).SetEventName("")
		recordOf(other).Body().SetStr("a line of some log")
		for _, ld := range []plog.Logs{twice, ended("host.name=b container.id=c"), unnamed, other, twice} {
			r.AddLogs(ld)
		}
		time.Sleep(time.Second)
		r.AddLogs(ended("host.name=a container.id=c")) // it was restarted
		assert.Equal(t, []string{"c", "c", "c", "unnamed"}, r.endings())
		assert.Zero(t, testing.AllocsPerRun(10, func() { r.AddLogs(other) }))
	})
}

func TestEitherPipelineOrBothShareOneServer(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	f, cfg, set := NewFactory(), createDefaultConfig().(*Config), exportertest.NewNopSettings(metadata.Type)
	cfg.ServerConfig.NetAddr.Endpoint = free.Addr().String()
	// Each round is a reload.
	for _, with := range []struct{ metrics, logs bool }{{true, true}, {true, false}, {false, true}, {true, true}} {
		var parts []component.Component
		if with.metrics {
			e, err := f.CreateMetrics(t.Context(), set, cfg)
			require.NoError(t, err)
			require.NoError(t, e.ConsumeMetrics(t.Context(), batch(busy("running"))))
			parts = append(parts, e)
		}
		if with.logs {
			e, err := f.CreateLogs(t.Context(), set, cfg)
			require.NoError(t, err)
			require.NoError(t, e.ConsumeLogs(t.Context(), ended("container.id=over")))
			parts = append(parts, e)
		}
		for _, part := range parts {
			require.NoError(t, part.Start(t.Context(), componenttest.NewNopHost()))
		}
		resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + free.Addr().String())
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, with.metrics, bytes.Contains(body, []byte("container=running")), "%+v", with)
		assert.Equal(t, with.logs, bytes.Contains(body, []byte("container=over")), "%+v", with)
		for _, part := range parts {
			require.NoError(t, part.Shutdown(t.Context()))
		}
	}
}
