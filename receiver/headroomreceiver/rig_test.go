package headroomreceiver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/gpu/nvidia"
	"github.com/otel-headroom/headroom/internal/testkit/configtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// Attribute keys, spelt out so that the tests do not take them from the code.
const (
	byID        = "container.id"
	byType      = "headroom.resource.type"
	byPartition = "headroom.partition"
)

const noGPULibrary = "/no/such/libnvidia-ml.so.1"

// The first GPU monitor makes channels for the whole process, which must not belong to a synctest bubble.
func init() {
	m := gpu.Start(gpu.Options{Vendors: []gpu.Vendor{nvidia.New(nvidia.Config{Library: noGPULibrary})}, Root: "/", Patience: time.Second, Log: zap.NewNop().Sugar()})
	m.Begin()
	m.Wait(context.Background())
	m.Close(context.Background())
}

func loadConfig(settings string) (*Config, error) {
	return configtest.Load(createDefaultConfig().(*Config), settings)
}

// rig drives a scraper by hand. Under testing/synctest its rates are exact.
type rig struct {
	t       *testing.T
	scraper *hostScraper
	logs    *observer.ObservedLogs
}

func newRig(t *testing.T, root, settings string) *rig {
	t.Helper()
	cfg, err := loadConfig(settings)
	if err != nil {
		t.Fatal(err)
	}
	cfg.RootPath = root
	if cfg.GPU.LibraryPath == defaultGPUConfig().LibraryPath {
		cfg.GPU.LibraryPath = noGPULibrary // the same result on a machine that has GPUs
	}
	core, logs := observer.New(zap.InfoLevel)
	set := receivertest.NewNopSettings(metadata.Type)
	set.Logger = zap.New(core)
	s, err := newHostScraper(cfg, set)
	if err == nil {
		err = s.start(t.Context(), componenttest.NewNopHost())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return &rig{t, s, logs}
}

// try scrapes once. Any error must be a partial one.
func (r *rig) try() (metricstest.Points, error) {
	r.t.Helper()
	md, err := r.scraper.scrape(r.t.Context())
	if err != nil && !errors.As(err, new(scrapererror.PartialScrapeError)) {
		r.t.Fatalf("this error would discard the batch: %v", err)
	}
	points := metricstest.Flatten(md)
	points.WantSound(r.t)
	return points, err
}

func (r *rig) scrape() metricstest.Points {
	r.t.Helper()
	points, err := r.try()
	if err != nil {
		r.t.Fatal(err)
	}
	return points
}

func (r *rig) scrapeAfter(d time.Duration) metricstest.Points {
	r.t.Helper()
	time.Sleep(d)
	return r.scrape()
}

// withoutOwners leaves out the counters that outlive their containers.
func withoutOwners(points metricstest.Points) metricstest.Points {
	return slices.DeleteFunc(slices.Clone(points), func(p metricstest.Point) bool { return strings.HasPrefix(p.Name, "headroom.owner.") })
}

func (r *rig) logged(text string) []observer.LoggedEntry {
	return r.logs.FilterMessageSnippet(text).All()
}
