//go:build cost

package cost_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// Each side runs in a process of its own, so that it pays for its own garbage and for nobody else's.
const sideVariable = "HEADROOM_COST_SIDE"

func TestMain(m *testing.M) {
	for _, side := range allSides() {
		if side.name == os.Getenv(sideVariable) {
			if err := serve(side.prepare); !errors.Is(err, io.EOF) {
				fmt.Fprintln(os.Stderr, side.name+":", err)
				os.Exit(1)
			}
			return
		}
	}
	m.Run()
}

// request is what a worker is told to do next.
type request struct {
	// Count asks for the allocations so far, in place of a pass.
	Count bool
	// Profile names a file for a CPU profile of all that follows.
	Profile string
}

type reply struct {
	Seen    tally
	Mallocs uint64
}

func serve(prepare func(subject) (pass, error)) error {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var s subject
	if err := in.Decode(&s); err != nil {
		return err
	}
	run, err := prepare(s)
	defer pprof.StopCPUProfile()
	for err == nil {
		var req request
		var rep reply
		if err := in.Decode(&req); err != nil {
			return err
		}
		if req.Count {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			rep.Mallocs, err = stats.Mallocs, startProfile(req.Profile)
		} else {
			rep.Seen, err = run()
		}
		if err == nil {
			err = out.Encode(rep)
		}
	}
	return err
}

func startProfile(path string) error {
	if path == "" {
		return nil
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(f)
}

// worker is the process of one side.
type worker struct {
	pid int
	in  *json.Encoder
	out *json.Decoder
}

func startWorker(b *testing.B, side string, s subject) *worker {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), sideVariable+"="+side), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	in, err := cmd.StdinPipe()
	harness.Must(b, err)
	out, err := cmd.StdoutPipe()
	harness.Must(b, err)
	harness.Must(b, cmd.Start())
	b.Cleanup(func() { harness.Must(b, errors.Join(in.Close(), cmd.Wait())) })
	w := &worker{cmd.Process.Pid, json.NewEncoder(in), json.NewDecoder(out)}
	harness.Must(b, w.in.Encode(s))
	return w
}

func (w *worker) ask(b *testing.B, req request) (rep reply) {
	harness.Must(b, w.in.Encode(req))
	harness.Must(b, w.out.Decode(&rep))
	return rep
}
