package headroomreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

func (e *emitter) recordOwners(counters []account.OwnerCounter, at pcommon.Timestamp) {
	var owner *account.Owner
	var names []metadata.MetricAttributeOption
	for _, c := range counters {
		if c.Owner != owner {
			owner, names = c.Owner, appendOwnerNames(names[:0], c.Owner)
		}
		receiverStart := e.mb.SwapStartTime(c.Started)
		switch partition, resourceType := owner.Partition, c.Resource.String(); c.Column {
		case account.Allocated:
			e.mb.RecordHeadroomOwnerAllocatedTimeDataPoint(at, c.Value, partition, resourceType, names...)
		case account.Unmeasured:
			e.mb.RecordHeadroomOwnerUnmeasuredTimeDataPoint(at, c.Value, partition, resourceType, names...)
		case account.UsedOfGrant:
			e.mb.RecordHeadroomOwnerUsedTimeDataPoint(at, c.Value, partition, resourceType, metadata.AttributeHeadroomAllocationStateKnown, names...)
		case account.UsedUngranted:
			e.mb.RecordHeadroomOwnerUsedTimeDataPoint(at, c.Value, partition, resourceType, metadata.AttributeHeadroomAllocationStateUnknown, names...)
		}
		e.mb.SwapStartTime(receiverStart)
	}
}

func appendOwnerNames(names []metadata.MetricAttributeOption, owner *account.Owner) []metadata.MetricAttributeOption {
	ifKnown := func(with func(string) metadata.MetricAttributeOption, name string) {
		if name != "" {
			names = append(names, with(name))
		}
	}
	ifKnown(metadata.WithUserNameMetricAttribute, owner.User)
	ifKnown(metadata.WithHeadroomJobAccountMetricAttribute, owner.Account)
	ifKnown(metadata.WithK8sNamespaceNameMetricAttribute, owner.Namespace)
	ifKnown(metadata.WithHeadroomQueueMetricAttribute, owner.Queue)
	if owner.Overflow {
		names = append(names, metadata.WithOtelMetricOverflowMetricAttribute(true))
	}
	if owner.Partition == "" {
		names = append(names, metadata.Without(string(semconv.PartitionKey)))
	}
	return names
}
