package headroomreceiver

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const (
	modeTime  = "headroom.container.cpu.mode.time"
	periods   = "headroom.container.cpu.periods"
	processes = "headroom.container.processes"
)

// detailedHosts each have one container with the same figures.
func detailedHosts(t *testing.T) map[string]netHost {
	v1, v2 := netHost{v1Host(t), t}, netHost{recording.MadeUp(t, 4), t}
	write := func(h netHost, controller string, files ...string) {
		for i := 0; i < len(files); i += 2 {
			h.SetFile(controller+"/"+dockerGroup(1), files[i], files[i+1])
		}
	}
	procs := []string{"cgroup.procs", "101\n102\n", "a/cgroup.procs", "", "a/b/cgroup.procs", "50\n"}
	write(v1, "cpu,cpuacct", append(procs, "cpuacct.usage", "9000000000\n", "cpuacct.stat", "user 650\nsystem 200\n",
		"cpu.stat", "nr_periods 90\nnr_throttled 30\nthrottled_time 5\n")...)
	write(v1, "memory", "memory.usage_in_bytes", "9000\n", "memory.max_usage_in_bytes", "12000\n",
		"memory.stat", "cache 1\nswap 2\ntotal_cache 3000\ntotal_rss 5000\ntotal_swap 700\ntotal_inactive_file 0\n")
	write(v1, "blkio", "blkio.throttle.io_service_bytes_recursive", "8:0 Write 20\n", "blkio.throttle.io_serviced_recursive", "8:0 Write 7\n")
	write(v2, "", append(procs, "cpu.stat", "usage_usec 9000000\nuser_usec 6500000\nsystem_usec 2000000\nnr_periods 90\nnr_throttled 30\nthrottled_usec 5\n",
		"memory.current", "9000\n", "memory.peak", "12000\n", "memory.swap.current", "700\n",
		"memory.stat", "anon 5000\nfile_mapped 1\nfile 3000\ninactive_file 0\n", "io.stat", ioLine("8:0", 20))...)
	hosts := map[string]netHost{"v1": v1, "v2": v2}
	for _, h := range hosts {
		h.setNamespace("host")
		h.setNamespace("a", netLine("eth0", 1000, 0))
		h.Link("proc/1/net/dev", "../../../ns/host")
		h.Link("proc/50/net/dev", "../../../ns/host")
		h.Link("proc/101/net/dev", "../../../ns/a")
	}
	return hosts
}

func TestDetailsAgreeOnV1AndV2(t *testing.T) {
	for name, h := range detailedHosts(t) {
		t.Run(name, func(t *testing.T) {
			points := newRig(t, h.Root, "").scrape()
			points.Want(t, 6.5, modeTime, "cpu.mode", "user")
			points.Want(t, 2, modeTime, "cpu.mode", "system")
			points.Want(t, 1000, networkIO, byFlow, "receive")
			points.Want(t, 20, diskIO, byWay, "write")
			points.Want(t, 7, diskOperations, byWay, "write")
			for metric, want := range map[string]float64{
				"container.cpu.time": 9, periods: 90, "headroom.container.cpu.throttled.periods": 30, processes: 3,
				"headroom.container.memory.cache": 3000, "headroom.container.memory.swap": 700, "headroom.container.memory.peak": 12000,
			} {
				points.Want(t, want, metric)
			}
		})
	}
}

// A file that is read and makes no sense is an error, so a scrape with none has not read it.
func TestAMetricThatIsOffCostsNoRead(t *testing.T) {
	own, network := "sys/fs/cgroup/%s/"+dockerGroup(1)+"/", "container.network.io headroom.container.network.errors headroom.container.network.packet.count headroom.container.network.packet.dropped"
	for _, c := range []struct{ version, controller, file, metrics string }{
		{"v1", "cpu,cpuacct", "cpuacct.stat", modeTime},
		{"v1", "cpu,cpuacct", "cpu.stat", periods + " headroom.container.cpu.throttled.periods headroom.container.cpu.throttled.time"},
		{"v1", "memory", "memory.max_usage_in_bytes", "headroom.container.memory.peak"},
		{"v1", "blkio", "blkio.throttle.io_service_bytes_recursive", diskIO},
		{"v1", "blkio", "blkio.throttle.io_serviced_recursive", diskOperations},
		{"v2", "", "io.stat", diskIO + " " + diskOperations},
		{"v2", "", "memory.swap.current", "headroom.container.memory.swap"},
		{"v2", "", "cgroup.procs", processes + " " + network},
		{"v2", "", "../../../../../ns/a", network},
	} {
		h := detailedHosts(t)[c.version]
		h.Write(fmt.Sprintf(own, c.controller)+c.file, "nonsense\n")
		if _, err := newRig(t, h.Root, "").try(); err == nil {
			t.Errorf("%s is not read with everything on", c.file)
		}
		off := "metrics: {" + strings.Join(strings.Fields(c.metrics), ": {enabled: false}, ") + ": {enabled: false}}"
		points, err := newRig(t, h.Root, off).try()
		if err != nil {
			t.Errorf("with %s: %v", off, err)
		}
		for metric := range strings.FieldsSeq(c.metrics) {
			points.WantNone(t, metric)
		}
	}
}

