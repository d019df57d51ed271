package headroomreceiver

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const (
	containerAllocated = "headroom.container.allocated"
	nodeAllocated      = "headroom.node.allocated"
	mebibyte           = 1 << 20
)

// recordedName is what a recording's truth.json says that a workload is called.
type recordedName struct {
	ID, Name, Image, Type, Pod, Namespace, QoS, Partition, User, Account, Task, Unit string

	PodUID    string `json:"pod_uid"`
	JobID     string `json:"job_id"`
	DisplayID string `json:"display_id"`
	Labels    map[string]string
}

func readRecorded(t *testing.T, name, file string) string {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(recording.Dir(name), file))
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func recordedNames(t *testing.T, name string) []recordedName {
	t.Helper()
	var truth struct{ Workloads []recordedName }
	if err := json.Unmarshal([]byte(readRecorded(t, name, "truth.json")), &truth); err != nil || len(truth.Workloads) == 0 {
		t.Fatalf("%s has no workloads: %v", name, err)
	}
	return truth.Workloads
}

// wantAttrs checks some attributes of a container: key, value, key, value. An empty value means absent.
func wantAttrs(t *testing.T, points metricstest.Points, id string, attrs ...string) {
	t.Helper()
	got := points.One(t, "container.cpu.time", byID, id).Attrs
	for i := 0; i < len(attrs); i += 2 {
		if got[attrs[i]] != attrs[i+1] {
			t.Errorf("%s: %s = %q, want %q", id, attrs[i], got[attrs[i]], attrs[i+1])
		}
	}
}

// wantNodeGrants checks one resource type's sum, and the count of containers that it leaves out.
func wantNodeGrants(t *testing.T, points metricstest.Points, partition, resourceType string, sum, unknown float64) {
	t.Helper()
	points.Want(t, sum, nodeAllocated, byPartition, partition, byType, resourceType)
	points.Want(t, unknown, "headroom.node.containers", byPartition, partition, byType, resourceType, "headroom.allocation.state", "unknown")
	if parts := points.Select(containerAllocated, byPartition, partition, byType, resourceType).Sum(); parts < sum-1e-9 || parts > sum+1e-9 {
		t.Errorf("the containers' %s grants add up to %v, want %v", resourceType, parts, sum)
	}
}

// scrapeUntil is for sources that answer in real time.
func (r *rig) scrapeUntil(what string, done func(metricstest.Points) bool) metricstest.Points {
	r.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		points := r.scrape()
		if done(points) {
			return points
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s; the last batch is:\n%s", what, points)
		}
	}
}

func (r *rig) scrapeUntilNamed(key string, containers int) metricstest.Points {
	r.t.Helper()
	return r.scrapeUntil(key, func(points metricstest.Points) bool {
		n := 0
		for _, p := range points.Select("container.cpu.time") {
			n += min(len(p.Attrs[key]), 1)
		}
		return n == containers
	})
}

func serve(t *testing.T, path, body string) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server
}

// startOnSocket starts server on a Unix socket, whose path must be shorter than t.TempDir's can be.
func startOnSocket(t *testing.T, server *httptest.Server) (socket string) {
	dir, err := os.MkdirTemp("", "headroom") //nolint:usetesting // see above
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		server.Listener.Close()
		server.Listener, err = net.Listen("unix", dir+"/s")
	}
	if err != nil {
		t.Fatal(err)
	}
	server.Start()
	return dir + "/s"
}

func TestRecordedDocker(t *testing.T) {
	const project, service = "com.docker.compose.project", "com.docker.compose.service"
	const labels = "labels: {include: [" + project + "], queue: " + service + "}"
	check := func(t *testing.T, name string, points metricstest.Points) {
		for _, w := range recordedNames(t, name) {
			wantAttrs(t, points, w.ID, "container.name", w.Name, "container.image.name", w.Image,
				"container.label."+project, w.Labels[project], "container.label."+service, "", "k8s.pod.label."+project, "", "headroom.queue", w.Labels[service])
		}
		wantNodeGrants(t, points, "default", "cpu", 0.5+0.2, 3)
		wantNodeGrants(t, points, "default", "memory", (128+64+32)*mebibyte, 2)
		points.WantNone(t, containerAllocated, byType, "gpu")
	}
	for _, name := range []string{"v2-docker-systemd", "v1-docker-systemd", "hybrid-docker-cgroupfs"} {
		t.Run(name, func(t *testing.T) {
			h := recording.Unpack(t, name)
			synctest.Test(t, func(t *testing.T) { check(t, name, newRig(t, h.Root, labels).scrape()) })

			h.Remove("var/lib/docker")
			socket := startOnSocket(t, serve(t, "/containers/json", readRecorded(t, name, "meta/api-containers.json")))
			check(t, name, newRig(t, h.Root, labels+"\ndocker: {socket: "+socket+"}").scrapeUntilNamed("container.name", 5))
		})
	}
}

