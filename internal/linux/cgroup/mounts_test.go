package cgroup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// view returns one file as a container saw it, with the host's / at /hostfs and a private cgroup namespace.
func view(t *testing.T, recorded, file string) string {
	b, err := os.ReadFile(filepath.Join(recording.Dir(recorded), "meta/views.txt"))
	_, rest, ok := strings.Cut(string(b), "-- "+file+" --\n")
	if err != nil || !ok {
		t.Fatalf("no %s in %s: %v", file, recorded, err)
	}
	contents, _, _ := strings.Cut(rest, "\n-- ")
	return contents
}

func TestMountsAreFoundHoweverTheHostIsSeen(t *testing.T) {
	for _, c := range []struct {
		host, inside string
		want         Mode
	}{{"v2-podman", "v2-inside", V2}, {"hybrid-slurm", "hybrid-inside", Hybrid}, {"v1-docker-systemd", "", V1}} {
		h := recording.Unpack(t, c.host)
		check := func(how string) {
			tree, err := Open(h.Root)
			if err != nil {
				t.Fatalf("%s, %s: %v", c.host, how, err)
			}
			defer tree.Close()
			if unlisted := tree.Refresh(); tree.Mode() != c.want || tree.Partial() || len(unlisted) > 0 || tree.Root().Child("system.slice") == nil {
				t.Errorf("%s, %s: mode %s, partial %v, %v, mounts %+v", c.host, how, tree.Mode(), tree.Partial(), unlisted, tree.mounts)
			}
			if tree.indexOf[cpu] != tree.indexOf[cpuacct] {
				t.Errorf("%s, %s: cpu and cpuacct are walked twice", c.host, how)
			}
		}
		check("as recorded")
		if c.inside != "" {
			h.Write("proc/self/mountinfo", strings.ReplaceAll(view(t, c.inside, "/hostfs/proc/self/mountinfo"), "/hostfs", h.Root))
			check("from a container")
			h.Remove("proc/self")
			h.Write("proc/1/mountinfo", view(t, c.inside, "/hostfs/proc/1/mountinfo"))
			check("through the host's init")
		}
		h.Remove("proc")
		check("without /proc")
	}
}

func TestUnusualMounts(t *testing.T) {
	h := recording.Empty(t)
	h.Write("proc/self/mountinfo", `nonsense
1 0 0:1 /docker/x /sys/fs/cgroup/cpuacct rw - cgroup none rw,cpuacct
2 0 0:1 / /my\040cgroups/acct rw shared:1 master:2 - cgroup none rw,cpuacct
3 0 0:2 / /gone rw - cgroup2 none rw
`)
	h.Write("sys/fs/cgroup/cpuacct/cpuacct.usage", "1")
	h.Write("my cgroups/acct/cpuacct.usage", "2")
	mounts, err := findMounts(h.Root)
	if mode, _ := mounts.mode(); len(err) > 0 || mode != V1 || mounts[cpuacct].dir != h.Root+"/my cgroups/acct" {
		t.Errorf("got %+v, %v", mounts, err)
	}
}

func TestAContainersOwnViewIsPartial(t *testing.T) {
	h := recording.MadeUp(t, 1)
	h.SetFile("", "cgroup.events", "populated 1\n")
	if tree, err := Open(h.Root); err != nil || !tree.Partial() {
		t.Errorf("not partial, or %v", err)
	}
}

func FuzzMountinfo(f *testing.F) {
	f.Add(`35 31 0:30 /../.. /sys/fs/cgroup/a\040b rw shared:15 - cgroup cgroup rw,cpu,cpuacct`)
	f.Fuzz(func(t *testing.T, text string) {
		infos, _ := mountinfo.GetMountsFromReader(strings.NewReader(text), nil)
		for _, info := range infos {
			if m := mountOf(info); !strings.HasPrefix(filepath.Join("/root", m.dir)+"/", "/root/") {
				t.Errorf("%q gave %+v", text, m)
			}
		}
	})
}
