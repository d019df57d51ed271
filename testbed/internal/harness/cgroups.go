package harness

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const cgroupMount = "/sys/fs/cgroup"

// Cgroups is a test's own subtree of the real cpu, cpuacct and unified hierarchies. It is removed when the test ends.
type Cgroups struct {
	// Path is the subtree's cgroup path, /headroom-XXXX.
	Path string

	t      testing.TB
	v2     bool              // the host has nothing but v2
	mounts map[string]string // by "cpu", "cpuacct" and "unified"
}

// NewID returns a random container id.
func NewID() string {
	id := make([]byte, 32)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

// NewCgroups makes a subtree, or skips the test if this user may not.
func NewCgroups(t testing.TB) *Cgroups {
	t.Helper()
	c := &Cgroups{Path: "/headroom-" + NewID()[:8], t: t, mounts: map[string]string{}}
	if _, err := os.Stat(cgroupMount + "/cgroup.controllers"); err == nil {
		c.v2, c.mounts["unified"] = true, cgroupMount
	}
	for _, name := range []string{"cpu", "cpuacct", "unified"} {
		if dir, err := filepath.EvalSymlinks(filepath.Join(cgroupMount, name)); err == nil && !c.v2 {
			c.mounts[name] = dir
		}
	}
	const writable = 2
	if len(c.mounts) == 0 || syscall.Access(c.dir("cpu", ".."), writable) != nil {
		t.Skip("making cgroups needs root and a writable " + cgroupMount)
	}
	t.Cleanup(func() { c.Remove("") })
	c.Make("")
	return c
}

// dir returns the directory of a group for a controller. On pure v2 there is only one.
func (c *Cgroups) dir(controller, group string) string {
	if c.v2 {
		controller = "unified"
	}
	return filepath.Join(c.mounts[controller], c.Path, group)
}

// Dirs returns the directories of a group, which is a path below the subtree.
func (c *Cgroups) Dirs(group string) []string {
	var dirs []string
	for controller := range c.mounts {
		dirs = append(dirs, c.dir(controller, group))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Make makes a group and its parents.
func (c *Cgroups) Make(group string) {
	c.t.Helper()
	for _, dir := range c.Dirs(group) {
		Must(c.t, os.MkdirAll(dir, 0o755))
	}
}

// Remove removes a group and all below it. They must have no processes.
func (c *Cgroups) Remove(group string) {
	c.t.Helper()
	for _, top := range c.Dirs(group) {
		var dirs []string
		Must(c.t, filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				dirs = append(dirs, path)
			}
			return err
		}))
		for _, dir := range slices.Backward(dirs) {
			Eventually(c.t, "the removal of "+dir, func() bool { return syscall.Rmdir(dir) == nil })
		}
	}
}

// Set writes a group's file, such as "cpu.shares". On v2 it first enables the controller down from the subtree's top.
func (c *Cgroups) Set(group, file, value string) {
	c.t.Helper()
	controller, _, _ := strings.Cut(file, ".")
	if c.v2 {
		parent := ""
		for name := range strings.SplitSeq(group, "/") {
			Must(c.t, os.WriteFile(c.dir(controller, parent+"/cgroup.subtree_control"), []byte("+"+controller), 0))
			parent += "/" + name
		}
	}
	Must(c.t, os.WriteFile(c.dir(controller, group+"/"+file), []byte(value), 0))
}

// SetQuota limits a group to a number of CPUs.
func (c *Cgroups) SetQuota(group string, cpus float64, period time.Duration) {
	c.t.Helper()
	quota := int64(cpus * float64(period.Microseconds()))
	if c.v2 {
		c.Set(group, "cpu.max", fmt.Sprint(quota, period.Microseconds()))
		return
	}
	c.Set(group, "cpu.cfs_period_us", fmt.Sprint(period.Microseconds()))
	c.Set(group, "cpu.cfs_quota_us", fmt.Sprint(quota))
}

// Join moves a process into a group.
func (c *Cgroups) Join(group string, pid int) {
	c.t.Helper()
	for _, dir := range c.Dirs(group) {
		Must(c.t, os.WriteFile(dir+"/cgroup.procs", []byte(strconv.Itoa(pid)), 0))
	}
}

// Run starts a shell script in a group. It is killed when the test ends, or by stop.
func (c *Cgroups) Run(group, script string) (pid int, stop func()) {
	c.t.Helper()
	cmd := exec.Command("/bin/sh", "-c", "read go; "+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	gate, err := cmd.StdinPipe()
	Must(c.t, err)
	Must(c.t, cmd.Start())
	stop = func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait() // it was killed
		}
	}
	c.t.Cleanup(stop)
	c.Join(group, cmd.Process.Pid)
	Must(c.t, gate.Close())
	return cmd.Process.Pid, stop
}

// Burn keeps one CPU busy in a group.
func (c *Cgroups) Burn(group string) (stop func()) {
	c.t.Helper()
	_, stop = c.Run(group, "while :; do :; done")
	return stop
}

// Counter reads the number that follows the text after in a group's file, without the code under test.
func (c *Cgroups) Counter(controller, group, file, after string) (float64, error) {
	b, err := os.ReadFile(c.dir(controller, group+"/"+file))
	if err != nil {
		return 0, err
	}
	var n float64
	_, rest, _ := strings.Cut(string(b), after)
	_, err = fmt.Sscan(rest, &n)
	return n, err
}

// CPUTime returns the kernel's count of a group's CPU seconds.
func (c *Cgroups) CPUTime(group string) (float64, error) {
	if c.v2 {
		us, err := c.Counter("cpu", group, "cpu.stat", "usage_usec")
		return us / 1e6, err
	}
	ns, err := c.Counter("cpuacct", group, "cpuacct.usage", "")
	return ns / 1e9, err
}

// Root returns a root_path whose cgroups are only this subtree, so that other
// tests' containers stay out of the node's sums. The rest of it is the real host.
func (c *Cgroups) Root() string {
	c.t.Helper()
	root := c.t.TempDir()
	link := func(name, target string) {
		Must(c.t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		Must(c.t, os.Symlink(target, filepath.Join(root, name)))
	}
	link("proc", "/proc")
	for _, dir := range []string{"/sys/block", "/sys/dev", "/sys/devices"} {
		link(dir, dir)
	}
	for _, mount := range slices.Compact(slices.Sorted(maps.Values(c.mounts))) {
		link(mount, mount+c.Path)
	}
	return root
}
