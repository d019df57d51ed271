package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

var (
	errUnknownJob = errors.New("the controller does not know the job")
	errDenied     = errors.New("the controller denies access")
)

// run returns what scontrol prints.
func (c *controller) run(ctx context.Context, words ...string) (string, error) {
	args := slices.Concat(c.scontrol[1:], []string{"--all"}, words)
	cmd := exec.CommandContext(ctx, c.scontrol[0], args...)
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
	case strings.Contains(stderr.data.String(), "Access/permission denied"):
		err = errDenied
	case stderr.data.Len() > 0:
		err = fmt.Errorf("%w: %s", err, platform.CleanText(strings.TrimSpace(stderr.data.String())))
	}
	return "", fmt.Errorf("run %s %s: %w", c.scontrol[0], strings.Join(words, " "), err)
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
