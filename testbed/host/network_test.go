package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// traffic is what has crossed an eth0: frames of sentSize out, frames of receivedSize in, and frames that were too large to take in.
type traffic struct{ sent, received, dropped int }

const sentSize, receivedSize, mtu = 700, 300, 1000

// wired is a namespace with an eth0, and the far end of that.
type wired struct {
	*harness.Network
	hub *harness.Network
	traffic
}

func newWired(t *testing.T) *wired {
	w := &wired{Network: harness.NewNetwork(t), hub: harness.NewNetwork(t)}
	w.Plug(w.hub, "port")
	w.SetMTU("eth0", mtu)
	return w
}

func (w *wired) move(more traffic) {
	w.Send("eth0", more.sent, sentSize)
	w.hub.Send("port", more.received, receivedSize)
	w.hub.Send("port", more.dropped, mtu+400)
	w.traffic = traffic{w.sent + more.sent, w.received + more.received, w.dropped + more.dropped}
}

// run starts a container in the namespace.
func (w *wired) run(cg *harness.Cgroups, group string) (stop func()) {
	cg.Make(group)
	w.Inside(func() { _, stop = cg.Run(group, "exec sleep 600") })
	return stop
}

// wantOnce checks that points hold the namespace's traffic, each figure in one series.
func (w *wired) wantOnce(t *testing.T, points metricstest.Points) {
	t.Helper()
	for name, want := range map[string]struct{ transmit, receive int }{
		"container.network.io":                      {w.sent * sentSize, w.received * receivedSize},
		"headroom.container.network.packet.count":   {w.sent, w.received},
		"headroom.container.network.packet.dropped": {0, w.dropped},
		"headroom.container.network.errors":         {0, 0},
	} {
		points.Want(t, float64(want.transmit), name, "network.io.direction", "transmit")
		points.Want(t, float64(want.receive), name, "network.io.direction", "receive")
	}
	if got := points.Distinct("network.interface.name"); !slices.Equal(got, []string{"eth0"}) {
		t.Errorf("want only eth0, got %q", got)
	}
}

// inOwnPIDNamespace starts the collector as a container is: with a /proc of its own, and the host's only under root.
// That shows all of the host's cgroups, so that their paths are those in /proc.
func inOwnPIDNamespace(t *testing.T) (root string, _ harness.Options) {
	root = t.TempDir()
	proc := filepath.Join(root, "proc")
	harness.Must(t, os.Mkdir(proc, 0o755))
	harness.Must(t, os.Symlink("/sys", filepath.Join(root, "sys")))
	return root, harness.Options{Prepare: func(cmd *exec.Cmd) {
		harness.WithOwnMounts(cmd.SysProcAttr)
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWPID
		script := fmt.Sprintf(`mount --rbind /proc %q && mount -t proc proc /proc && exec "$0" "$@"`, proc)
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script}, cmd.Args...)
	}}
}

func TestTrafficCountsOnceForEachNamespace(t *testing.T) {
	for name, place := range map[string]func(*testing.T) (root string, _ harness.Options){
		"as root":            func(*testing.T) (string, harness.Options) { return "/", harness.Options{} },
		"as nobody":          func(t *testing.T) (string, harness.Options) { return "/", harness.AsNobody(t) },
		"in a PID namespace": inOwnPIDNamespace,
	} {
		t.Run(name, func(t *testing.T) {
			cg := harness.NewCgroups(t)
			alone, shared, pod := newWired(t), newWired(t), newWired(t)
			aloneID, onHostID, uid := harness.NewID(), harness.NewID(), harness.NewID()[:32]
			alone.run(cg, "docker/"+aloneID)
			cg.Make("docker/" + onHostID)
			cg.Run("docker/"+onHostID, "exec sleep 600")
			// The oldest is neither first nor last by name.
			sharers := []string{"b" + harness.NewID()[1:], "a" + harness.NewID()[1:], "c" + harness.NewID()[1:]}
			var stopSharer, stopMember []func()
			for _, id := range sharers {
				stopSharer = append(stopSharer, shared.run(cg, "docker/"+id))
				stopMember = append(stopMember, pod.run(cg, "kubepods/burstable/pod"+uid+"/"+harness.NewID()))
				time.Sleep(30 * time.Millisecond) // the kernel's stamps are in ticks
			}
			alone.move(traffic{11, 5, 2})
			shared.move(traffic{23, 7, 3})
			pod.move(traffic{41, 13, 4})

			root, opts := place(t)
			settings := fmt.Sprintf("{collection_interval: 200ms, initial_delay: 0s, root_path: %q, containers: {include: [%s/.*]}}", root, cg.Path)
			collector, sink := harness.Scrape(t, "headroom", settings, opts)
			check := func(sharer string) metricstest.Points {
				t.Helper()
				points := sink.Fresh(t)
				points.WantSound(t)
				points.One(t, "container.cpu.time", "container.id", onHostID)
				alone.wantOnce(t, points.Select("", "container.id", aloneID))
				shared.wantOnce(t, points.Select("", "container.id", sharer))
				pod.wantOnce(t, points.Select("", "k8s.pod.uid", uid))
				owners := slices.Sorted(slices.Values([]string{aloneID, sharer, "pod" + uid}))
				if got := points.Select("container.network.io").Distinct("container.id"); !slices.Equal(got, owners) {
					t.Errorf("traffic is reported for %q, want %q", got, owners)
				}
				return points
			}
			podSeries := func(p metricstest.Points) metricstest.Point {
				return p.One(t, "container.network.io", "k8s.pod.uid", uid, "network.io.direction", "receive")
			}
			before := podSeries(check(sharers[0]))

			// Whichever process the collector read a namespace through, it has now ended.
			stopMember[0]()
			stopMember[1]()
			pod.run(cg, "kubepods/burstable/pod"+uid+"/"+harness.NewID())
			stopMember[2]()
			stopSharer[0]()
			cg.Remove("docker/" + sharers[0])
			for _, w := range []*wired{alone, shared, pod} {
				w.move(traffic{3, 2, 1})
			}
			if after := podSeries(check(sharers[1])); after.Series() != before.Series() || !after.Start.Equal(before.Start) {
				t.Errorf("as the pod's containers were replaced, %s since %v became %s since %v", before.Series(), before.Start, after.Series(), after.Start)
			}
			if collector.Stop(t); strings.Contains(collector.Log(), "net/dev") {
				t.Error("a process that ended was logged")
			}
		})
	}
}