func TestPeriodsAreCountedOnlyUnderAQuota(t *testing.T) {
	h := recording.MadeUp(t, 4)
	stat := func(n int) string {
		return fmt.Sprintf("usage_usec 5\nnr_periods %d\nnr_throttled 0\nthrottled_usec 0\n", n)
	}
	for n, files := range []map[string]string{
		{"cpu.stat": stat(0), "cpu.max": "max 100000\n"},
		{"cpu.stat": stat(0), "cpu.max": "50000 100000\n"},
		{"cpu.stat": stat(40), "cpu.max": "max 100000\n"},
		{"cpu.stat": stat(40), "container/cpu.stat": stat(41), "container/cpu.max": "50000 100000\n"},
	} {
		for name, text := range files {
			h.SetFile("machine.slice/libpod-"+recording.ID(n)+".scope", name, text)
		}
	}
	points := newRig(t, h.Root, "").scrape()
	points.WantNone(t, periods, byID, recording.ID(0))
	for i, want := range []float64{0, 40, 41} {
		points.Want(t, want, periods, byID, recording.ID(i+1))
	}
}

func TestProcessesPastTheSizeOfTheBuffer(t *testing.T) {
	h := recording.MadeUp(t, 4)
	h.SetGroup(dockerGroup(1), 1, 4096)
	h.SetFile(dockerGroup(1), "cgroup.procs", strings.Repeat("1234567\n123456\n", 20_000))
	newRig(t, h.Root, "").scrape().Want(t, 40_000, processes)
}

// A pod's own cgroup runs a virtual machine beside a container, which then ends.
func TestAPodsRemainderKeepsPlainSumsRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		pod := "kubepods/besteffort/pod" + netPod
		app := pod + "/" + recording.ID(1)
		use := func(group string, n int, procs string) {
			h.SetFile(group, "cpu.stat", fmt.Sprintf("usage_usec %d000000\nuser_usec %d000000\nsystem_usec 0\n", n, n))
			h.SetFile(group, "memory.current", fmt.Sprintln(n*mebibyte))
			h.SetFile(group, "memory.stat", fmt.Sprintf("anon 0\nfile %d\ninactive_file 0\n", n))
			h.SetFile(group, "memory.swap.current", fmt.Sprintln(n))
			h.SetFile(group, "io.stat", fmt.Sprintf("8:0 rbytes=0 wbytes=%d rios=0 wios=%d\n", n, n))
			h.SetFile(group, "cgroup.procs", procs)
		}
		r := newRig(t, h.Root, "")
		want := func(points metricstest.Points, n float64, metrics ...string) {
			t.Helper()
			for _, metric := range metrics {
				if got := points.Select(metric); got.Sum() != n {
					t.Errorf("want a sum of %v, got:\n%s", n, got)
				}
			}
		}
		use(pod, 100, "")
		use(app, 30, "7\n")
		h.SetFile(pod+"/vm", "cgroup.procs", "8\n9\n")
		r.scrape()
		use(pod, 150, "")
		use(app, 40, "7\n")
		points := r.scrapeAfter(time.Minute)
		want(points, 150, modeTime, diskIO, diskOperations, "headroom.container.memory.cache", "headroom.container.memory.swap")
		want(points, 3, processes)

		h.Remove("sys/fs/cgroup/" + app)
		want(r.scrapeAfter(time.Minute), 110, modeTime, diskIO)
		use(pod, 155, "")
		want(r.scrapeAfter(time.Minute), 115, modeTime, diskIO)
	})
}

