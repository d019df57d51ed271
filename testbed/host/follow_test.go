package host_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

type readTree struct {
	*cgroup.Tree
	*cgroup.Reader
}

func openTree(t *testing.T, root string) readTree {
	tree, err := cgroup.Open(root)
	harness.Must(t, err)
	return readTree{tree, cgroup.NewReader(tree)}
}

// limitsOf refreshes a tree and lists its groups with their limits.
func limitsOf(t *testing.T, tree readTree) (lines []string) {
	if unlisted := tree.Refresh(); len(unlisted) > 0 {
		t.Fatal(unlisted[0].Err)
	}
	tree.Begin(cgroup.Host{CPUs: runtime.NumCPU()})
	for groups := slices.Clone(tree.Root().Children); len(groups) > 0; groups = append(groups[1:], groups[0].Children...) {
		var s cgroup.Stats
		harness.Must(t, tree.Read(cgroup.Scope{Group: groups[0]}, cgroup.Want{Limits: true}, &s))
		lines = append(lines, fmt.Sprintln(groups[0].Path, s.CPULimit, s.MemoryLimit))
	}
	return lines
}

// A tree that reads only what inotify points to must always agree with a new one, which reads everything.
func TestAWatchedTreeFollowsRandomChanges(t *testing.T) {
	cg := harness.NewCgroups(t)
	root := cg.Root()
	followed := openTree(t, root)
	defer followed.Close()
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	// The kernel refuses some of these, such as a quota above the parent's. Either way the two trees must agree.
	write := func(group, file, value string) {
		for _, dir := range cg.Dirs(group) {
			if f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0); err == nil {
				_, _ = f.WriteString(value)
				f.Close()
			}
		}
	}
	write("", "cgroup.subtree_control", "+cpu +cpuset +memory")
	states := map[string]bool{}
	for step := range 300 {
		for range 1 + random.IntN(3) {
			group := path.Join(pick("a", "b"), pick("", "c", "d"), pick("", "", "e"))
			switch dirs := cg.Dirs(group); random.IntN(10) {
			case 0, 1:
				cg.Make(group)
			case 2:
				_ = os.MkdirAll(pick(dirs...), 0o755) // in one hierarchy only
			case 3:
				for _, dir := range dirs {
					_ = os.Remove(dir)
				}
			case 4:
				_ = os.Rename(dirs[0], path.Join(path.Dir(dirs[0]), pick("a", "c", "e"))) // v1 allows it
			case 5, 6:
				write(group, "cpu.cfs_quota_us", pick("-1", "20000", "50000"))
				write(group, "cpu.max", pick("max", "20000", "50000 200000"))
			case 7:
				write(group, "cpu.cfs_period_us", pick("100000", "200000"))
				write(group, "memory.max", pick("max", "8M", "16M"))
			case 8:
				write(group, "cpuset.cpus", pick("\n", "0", "1"))
				write(group, "cpuset.cpus.partition", pick("member", "root"))
			case 9:
				write(group, "cgroup.subtree_control", pick("+cpu +cpuset +memory", "+cpu +cpuset +memory", "-cpu", "-memory", "-cpuset"))
			}
		}
		fresh := openTree(t, root)
		got, want := limitsOf(t, followed), limitsOf(t, fresh)
		fresh.Close()
		if !slices.Equal(got, want) {
			t.Fatalf("after step %d:\n%s\nwant:\n%s", step, strings.Join(got, ""), strings.Join(want, ""))
		}
		states[strings.Join(want, "")] = true
	}
	if len(states) < 50 {
		t.Errorf("the changes led to only %d different trees", len(states))
	}
}

func TestAWatchedTreeOutlivesLostEvents(t *testing.T) {
	cg := harness.NewCgroups(t)
	for _, group := range []string{"noisy/a", "noisy/b", "quiet/a"} {
		cg.Make(group)
		cg.SetQuota(group, 0.5, 100*time.Millisecond)
	}
	tree := openTree(t, cg.Root())
	defer tree.Close()
	limitsOf(t, tree)
	limitsOf(t, tree)

	b, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	harness.Must(t, err)
	queue, err := strconv.Atoi(strings.TrimSpace(string(b)))
	harness.Must(t, err)
	for i := range queue + 1 {
		harness.Must(t, os.Chmod(cg.Dirs("noisy/" + "ab"[i%2:][:1])[0], 0o755))
	}
	cg.SetQuota("quiet/a", 0.25, 100*time.Millisecond)
	cg.Make("quiet/b")
	got := strings.Join(limitsOf(t, tree), "")
	if !strings.Contains(got, "/quiet/a {0.25 true}") || !strings.Contains(got, "/quiet/b ") {
		t.Errorf("the changes made after the queue overflowed are missing:\n%s", got)
	}
}
