package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// controller asks about one job at a time. That costs the controller one record,
// whereas filtering by node makes it send every job in the cluster.
type controller struct {
	scontrol []string
	node     string // as configured
	host     platform.Host

	// record is set by the reader of the node's record, which runs apart.
	record atomic.Pointer[nodeRecord]
	// seesOthers says that it has shown another user's job, so that PrivateData=jobs hides none.
	seesOthers bool
	// deniedAt is when --details was last refused.
	deniedAt time.Time
}

// A job's directory is job_ID, or since Slurm 26.05 its SLUID. scontrol takes either.
var (
	slurmJobDir   = regexp.MustCompile(`^(?:job_(\d+)|(s[0-9A-Z]{13}))$`)
	slurmNodeInID = regexp.MustCompile(`/([^/]+)_slurmstepd\.scope/|/slurm_([^/]+)/`)
)

func (c *controller) ask(ctx context.Context, subjects []platform.Subject) error {
	var firstErr error
	var unknown []*platform.Subject
	defer func() {
		for _, s := range unknown {
			if s.Answer = (&platform.Facts{Standing: platform.Unconfirmed}); c.seesOthers {
				s.Answer.Standing = platform.Released
			}
		}
	}()
	for i := range subjects {
		s := &subjects[i]
		m := slurmJobDir.FindStringSubmatch(path.Base(s.ID)) // a job under a second slurmd has its path as its id
		if m == nil {
			continue
		}
		id, reply, err := c.showJob(ctx, m[1]+m[2])
		if errors.Is(err, errUnknownJob) {
			unknown = append(unknown, s)
			continue
		} else if err != nil {
			return err
		}
		firstErr = cmp.Or(firstErr, c.answer(ctx, s, id, reply))
	}
	return firstErr
}

func (c *controller) answer(ctx context.Context, s *platform.Subject, id, reply string) error {
	record := cmp.Or(c.record.Load(), &nodeRecord{threads: 1})
	j, err := parseJob(reply, record.threads, s.Cgroup.CPUSet)
	if err != nil {
		return fmt.Errorf("parse scontrol's reply for %s: %w", s.ID, err)
	}
	s.Answer = &j.Facts
	c.seesOthers = c.seesOthers || j.UserID != "" && j.UserID != strconv.Itoa(os.Geteuid())
	node, certain := c.nodeName(s.Path)
	if certain && j.Standing == platform.Held && j.nodes != "" && !hostlistHas(j.nodes, node) {
		j.Standing = platform.Unconfirmed // it was requeued, and runs elsewhere
	}
	if record.noGPUs {
		j.GPUs = measure.Some[[]platform.GPURef](nil)
	}
	if j.Standing == platform.Released || j.Standing == platform.Unconfirmed {
		return nil
	}
	if last := s.Last; last != nil && last.Progress == platform.Complete && (last.Standing == platform.Held || last.Standing == platform.Suspended) {
		j.Fill(last) // only its state was in doubt
		return nil
	}
	if j.isWhole(&s.Cgroup) || time.Since(c.deniedAt) < time.Hour {
		return nil
	}

	// This makes scontrol fetch the table of all the cluster's nodes.
	details, err := c.run(ctx, "--details", "show", "job", id)
	switch {
	case err == nil:
		j.addDetails(details, node)
	case errors.Is(err, ErrDenied):
		c.deniedAt = time.Now()
		c.host.Explain("Some Slurm jobs' GPUs, and their parts on this node, are unknown", err, "with PrivateData=nodes, make the collector's user a Slurm operator")
	case !errors.Is(err, errUnknownJob):
		j.Progress = platform.Partial
		return err
	}
	return nil
}

// nodeName also reports whether the name is more than a guess.
func (c *controller) nodeName(cgroupPath string) (name string, certain bool) {
	if m := slurmNodeInID.FindStringSubmatch(cgroupPath); m != nil {
		return cmp.Or(c.node, m[1], m[2]), true
	}
	host, _, _ := strings.Cut(c.host.Name, ".")
	return cmp.Or(c.node, host), c.node != "" || c.record.Load() != nil
}

// showJob returns the record of exactly one job, and the id that shows it alone.
func (c *controller) showJob(ctx context.Context, id string) (exact, reply string, err error) {
	if reply, err = c.run(ctx, "show", "job", id); err != nil {
		return "", "", err
	}
	// The last task of an array has the array's own id, which shows every task.
	// The owner's text could forge the breaks between them, so ask for that task alone.
	switch records := slurmHeading.FindAllStringSubmatch(reply, -1); {
	case len(records) > 1 && records[0][2] == id:
		i := slices.IndexFunc(records, func(m []string) bool { return m[1] == id })
		if i < 0 || records[i][3] == "" {
			return "", "", errUnknownJob
		}
		id += "_" + records[i][3]
	// So does the first component of a heterogeneous job.
	case len(records) > 1 && strings.HasPrefix(records[0][0], "JobId="+records[0][1]+" HetJobId="+id+" "):
		id += "+0"
	default:
		return id, reply, nil
	}
	reply, err = c.run(ctx, "show", "job", id)
	return id, reply, err
}

// run returns what scontrol prints.
func (c *controller) run(ctx context.Context, words ...string) (string, error) {
	var reply strings.Builder
	err := Command{Args: slices.Concat(c.scontrol, []string{"--all"}, words), Limit: fetch.MaxReply}.Run(ctx, func(r io.Reader) error {
		_, err := io.Copy(&reply, r)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("run %s %s: %w", c.scontrol[0], strings.Join(words, " "), err)
	}
	return reply.String(), nil
}
