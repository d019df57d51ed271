package top

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// Report is what top says. Its JSON is kept from release to release. What is unknown is left out.
type Report struct {
	Host      string    `json:"host"`
	Partition string    `json:"partition,omitempty"`
	Time      time.Time `json:"time"`
	// Interval is the seconds over which CPU and GPU use were measured.
	Interval   measure.Seconds      `json:"interval_seconds"`
	Resources  byResource[capacity] `json:"resources"`
	Owners     []owner              `json:"owners"`
	Containers []container          `json:"containers"`
	Sources    []source             `json:"sources"`
	Problems   []string             `json:"problems"`
}

// byResource has figures in logical CPUs, virtual cores, bytes and cards.
type byResource[T any] struct {
	CPU    T `json:"cpu,omitzero"`
	VCore  T `json:"vcore,omitzero"`
	Memory T `json:"memory,omitzero"`
	GPU    T `json:"gpu,omitzero"`
}

func (b *byResource[T]) of(r account.Resource) *T {
	return [...]*T{account.CPU: &b.CPU, account.VCore: &b.VCore, account.Memory: &b.Memory, account.GPU: &b.GPU}[r]
}

var resources = [...]account.Resource{account.CPU, account.VCore, account.Memory, account.GPU}

// amount is in the unit of its resource type.
type amount struct{ measure.Opt[float64] }

type capacity struct {
	Capacity    amount `json:"capacity,omitzero"`
	Allocatable amount `json:"allocatable,omitzero"`
	Allocated   amount `json:"allocated,omitzero"`
	Used        amount `json:"used,omitzero"`
	SystemUsed  amount `json:"system_used,omitzero"`
	// UnknownGrants counts the containers that are missing from Allocated.
	UnknownGrants int `json:"unknown_grants,omitzero"`
}