func TestARemainderThatIsNoticedLateLeavesOutItsEndedContainers(t *testing.T) {
	h := recording.MadeUp(t, 4)
	pod := "kubepods/besteffort/pod" + netPod
	for _, group := range []string{pod, pod + "/" + recording.ID(1)} {
		h.SetGroup(group, 0, 0)
		h.SetFile(group, "cpu.stat", "usage_usec 100000000\nuser_usec 100000000\nsystem_usec 0\n")
		h.SetFile(group, "io.stat", ioLine("8:0", 1e9))
	}
	r := newRig(t, h.Root, "")
	r.scrape()
	h.Remove("sys/fs/cgroup/" + pod + "/" + recording.ID(1))
	h.SetFile(pod, "memory.current", fmt.Sprintln(50*mebibyte))
	points := r.scrape()
	points.Want(t, 0, modeTime, "cpu.mode", "user")
	points.Want(t, 0, diskIO, byWay, "write")
}

// The v2 hierarchy of this hybrid host has the container's processes in the service that started it.
func TestAServiceDoesNotCountItsContainersDetailsAgain(t *testing.T) {
	h := v1Host(t)
	h.Write("proc/self/mountinfo", h.Read("proc/self/mountinfo")+"39 25 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n")
	h.SetFile("unified", "cgroup.controllers", "")
	container, service := "cpu,cpuacct/docker/"+recording.ID(1), "unified/system.slice/containerd.service"
	h.SetFile(container, "cpuacct.usage", "100000000000\n")
	h.SetFile(container, "cpuacct.stat", "user 10000\nsystem 0\n")
	h.SetFile(container, "cgroup.procs", "7\n8\n")
	h.SetFile(service, "cpu.stat", "usage_usec 101000000\nuser_usec 101000000\nsystem_usec 0\n")
	h.SetFile(service, "cgroup.procs", "6\n7\n8\n")
	h.SetFile(service, "cpu.pressure", "some total=1000000\n")
	points := newRig(t, h.Root, "containers: {systemd: true}").scrape()
	points.Want(t, 1, "headroom.container.pressure.time", byID, "containerd.service")
	points.Want(t, 100, modeTime, "cpu.mode", "user")
	points.Want(t, 2, processes)
}

// The table gives a point's attributes by position, so none of its metrics may have mdatagen's setting that drops some.
func TestNoContainerMetricCanLoseAnAttribute(t *testing.T) {
	for _, m := range newRig(t, recording.MadeUp(t, 4).Root, "").scraper.emitter.table {
		if _, err := loadConfig("metrics: {" + m.name + ": {attributes: []}}"); err == nil {
			t.Errorf("%s takes the setting", m.name)
		}
	}
}

func TestImageNamesAndTags(t *testing.T) {
	const digest = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	images := []struct{ given, bare, tags string }{
		{"nginx:1.27", "nginx", `["1.27"]`},
		{"nginx", "nginx", ""},
		{"registry:5000/team/app", "registry:5000/team/app", ""},
		{"[::1]:5000/app:V2_rc-1", "[::1]:5000/app", `["V2_rc-1"]`},
		{"registry:5000/app:2@" + digest, "registry:5000/app", `["2"]`},
		{"app@" + digest, "app", ""},
		{digest, digest, ""},
	}
	h := recording.MadeUp(t, 4)
	for n, image := range images {
		h.SetGroup(dockerGroup(n), 1, 4096)
		h.Write("var/lib/docker/containers/"+recording.ID(n)+"/config.v2.json", fmt.Sprintf(`{"Name": "/c", "State": {"Running": true}, "Config": {"Image": %q}}`, image.given))
	}
	usual, bare := newRig(t, h.Root, "").scrape(), newRig(t, h.Root, "containers: {bare_image_name: true}").scrape()
	for n, image := range images {
		wantAttrs(t, usual, recording.ID(n), "container.image.name", image.given, "container.image.tags", image.tags)
		wantAttrs(t, bare, recording.ID(n), "container.image.name", image.bare, "container.image.tags", image.tags)
	}
}

func TestResourceFiltersApplyToContainers(t *testing.T) {
	h := recording.MadeUp(t, 4)
	h.SetGroup(dockerGroup(1), 1, 4096)
	h.SetGroup(dockerGroup(2), 1, 4096)
	for _, rule := range []string{"metrics_include: [{regexp: '1$'}]", "metrics_exclude: [{regexp: '2$'}]"} {
		points := newRig(t, h.Root, "{metrics: {container.cpu.time: {enabled: false}}, resource_attributes: {container.id: {enabled: true, "+rule+"}}}").scrape()
		points.Want(t, 4096, "container.memory.usage", byID, recording.ID(1))
		points.WantNone(t, "", byID, recording.ID(2))
		points.Want(t, 8192, "headroom.node.used", byType, "memory")
	}
}
