//go:build kubernetes && kueue

package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
	"github.com/otel-headroom/headroom/testbed/internal/kube"
)

const kueueRelease = "v0.17.8"

// installKueue builds the controller once, and runs it with no webhooks. It returns the folder of the CRDs.
func (c *cluster) installKueue() (crds string) {
	goCommand := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = c.t.TempDir(), append(os.Environ(), "GOBIN="+kube.Cached(c.t, "kueue-"+kueueRelease))
		return kube.Run(c.t, cmd)
	}
	binary := kube.Cached(c.t, "kueue-"+kueueRelease, "kueue")
	if _, err := os.Stat(binary); err != nil {
		goCommand("install", "sigs.k8s.io/kueue/cmd/kueue@"+kueueRelease)
	}
	var module struct{ Dir string }
	harness.Must(c.t, json.Unmarshal([]byte(goCommand("mod", "download", "-json", "sigs.k8s.io/kueue@"+kueueRelease)), &module))
	crds = module.Dir + "/config/components/crd/bases"
	c.Kubectl("create", "-f", crds)
	c.Kubectl("wait", "--for=condition=Established", "crd", "--all")

	_, webhookPort, _ := net.SplitHostPort(harness.FreeAddr(c.t))
	config := c.Write("kueue.yaml", fmt.Sprintf(`
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
featureGates: {VisibilityOnDemand: false}
integrations: {frameworks: [batch/job]}
metrics: {bindAddress: "0"}
health: {healthProbeBindAddress: %q}
webhook: {host: 127.0.0.1, port: %s, certDir: %q}
`, harness.FreeAddr(c.t), webhookPort, c.Path("")))
	// It insists on a certificate in /etc, so it gets an /etc of its own.
	const script = `mount -t tmpfs none /etc && mkdir -p /etc/kueue/metrics && ln -s "$0" /etc/kueue/metrics/certs && exec "$@"`
	harness.Start(c.t, harness.Options{
		Binary: "/bin/sh", Args: []string{"-c", script, c.Path(""), binary, "--config=" + config}, Env: c.Env(),
		Prepare: func(cmd *exec.Cmd) { harness.WithOwnMounts(cmd.SysProcAttr) },
	})
	return crds
}

func kueueObject(kind, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, spec)
}

// queue is a ClusterQueue, and a LocalQueue called to-NAME that leads to it.
func queue(name, spec string, groups ...string) string {
	return kueueObject("ClusterQueue", "name: "+name, "namespaceSelector: {}, resourceGroups: ["+strings.Join(groups, ", ")+"], "+spec) + "\n---\n" +
		kueueObject("LocalQueue", "namespace: jobs, name: to-"+name, "clusterQueue: "+name)
}

func compute(flavor, cpu, memory string) string {
	return fmt.Sprintf("{coveredResources: [cpu, memory], flavors: [{name: %s, resources: [{name: cpu, %s}, {name: memory, %s}]}]}", flavor, cpu, memory)
}

func cards(nominal string) string {
	return "{coveredResources: [nvidia.com/gpu], flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: " + nominal + "}]}]}"
}

func workload(name, queue string, count int, podSpec string, more ...string) string {
	return kueueObject("Workload", "namespace: jobs, name: "+name,
		fmt.Sprintf("queueName: to-%s, podSets: [{name: main, count: %d, template: {spec: {%s}}}], %s", queue, count, podSpec, strings.Join(more, ", ")))
}

func asks(requests string) string { return "containers: [" + kubetest.Container("c", requests) + "]" }

