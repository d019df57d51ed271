package slurmctld

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	noAccount = "(none)"
	// otherAccounts takes the jobs of all accounts past maxQueues, so that sums stay right.
	otherAccounts = "_OTHER"
	// maxQueues bounds the pairs of an account and a partition. Where accounting is not enforced, users make accounts up.
	maxQueues = 20_000
)

// jobList is the sums of one reply of squeue's.
type jobList struct {
	now  time.Time
	rows map[queueKey]*cluster.Queue
	// flaw is about the first job that has a value which cannot be read.
	flaw error

	types               resourceTypes
	reasons, partitions map[string]string // to one copy of each
	tenants             tenants
	// taken counts, by array, the tasks that have a line of their own and run or are about to.
	taken  map[string]int64
	arrays []waitingArray
	limits arrayLimits
}

type queueKey struct{ account, partition string }

// waiters is some jobs that wait alike.
type waiters struct {
	queue    *cluster.Queue
	each     request
	count    int64
	reason   string
	eligible time.Time
}

func newJobList() *jobList {
	return &jobList{
		rows: map[queueKey]*cluster.Queue{}, types: resourceTypes{}, reasons: map[string]string{}, partitions: map[string]string{},
		tenants: tenants{byNode: map[string]*tenant{}}, taken: map[string]int64{}, limits: arrayLimits{},
	}
}

func (l *jobList) add(r *record) error {
	var waits, known bool
	switch r[fieldState] {
	// The controller frees a job's resources before it completes.
	case "COMPLETING", "STAGE_OUT", "REVOKED", "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY":
		return nil
	case "PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING":
		waits, known = true, true
	case "RUNNING", "SUSPENDED", "CONFIGURING", "RESIZING", "SIGNALING", "STOPPED":
		known = true
	}
	each, err := r.request(l.types)
	if err != nil {
		return err
	}
	q, err := l.queueOf(r, waits)
	if err != nil {
		return err
	}
	if !known {
		each.cpus, each.memory = math.NaN(), math.NaN()
		for i := range each.gres {
			each.gres[i].count = math.NaN()
		}
	}
	if l.flaw == nil && each.isFlawed() {
		l.flaw = fmt.Errorf("squeue: cannot read a job of %.60q that is %.30q with %.60q", q.Path, r[fieldState], r[fieldTRES])
	}
	if waits {
		each.cpus = max(each.cpus, each.cpusForGRES)
		return l.addWaiting(r, waiters{queue: q, each: each, eligible: parseTime(r[fieldEligible])})
	}
	if r[fieldState] == "SUSPENDED" { // it keeps its memory and generic resources
		each.cpus = 0
	}
	each.addTo(q.Allocated, 1)
	l.tenants.add(r[fieldNodeList], q, each)
	l.takeSlot(r)
	return nil
}

func (l *jobList) addWaiting(r *record, w waiters) (err error) {
	var limit int64
	if w.count, limit, err = r.tasks(); err != nil {
		return err
	}
	reason, demand := r.wait(l.now)
	if w.reason = l.reasons[reason]; w.reason == "" && reason != "" {
		if w.reason = semconv.WaitReasonOther; len(l.reasons) < maxReasons {
			w.reason = strings.Clone(reason)
			l.reasons[w.reason] = w.reason
		}
	}
	var array string
	if limit > 0 || w.count > 1 {
		array = strings.Clone(r[fieldArrayJob])
		l.limits[array] = limit
	}
	switch {
	case !demand:
		w.queue.Waiting[w.reason] += w.count
	case array != "":
		l.arrays = append(l.arrays, waitingArray{w, array})
	default:
		w.demand()
		l.takeSlot(r)
	}
	return nil
}

// demand adds the jobs to what their queue waits for.
func (w waiters) demand() {
	q := w.queue
	q.Waiting[w.reason] += w.count
	w.each.addTo(q.Pending, float64(w.count))
	if !w.eligible.IsZero() && (q.Oldest.IsZero() || w.eligible.Before(q.Oldest)) {
		q.Oldest = w.eligible
	}
}

// queueOf returns the row of a job's account in its partition.
func (l *jobList) queueOf(r *record, waits bool) (*cluster.Queue, error) {
	name, _, several := strings.Cut(r[fieldPartition], ",")
	if several && waits || isNone(name) {
		name = semconv.AnyPartition
	}
	if l.partitions[name] == "" {
		if l.partitions[strings.Clone(name)] = cleanName(name); len(l.partitions) > maxPartitions+1 {
			return nil, tooMany(maxPartitions, "partitions")
		}
	}
	key := queueKey{cmp.Or(r[fieldAccount], noAccount), l.partitions[name]}
	if q := l.rows[key]; q != nil {
		return q, nil
	}
	if key.account == "(null)" {
		key.account = noAccount
	}
	if key.account = cleanName(key.account); l.rows[key] == nil && len(l.rows) >= maxQueues {
		key.account = otherAccounts
	}
	if l.rows[key] == nil {
		l.rows[key] = newQueue(key)
	}
	return l.rows[key], nil
}

func newQueue(key queueKey) *cluster.Queue {
	return &cluster.Queue{Path: key.account, Partition: key.partition, Allocated: cluster.Resources{}, Pending: cluster.Resources{}, Waiting: map[string]int64{"": 0}}
}

func (q request) addTo(sum cluster.Resources, times float64) {
	sum[cpu] += q.cpus * times
	sum[memory] += q.memory * times
	for _, g := range q.gres {
		sum[g.name] += g.count * times
	}
}

func (q request) isFlawed() bool {
	sum := q.cpus + q.memory + q.cpusForGRES
	for _, g := range q.gres {
		sum += g.count
	}
	return math.IsNaN(sum)
}
