package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// ProcValue reads the number on the line "key: number" of a file such as /proc/meminfo.
func ProcValue(t testing.TB, path, key string) (value float64) {
	t.Helper()
	b, err := os.ReadFile(path)
	Must(t, err)
	_, rest, _ := strings.Cut("\n"+string(b), "\n"+key+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("%s in %s: %v", key, path, err)
	}
	return value
}

// AsNobody has root start the collector as a user with no privileges. Any other user starts it as itself.
func AsNobody(t testing.TB) Options {
	if os.Geteuid() != 0 {
		return Options{}
	}
	// The checkout may be in a folder that only root can enter.
	dir := t.TempDir()
	binary := filepath.Join(dir, "otelcol")
	Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	Must(t, exec.Command("install", Binary(t), binary).Run())
	return Options{Binary: binary, Prepare: func(cmd *exec.Cmd) { cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534} }}
}

// CPUTime reads the CPU clock of another process, which counts all its threads to the nanosecond.
func CPUTime(t testing.TB, pid int) time.Duration {
	t.Helper()
	var ts unix.Timespec
	Must(t, unix.ClockGettime(int32(^pid<<3|2), &ts))
	return time.Duration(ts.Nano())
}

// WithOwnMounts lets a program mount what it likes, unseen by all others. It needs root, or user namespaces.
func WithOwnMounts(attr *syscall.SysProcAttr) {
	attr.Unshareflags = syscall.CLONE_NEWNS // with which Go also makes every mount private
	if os.Geteuid() != 0 {
		attr.Cloneflags = syscall.CLONE_NEWUSER
		attr.UidMappings, attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
}

// Command returns the name of the program that a process runs, or "" if it has gone.
func Command(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSpace(string(name))
}
