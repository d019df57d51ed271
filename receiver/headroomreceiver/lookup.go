package headroomreceiver

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// description is what is known of a container beyond its readings. It is zero for a new incarnation.
type description struct {
	resource  pcommon.Resource
	partition string
	// granted needs only one of CPU and VCore: the scraper converts.
	granted account.Amounts
	// withheld keeps the container's own series back. It still counts in the node's sums.
	withheld bool

	names    *lookup.Names // those that resource was built from
	scrapes  int
	settings lookup.Cgroup
	seen     settingsCue // in the last scrape
}

// lookupSource gives containers their names, partitions and grants.
type lookupSource struct {
	*environment
	resolver *lookup.Resolver // nil until start

	// These buffers are reused from scrape to scrape.
	containers []lookup.Container
	gpus       []lookup.GPU

	failing  map[string]bool
	nameless map[workload.Runtime]string // the remedies not yet logged
}

func newLookupSource(env *environment) *lookupSource {
	return &lookupSource{environment: env, failing: map[string]bool{}, nameless: map[workload.Runtime]string{}}
}

func (l *lookupSource) start(ctx context.Context, _ component.Host) error {
	cfg, err := l.cfg.lookups(ctx, l.root)
	if err != nil {
		return err
	}
	l.resolver = lookup.New(cfg)
	unless := func(configured bool, runtime workload.Runtime, remedy string) {
		if !configured {
			l.nameless[runtime] = remedy
		}
	}
	unless(cfg.DockerSocket != "", workload.Docker, "set docker.socket, or let the collector read docker.data_root")
	unless(cfg.PodmanSocket != "", workload.Podman, "set podman.socket, or let the collector see the host's /proc")
	unless(cfg.Kubelet.URL != "", workload.Kubernetes, "set kubernetes.kubelet, or let the collector see the host's /var/log/containers")
	unless(len(cfg.Scontrol) > 0, workload.Slurm, "set slurm.scontrol, which also gives each job its own partition")
	return nil
}

func (l *lookupSource) shutdown(ctx context.Context) {
	if l.resolver != nil {
		l.resolver.Close(ctx)
	}
}

// statuses also logs each source once when it starts to fail.
func (l *lookupSource) statuses() []sourceStatus {
	var statuses []sourceStatus
	failing := map[string]bool{}
	for _, h := range l.resolver.Health() {
		if h.Err == nil {
			statuses = append(statuses, sourceStatus{h.Source, sourceOK, ""})
			continue
		}
		statuses = append(statuses, sourceStatus{h.Source, sourceFailing, h.Remedy})
		if failing[h.Source] = true; !l.failing[h.Source] {
			l.set.Logger.Warn("A source of names and grants is failing", zap.String("source", h.Source), zap.Error(h.Err), zap.String("remedy", h.Remedy))
		}
	}
	l.failing = failing
	return statuses
}

// describe brings the description of each of cgroups.containers up to date, after
// their counters and the GPUs were read, and returns the host's partition.
func (l *lookupSource) describe(ctx context.Context, cgroups *cgroupSource, gpus *gpuSource) (partition string) {
	l.containers = l.containers[:0]
	for _, c := range cgroups.containers {
		if c.settingsDue() {
			c.readSettings(cgroups.tree, cgroups.reader)
		}
		l.containers = append(l.containers, lookup.Container{Identity: c.Identity, Incarnation: uint64(c.incarnation), Cgroup: c.settings})
	}
	l.gpus = l.gpus[:0]
	for i := range gpus.reading.Devices {
		d := &gpus.reading.Devices[i]
		l.gpus = append(l.gpus, lookup.GPU{
			UUID: d.UUID, Index: d.Index, Minor: d.Minor,
			MIG: d.Parent != "", Profile: d.Profile, MIGIndex: d.MIGIndex, GPUInstance: d.GPUInstance, Cards: float64(d.Size),
		})
	}
	l.resolver.Describe(ctx, l.containers, l.gpus)

	// On a host with no GPU, a grant of none is not worth a point for each container.
	capacity, known := gpus.reading.Capacity.Get()
	anyGPU := !known || capacity > 0 || slices.ContainsFunc(l.containers, func(c lookup.Container) bool { return c.Grants.GPUs.Or(0) > 0 })
	partition = cmp.Or(l.resolver.Partition(), l.cfg.Partition)
	for i, c := range cgroups.containers {
		d := &l.containers[i]
		c.withheld = d.Held
		c.granted = account.Amounts{
			account.CPU: account.Amount(d.Grants.CPU), account.VCore: d.Grants.VCores, account.Memory: account.Amount(d.Grants.Memory),
		}
		if anyGPU {
			c.granted[account.GPU] = d.Grants.GPUs
		}
		if own := cmp.Or(d.Names.Partition, partition); c.names != d.Names || c.partition != own {
			c.names, c.partition = d.Names, own
			c.resource = l.resourceOf(c)
		}
		if !c.withheld && !isNamed(c.names) {
			l.explainNameless(c.Runtime)
		}
	}
	return partition
}

