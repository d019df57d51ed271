package kubernetesreceiver

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

func (r *rig) editKubeconfig(oldAndNew ...string) string {
	text, err := os.ReadFile(r.Kubeconfig)
	require.NoError(r.t, err)
	return strings.NewReplacer(oldAndNew...).Replace(string(text))
}

func (r *rig) usePlugin(mode string) {
	r.Write("plugin", "#!/bin/sh\n"+`printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$1")"`)
	r.SetUser(fmt.Sprintf("{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: %s, command: ./plugin, args: [%q]}}", mode, r.Write("token", "first")))
}

func TestCredentialsThatAreReplaced(t *testing.T) {
	r := newRig(t, plain)
	r.usePlugin("IfAvailable")
	r.acceptOnly("first")
	r.scrape().Want(t, 8, capacity, byType, "cpu")
	r.acceptOnly("second")
	r.untilDown("credentials").WantNone(t, capacity)
	r.Write("token", "second")
	r.untilCPUs(capacity, 8)

	r.SetUser("{token: third}")
	r.acceptOnly("third")
	r.Put(pod("a/p", "n", "cpu: 1"))
	r.untilCPUs(allocated, 1)
}

func TestAPluginThatHangsHoldsUpNoScrape(t *testing.T) {
	r := newRig(t, plain)
	r.usePlugin("Never")
	r.Write("plugin", "#!/bin/sh\n"+`until [ -e "$1.done" ]; do sleep 0.1; done`)
	defer r.Write("token.done", "")
	r.start("timeout: 100ms\nscheduler: {endpoint: "+r.URL+"}").untilSource("kube_scheduler", "failing", "")
	require.ErrorContains(t, r.err, "credential plugin hangs")
}

func TestOnlyOneResourceKeepsTryingAServerThatFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, plain)
	r.Fault("*", kubetest.Refuse(http.StatusServiceUnavailable))
	r.until(func(metricstest.Points) bool { return r.Requests("list nodes") >= 6 })
	require.Less(t, r.Requests("list pods"), 5)
	r.Fault("*", nil)
	r.untilCPUs(capacity, 8)
}

func TestSeveralFilesAndContexts(t *testing.T) {
	r, other := newRig(t, plain), newRig(t, node("m", "q", "cpu: 3", ""))
	second := other.Write("second", other.editKubeconfig("name: test", "name: '2024'", "cluster: test", "cluster: '2024'", "name: context", "name: '7'", "\n", "\r\n"))
	t.Setenv("KUBECONFIG", r.Kubeconfig+":"+r.Dir+"/absent:"+second)
	for settings, name := range map[string]string{
		"kubeconfig: ''":                "test",
		"kubeconfig: ''\ncontext: 7":    "2024",
		"kubeconfig: ''\ncluster: 1234": "1234",
		"kubeconfig: " + r.Kubeconfig + ":" + second + "\ncontext: '7'": "2024",
	} {
		r.start(settings).scrape().Want(t, map[bool]float64{true: 3, false: 8}[name == "2024"], capacity, byType, "cpu", "headroom.cluster.name", name)
	}

	r.start("kubeconfig: ''").scrape()
	r.Write("kubeconfig", r.editKubeconfig("current-context: context", "current-context: '7'", "secret", "new"))
	r.acceptOnly("new")
	r.Put(pod("a/p", "n", "cpu: 1"))
	r.untilCPUs(allocated, 1).Want(t, 8, capacity, byType, "cpu", "headroom.cluster.name", "test") // kubectl has moved on, and we have not
}

func TestAServerUnderAPath(t *testing.T) {
	server := kubetest.New(t).Put(plain)
	r := &rig{Server: server, Listener: kubetest.Listen(t, http.StripPrefix("/k8s/clusters/c", server)), t: t}
	r.Write("kubeconfig", r.editKubeconfig(r.URL, r.URL+"/k8s/clusters/c/"))
	r.scrape().Want(t, 8, capacity, byType, "cpu")
}

func TestAKubeconfigThatDoesNotWork(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, tc := range []struct {
		spoil         func(*rig)
		remedy, cause string
	}{
		{func(r *rig) { require.NoError(t, os.Remove(r.Kubeconfig)) }, "give the collector a kubeconfig", "kubeconfig: no such file"},
		{func(r *rig) { r.Write("kubeconfig", "") }, "give the collector a kubeconfig", "there is no current context in /"},
		{func(r *rig) { r.Write("kubeconfig", "clusters: [") }, "give the collector a kubeconfig", "error loading config file"},
		{func(r *rig) { r.start("context: absent") }, "give the collector a kubeconfig", `"absent"`},
		{func(r *rig) { r.Write("kubeconfig", r.editKubeconfig(", certificate-authority: ca.crt", "")) }, "not trusted", "unknown authority"},
		{func(r *rig) { r.usePlugin("Always") }, "cannot be read", "cannot support interactive mode"},
		{func(r *rig) { r.usePlugin("Never"); r.Write("plugin", "#!/bin/sh\nexit 3") }, "cannot be read", "exit code 3"},
	} {
		r := newRig(t, plain)
		tc.spoil(r)
		r.untilSource("kubernetes", "failing", tc.remedy).WantNone(t, capacity)
		require.ErrorContains(t, r.err, tc.cause)
		require.Equal(t, 1, strings.Count("\n"+r.err.Error(), "\nlist "), "the cause is given once")
	}
}

func TestNothingIsReportedUntilTheFirstListIsWhole(t *testing.T) {
	t.Parallel()
	r, release := newRig(t, plain, pod("a/p", "n", "cpu: 1"), kubetest.Quota("a/q", "cpu: 2")), make(chan struct{})
	r.Fault("list pods", func(w http.ResponseWriter, req *http.Request) {
		<-release
		r.Answer(w, req)
	})
	points := r.start("collection_interval: 1s").untilSource("kubernetes", "unavailable", "still being listed")
	close(release)
	require.Equal(t, points, points.Select(status))
	r.until(func(p metricstest.Points) bool { return p.Has(capacity) }).Want(t, 1, allocated, byType, "cpu")
}

func TestWhatIsLeftWithoutNodesOrPods(t *testing.T) {
	for resource, left := range map[string]figures{
		// Only the nodes' labels say what a GPU is.
		"nodes": {"queue.limit * a cpu": 2, "queue.pending p a cpu": 4, "queue.waiting p a": 1},
		// What the cordoned node holds is part of its pool's capacity.
		"pods": {"queue.limit * a cpu": 2, "queue.limit * a gpu": 1, "cluster.capacity p cpu": 8, "cluster.capacity p memory": 16 * gib, "cluster.nodes p ready": 1, "cluster.nodes q cordoned": 1},
	} {
		r := newRig(t, plain, kubetest.Cordoned(node("m", "q", "cpu: 1", "")), kubetest.Quota("a/q", "cpu: 2, requests.nvidia.com/gpu: 1"),
			pod("a/bound", "n", "cpu: 1"), pod("a/waits", "", "cpu: 4, nvidia.com/gpu: 1", "nodeSelector: {"+kubetest.PoolLabel+": p}"))
		r.Fault(resource, kubetest.Refuse(http.StatusForbidden))
		points := r.untilSource("kubernetes", "failing", "list and watch "+resource)
		require.Equal(t, left, kubetest.Figures(points))
		for _, unknown := range []string{allocated, held, largestFree} {
			points.WantNone(t, unknown)
		}
		points.WantNone(t, capacity, byPartition, "q")
	}
}