type ownerNames struct {
	User      string `json:"user,omitempty"`
	Account   string `json:"account,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Queue     string `json:"queue,omitempty"`
	Partition string `json:"partition,omitempty"`
}

type owner struct {
	ownerNames
	Containers int                 `json:"containers"`
	Resources  byResource[holding] `json:"resources"`
}

type holding struct {
	Allocated amount `json:"allocated,omitzero"`
	Used      amount `json:"used,omitzero"`
	// Idle compares only the grants whose use is measured with the use whose grant is known.
	Idle amount `json:"idle,omitzero"`
}

type container struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Runtime string `json:"runtime"`
	Pod     string `json:"pod,omitempty"`
	JobID   string `json:"job_id,omitempty"`
	ArrayID string `json:"array_id,omitempty"`
	// Remainder marks what lies in a pod or task, and in none of its containers.
	Remainder bool `json:"remainder,omitzero"`
	ownerNames
	Resources byResource[use] `json:"resources"`
}

type use struct {
	Allocated amount `json:"allocated,omitzero"`
	Used      amount `json:"used,omitzero"`
	Limit     amount `json:"limit,omitzero"`
}

type source struct {
	Name   string       `json:"name"`
	State  health.State `json:"state"`
	Remedy string       `json:"remedy,omitempty"`
}

func newReport(host string, s *node.Snapshot, interval time.Duration, cfg *node.Config) *Report {
	r := &Report{
		Host: host, Partition: s.Host.Partition, Time: s.Host.At, Interval: measure.Seconds(interval.Seconds()),
		Resources: sumPartitions(s.Sums), Containers: []container{}, Problems: []string{},
	}
	r.Owners = sumOwners(s.Workloads, cfg, &r.Resources)
	for i := range s.Workloads {
		if w := &s.Workloads[i]; w.Reported {
			r.Containers = append(r.Containers, newContainer(w, namesOf(cfg.OwnerOf(w.Label))))
		}
	}
	slices.SortFunc(r.Containers, func(a, b container) int {
		return cmp.Or(cmp.Compare(b.Resources.CPU.Used.Or(-1), a.Resources.CPU.Used.Or(-1)),
			cmp.Compare(b.Resources.Memory.Used.Or(-1), a.Resources.Memory.Used.Or(-1)), strings.Compare(a.ID, b.ID))
	})
	for _, status := range s.Sources {
		r.Sources = append(r.Sources, source{status.Source, status.State, status.Remedy})
	}
	if err := s.Problems.Err(); err != nil {
		r.Problems = strings.Split(err.Error(), "\n")
	}
	return r
}

// sumPartitions adds the partitions of the host's jobs, which all take up the same capacity.
func sumPartitions(rows []account.Row) (all byResource[capacity]) {
	for _, row := range rows {
		c := all.of(row.Resource)
		c.Capacity, c.Allocatable, c.SystemUsed = c.Capacity.plus(row.Capacity), c.Allocatable.plus(row.Allocatable), c.SystemUsed.plus(row.SystemUsed)
		c.Allocated, c.Used = c.Allocated.plus(row.Allocated), c.Used.plus(row.Used)
		c.UnknownGrants += row.Containers.Or(account.Count{}).GrantUnknown
	}
	return all
}

// sumOwners puts first the owner that leaves the largest share of any of the host's resources idle.
func sumOwners(workloads []node.Workload, cfg *node.Config, host *byResource[capacity]) []owner {
	charges, containers := map[account.Owner]*account.Charge{}, map[account.Owner]int{}
	for i := range workloads {
		w := &workloads[i]
		who, charge := cfg.OwnerOf(w.Label), w.Charge(1, w.Used)
		if charges[who] == nil {
			charges[who] = new(account.Charge)
		}
		if charges[who].Add(&charge); !w.IsHolder {
			containers[who]++
		}
	}
	owners := []owner{}
	for who, c := range charges {
		o := owner{ownerNames: namesOf(who), Containers: containers[who]}
		for _, r := range resources {
			*o.Resources.of(r) = holding{amount{c[account.Allocated][r]}, amount{c[account.UsedOfGrant][r]}.plus(c[account.UsedUngranted][r]), amount{c.Idle(r)}}
		}
		owners = append(owners, o)
	}
	idleShare := func(o *owner) (most measure.Ratio) {
		for _, r := range resources {
			most = max(most, measure.Share(o.Resources.of(r).Idle.Or(0), host.of(r).Capacity.Or(0)).Or(0))
		}
		return most
	}
	slices.SortFunc(owners, func(a, b owner) int {
		return cmp.Or(cmp.Compare(idleShare(&b), idleShare(&a)), strings.Compare(a.whose(), b.whose()), strings.Compare(a.Partition, b.Partition))
	})
	return owners
}

func newContainer(w *node.Workload, whose ownerNames) container {
	c := container{
		ID: w.ID, Runtime: string(w.Runtime), Pod: w.Pod, JobID: w.JobID, ArrayID: w.ArrayID, Remainder: w.IsHolder, ownerNames: whose,
		Name: cmp.Or(join("/", w.Pod, w.Container), join(" ", cmp.Or(w.ArrayID, w.JobID), join("/", w.JobName, w.Task)), w.ID),
	}
	if w.JobID != "" && w.JobName == "" && w.Container == "" {
		c.Name = w.ID // a YARN application has many containers
	}
	for _, r := range resources {
		*c.Resources.of(r) = use{Allocated: amount{w.Granted[r]}, Used: amount{w.Used[r]}}
	}
	c.Resources.CPU.Limit, c.Resources.Memory.Limit = amount{account.Amount(w.Stats.CPULimit)}, amount{account.Amount(w.Stats.MemoryLimit)}
	return c
}

func namesOf(o account.Owner) ownerNames {
	return ownerNames{o.User, o.Account, o.Namespace, o.Queue, o.Partition}
}

func (n ownerNames) whose() string { return join(", ", n.User, n.Account, n.Namespace, n.Queue) }

// plus adds what is known.
func (a amount) plus(term measure.Opt[float64]) amount {
	if v, ok := term.Get(); ok {
		return amount{measure.Some(a.Or(0) + v)}
	}
	return a
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
