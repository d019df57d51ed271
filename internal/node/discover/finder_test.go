package discover

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// short abbreviates ids in the tables below.
var (
	short = []string{
		"<A>", recording.ID(0xa), "<B>", recording.ID(0xb), "<C>", recording.ID(0xc),
		"<UID>", "5a9e3d77-41c0-4f62-8b1a-c3d2e1f0a902", "<U_D>", "5a9e3d77_41c0_4f62_8b1a_c3d2e1f0a902", "<HASH>", "c15970d2b927051096d53a1369e2ea9a",
	}
	expand   = strings.NewReplacer(short...).Replace
	allRules = all.New(platform.Host{}, all.Config{Systemd: true, Patterns: []*regexp.Regexp{regexp.MustCompile(`^/sge/(?:job-(?P<id>\d+)|.*/task)$`)}})
)

func describe(id platform.Identity) string {
	s := strings.Join(strings.Fields(fmt.Sprint(id.Runtime, " ", id.ID, " ", id.QoS, " ", id.PodUID)), " ")
	if uid, ok := id.OwnerUID.Get(); ok {
		s += fmt.Sprint(" uid=", uid)
	}
	return s
}

var paths = map[string]string{
	"/docker/<A>":                    "docker <A>",
	"/system.slice/docker-<A>.scope": "docker <A>",
	"/batch/low/<A>":                 "docker <A>",
	"/<A>":                           "docker <A>",
	"/user.slice/user-1000.slice/user@1000.service/user.slice/docker-<A>.scope": "docker <A> uid=1000",
	"/system.slice/nerdctl-<A>.scope":                                           "containerd <A>",
	"/docker/<A>0":                                                              "",
	"/system.slice/var-lib-docker-containers-<A>-mounts-shm.mount":              "",

	"/machine.slice/libpod-<A>.scope":             "podman <A>",
	"/libpod_parent/<B>/libpod-<A>":               "podman <A>",
	"/system.slice/x.service/libpod-payload-<A>":  "podman <A>",
	"/libpod_parent/<B>":                          "",
	"/machine.slice/libpod-conmon-<A>.scope":      "",
	"/machine.slice/machine-libpod_pod_<B>.slice": "",

	"/kubepods/pod<UID>/<A>":                                                                              "kubernetes <A> Guaranteed <UID>",
	"/kubepods/besteffort/pod<HASH>/crio-<A>":                                                             "kubernetes <A> BestEffort <HASH>",
	"/kubepods/burstable/pod<UID>/crio-conmon-<A>":                                                        "",
	"/kubepods.slice/kubepods-pod<U_D>.slice/crio-<A>.scope":                                              "kubernetes <A> Guaranteed <UID>",
	"/kubepods.slice/kubepods-pod<U_D>.slice/crio-conmon-<A>.scope":                                       "",
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<U_D>.slice/cri-containerd-<A>.scope": "kubernetes <A> Burstable <UID>",
	"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod<HASH>.slice/docker-<A>.scope":      "kubernetes <A> BestEffort <HASH>",
	"/system.slice/containerd.service/kubepods-burstable-pod<U_D>.slice:cri-containerd:<A>":               "kubernetes <A> Burstable <UID>",
	"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod<U_D>.slice/cri-containerd-<A>.scope":      "kubernetes <A> Guaranteed <UID>",

	"/hadoop-yarn/container_1700000000000_0001_01_000002":        "yarn container_1700000000000_0001_01_000002",
	"/a/b/container_e117_1700000000000_123456_100_1099511627775": "yarn container_e117_1700000000000_123456_100_1099511627775",
	"/hadoop-yarn/container_1_2":                                 "",

	"/slurm/uid_0/job_12":                           "slurm job_12 uid=0",
	"/slurm_node1/uid_1000/job_1":                   "slurm job_1 uid=1000",
	"/system.slice/node1_slurmstepd.scope/job_1":    "slurm job_1",
	"/system.slice/slurmstepd.scope/sEKNKTV3WPV500": "slurm sEKNKTV3WPV500",
	"/system.slice/slurmstepd.scope/system":         "",
	"/ci/job_1":                                     "",

	"/nomad.slice/share.slice/<UID>.web.v2.scope": "nomad <UID>.web.v2",
	"/nomad.slice/<UID>.web.scope":                "nomad <UID>.web",
	"/nomad/<UID>.web":                            "nomad <UID>.web",
	"/nomad/reserve/<UID>.web":                    "",

	"/lxc.payload.web-1": "lxc web-1",
	"/lxc/101":           "lxc 101",
	"/lxc/conmon-test":   "lxc conmon-test",
	"/lxc.monitor.web-1": "",
	"/lxc.pivot":         "",

	"/ecs/<HASH>/<A>": "ecs <A>",
	"/ecstasks.slice/ecstasks-<HASH>.slice/docker-<A>.scope": "ecs <A>",

	"/system.slice/_cpu.service": "systemd cpu.service",
	"/system.slice/\xff.service": "systemd \uFFFD.service",
	"/user.slice/user-1000.slice/user@1000.service/app.slice/dbus.service": "",
	"/sge/job-7":  "custom 7",
	"/sge/a/task": "custom task",
}

