//go:build runtimes

package runtimes

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// Debian has runsc but not its shim, so containerd drives it with runc's. That
// shim waits for "start" to close its output, which runsc hands to the container.
const runscWrapper = `#!/bin/sh
case " $* " in *" start "*) exec >/dev/null 2>&1 ;; esac
exec runsc --network=host "$@"
`

// A kubelet without an API server cannot look up a RuntimeClass, so runsc is the
// default. The directories keep other tests' pods out of this containerd.
const gvisorContainerdConf = `
version = 2
root = "/var/lib/gvisor-%[1]s"
state = "/run/gvisor-%[1]s"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + image + `"
disable_apparmor = true
containerd.default_runtime_name = "runsc"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runsc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = %[2]t, BinaryName = "/usr/local/bin/runsc-wrapper"}
`

const (
	reservations = `
systemReserved: {cpu: 300m, memory: 200Mi}
kubeReserved: {cpu: 180m, memory: 100Mi}
`
	// Stopping kubepods.slice does not reach the cgroupfs driver's groups.
	removeKubepods = `cd /sys/fs/cgroup; [ -d kubepods ] || exit 0
		echo 1 >kubepods/cgroup.kill
		while grep -q 'populated 1' kubepods/cgroup.events; do sleep 1; done
		find kubepods -depth -type d -delete`
)

// gVisor runs all of a pod in the sandbox's cgroup. A container gets an empty
// group under the cgroupfs driver, and none under the systemd driver.
func TestGVisor(t *testing.T) {
	harness.Must(t, os.WriteFile("/usr/local/bin/runsc-wrapper", []byte(runscWrapper), 0o755))
	for _, driver := range []string{"cgroupfs", "systemd"} {
		t.Run(driver, func(t *testing.T) { testGVisor(t, driver) })
	}
}

func testGVisor(t *testing.T, driver string) {
	atEnd(t, "findmnt -rno TARGET | grep ^/run/gvisor- | xargs -r umount -l; rm -rf /run/gvisor-* /var/lib/gvisor-*")
	atEnd(t, removeKubepods)
	startKubelet(t, fmt.Sprintf(gvisorContainerdConf, driver, driver == "systemd"),
		strings.Replace(kubeletConf, "cgroupDriver: systemd", "cgroupDriver: "+driver, 1)+reservations)
	// A CPU limit would slow the sandbox's start.
	r := startPod(t, pod{name: "sandboxed", resources: "null", containers: []podContainer{
		{name: "app", script: idle, resources: "{requests: {cpu: 250m, memory: 64Mi}, limits: {memory: 256Mi}}"},
	}})
	app := r.containers["app"]
	group := sh(t, "find /sys/fs/cgroup/kubepods* -type d -name '*pod"+r.uid+"*'")
	sh(t, "cat "+group+"/*"+r.sandbox+"*/cgroup.procs | xargs ps -o args= | grep ^runsc-sandbox")
	until(t, "the container's 16 MiB", succeeds("find /run/gvisor-"+driver+" -path '*/shm/app-*' -size 16384k | grep ."))

	c := onHost(t, `kubernetes: {kubelet: `+strings.ReplaceAll(kubeletEndpoint, "ROOT", "")+`}`)
	points := c.expect(t, state{allocated: amounts{"default cpu": 0.25, "default memory": 64 * mib}})
	points.WantNear(t, 3.52, 1e-9, "headroom.node.allocatable", byType, "cpu")

	before := workingSet(t, group)
	points = c.fresh(t)
	after := workingSet(t, group)
	got := points.Select("container.memory.working_set", "k8s.pod.uid", r.uid).Sum()
	t.Logf("the pod's working set in MiB: its cgroup says %.2f before and %.2f after; the collector %.2f", before/mib, after/mib, got/mib)
	if got < 16*mib || got < min(before, after)-mib || got > max(before, after)+mib {
		t.Error("they disagree")
	}

	if driver == "systemd" {
		sh(t, "test ! -e "+group+"/*"+app+"*")
		return
	}
	sh(t, "cd "+group+"/"+app+"; grep -x 'populated 0' cgroup.events; grep -x 'usage_usec 0' cpu.stat")
	points.Want(t, 0.25, "headroom.container.allocated", byID, app, byType, "cpu")
	points.Want(t, 64*mib, "headroom.container.allocated", byID, app, byType, "memory")
	for _, p := range points.Select("", byID, app) {
		if strings.HasPrefix(p.Name, "container.") {
			t.Errorf("a group that never ran has %s = %v", p.Name, p.Value)
		}
	}
}

// workingSet reads a v2 cgroup's own files.
func workingSet(t *testing.T, group string) float64 {
	t.Helper()
	bytes, err := strconv.ParseFloat(sh(t, "cd "+group+`; echo $(($(<memory.current) - $(sed -n 's/^inactive_file //p' memory.stat)))`), 64)
	harness.Must(t, err)
	return bytes
}