// kubetest.WantKueue has the figures of this scenario, for CI to hold its recording to.
func TestKueue(t *testing.T) {
	c := startCluster(t, "jobs")
	c.Create(kubetest.Node("n", "on-demand", "cpu: '16', memory: 64Gi, nvidia.com/gpu: '2'", ""), kubetest.Pod("jobs/p", "n", "cpu: '6'"))
	sink := c.collect("")
	require.Equal(t, []string{"kubernetes"}, awaitCPUs(t, sink, allocated, 6).Distinct("headroom.scheduler.name"))

	crds := c.installKueue()
	c.Create(
		kueueObject("ResourceFlavor", "name: on-demand", ""), kueueObject("ResourceFlavor", "name: spot", ""), kueueObject("ResourceFlavor", "name: a100", ""),
		kueueObject("AdmissionCheck", "name: never", "controllerName: example.com/none"),
		queue("vision", "cohortName: research", compute("on-demand", "nominalQuota: 4, borrowingLimit: 4", "nominalQuota: 8Gi"), cards("2")),
		queue("speech", "cohortName: research", compute("on-demand", "nominalQuota: 6", "nominalQuota: 8Gi"), cards("0")),
		queue("strict", "queueingStrategy: StrictFIFO", compute("spot", "nominalQuota: 2", "nominalQuota: 4Gi")),
		queue("checked", "admissionChecksStrategy: {admissionChecks: [{name: never}]}", compute("spot", "nominalQuota: 4", "nominalQuota: 4Gi")),
	)
	c.patchStatus("admissioncheck", "never", `conditions: [{type: Active, status: "True", reason: Active, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	c.Kubectl("wait", "--for=condition=Active", "clusterqueue", "--all", "--timeout=90s")
	await := func(condition string, names ...string) {
		for _, name := range names {
			c.Kubectl("wait", "--for=condition="+condition, "workload/"+name, "-n", "jobs", "--timeout=90s")
		}
	}
	c.Create(workload("done", "strict", 1, asks("cpu: 1")))
	await("Admitted", "done")
	c.Kubectl("patch", "workload", "done", "-n", "jobs", "--subresource=status", "--type=json", "-p",
		`[{"op":"add","path":"/status/conditions/-","value":{"type":"Finished","status":"True","reason":"Succeeded","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}}]`)
	c.Create(
		workload("borrows", "vision", 3, asks("cpu: 2, memory: 1Gi")), workload("card", "speech", 1, asks("cpu: 1, nvidia.com/gpu: 1")),
		workload("reserves", "checked", 2, asks("cpu: 500m")), workload("head", "strict", 1, asks("cpu: 4")),
	)
	await("Admitted", "borrows", "card")
	await("QuotaReserved", "reserves")
	await("QuotaReserved=False", "head")
	c.Create(
		workload("large", "vision", 2, asks("cpu: 4, memory: 1Gi, nvidia.com/gpu: 1")),
		workload("xbehind", "strict", 3, "initContainers: ["+kubetest.Container("i", "cpu: 600m")+"], containers: [{name: c, resources: {limits: {cpu: 500m, memory: 1Gi}}}]"),
		workload("inactive", "vision", 1, asks("cpu: 1"), "active: false"), workload("lost", "nowhere", 1, asks("cpu: 1")),
	)
	await("QuotaReserved=False", "large")

	// Kueue's own count of what waits.
	var points metricstest.Points
	harness.Eventually(t, "Kueue's count of waiting workloads", func() bool {
		points = sink.Fresh(t).Select("", "headroom.scheduler.name", "kueue")
		var ours []string
		for _, name := range []string{"checked", "speech", "strict", "vision"} {
			ours = append(ours, strconv.Itoa(int(points.Select("headroom.queue.waiting", byQueue, name).Sum())))
		}
		theirs := c.Kubectl("get", "clusterqueues", "-o", "jsonpath={.items[*].status.pendingWorkloads}")
		return theirs == "0 0 2 1" && theirs == strings.Join(ours, " ")
	})
	points = sink.Fresh(t)
	kubetest.WantKueue(t, points)
	points.Want(t, 6, "headroom.queue.allocated", "headroom.scheduler.name", "kubernetes", byType, "cpu")
	if *record {
		var compact bytes.Buffer
		harness.Must(t, json.Compact(&compact, []byte(c.Kubectl("get", "clusterqueues,localqueues,workloads", "-A", "-o", "json"))))
		harness.Must(t, os.WriteFile(kubetest.Recording(kubetest.KueueRecording), bytes.ReplaceAll(compact.Bytes(), []byte(`{"apiVersion":"kueue`), []byte("\n"+`{"apiVersion":"kueue`)), 0o644))
	}

	t.Log("Kueue is removed")
	for _, kind := range []string{"workloads", "clusterqueues", "admissionchecks", "resourceflavors"} {
		c.Kubectl("delete", kind, "--all", "-n", "jobs")
	}
	c.Kubectl("delete", "-f", crds)
	sink.Await(t, "Kueue's series to end", func(p metricstest.Points) bool {
		return p.Has(capacity) && !p.Has("", "headroom.scheduler.name", "kueue")
	})
}
