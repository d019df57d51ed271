package instrumentation_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

func TestImportsOnlyTheOpenTelemetryAPI(t *testing.T) {
	allowed := regexp.MustCompile(`^([a-z0-9/]+` + // the standard library
		`|go\.opentelemetry\.io/otel(/attribute|/metric)?` +
		`|github\.com/otel-headroom/headroom/(semconv|instrumentation/internal/series))$`)
	for _, goos := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-f", `{{join .Imports "\n"}}`, "./...", "../semconv")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+goos), os.Stderr
		out, err := list.Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("%s: go list printed %q, with error %v", goos, out, err)
		}
		for _, path := range strings.Fields(string(out)) {
			if !allowed.MatchString(path) {
				t.Errorf("%s: the SDK imports %s", goos, path)
			}
		}
	}
}

// A process hands its early instruments to the first global provider only.
var global struct {
	provider metric.MeterProvider
	collect  func() readertest.Values
}

// Libraries often start to measure before main has set up telemetry.
func TestGlobalProviderMayComeLater(t *testing.T) {
	m, monitorErr := dispatcher.New("d", dispatcher.WithDurationHistogram())
	tracker, trackerErr := capacity.New()
	if err := errors.Join(monitorErr, trackerErr, tracker.SetNode(capacity.Node{ID: "n", Capacity: capacity.Resources{capacity.GPU: 8}})); err != nil {
		t.Fatal(err)
	}
	m.Begin("a").End()

	if global.provider == nil {
		provider, reader := readertest.New(t)
		global.provider, global.collect = provider, reader.Values
	}
	complaints := handleErrors(t)
	newMonitor(t, "twin", nil)
	newMonitor(t, "twin", global.provider)
	otel.SetMeterProvider(global.provider)
	m.Begin("a").End()
	got := global.collect()
	if got["headroom.dispatcher.events d a"] != 2 || got["headroom.dispatcher.event.duration.count d a"] == 0 || got["headroom.cluster.capacity default gpu"] != 8 {
		t.Errorf("collected %v", got)
	}

	wantComplaints(t, complaints, `dispatcher "twin": two Monitors`)

	if err := errors.Join(m.Close(), tracker.Close()); err != nil {
		t.Fatal(err)
	}
	for key := range global.collect() {
		if !strings.Contains(key, ".event.duration.") && !strings.HasSuffix(key, " twin") {
			t.Errorf("%s is still there after Close", key)
		}
	}
}
