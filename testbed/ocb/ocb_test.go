//go:build ocb

// Package ocb_test builds a user's own collector, outside the checkout, as the docs say to.
package ocb_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const page = "docs/configuration.md"

// build runs the documented command on a manifest, and returns the binary.
func build(t *testing.T, manifest string) string {
	dir := t.TempDir()
	harness.Must(t, os.Symlink(harness.Checkout(), filepath.Join(dir, "headroom")))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte(manifest), 0o644))
	builder := exec.Command("sh", "-ec", harness.Block(t, page, "sh", "cmd/builder"))
	builder.Dir = dir
	if out, err := builder.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "my-collector/my-collector")
}

// run builds the documented manifest, as edited, and starts the result on a host with one container and a GPU of each make.
func run(t *testing.T, edit *strings.Replacer) (*harness.Collector, *harness.Sink) {
	host := recording.MadeUp(t, 4)
	host.SetGroup("docker/"+recording.ID(1), 11, 0)
	sys := gputest.NewSysfs(t, host.Root)
	sys.AddAMD(0x19, gputest.MI210())
	sys.Plug("0000:3b:00.0", "0x10de", "0x2330", "0x030200", "nvidia")
	driver := gputest.Build(t, &gputest.Host{GPUs: []*gputest.GPU{gputest.H100(0)}})
	return harness.Scrape(t, "headroom", "collection_interval: 1s\nroot_path: "+host.Root+"\ngpu: {library_path: "+driver.Library+"}",
		harness.Options{Binary: build(t, edit.Replace(harness.Block(t, page, "yaml", "dist:")))})
}

func TestTheDocumentedManifest(t *testing.T) {
	_, sink := run(t, strings.NewReplacer())
	points := sink.Await(t, "the GPUs", func(p metricstest.Points) bool { return len(p.Select("hw.gpu.memory.limit")) == 2 })
	points.Want(t, 11, "container.cpu.time")
	points.Want(t, 2, "headroom.node.capacity", "headroom.resource.type", "gpu")
}

func TestWithoutCgo(t *testing.T) {
	collector, sink := run(t, strings.NewReplacer("cgo_enabled: true", ""))
	points := sink.Await(t, "the AMD card", func(p metricstest.Points) bool { return p.Has("hw.gpu.memory.limit") })
	points.Want(t, 11, "container.cpu.time")
	points.Want(t, 68702699520, "hw.gpu.memory.limit", "hw.vendor", "AMD")
	collector.WaitLog(t, "dist.cgo_enabled: true")
}
