package headroomreceiver

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const (
	networkIO   = "container.network.io"
	byInterface = "network.interface.name"
	byFlow      = "network.io.direction"
	netPod      = "5e1f0000-0000-4000-8000-000000000001"
)

// netHost is a made-up host in which a namespace is a file, to which each of its processes links.
type netHost struct {
	*recording.Host
	t *testing.T
}

func newNetHost(t *testing.T) netHost {
	h := netHost{recording.MadeUp(t, 4), t}
	h.setNamespace("host", netLine("eth0", 9e9, 9e9))
	h.Link("proc/1/net/dev", "../../../ns/host")
	return h
}

// netLine has 10 packets, 2 errors and 3 drops received, and 20, 4 and 5 sent.
func netLine(name string, received, sent int) string {
	return fmt.Sprintf("%6s:%8d 10 2 3 91 92 93 94 %8d 20 4 5 95 96 97 98\n", name, received, sent)
}

func (h netHost) setNamespace(name string, lines ...string) {
	const headings = "Inter-|   Receive    |  Transmit\n face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed\n"
	path := filepath.Join(h.Root, "ns", name)
	if _, err := os.Stat(path); err != nil {
		h.Write("ns/"+name, "")
	}
	if err := os.WriteFile(path, []byte(headings+netLine("lo", 777, 777)+strings.Join(lines, "")), 0o644); err != nil { // in place, to keep its inode
		h.t.Fatal(err)
	}
}

func (h netHost) run(group string, pid int, namespace string) {
	h.SetGroup(group, 1, 4096)
	h.SetFile(group, "cgroup.procs", fmt.Sprintln(pid))
	h.Write(fmt.Sprintf("proc/%d/cgroup", pid), "0::/../../"+group+"\n")
	h.Link(fmt.Sprintf("proc/%d/net/dev", pid), "../../../ns/"+namespace)
}

func (h netHost) stop(group string, pid int) {
	h.Remove("sys/fs/cgroup/" + group)
	h.Remove(fmt.Sprint("proc/", pid))
}

// runInPod starts a container as containerd would. One with no name is the sandbox.
func (h netHost) runInPod(n int, name string) (group string) {
	group = "kubepods/besteffort/pod" + netPod + "/" + recording.ID(n)
	kind := map[bool]string{true: "sandbox", false: "container"}[name == ""]
	h.Write("run/containerd/io.containerd.runtime.v2.task/k8s.io/"+recording.ID(n)+"/config.json", strings.ReplaceAll(fmt.Sprintf(
		`{"annotations": {"@sandbox-name": "web", "@sandbox-namespace": "shop", "@container-type": %q, "@container-name": %q}}`, kind, name), "@", "io.kubernetes.cri."))
	h.SetGroup("kubepods/besteffort/pod"+netPod, 0, 0)
	h.run(group, 100+n, "pod")
	return group
}

func TestEachColumnOfAnInterface(t *testing.T) {
	h := newNetHost(t)
	h.setNamespace("a", netLine("eth0", 1234567890123, 2000), netLine("net1", 30, 40))
	h.run(dockerGroup(1), 101, "a")
	h.run(dockerGroup(2), 102, "host")
	points := newRig(t, h.Root, "").scrape()
	for name, want := range map[string][2]float64{
		networkIO: {1234567890123, 2000}, "headroom.container.network.packet.count": {10, 20},
		"headroom.container.network.errors": {2, 4}, "headroom.container.network.packet.dropped": {3, 5},
	} {
		points.Want(t, want[0], name, byID, recording.ID(1), byInterface, "eth0", byFlow, "receive")
		points.Want(t, want[1], name, byInterface, "eth0", byFlow, "transmit")
		points.WantNone(t, name, byID, recording.ID(2))
		if got := points.Select(name); !slices.Equal(got.Distinct(byInterface), []string{"eth0", "net1"}) || got[0].Kind != metricstest.Counter {
			t.Errorf("%s has:\n%s", name, got)
		}
	}
}

