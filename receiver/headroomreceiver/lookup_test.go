package headroomreceiver

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestYARNGrants(t *testing.T) {
	const first, second = "container_e01_1700000000000_0007_01_000001", "container_e01_1700000000000_0007_01_000002"
	h := recording.MadeUp(t, 4)
	for id, weight := range map[string]string{first: "300\n", second: "1\n"} {
		h.SetGroup("hadoop-yarn/"+id, 1, 1)
		h.SetFile("hadoop-yarn/"+id, "cpu.weight", weight)
	}
	points := newRig(t, h.Root, "cpu: {vcores: 8}").scrape()
	wantAttrs(t, points, first, "headroom.job.id", "application_1700000000000_0007")
	wantNodeGrants(t, points, "default", "vcore", 3, 1)
	wantNodeGrants(t, points, "default", "cpu", 1.5, 1)

	server := serve(t, "/ws/v1/node/containers", `{"containers":{"container":[
		{"id":"`+first+`","user":"alice","totalMemoryNeededMB":2048,"totalVCoresNeeded":3},
		{"id":"`+second+`","user":"bob","totalMemoryNeededMB":1024,"totalVCoresNeeded":1}]}}`)
	server.Start()
	points = newRig(t, h.Root, "yarn: {node_manager: {endpoint: '"+server.URL+"'}}").scrapeUntilNamed("user.name", 2)
	wantAttrs(t, points, second, "user.name", "bob")
	wantNodeGrants(t, points, "default", "vcore", 4, 0)
	wantNodeGrants(t, points, "default", "memory", 3<<30, 0)
}

func TestGrantsFollowRestartsUpdatesAndPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		web := "system.slice/docker-" + recording.ID(1) + ".scope"
		h.Write("var/lib/docker/containers/"+recording.ID(1)+"/config.v2.json", `{"Name":"/web"}`)
		start := func() {
			h.SetGroup(web, 1, 1)
			h.SetFile(web, "cpu.max", "50000 100000\n")
		}
		start()
		pod := "machine.slice/machine-libpod_pod_" + recording.ID(9) + ".slice"
		h.SetFile(pod, "cpu.max", "200000 100000\n")
		for _, n := range []int{2, 3} {
			h.SetGroup(pod+"/libpod-"+recording.ID(n)+".scope", 1, 1)
		}
		r := newRig(t, h.Root, "")
		step := func(sum float64) metricstest.Points {
			t.Helper()
			points := r.scrapeAfter(10 * time.Second)
			wantNodeGrants(t, points, "default", "cpu", sum, 0)
			wantAttrs(t, points, recording.ID(1), "container.name", "web")
			return points
		}
		step(2.5).Want(t, 1, containerAllocated, byType, "cpu", byID, recording.ID(2))

		h.Remove("var/lib/docker")
		h.Rename("sys/fs/cgroup/"+web, "old") // kept, so that its inode is not reused
		start()
		for range 3 {
			step(2.5)
		}
		h.SetFile(web, "cpu.max", "100000 100000\n")
		step(3)
		h.Remove("sys/fs/cgroup/" + pod + "/libpod-" + recording.ID(3) + ".scope")
		step(3).Want(t, 2, containerAllocated, byType, "cpu", byID, recording.ID(2))
	})
}

func TestGrantsFollowChangesThatNoLimitShows(t *testing.T) {
	const yarn = "container_1700000000000_0007_01_000001"
	docker := "batch.slice/docker-" + recording.ID(1) + ".scope"
	for name, tc := range map[string]struct{ settings, parentQuota string }{
		"under a tighter limit": {"", "10000 100000\n"},
		"with limits not read":  {"metrics: {headroom.container.limit: {enabled: false}}", "max 100000\n"},
		"when not reported":     {"containers: {exclude: ['/.*']}", "max 100000\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := recording.MadeUp(t, 8)
				h.SetGroup(docker, 1, 1)
				h.SetGroup("hadoop-yarn/"+yarn, 1, 1)
				h.SetFile("batch.slice", "cpu.max", tc.parentQuota)
				r := newRig(t, h.Root, tc.settings)
				for _, step := range []struct {
					quota, weight string
					sum           float64
				}{{"50000 100000\n", "100\n", 1.5}, {"200000 100000\n", "300\n", 5}} {
					h.SetFile(docker, "cpu.max", step.quota)
					h.SetFile("hadoop-yarn/"+yarn, "cpu.weight", step.weight)
					for range 29 {
						r.scrapeAfter(10 * time.Second)
					}
					r.scrapeAfter(10*time.Second).Want(t, step.sum, nodeAllocated, byType, "vcore")
				}
			})
		})
	}
}

