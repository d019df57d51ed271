package slurmctld

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform/slurm"
)

// Limits on one reply.
const (
	maxReply         = 1 << 30  // bytes
	maxRecord        = 16 << 20 // bytes in a line, or of one job
	maxNodes         = 100_000
	maxPartitions    = 1000
	maxResourceTypes = 64
	maxEventTypes    = 1000
)

var (
	errNoConf   = errors.New("cannot find slurm.conf")
	errCutShort = errors.New("the reply is cut short")
)

func tooMany(limit int, what string) error {
	return fmt.Errorf("the reply has more than %d %s", limit, what)
}

// runner starts client commands.
type runner struct {
	folder string
	env    []string
}

// newRunner builds the environment afresh, since a variable such as SQUEUE_USERS silently filters a reply.
func newRunner(s Settings) (runner, error) {
	// Times are then seconds since 1970, and a long list of array tasks is not cut.
	// An squeue that still knows SQUEUE_ARRAY_UNIQUE does not fold single tasks into their array's line.
	r := runner{folder: s.BinPath, env: []string{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "SQUEUE_ARRAY_UNIQUE=1", "LC_ALL=C"}}
	// These only say where things are.
	for _, name := range []string{"PATH", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET"} {
		if value := os.Getenv(name); value != "" {
			r.env = append(r.env, name+"="+value)
		}
	}
	if conf := cmp.Or(s.ConfPath, os.Getenv("SLURM_CONF")); conf != "" {
		// Newer commands would wait a minute for the file.
		if info, err := os.Stat(conf); err != nil {
			return r, fmt.Errorf("%w: %w", errNoConf, err)
		} else if info.IsDir() {
			return r, fmt.Errorf("%w: %s is a folder", errNoConf, conf)
		}
		r.env = append(r.env, "SLURM_CONF="+conf)
	}
	return r, nil
}

// ask runs a command and parses its reply. After an error it returns the zero T.
func ask[T any](ctx context.Context, r runner, parse func(io.Reader) (T, error), name string, args ...string) (T, error) {
	program := name
	if r.folder != "" {
		program = r.folder + "/" + name // cleaning "./squeue" would send it to the PATH
	}
	var parsed, none T
	command := slurm.Command{Args: append([]string{program}, args...), Env: r.env, Limit: maxReply}
	if err := command.Run(ctx, func(reply io.Reader) (err error) {
		parsed, err = parse(reply)
		return err
	}); err != nil {
		if show := slices.Index(args, "show"); show >= 0 {
			name += " show " + args[show+1]
		}
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return parsed, nil
}

// eachRecord calls read with each piece of a reply that ends in terminator. Only white space may follow the last.
func eachRecord(reply io.Reader, terminator string, read func(record string) error) error {
	scanner, end := bufio.NewScanner(reply), []byte(terminator)
	scanner.Buffer(make([]byte, 64<<10), maxRecord)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.Index(data, end); i >= 0 {
			return i + len(end), data[:i], nil
		}
		if atEOF && len(bytes.TrimSpace(data)) > 0 {
			return 0, nil, fmt.Errorf("%w, or is not in the form asked for, at %.60q", errCutShort, data)
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		if err := read(scanner.Text()); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return tooMany(maxRecord>>20, "MiB in one record")
	}
	return scanner.Err()
}

// fields holds the words of a line of scontrol's that have the form Key=value.
type fields map[string]string

// read replaces the fields with a line's. Free text comes after what it could mimic, so a key's first value counts.
func (f fields) read(line string) {
	clear(f)
	for word := range strings.FieldsSeq(line) {
		if key, value, ok := strings.Cut(word, "="); ok {
			if _, has := f[key]; !has {
				f[key] = value
			}
		}
	}
}