func TestAPodsTrafficHasOneOwnerWhileItsContainersRestart(t *testing.T) {
	for name, c := range map[string]struct {
		sandbox         bool
		settings, owner string
	}{
		"its sandbox":                 {true, "", recording.ID(9)},
		"itself, with no sandbox":     {false, "", "pod" + netPod},
		"itself, at the limit":        {false, "containers: {limit: 3}", "pod" + netPod},
		"itself, if that is left out": {true, "containers: {exclude: ['.*9']}", "pod" + netPod},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newNetHost(t)
				h.setNamespace("pod", netLine("eth0", 1000, 0))
				first, second, third := h.runInPod(1, "app"), h.runInPod(2, "proxy"), h.runInPod(3, "logs")
				if c.sandbox {
					h.runInPod(9, "")
				}
				r := newRig(t, h.Root, c.settings)
				before := r.scrape().One(t, networkIO, byFlow, "receive")
				if before.Value != 1000 || before.Attrs[byID] != c.owner || before.Attrs["k8s.pod.name"] != "web" {
					t.Fatalf("got %+v", before)
				}
				h.stop(first, 101)
				h.stop(second, 102)
				h.stop(third, 103)
				r.scrapeAfter(10 * time.Second)
				h.runInPod(4, "app")
				h.setNamespace("pod", netLine("eth0", 5000, 0))
				points := r.scrapeAfter(10 * time.Second)
				after := points.One(t, networkIO, byFlow, "receive")
				if after.Value != 5000 || after.Series() != before.Series() {
					t.Errorf("%+v became %+v", before, after)
				}
				if own := points.Select("", byID, c.owner); !c.sandbox && len(own) != 8 {
					t.Errorf("the pod has more than its traffic:\n%s", own)
				}
			})
		})
	}
}

func TestContainersThatShareANamespaceCountItOnce(t *testing.T) {
	h := newNetHost(t)
	h.setNamespace("a", netLine("eth0", 1000, 0))
	h.run(dockerGroup(1), 101, "a")
	h.run(dockerGroup(2), 102, "a")
	r := newRig(t, h.Root, "")
	owner := r.scrape().One(t, networkIO, byFlow, "receive").Attrs[byID]
	r.scrape().Want(t, 1000, networkIO, byFlow, "receive", byID, owner)

	gone, heir := 1, 2
	if owner == recording.ID(2) {
		gone, heir = 2, 1
	}
	h.stop(dockerGroup(gone), 100+gone)
	if p := r.scrape().One(t, networkIO, byFlow, "receive", byID, recording.ID(heir)); p.Value != 1000 || !p.Start.Equal(p.Time) {
		t.Errorf("the heir claims what came before it: %+v", p)
	}
}

func TestAnInterfaceThatStartsAgainHasANewStartTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newNetHost(t)
		h.setNamespace("a", netLine("eth0", 1000, 0))
		h.run(dockerGroup(1), 101, "a")
		r := newRig(t, h.Root, "")
		then := func(lines ...string) metricstest.Points {
			h.setNamespace("a", lines...)
			return r.scrapeAfter(10*time.Second).Select(networkIO, byFlow, "receive")
		}
		first := then(netLine("eth0", 1000, 0))[0]
		h.Remove("proc/101") // its first process has ended, and another is not listed yet
		if got := then(netLine("eth0", 1500, 0)); len(got) > 0 {
			t.Errorf("with no process, got %s", got)
		}
		h.run(dockerGroup(1), 102, "a")
		risen := then(netLine("eth0", 2000, 0))[0]
		fallen := then(netLine("eth0", 50, 0))[0]
		then()
		back := then(netLine("eth0", 60, 0))[0]
		if !risen.Start.Equal(first.Start) || !fallen.Start.Equal(risen.Time) || fallen.Value != 50 || !back.Start.After(fallen.Time) {
			t.Errorf("got %+v", []metricstest.Point{first, risen, fallen, back})
		}
	})
}

