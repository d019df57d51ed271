package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/platform"
)

var errUnknownJob = errors.New("the controller does not know the job")

// ErrDenied says that PrivateData keeps a reply from the user.
var ErrDenied = errors.New("the controller denies access")

// Command is one of Slurm's client commands, or a wrapper of one. It is run with no shell.
type Command struct {
	Args []string
	// Env is the whole environment. If it is nil, the command has the collector's.
	Env []string
	// Limit is the most bytes that it may print.
	Limit int
}

// Run hands what the command prints to read, as it comes. Once ctx ends or read fails, the command and its children are killed.
func (c Command) Run(ctx context.Context, read func(io.Reader) error) error {
	running, kill := context.WithCancel(ctx)
	defer kill()
	cmd := exec.CommandContext(running, c.Args[0], c.Args[1:]...)
	var stderr firstBytes
	cmd.Env, cmd.Stderr = c.Env, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	// A child that has left the process group could hold the pipe open.
	defer context.AfterFunc(running, func() { _ = pipe.Close() })()

	stdout := &output{pipe: pipe, limit: c.Limit}
	readErr := read(stdout)
	if readErr != nil && !stdout.ended {
		kill()
	}
	err = cmd.Wait()
	switch complaint := strings.TrimSpace(stderr.String()); {
	case err == nil && readErr == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stdout.size > c.Limit:
		return hostfs.TooLargeError(c.Limit)
	case err == nil || running.Err() != nil:
		return readErr
	case strings.Contains(complaint, "Invalid job id"):
		return errUnknownJob
	case strings.Contains(complaint, "Access/permission denied"):
		return ErrDenied
	case complaint != "":
		return fmt.Errorf("%w: %s", err, platform.CleanText(complaint))
	}
	return err
}

// output fails once it has passed its limit.
type output struct {
	pipe        io.Reader
	size, limit int
	ended       bool
}

func (o *output) Read(p []byte) (int, error) {
	n, err := o.pipe.Read(p)
	if o.size += n; o.size > o.limit {
		return 0, hostfs.TooLargeError(o.limit)
	}
	o.ended = errors.Is(err, io.EOF)
	return n, err
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (b *firstBytes) Write(p []byte) (int, error) {
	const most = 64 << 10
	b.kept.Write(p[:min(len(p), most-b.kept.Len())])
	return len(p), nil
}

func (b *firstBytes) String() string { return b.kept.String() }
