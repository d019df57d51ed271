//go:build yarn

package yarn

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// patience bounds every wait. It is generous because JVMs start slowly on a busy machine.
const patience = 5 * time.Minute

// server is a process that a test started.
type server struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

func (s *server) mustBeRunning(t *testing.T) {
	select {
	case <-s.exited:
		t.Fatalf("the server in %s ended: %v", s.cmd.Dir, s.cmd.ProcessState)
	default:
	}
}

// start runs a server until the test ends, and shows the end of its log if the test fails.
func start(t *testing.T, cmd *exec.Cmd) *server {
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	harness.Must(t, err)
	defer log.Close()
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	harness.Must(t, cmd.Start())
	s := &server{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.kill()
		if text, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			t.Logf("%s ends:\n%s", log.Name(), text[max(0, len(text)-4000):])
		}
	})
	return s
}

var portsTaken atomic.Int64

// freePort returns a port below those that the kernel hands out, so that it is
// still free when a slow JVM comes to bind it.
func freePort(t *testing.T) string {
	for range 100 {
		port := strconv.Itoa(10000 + (os.Getpid()*100+int(portsTaken.Add(1)))%20000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			harness.Must(t, l.Close())
			return port
		}
	}
	t.Fatal("found no free port")
	return ""
}

func writeFile(t *testing.T, path, text string) string {
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// eventually polls until check finds nothing wrong, or fails with what it last found.
func eventually(t *testing.T, check func() (wrong string)) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for wrong := check(); wrong != ""; wrong = check() {
		if time.Now().After(deadline) {
			t.Fatal(wrong)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