func TestMatch(t *testing.T) {
	for path, want := range paths {
		if id, _ := allRules.Match(platform.PlaceOf(expand(path))); describe(id) != expand(want) {
			t.Errorf("%s: got %q, want %q", path, describe(id), want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	for path := range paths {
		f.Add(expand(path))
	}
	f.Fuzz(func(t *testing.T, path string) {
		id, p := allRules.Match(platform.PlaceOf(path))
		ok := p != nil
		if ok != (id.ID != "") || ok != (id.Runtime != "") || !utf8.ValidString(id.ID) || !utf8.ValidString(id.Path) || !utf8.ValidString(id.PodUID) {
			t.Errorf("%q gave %+v, %v", path, id, ok)
		}
	})
}

// host is a made-up host with a Finder on it.
type host struct {
	*recording.Host
	*Finder
}

func newHost(t *testing.T) host {
	h := recording.MadeUp(t, 1)
	tree, err := cgroup.Open(h.Root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Close)
	return host{h, NewFinder(tree, cgroup.NewReader(tree), allRules)}
}

// add makes groups, each having used more CPU than the one before, and returns the containers there are then.
func (h host) add(groups ...string) (found []string) {
	for i, group := range groups {
		h.SetGroup(expand(group), float64(i), 0)
	}
	h.tree.Refresh()
	h.reader.Begin(cgroup.Host{})
	h.Update()
	for _, c := range h.containers() {
		found = append(found, c.ID+" at "+c.Path)
	}
	return found
}

func TestEachContainerIsFoundOnce(t *testing.T) {
	const yarn = "container_1_0001_01_000002"
	for name, c := range map[string]struct{ groups, want []string }{
		"Docker under YARN":                {[]string{"/y/" + yarn + "/<A>"}, []string{yarn + " at /y/" + yarn}},
		"Docker in Docker":                 {[]string{"/docker/<A>/docker/<B>"}, []string{"<A> at /docker/<A>"}},
		"Docker inside LXC":                {[]string{"/lxc.payload.x/system.slice/docker-<A>.scope"}, []string{"x at /lxc.payload.x"}},
		"a cluster in a pod":               {[]string{"/kubepods/pod1/<A>/kubepods/pod2/<B>"}, []string{"<A> at /kubepods/pod1/<A>"}},
		"a Podman pod with its own parent": {[]string{"/mine/<B>/libpod-<A>", "/mine/<B>/conmon"}, []string{"<A> at /mine/<B>/libpod-<A>"}},
		"a node in a container": {
			[]string{"/docker/<A>/kubepods/pod1/<B>", "/docker/<A>/system.slice/kubelet.service", "/docker/<C>"},
			[]string{"<B> at /docker/<A>/kubepods/pod1/<B>", "<C> at /docker/<C>"},
		},
		"one container at two paths": {[]string{"/docker/<A>/kubepods/pod1/<B>", "/kubepods/pod1/<B>"}, []string{"<B> at /kubepods/pod1/<B>"}},
		"a container in a service": {
			[]string{"/a.service/libpod-payload-<A>", "/a.service/runtime", "/b.service/sub"},
			[]string{"<A> at /a.service/libpod-payload-<A>", "b.service at /b.service"},
		},
	} {
		want := strings.Split(expand(strings.Join(c.want, "\n")), "\n")
		if diff := cmp.Diff(want, newHost(t).add(c.groups...)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestANamesakeLeavesTheFirstItsID(t *testing.T) {
	h := newHost(t)
	h.add("/sge/b/task")
	want := []string{"/sge/a/task at /sge/a/task", "task at /sge/b/task"}
	if diff := cmp.Diff(want, h.add("/sge/a/task")); diff != "" {
		t.Error(diff)
	}
}

func TestAt(t *testing.T) {
	h := newHost(t)
	h.add("/lxc/web/init.scope")
	for path, want := range map[string]bool{"/lxc/web": true, "/lxc/web/new/one": true, "/lxc/web2": false, "/lxc": false, "/": false, "": false, "lxc": false} {
		if got := h.At(path); (got != nil) != want {
			t.Errorf("At(%q) = %v", path, got)
		}
	}
}

func TestRandomTreesNeverCountTwice(t *testing.T) {
	names := []string{"docker", "<A>", "docker-<B>.scope", "libpod-<C>", "kubepods/pod1", "a.service", "lxc", "slurm", "job_1", "container"}
	rng := rand.New(rand.NewPCG(5, 6))
	var total int
	for range 30 {
		h := newHost(t)
		for range 12 {
			var path string
			for range 1 + rng.IntN(5) {
				path += "/" + names[rng.IntN(len(names))]
			}
			found := h.add(path)
			for i, a := range h.containers() {
				total++
				if slices.ContainsFunc(h.containers()[i+1:], func(b *Found) bool {
					return a.ID == b.ID || strings.HasPrefix(a.Path, b.Path+"/") || strings.HasPrefix(b.Path, a.Path+"/")
				}) {
					t.Fatalf("containers overlap:\n%s", strings.Join(found, "\n"))
				}
			}
		}
	}
	if total == 0 {
		t.Error("no tree held a container")
	}
}

func (h host) containers() []*Found {
	return slices.DeleteFunc(slices.Clone(h.Found()), func(c *Found) bool { return c.IsHolder })
}

func TestWhoHoldsEachGrant(t *testing.T) {
	for name, c := range map[string]struct{ groups, want []string }{
		"a pod with no container": {[]string{"/kubepods/pod1"}, []string{"pod1 has /kubepods/pod1"}},
		"a pod with no cgroup":    {[]string{"/c.service/kubepods-pod1.slice:cri-containerd:<A>"}, []string{"pod1 holds <A>"}},
		"guests": {
			[]string{"/kubepods/pod1/<A>", "/kubepods/pod1/docker/<B>", "/kubepods/pod1/kubepods/pod2/<C>"},
			[]string{"pod1 holds <A> inside", "pod1 holds guest <B> inside", "pod1 holds guest <C> inside", "pod1 has /kubepods/pod1"},
		},
		"Kata's overhead":            {[]string{"/kata_overhead/<A>", "/kubepods/pod1/kata_<A>"}, []string{"pod1 has /kata_overhead/<A>", "pod1 has /kubepods/pod1"}},
		"Kata outside a pod":         {[]string{"/kata_overhead/<A>", "/kubepods/pod1/kata_<B>"}, []string{"<A> holds its own", "pod1 has /kubepods/pod1"}},
		"a pod at two paths":         {[]string{"/docker/<A>/kubepods/pod1/<B>", "/kubepods/pod1/<B>"}, []string{"pod1 holds <B> inside", "pod1 has /kubepods/pod1"}},
		"a pod that a pattern takes": {[]string{"/sge/kubepods/pod1/<A>", "/sge/job-7/kubepods/pod2"}, []string{"7 holds its own", "pod1 holds <A> inside", "pod1 has /sge/kubepods/pod1"}},
		"an ECS task":                {[]string{"/ecs/prod/<HASH>/<A>"}, []string{"<HASH> holds <A> inside", "<HASH> has /ecs/prod/<HASH>"}},
	} {
		h := newHost(t)
		h.add(c.groups...)
		var got []string
		for _, f := range h.Found() {
			switch {
			case f.HeldBy == NoHolder:
				got = append(got, f.ID+" holds its own")
			case f.IsHolder:
				got = append(got, h.Holders()[f.HeldBy].ID+" has "+f.Path)
			default:
				got = append(got, h.Holders()[f.HeldBy].ID+" holds "+map[bool]string{true: "guest "}[f.Guest]+f.ID+map[bool]string{true: " inside"}[f.Inside])
			}
		}
		if diff := cmp.Diff(strings.Split(expand(strings.Join(c.want, "\n")), "\n"), got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