// A pod without hostPID sees the host's /proc, while its cgroups list the processes of others as 0.
func TestTrafficFromOutsideTheHostsPIDNamespace(t *testing.T) {
	h := newNetHost(t)
	h.Write("proc/self/status", "Name:\totelcol\nNSpid:\t4711\t1\n")
	run := func(n, pid int) {
		h.setNamespace(fmt.Sprint(pid), netLine("eth0", pid, 0))
		h.run(dockerGroup(n), pid, fmt.Sprint(pid))
		h.SetFile(dockerGroup(n), "cgroup.procs", "0\n")
	}
	run(1, 101)
	run(2, 102)
	h.setNamespace("nested", netLine("eth0", 5, 0))
	h.run(dockerGroup(2)+"/inner", 50, "nested")
	h.SetFile(dockerGroup(2)+"/inner", "cgroup.procs", "0\n")
	r := newRig(t, h.Root, "")
	want := func(first, second float64) {
		t.Helper()
		points := r.scrape()
		points.Want(t, first, networkIO, byFlow, "receive", byID, recording.ID(1))
		points.Want(t, second, networkIO, byFlow, "receive", byID, recording.ID(2))
		points.Want(t, 1, "headroom.container.processes", byID, recording.ID(1))
	}
	want(101, 102)

	// The first container's process ends, and its number is given to one of the host's.
	h.Remove("proc/101")
	h.Write("proc/101/cgroup", "0::/../../init.scope\n")
	h.Link("proc/101/net/dev", "../../../ns/host")
	run(1, 103)
	want(103, 102)
}

func TestTrafficAloneListsProcessesOnlyWhenOneEnds(t *testing.T) {
	h := newNetHost(t)
	h.setNamespace("a", netLine("eth0", 1000, 0))
	h.setNamespace("other", netLine("eth0", 7, 0))
	h.run(dockerGroup(1), 101, "a")
	r := newRig(t, h.Root, "metrics: {headroom.container.processes: {enabled: false}}")
	h.SetFile(dockerGroup(1), "cgroup.procs", "nonsense\n")
	r.scrape().Want(t, 1000, networkIO, byFlow, "receive")

	h.Remove("proc/101")
	h.Link("proc/101/net/dev", "../../../ns/other")
	h.run(dockerGroup(1), 102, "a")
	r.scrape().Want(t, 1000, networkIO, byFlow, "receive")
}

func TestTrafficThatCannotBeReadIsExplainedOnce(t *testing.T) {
	for name, spoil := range map[string]func(netHost){
		"the host's first process is hidden": func(h netHost) { h.Remove("proc/1") },
		"the host's /proc is not mounted":    func(h netHost) { h.SetFile(dockerGroup(1), "cgroup.procs", "0\n") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newNetHost(t)
			h.run(dockerGroup(1), 101, "host")
			spoil(h)
			r := newRig(t, h.Root, "")
			r.scrape()
			r.scrape().WantNone(t, networkIO)
			if said := r.logged("network traffic is not available"); len(said) != 1 || said[0].ContextMap()["remedy"] == nil {
				t.Errorf("the log has %v", said)
			}
		})
	}
}

func TestABrokenNamespaceCostsOnlyItsOwnTraffic(t *testing.T) {
	var many []string
	for i := range 65 {
		many = append(many, netLine(fmt.Sprint("d", i), 1, 1))
	}
	for cause, text := range map[string]string{
		"16 numbers": "eth0: 1 2 3\n", "limit of 64 interfaces": strings.Join(many, ""), "limit of 256 KiB": strings.Repeat(netLine("veth1", 1, 1), 5000),
	} {
		h := newNetHost(t)
		h.setNamespace("good", netLine("eth0", 1000, 0))
		h.setNamespace("bad", text)
		h.run(dockerGroup(1), 101, "good")
		h.run(dockerGroup(2), 102, "bad")
		r := newRig(t, h.Root, "")
		for range 2 {
			points, err := r.try()
			if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "102/net/dev") {
				t.Errorf("want an error that says %s, got %v", cause, err)
			}
			points.Want(t, 1000, networkIO, byFlow, "receive")
			points.Want(t, 1, "container.cpu.time", byID, recording.ID(2))
		}
	}
}
