package node

import (
	"context"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/gpu/amd"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const interval = 10 * time.Second

func configFor(root string) Config {
	return Config{
		Root: root, Partition: "default", CPU: account.CPUShare{Percentage: 100}, Limit: 1000, NameTimeout: time.Second,
		Endings: true, Owners: account.OwnerRules{Limit: 100, ExpireAfter: time.Hour}, OwnersBy: OwnerNames{true, true, true, true},
		Want: Want{Want: cgroup.Want{Throttling: true, OOMKills: true, Pressure: true, Limits: true}},
		GPU:  gpu.Options{Vendors: []gpu.Vendor{amd.New(amd.Config{})}, Patience: time.Second},
	}
}

func start(t *testing.T, cfg Config) *Sampler {
	s := Start(cfg, zap.NewNop())
	t.Cleanup(func() { s.Close(context.Background()) })
	return s
}

// sumOf returns the host's figures for a resource in its own partition.
func sumOf(s Snapshot, r account.Resource) account.Row {
	return s.Sums[slices.IndexFunc(s.Sums, func(row account.Row) bool { return row.Resource == r && row.Partition == s.Host.Partition })]
}

func dockerGroup(n int) string { return "system.slice/docker-" + recording.ID(n) + ".scope" }
