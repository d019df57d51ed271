package node

import (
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
)

const partitionRefresh = 10 * time.Second

// partitionFile follows the file that names the host's partition. It is nil if there is none.
type partitionFile struct{ *lookup.Poll[string] }

func followPartitionFile(resolver *lookup.Resolver, path string) *partitionFile {
	if path == "" {
		return nil
	}
	return &partitionFile{lookup.NewPoll(resolver, partitionRefresh, partitionRefresh, func(context.Context) (string, error) { return readPartition(path) })}
}

// read returns the last good name, or "", and the file's status.
func (p *partitionFile) read(ctx context.Context) (string, []health.Status) {
	if p == nil {
		return "", nil
	}
	name, err := p.Latest(ctx)
	return name, []health.Status{health.Of("partition_file", err, "write the partition's name, on one line, to partition_file")}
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
