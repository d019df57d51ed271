package headroomreceiver

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// OwnersConfig bounds the headroom.owner.* counters.
type OwnersConfig struct {
	// Limit is the most owners with series of their own. An owner counts once in each partition.
	Limit int `mapstructure:"limit"`
	// ZeroFor is how long a new series reads 0 before it shows all that it has counted.
	ZeroFor time.Duration `mapstructure:"zero_for"`
	// ExpireAfter is how long the series of an owner with no container are kept.
	ExpireAfter time.Duration `mapstructure:"expire_after"`

	_ struct{}
}

// Prometheus scrapes once a minute by default.
func defaultOwnersConfig() OwnersConfig {
	return OwnersConfig{Limit: 1000, ZeroFor: 65 * time.Second, ExpireAfter: 15 * time.Minute}
}

func (c *OwnersConfig) check() error {
	errs := []error{setting.HasUnit("owners.zero_for", c.ZeroFor), setting.HasUnit("owners.expire_after", c.ExpireAfter)}
	if c.Limit < 1 {
		errs = append(errs, fmt.Errorf("owners.limit must be at least 1, not %d", c.Limit))
	}
	if c.ZeroFor < 0 || c.ZeroFor > time.Hour {
		errs = append(errs, fmt.Errorf("owners.zero_for must be from 0s to 1h, not %v", c.ZeroFor))
	}
	if c.ExpireAfter <= 0 {
		errs = append(errs, fmt.Errorf("owners.expire_after must be above 0s, not %v", c.ExpireAfter))
	}
	return errors.Join(errs...)
}

// ownerRules has a limit of 0 if no counter is enabled.
func (c *Config) ownerRules() account.OwnerRules {
	if m := &c.Metrics; !m.HeadroomOwnerAllocatedTime.Enabled && !m.HeadroomOwnerUsedTime.Enabled && !m.HeadroomOwnerUnmeasuredTime.Enabled {
		return account.OwnerRules{}
	}
	return account.OwnerRules{Limit: c.Owners.Limit, ZeroFor: c.Owners.ZeroFor, ExpireAfter: c.Owners.ExpireAfter}
}

// ownerNames keeps from the owners a name that the user keeps from the containers.
func (c *Config) ownerNames() node.OwnerNames {
	a := &c.ResourceAttributes
	return node.OwnerNames{User: a.UserName.Enabled, Account: a.HeadroomJobAccount.Enabled, Namespace: a.K8sNamespaceName.Enabled, Queue: a.HeadroomQueue.Enabled}
}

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
