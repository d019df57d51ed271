package slurmctld

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

// The fields that squeue is asked for. A job's name and comment never are.
const (
	fieldArrayJob = iota
	fieldArrayTasks
	fieldState
	fieldPartition
	fieldTRES
	fieldPerNode
	fieldPerJob
	fieldPerTask
	fieldPerSocket
	fieldCPUsPerGRES
	fieldSockets
	fieldNodes
	fieldTasks
	fieldNodeList
	fieldEligible
	fieldPriority
	fieldDependency
	fieldReason
	fieldAccount
	numFields
)

const fieldNames = "ArrayJobID ArrayTaskID State Partition tres-alloc tres-per-node tres-per-job tres-per-task tres-per-socket " +
	"cpus-per-tres Sockets NumNodes NumTasks NodeList EligibleTime PriorityLong Dependency Reason Account"

// frame is how a reply of squeue's is divided. An account is free text, line breaks
// included, so the marks are ones that whoever submitted a job could not know.
type frame struct{ between, after string }

func newFrame() frame {
	secret := rand.Text()[:10] // 50 bits
	return frame{"|" + secret, "@" + secret}
}

// format returns the argument of squeue's -O. With no width, nothing is cut or padded.
func (f frame) format() string {
	return strings.ReplaceAll(fieldNames, " ", ":"+f.between+",") + ":" + f.after
}

// record is one job, or the waiting tasks of an array.
type record [numFields]string

// parseJobs sums squeue's reply as it comes.
func parseJobs(reply io.Reader, f frame, clock func() time.Time) (*jobList, error) {
	list := newJobList()
	var r record
	return list, eachRecord(reply, f.after, func(text string) error {
		// The controller had answered by the first record, so no job in the reply became eligible after this.
		if list.now.IsZero() {
			list.now = clock()
		}
		more := true
		for i := range r {
			if !more {
				return fmt.Errorf("the reply has a job with %d fields, want %d", i, len(r))
			}
			r[i], text, more = strings.Cut(text, f.between)
		}
		if more {
			return fmt.Errorf("the reply has a job with more than %d fields", len(r))
		}
		r[0] = strings.TrimSpace(r[0]) // the line before ended here
		return list.add(&r)
	})
}

// request is what one job holds or asks for.
type request struct {
	cpus, memory float64
	gres         gresList
	// cpusForGRES is what --cpus-per-gpu asks for. Slurm leaves it out of cpus until the job runs.
	cpusForGRES float64
}

// request reads a job's amounts. One that cannot be read is NaN.
func (r *record) request(types resourceTypes) (request, error) {
	q := request{cpus: math.NaN()}
	var tracked gresList
	for item := range strings.SplitSeq(r[fieldTRES], ",") {
		key, value, _ := strings.Cut(item, "=")
		switch name, isGRES := strings.CutPrefix(key, "gres/"); {
		case key == "cpu":
			q.cpus = parseSize(value, 1)
		case key == "mem":
			q.memory = parseSize(value, mebibyte)
		case isGRES && name != "" && !strings.Contains(name, ":"): // gres/gpu:a100 is a part of gres/gpu
			resource, err := types.of(name)
			if err != nil {
				return q, err
			}
			tracked = append(tracked, gres{resource, parseSize(value, 1)})
		}
	}
	if math.IsNaN(q.cpus) && q.memory == 0 {
		q.memory = math.NaN()
	}

	// A job may state one need in several ways, as with --gpus=4 --gpus-per-node=2.
	nodes := parseCount(r[fieldNodes])
	sockets := 1.0
	if r[fieldSockets] != "*" {
		sockets = parseCount(r[fieldSockets])
	}
	for _, way := range [...]struct {
		field int
		times float64
	}{{fieldPerJob, 1}, {fieldPerNode, nodes}, {fieldPerTask, parseCount(r[fieldTasks])}, {fieldPerSocket, nodes * sockets}} {
		asked, err := types.parseGRES(r[way.field], true)
		if err != nil {
			return q, err
		}
		for _, g := range asked {
			q.gres = q.gres.with(g.name, g.count*way.times, larger)
		}
	}
	// Slurm's own count is there only for what AccountingStorageTRES names. While a job waits, it takes the least number of nodes.
	for _, g := range tracked {
		q.gres = q.gres.with(g.name, g.count, func(_, slurms float64) float64 { return slurms })
	}
	perGRES, err := types.parseGRES(r[fieldCPUsPerGRES], true)
	for _, each := range perGRES {
		if i := q.gres.index(each.name); i >= 0 {
			q.cpusForGRES += each.count * q.gres[i].count
		}
	}
	return q, err
}

// tasks counts the jobs in a record, from a list such as 1,8,200-220 or 1-28:3%2. It also returns the array's limit on running tasks, or 0.
func (r *record) tasks() (count, limit int64, err error) {
	if isNone(r[fieldArrayTasks]) {
		return 1, 0, nil
	}
	number := func(text string) int64 {
		n, numberErr := strconv.ParseUint(text, 10, 32)
		err = cmp.Or(err, numberErr)
		return int64(n)
	}
	list, most, limited := strings.Cut(r[fieldArrayTasks], "%")
	if limited {
		limit = number(most)
	}
	for part := range strings.SplitSeq(list, ",") {
		span, step, _ := strings.Cut(part, ":")
		first, last, _ := strings.Cut(span, "-")
		low, high, stride := number(first), number(cmp.Or(last, first)), number(cmp.Or(step, "1"))
		if count += (high-low)/max(stride, 1) + 1; err != nil || high < low || stride == 0 || count > math.MaxUint32 {
			return 0, 0, errors.New("the reply has a list of array tasks that cannot be read")
		}
	}
	return count, limit, nil
}
