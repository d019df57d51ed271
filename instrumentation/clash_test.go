package instrumentation_test

import (
	"errors"
	"log"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

// handleErrors collects what OpenTelemetry's error handler is given.
func handleErrors(t *testing.T) *[]error {
	var errs []error
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { errs = append(errs, err) }))
	t.Cleanup(func() { otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Print(err) })) })
	return &errs
}

func wantComplaints(t *testing.T, got *[]error, want ...string) {
	t.Helper()
	if len(*got) != len(want) {
		t.Fatalf("the handler got %v, want %q", *got, want)
	}
	for i, err := range *got {
		if !strings.Contains(err.Error(), want[i]) {
			t.Errorf("the handler got %v, want %s", err, want[i])
		}
	}
	*got = nil
}

func newMonitor(t *testing.T, name string, provider metric.MeterProvider) *dispatcher.Monitor {
	t.Helper()
	m, err := dispatcher.New(name, dispatcher.WithMeterProvider(provider))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func newTracker(t *testing.T, cluster string, provider metric.MeterProvider, gpus float64) *capacity.Tracker {
	t.Helper()
	tracker, err := capacity.New(capacity.WithMeterProvider(provider), capacity.WithCluster(cluster))
	if err := errors.Join(err, tracker.SetNode(capacity.Node{ID: "n", Capacity: capacity.Resources{capacity.GPU: gpus}})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracker.Close() })
	return tracker
}

// wrapped cannot be compared.
type wrapped struct {
	metric.MeterProvider
	_ []int
}

func TestTwoMonitorsOfOneNameSaySo(t *testing.T) {
	complaints := handleErrors(t)
	provider, reader := readertest.New(t)
	other, _ := readertest.New(t)
	first := newMonitor(t, "a", provider)
	newMonitor(t, "b", provider)
	newMonitor(t, "a", other)
	newMonitor(t, "a", noop.NewMeterProvider())
	newMonitor(t, "a", noop.NewMeterProvider())
	newTracker(t, "a", provider, 1)
	reader.Values()
	wantComplaints(t, complaints)

	second := newMonitor(t, "a", wrapped{MeterProvider: provider})
	wantComplaints(t, complaints, `dispatcher "a": two Monitors of one MeterProvider have this name`)
	reader.Values()
	if err := errors.Join(first.Close(), second.Close()); err != nil {
		t.Fatal(err)
	}
	newMonitor(t, "a", provider)
	wantComplaints(t, complaints)
}

func TestATrackerThatIsNeverClosedGoesWithItsProvider(t *testing.T) {
	provider, _ := readertest.New(t)
	if _, err := capacity.New(capacity.WithMeterProvider(provider)); err != nil {
		t.Fatal(err)
	}
	dropped := weak.Make(provider)
	if runtime.GC(); dropped.Value() != nil {
		t.Error("the provider is still in memory")
	}
}

func TestTrackersAreToldApartByTheirCluster(t *testing.T) {
	complaints := handleErrors(t)
	provider, reader := readertest.New(t)
	newTracker(t, "", provider, 1)
	east := newTracker(t, "east", provider, 2)
	newTracker(t, "west", provider, 4)
	want := readertest.Values{"default gpu": 1, "east default gpu": 2, "west default gpu": 4}
	if diff := cmp.Diff(want, reader.Values().Under("headroom.cluster.capacity ")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if err := east.Close(); err != nil {
		t.Fatal(err)
	}
	newTracker(t, "east", provider, 2)
	wantComplaints(t, complaints)

	newTracker(t, "", provider, 1)
	newTracker(t, "west", provider, 1)
	wantComplaints(t, complaints, `cluster name "", so their series are merged: tell them apart with WithCluster`, `cluster name "west"`)
}
