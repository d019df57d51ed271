//go:build backends

package backends

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const podUID = "5a9e3d77-41c0-4f62-8b1a-c3d2e1f0a902"

// The containers of the hosts below.
var web, plain, sandbox, app, job = recording.ID(1), recording.ID(2), recording.ID(3), recording.ID(4), recording.ID(5)

func dockerGroup(id string) string { return "system.slice/docker-" + id + ".scope" }

// emptyHost has 4 CPUs, 16 GiB and one disk.
func emptyHost(t *testing.T, name string) *recording.Host {
	host := recording.MadeUp(t, 4)
	host.Write("etc/hostname", name)
	host.Write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu io memory\n")
	host.Write("sys/devices/virtual/block/sda/uevent", "MAJOR=8\nMINOR=0\nDEVNAME=sda\nDEVTYPE=disk\n")
	host.Write("sys/devices/virtual/block/sda/dev", "8:0\n")
	for dir, name := range map[string]string{"sys/dev/block/": "8:0", "sys/class/block/": "sda"} {
		host.Write(dir+".keep", "")
		host.Link(dir+name, "../../devices/virtual/block/sda")
	}
	setNetwork(host, 1)
	return host
}

// setNetwork gives a process a network namespace of its own.
func setNetwork(host *recording.Host, pid int) {
	host.Write(fmt.Sprintf("proc/%d/net/dev", pid), "Inter-| Receive | Transmit\n face |bytes packets errs drop fifo frame compressed multicast|bytes packets errs drop fifo colls carrier compressed\n"+
		"  eth0: 51000 52 53 54 0 0 0 0 61000 62 63 64 0 0 0 0\n")
}

// setEveryFile makes a container of two processes, pid and the next, in which no two figures are the same.
func setEveryFile(host *recording.Host, group string, pid int) {
	for name, contents := range map[string]string{
		"cpu.stat":            "usage_usec 10000000\nuser_usec 7000000\nsystem_usec 3000000\nnr_periods 400\nnr_throttled 150\nthrottled_usec 5000000",
		"cpu.max":             "75000 50000",
		"memory.current":      "900000",
		"memory.stat":         "anon 500000\nfile 300000\ninactive_file 100000",
		"memory.swap.current": "200000",
		"memory.peak":         "950000",
		"memory.max":          "1048576",
		"memory.events":       "oom_kill 6",
		"io.stat":             "8:0 rbytes=71000 wbytes=72000 rios=73 wios=74 dbytes=0 dios=0",
		"cgroup.procs":        fmt.Sprintf("%d\n%d", pid, pid+1),
	} {
		host.SetFile(group, name, contents+"\n")
	}
	for i, resource := range []string{"cpu", "memory", "io"} {
		const averages = "avg10=0.00 avg60=0.00 avg300=0.00"
		host.SetFile(group, resource+".pressure", fmt.Sprintf("some %[1]s total=%[2]d2000000\nfull %[1]s total=%[2]d1000000\n", averages, i+1))
	}
	setNetwork(host, pid)
}

// dockerHost has the container web, and plain, which has no limits and of which Docker's files say nothing.
func dockerHost(t *testing.T, name string) *recording.Host {
	host := emptyHost(t, name)
	setEveryFile(host, dockerGroup(web), 100)
	host.Write("var/lib/docker/containers/"+web+"/config.v2.json", `{"Name": "/web", "Config": {"Image": "registry:5000/shop:1.2"}}`)
	host.Write("var/lib/docker/containers/"+web+"/hostconfig.json", "{}")
	host.SetGroup(dockerGroup(plain), 1, 4096)
	return host
}

// kubernetesHost keeps 4 GiB from its pods. Its Guaranteed pod has a container and 1 GiB that is in none, and its BestEffort pod a container alone.
func kubernetesHost(t *testing.T, name string) *recording.Host {
	host := emptyHost(t, name)
	host.SetGroup("kubepods.slice", 100, 2*gib)
	host.SetFile("kubepods.slice", "memory.max", fmt.Sprintln(12*gib))
	pod := "kubepods.slice/kubepods-pod" + strings.ReplaceAll(podUID, "-", "_") + ".slice"
	host.SetGroup(pod, 11, gib+900000+4096)
	host.SetFile(pod, "memory.stat", fmt.Sprintf("anon %d\ninactive_file 100000\n", gib+500000+4096))
	host.SetFile(pod, "memory.max", fmt.Sprintln(2*gib))
	host.SetGroup(pod+"/cri-containerd-"+sandbox+".scope", 1, 4096)
	host.SetFile(pod+"/cri-containerd-"+sandbox+".scope", "cgroup.procs", "90\n")
	setNetwork(host, 90)
	setEveryFile(host, pod+"/cri-containerd-"+app+".scope", 100)
	host.Remove("proc/100/net/dev")
	host.Link("proc/100/net/dev", "../../90/net/dev")
	host.SetGroup("kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod00000000_0000_0000_0000_000000000001.slice/cri-containerd-"+job+".scope", 2, 8192)
	host.Write("var/log/containers/.keep", "")
	host.Link("var/log/containers/shop_prod_app-"+app+".log", "/var/log/pods/prod_shop_"+podUID+"/app/0.log")
	host.Link("var/log/containers/batch_test_job-"+job+".log", "/var/log/pods/test_batch_00000000-0000-0000-0000-000000000001/job/0.log")
	return host
}

func report(t *testing.T, host *recording.Host, gateway *harness.Collector, settings string) {
	harness.Start(t, harness.Options{
		Args: []string{"--config=builtin:default", "--config=yaml:receivers: {headroom: {collection_interval: 1s, name_timeout: 1s, " + settings + "}}"},
		Env:  []string{"HEADROOM_ROOT_PATH=" + host.Root, sendTo(gateway.HTTPAddr)},
	})
}

// sendAsAService sends what a service's SDK might: its own container.cpu.time, with its container's attributes.
func sendAsAService(t *testing.T, gateway *harness.Collector) {
	var attributes []string
	for key, value := range map[string]string{
		"service.name": "billing", "service.instance.id": "one", "host.name": "a", "container.id": web, "container.runtime.name": "docker", "k8s.pod.name": "billing-0",
	} {
		attributes = append(attributes, fmt.Sprintf(`{"key": %q, "value": {"stringValue": %q}}`, key, value))
	}
	resp, err := http.Post("http://"+gateway.HTTPAddr+"/v1/metrics", "application/json", strings.NewReader(`{"resourceMetrics": [{
		"resource": {"attributes": [`+strings.Join(attributes, ",")+`]},
		"scopeMetrics": [{"metrics": [{"name": "container.cpu.time", "unit": "s",
			"sum": {"isMonotonic": true, "aggregationTemporality": 2, "dataPoints": [{"asDouble": 77}]}}]}]}]}`))
	harness.Must(t, err)
	harness.Must(t, resp.Body.Close())
}