func isNamed(n *lookup.Names) bool { return n.Container != "" || n.Pod != "" || n.JobName != "" }

// explainNameless logs a runtime's remedy once, unless a name for another of its containers shows that none is needed.
func (l *lookupSource) explainNameless(runtime workload.Runtime) {
	remedy, ok := l.nameless[runtime]
	if !ok {
		return
	}
	delete(l.nameless, runtime)
	if !slices.ContainsFunc(l.containers, func(c lookup.Container) bool { return c.Identity.Runtime == runtime && isNamed(c.Names) }) {
		l.set.Logger.Info("Some containers have no name", zap.String("runtime", string(runtime)), zap.String("remedy", remedy))
	}
}

// settingsDue reports whether to read the settings again. Where cgroups are polled
// a write does not show at once, so they are also read when a limit changes, and
// in a container's second scrape: a runtime writes them after it makes the cgroup.
func (c *container) settingsDue() bool {
	g, before := c.Scope.Group, c.seen
	c.seen = settingsCue{g.Edits, lookup.Limits{CPU: c.stats.CPULimit, Memory: c.stats.MemoryLimit}}
	if c.mayBeInPod() {
		c.seen.edits += g.Parent.Edits
	}
	if c.Scope.Payload != nil {
		c.seen.edits += c.Scope.Payload.Edits
	}
	c.scrapes++
	return c.scrapes <= 2 || c.seen != before
}

// settingsCue changes when a container's settings may have.
type settingsCue struct {
	edits  uint32
	limits lookup.Limits // the effective ones
}

func (c *container) readSettings(tree *cgroup.Tree, reader *cgroup.Reader) {
	g := c.Scope.Group
	own := reader.Settings(g)
	c.settings = lookup.Cgroup{Own: limitsIn(own), CPUSet: own.Cpuset, Shares: own.Shares, Weight: own.Weight}
	if c.Scope.Payload != nil {
		inner := reader.Settings(c.Scope.Payload)
		c.settings.Own = lookup.Limits{CPU: cmp.Or(inner.Quota, own.Quota), Memory: cmp.Or(inner.MemoryLimit, own.MemoryLimit)}
	}
	if c.mayBeInPod() {
		c.settings.Parent = limitsIn(reader.Settings(g.Parent))
	}
	// On v1, a cpuset that nobody narrowed is a copy of the root's.
	if c.Runtime == workload.Slurm && own.Cpuset == reader.Settings(tree.Root()).Cpuset {
		c.settings.CPUSet = measure.Opt[measure.CPUs]{}
	}
}

func (c *container) mayBeInPod() bool {
	return c.Runtime == workload.Kubernetes || c.Runtime == workload.Podman
}

func limitsIn(s cgroup.Settings) lookup.Limits {
	return lookup.Limits{CPU: s.Quota, Memory: s.MemoryLimit}
}

func (l *lookupSource) resourceOf(c *container) pcommon.Resource {
	rb, n := l.mb.NewResourceBuilder(), c.names
	ifKnown := func(set func(string), value string) {
		if value != "" {
			set(value)
		}
	}
	rb.SetHostName(l.hostName)
	rb.SetContainerID(c.ID)
	rb.SetContainerRuntimeName(string(c.Runtime))
	rb.SetHeadroomPartition(c.partition)
	rb.SetProcessLinuxCgroup(c.Path)
	ifKnown(rb.SetContainerName, n.Container)
	ifKnown(rb.SetContainerImageName, n.Image)
	ifKnown(rb.SetHeadroomQueue, n.Queue)
	ifKnown(rb.SetUserName, n.User)
	ifKnown(rb.SetUserID, n.UserID)
	ifKnown(rb.SetHeadroomJobID, n.JobID)
	ifKnown(rb.SetHeadroomJobName, n.JobName)
	ifKnown(rb.SetHeadroomJobAccount, n.Account)
	ifKnown(rb.SetHeadroomJobArrayID, n.ArrayID)
	ifKnown(rb.SetHeadroomTaskName, n.Task)
	if c.Runtime == workload.Kubernetes {
		rb.SetK8sPodUID(c.PodUID)
		rb.SetHeadroomK8sQosClass(c.QoS)
		ifKnown(rb.SetK8sPodName, n.Pod)
		ifKnown(rb.SetK8sNamespaceName, n.Namespace)
		ifKnown(rb.SetK8sContainerName, n.Container)
	}
	if n.Sandbox {
		rb.SetHeadroomContainerSandbox(true)
	}
	resource := rb.Emit()
	for _, label := range n.Labels {
		resource.Attributes().PutStr("container.label."+label.Key, label.Value)
	}
	return resource
}
