package headroomreceiver

import (
	"errors"
	"fmt"
	"time"

	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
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