func TestRecordedPodman(t *testing.T) {
	h := recording.Unpack(t, "v2-podman")
	h.Write("etc/passwd", "alice:x:1000:1000::/home/alice:/bin/sh\n")
	socket := startOnSocket(t, serve(t, "/containers/json", readRecorded(t, "v2-podman", "meta/api-containers.json")))
	points := newRig(t, h.Root, "{labels: {include: [app]}, podman: {socket: "+socket+"}}").scrapeUntil("names and labels", func(p metricstest.Points) bool {
		return len(p.Distinct("container.name")) == 4 && p.Has("", "container.label.app", "shop") && p.Has("", "user.name", "alice")
	})
	for _, w := range recordedNames(t, "v2-podman") {
		wantAttrs(t, points, w.ID, "container.name", w.Name, "container.image.name", w.Image, "container.label.app", w.Labels["app"])
	}
	wantNodeGrants(t, points, "default", "cpu", 0.5+0.3+0.25, 1)
	wantNodeGrants(t, points, "default", "memory", (128+96+64+64)*mebibyte, 0)
}

func TestRecordedKubernetes(t *testing.T) {
	checkNames := func(t *testing.T, name string, points metricstest.Points) {
		for _, w := range recordedNames(t, name) {
			wantAttrs(t, points, w.ID, "k8s.pod.name", w.Pod, "k8s.namespace.name", w.Namespace, "k8s.pod.uid", w.PodUID, "k8s.container.name", w.Name,
				"headroom.container.sandbox", map[string]string{"sandbox": "true"}[w.Type],
				"headroom.k8s.qos_class", map[string]string{"guaranteed": "Guaranteed", "burstable": "Burstable", "besteffort": "BestEffort"}[w.QoS])
		}
	}
	for _, name := range []string{"v2-kubelet-systemd", "v1-kubelet-cgroupfs", "hybrid-kubelet-systemd"} {
		t.Run(name+"/kubelet", func(t *testing.T) {
			server := serve(t, "/pods", readRecorded(t, name, "meta/kubelet-pods.json"))
			server.Start()
			r := newRig(t, recording.Unpack(t, name).Root, "{labels: {include: [app]}, kubernetes: {kubelet: {endpoint: '"+server.URL+"'}}}")
			points := r.scrapeUntilNamed("container.label.app", 7)
			checkNames(t, name, points)
			for _, w := range recordedNames(t, name) {
				if app := points.One(t, "container.cpu.time", byID, w.ID).Attrs; app["k8s.pod.label.app"] == "" || app["k8s.pod.label.app"] != app["container.label.app"] {
					t.Errorf("the pod's label is not among %v", app)
				}
			}
			wantNodeGrants(t, points, "default", "cpu", 0.5+0.25+0.1, 0)
			wantNodeGrants(t, points, "default", "memory", (128+32+16)*mebibyte, 0)
			points.Want(t, 0.1, containerAllocated, byType, "cpu", "k8s.container.name", "sidecar")
			points.Want(t, 1, "headroom.source.status", "headroom.source.name", "kubelet", "headroom.source.state", "ok")
		})
		t.Run(name+"/files", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := recording.Unpack(t, name)
				h.Write("var/log/containers/.keep", "")
				for _, m := range regexp.MustCompile(`(?m)^l\S+ root (\S+) (\S+)$`).FindAllStringSubmatch(readRecorded(t, name, "meta/permissions.txt"), -1) {
					if err := os.Symlink(m[2], h.Root+m[1]); err != nil {
						t.Fatal(err)
					}
				}
				points := newRig(t, h.Root, "").scrape()
				checkNames(t, name, points)
				wantNodeGrants(t, points, "default", "memory", 128*mebibyte, 2)
				if strings.HasPrefix(name, "v2") {
					wantNodeGrants(t, points, "default", "cpu", 0.5, 2) // a weight does not give a request
				} else {
					wantNodeGrants(t, points, "default", "cpu", 0.85, 0)
				}

				h.Remove("var/log")
				for line := range strings.Lines(readRecorded(t, name, "meta/oci-config-extract.jsonl")) {
					var spec struct {
						Dir              string
						Annotations, CPU json.RawMessage
					}
					if err := json.Unmarshal([]byte(line), &spec); err != nil {
						t.Fatal(err)
					}
					h.Write("run/containerd/io.containerd.runtime.v2.task/k8s.io/"+spec.Dir+"/config.json",
						fmt.Sprintf(`{"annotations":%s,"linux":{"resources":{"cpu":%s}}}`, spec.Annotations, spec.CPU))
				}
				points = newRig(t, h.Root, "").scrape()
				checkNames(t, name, points)
				wantNodeGrants(t, points, "default", "cpu", 0.85, 0)
			})
		})
	}
}

