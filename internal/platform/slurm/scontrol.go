package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// slurm asks the controller about one job at a time. That costs the controller
// one record, whereas filtering by node makes it send every job in the cluster.
type slurm struct {
	scontrol []string
	node     string // as configured
	hostName string
}

var (
	// A job's directory is job_ID, or since Slurm 26.05 its SLUID. scontrol takes either.
	slurmJobDir   = regexp.MustCompile(`^(?:job_(\d+)|(s[0-9A-Z]{13}))$`)
	slurmNodeInID = regexp.MustCompile(`/([^/]+)_slurmstepd\.scope/|/slurm_([^/]+)/`)

	errUnknownJob = errors.New("the controller does not know the job")
)

func (s slurm) ask(ctx context.Context, subjects []platform.Subject) error {
	var firstErr error
	for i, subject := range subjects {
		m := slurmJobDir.FindStringSubmatch(path.Base(subject.ID)) // a job under a second slurmd has its path as its id
		if m == nil {
			continue
		}
		reply, err := s.showJob(ctx, m[1]+m[2])
		if errors.Is(err, errUnknownJob) {
			continue
		} else if err != nil {
			return err
		}
		subjects[i].Answer, err = parseSlurmJob(reply, s.nodeName(subject.Path))
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("parse scontrol's reply for %s: %w", subject.ID, err)
		}
	}
	return firstErr
}

func (s slurm) nodeName(cgroupPath string) string {
	if m := slurmNodeInID.FindStringSubmatch(cgroupPath); m != nil {
		return cmp.Or(s.node, m[1], m[2])
	}
	host, _, _ := strings.Cut(s.hostName, ".")
	return cmp.Or(s.node, host)
}

// showJob returns the record of exactly one job.
func (s slurm) showJob(ctx context.Context, id string) (string, error) {
	reply, err := s.run(ctx, id)
	if err != nil {
		return "", err
	}
	// The last task of an array has the array's own id, which shows every task.
	// The owner's text could forge the breaks between them, so ask for that task alone.
	records := slurmHeading.FindAllStringSubmatch(reply, -1)
	if len(records) > 1 && records[0][2] == id {
		i := slices.IndexFunc(records, func(m []string) bool { return m[1] == id })
		if i < 0 || records[i][3] == "" {
			return "", errUnknownJob
		}
		return s.run(ctx, id+"_"+records[i][3])
	}
	// So does the first component of a heterogeneous job.
	if len(records) > 1 && strings.HasPrefix(records[0][0], "JobId="+records[0][1]+" HetJobId="+id+" ") {
		return s.run(ctx, id+"+0")
	}
	return reply, nil
}

func (s slurm) run(ctx context.Context, id string) (string, error) {
	args := slices.Concat(s.scontrol[1:], []string{"--all", "--details", "show", "job", id})
	cmd := exec.CommandContext(ctx, s.scontrol[0], args...)
	stdout, stderr := cappedBuffer{limit: fetch.MaxReply}, cappedBuffer{limit: 64 << 10}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// The command may be a wrapper, whose children must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.data.String(), nil
	case stdout.full:
		err = hostfs.TooLargeError(fetch.MaxReply)
	case ctx.Err() != nil:
		err = ctx.Err()
	case strings.Contains(stderr.data.String(), "Invalid job id"):
		return "", errUnknownJob
	case stderr.data.Len() > 0:
		err = fmt.Errorf("%w: %s", err, platform.CleanText(strings.TrimSpace(stderr.data.String())))
	}
	return "", fmt.Errorf("run %s show job %s: %w", s.scontrol[0], id, err)
}

// cappedBuffer fails once it would exceed its limit, which breaks the command's pipe.
type cappedBuffer struct {
	data  bytes.Buffer
	limit int
	full  bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full = b.data.Len()+len(p) > b.limit; b.full {
		return 0, hostfs.TooLargeError(b.limit)
	}
	return b.data.Write(p)
}
