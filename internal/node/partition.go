package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/semconv"
)

// home follows the host's own partition.
type home struct {
	// fallback stands until poll has given a name. It is empty if the partition is unknown until then.
	fallback string
	// poll is nil if the partition is fixed.
	poll           *lookup.Poll[string]
	source, remedy string
}

func followHome(resolver *lookup.Resolver, cfg *Config) home {
	switch {
	case cfg.PartitionFile != "":
		read := func(context.Context) (string, error) { return readPartition(cfg.PartitionFile) }
		return home{
			fallback: cfg.Partition, poll: lookup.NewPoll(resolver, lookup.Pace{Interval: 10 * time.Second, Retry: 10 * time.Second}, read),
			source: "partition_file", remedy: "write the partition's name, on one line, to partition_file",
		}
	case cfg.Node.Name != "" && cfg.Partition == semconv.DefaultPartition:
		// A new node is often labelled a moment after it joins.
		return home{
			poll:   lookup.NewPoll(resolver, lookup.Pace{Interval: 2 * time.Minute, Retry: time.Minute, First: 2 * time.Second}, cfg.Node.Pool),
			source: kubernetes.APISource, remedy: "the host's partition is read from its node: check kubernetes.node_name, and that the token may get nodes",
		}
	}
	return home{fallback: cfg.Partition}
}

// read returns the last good name, which may be empty, and the status of its source.
func (h home) read(ctx context.Context) (string, []health.Status) {
	if h.poll == nil {
		return h.fallback, nil
	}
	name, err := h.poll.Latest(ctx)
	if name = cmp.Or(name, h.fallback); name == "" && err == nil {
		return "", []health.Status{{Source: h.source, State: health.Unavailable, Remedy: "the host's partition is still being read"}}
	}
	return name, []health.Status{health.Of(h.source, err, h.remedy)}
}

func readPartition(path string) (string, error) {
	data, err := fetch.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what it cannot decode is refused below
	name := strings.TrimSpace(string(data))
	if name == "" || name != platform.CleanText(name) || strings.Contains(name, "\n") {
		return "", fmt.Errorf("read %s: want a partition's name on one line, of at most %d bytes", path, platform.MaxText)
	}
	return name, nil
}