func TestRecordedSlurm(t *testing.T) {
	// The replies were recorded with --oneliner, which joins the usual lines.
	lineStarts := regexp.MustCompile(` (UserId|Priority|JobState|Partition|ReqNodeList|AllocTRES)=`)
	for _, name := range []string{"v2-slurm", "hybrid-slurm"} {
		t.Run(name, func(t *testing.T) {
			h := recording.Unpack(t, name)
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, h.Root, "")
				wantNodeGrants(t, r.scrape(), "default", "cpu", 4, 0)
				wantNodeGrants(t, r.scrape(), "default", "memory", 384*mebibyte, 0)
				if said := r.logged("have no name"); len(said) != 1 || !strings.Contains(fmt.Sprint(said[0].ContextMap()), "slurm.scontrol") {
					t.Errorf("want the remedy logged once, got %v", said)
				}
			})

			for line := range strings.Lines(readRecorded(t, name, "meta/scontrol-show-job.txt")) {
				h.Write("replies/"+strings.Fields(line)[0], lineStarts.ReplaceAllString(line, "\n   $1="))
			}
			r := newRig(t, h.Root, `slurm: {scontrol: [sh, -c, 'cd "$0"; [ $3 = job ] && echo $4 >>asked; cat JobId=$4', '`+h.Root+`/replies']}`)
			points := r.scrapeUntilNamed("headroom.job.name", 3)
			for _, w := range recordedNames(t, name) {
				wantAttrs(t, points, "job_"+w.JobID, "headroom.job.id", w.JobID, "headroom.job.name", w.Name, byPartition, w.Partition,
					"user.name", w.User, "user.id", "1000", "headroom.job.account", strings.TrimPrefix(w.Account, "(null)"),
					"headroom.job.array_id", map[bool]string{true: w.DisplayID}[w.DisplayID != w.JobID])
			}
			wantNodeGrants(t, points, "batch", "cpu", 2, 0)
			wantNodeGrants(t, points, "debug", "memory", 128*mebibyte, 0)
			points.Want(t, 4, "headroom.node.capacity", byType, "cpu")
			if full := points.Select(nodeAllocated, byType, "cpu", "headroom.node.partition", "default"); full.Sum() != 4 {
				t.Errorf("the node's own partition is not full:\n%s", full)
			}

			for _, pattern := range []string{"*/*/job_1", "*/*/*/job_1"} {
				dirs, _ := filepath.Glob(h.Root + "/sys/fs/cgroup/" + pattern)
				for _, dir := range dirs {
					h.Remove(strings.TrimPrefix(dir, h.Root))
				}
			}
			points = r.scrape()
			withoutOwners(points).WantNone(t, "", byPartition, "batch")
			wantNodeGrants(t, points, "debug", "cpu", 2, 0)
			if asked, _ := os.ReadFile(h.Root + "/replies/asked"); len(strings.Fields(string(asked))) != 3 {
				t.Errorf("want one question for each job, got %q", asked)
			}
		})
	}
}

func TestRecordedNomadAndSystemdAreNamedByPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		points := newRig(t, recording.Unpack(t, "v2-nomad").Root, "").scrape()
		for _, w := range recordedNames(t, "v2-nomad") {
			p := points.One(t, "container.cpu.time", "headroom.task.name", w.Task)
			if !strings.Contains(readRecorded(t, "v2-nomad", "truth.json"), `"`+p.Attrs["headroom.job.id"]+`"`) {
				t.Errorf("%s does not have the allocation's id", p.Series())
			}
		}
		wantNodeGrants(t, points, "default", "cpu", 1, 1) // one task has a core of its own, and the other MHz
		points.WantNone(t, nodeAllocated, byType, "memory")
		points = newRig(t, recording.Unpack(t, "v2-systemd").Root, "containers: {systemd: true}").scrape()
		wantAttrs(t, points, "cpu.service", "container.name", "cpu.service")
	})
}
