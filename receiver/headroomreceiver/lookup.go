package headroomreceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/account"
)

// LookupConfig selects the sources of containers' names and grants.
type LookupConfig struct{}

func defaultLookupConfig() LookupConfig { return LookupConfig{} }

// description is what is known of a container beyond its readings. It is zero for a new incarnation.
type description struct {
	resource  pcommon.Resource
	partition string
	// granted needs only one of CPU and VCore: the scraper converts.
	granted account.Amounts
	// withheld keeps the container's own series back. It still counts in the node's sums.
	withheld bool
}

// lookupSource gives containers their names, partitions and grants.
type lookupSource struct{ *environment }

func newLookupSource(env *environment) *lookupSource { return &lookupSource{environment: env} }

func (*lookupSource) start(context.Context, component.Host) error { return nil }
func (*lookupSource) shutdown(context.Context) error              { return nil }
func (*lookupSource) statuses() []sourceStatus                    { return nil }

// describe brings the description of each of cgroups.containers up to date, after
// their counters and the GPUs were read, and returns the host's partition.
// cgroups.tree.Settings gives the own settings of c.Scope.Group, its Parent or c.Scope.Payload.
func (l *lookupSource) describe(_ context.Context, cgroups *cgroupSource, _ *gpuSource) (partition string) {
	for _, c := range cgroups.containers {
		if c.partition != "" {
			continue
		}
		c.partition = l.cfg.Partition
		rb := l.mb.NewResourceBuilder()
		rb.SetHostName(l.hostName)
		rb.SetContainerID(c.ID)
		rb.SetContainerRuntimeName(string(c.Runtime))
		rb.SetHeadroomPartition(c.partition)
		rb.SetProcessLinuxCgroup(c.Path)
		if c.PodUID != "" {
			rb.SetK8sPodUID(c.PodUID)
			rb.SetHeadroomK8sQosClass(c.QoS)
		}
		c.resource = rb.Emit()
	}
	return l.cfg.Partition
}