func TestNewContainerWaitsForItsNameAndCountsMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.Write("var/log/containers/.keep", "")
		r := newRig(t, h.Root, "")
		r.scrape()
		for n, pod := range []string{"poda", "podb"} {
			h.SetGroup("kubepods/"+pod+"/"+recording.ID(n), 1, 100)
			h.SetFile("kubepods/"+pod+"/"+recording.ID(n), "cpu.max", "50000 100000\n")
		}
		points := r.scrapeAfter(10 * time.Second)
		points.WantNone(t, "container.cpu.time")
		points.Want(t, 200, "headroom.node.used", byType, "memory")
		points.Want(t, 1, nodeAllocated, byType, "cpu")

		h.Write("var/log/containers/web_prod_app-"+recording.ID(0)+".log", "")
		points = r.scrapeAfter(10 * time.Second)
		wantAttrs(t, points, recording.ID(0), "k8s.pod.name", "web", "k8s.container.name", "app")
		wantAttrs(t, points, recording.ID(1), "k8s.pod.name", "", "k8s.pod.uid", "b")
	})
}

func TestMeasurementsFlowWhileASourceHangsAndThenRefuses(t *testing.T) {
	h := recording.MadeUp(t, 4)
	h.SetGroup("docker/"+recording.ID(1), 1, 100)
	refuse := make(chan struct{})
	server := serve(t, "", "")
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-refuse:
			w.WriteHeader(http.StatusForbidden)
		case <-r.Context().Done():
		}
	})
	r := newRig(t, h.Root, "docker: {socket: "+startOnSocket(t, server)+"}")
	r.scrape().Want(t, 100, "headroom.node.used", byType, "memory")

	close(refuse)
	r.scrapeUntil("the refusal", func(p metricstest.Points) bool {
		return p.Has("headroom.source.status", "headroom.source.name", "docker", "headroom.source.state", "failing") && p.Has("container.cpu.time")
	})
	r.scrape().Want(t, 100, "container.memory.usage")
	if said := r.logged("is failing"); len(said) != 1 {
		t.Errorf("want the failure logged once, got %v", said)
	}
}

func TestRemedyForNamelessContainersIsLoggedOnlyWhereItWouldHelp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		for n, parent := range []string{"docker/", "docker/", "machine.slice/libpod-", "machine.slice/libpod-", "kubepods/poda/"} {
			h.SetGroup(parent+recording.ID(n), 1, 1)
		}
		h.Write("var/lib/docker/containers/"+recording.ID(1)+"/config.v2.json", `{"Name":"/web"}`)
		r := newRig(t, h.Root, "")
		r.scrape()
		r.scrape()
		var runtimes []string
		for _, entry := range r.logged("have no name") {
			runtimes = append(runtimes, fmt.Sprint(entry.ContextMap()["runtime"]))
		}
		if slices.Sort(runtimes); !slices.Equal(runtimes, []string{"kubernetes", "podman"}) {
			t.Errorf("remedies were logged for %q, want kubernetes and podman", runtimes)
		}
	})
}

func TestPartitionFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup("lxc.payload.box", 1, 1)
		r := newRig(t, h.Root, "{partition: fallback, partition_file: '"+h.Root+"/pool'}")
		step := func(partition, state string) {
			t.Helper()
			points := r.scrapeAfter(15 * time.Second)
			if got := strings.Join(withoutOwners(points).Distinct(byPartition), " "); got != partition {
				t.Errorf("partitions %q, want %q", got, partition)
			}
			points.Want(t, 1, "headroom.source.status", "headroom.source.name", "partition_file", "headroom.source.state", state)
		}
		step("fallback", "failing")
		h.Write("pool", "gpu\n")
		step("gpu", "ok")
		h.Write("pool", "")
		step("gpu", "failing")
		h.Write("pool", "ssd")
		step("ssd", "ok")
	})
}

func TestWrongLookupSettingsAreRefusedTogether(t *testing.T) {
	for settings, names := range map[string][]string{
		`{docker: {socket: "unix:///run/docker.sock", data_root: ""}, podman: {socket: podman.sock}, partition_file: pool,
		  kubernetes: {kubelet: {endpoint: "localhost:10250"}, pod_resources_socket: x}, yarn: {node_manager: {endpoint: "http://u:p@localhost"}},
		  slurm: {scontrol: [""]}, labels: {include: [a, "", a, "com.*"]}, partition: ""}`: {
			"docker.socket", "docker.data_root", "podman.socket", "partition_file", "kubernetes.kubelet.endpoint", "kubernetes.pod_resources_socket",
			"yarn.node_manager.endpoint", "slurm.scontrol", "labels.include[1]", "labels.include[2]", "labels.include[3]", "partition must",
		},
		`kubernetes: {kubelet: {endpoint: "http://localhost:10255", token_file: /token}}`: {"kubernetes.kubelet.token_file"},
		`kubernetes: {kubelet: {token_file: /token}}`:                                     {"kubernetes.kubelet.endpoint"},
		`slurm: {node_name: n1}`: {"slurm.node_name"},
		`name_timeout: -1s`:      {"name_timeout"},
		`docker: {sockett: /s}`:  {"sockett"},
	} {
		_, err := loadConfig(strings.ReplaceAll(settings, "\t", " "))
		for _, name := range names {
			if err == nil || strings.Count(err.Error(), name) != 1 {
				t.Errorf("want an error that names %s once, got: %v", name, err)
			}
		}
	}
}
