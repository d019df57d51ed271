//go:build kubernetes

package kubernetes

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// runPod starts the container of one of the applied workloads as a kubelet would: with its arguments, variables,
// ConfigMap and service account, the last in a mount namespace of its own. env replaces variables.
func (c *cluster) runPod(workload string, env map[string]string, moreArgs ...string) *harness.Collector {
	var spec struct {
		ServiceAccountName string
		Volumes            []struct{ ConfigMap struct{ Name string } }
		Containers         []struct {
			Args []string
			Env  []struct {
				Name, Value string
				ValueFrom   struct{ ConfigMapKeyRef struct{ Name, Key string } }
			}
		}
	}
	harness.Must(c.t, json.Unmarshal([]byte(c.Kubectl("get", workload, "-o", "jsonpath={.spec.template.spec}")), &spec))
	fromConfigMap := func(name, key string) string {
		return c.Kubectl("get", "configmap", name, "--ignore-not-found", "-o", "jsonpath={.data."+strings.ReplaceAll(key, ".", `\.`)+"}")
	}
	dir := c.t.TempDir()
	write := func(name, text string) {
		harness.Must(c.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("config.yaml", fromConfigMap(spec.Volumes[0].ConfigMap.Name, "config.yaml"))
	if spec.ServiceAccountName != "" {
		write("token", c.Kubectl("create", "token", spec.ServiceAccountName))
	}
	harness.Must(c.t, os.Link(c.Certificate, filepath.Join(dir, "ca.crt")))

	host, port, _ := net.SplitHostPort(c.Server)
	opts := harness.Options{Binary: "/bin/sh", Env: []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port, "HOME=" + dir, "KUBECONFIG="}}
	for _, v := range spec.Containers[0].Env {
		if ref := v.ValueFrom.ConfigMapKeyRef; ref.Name != "" {
			v.Value = fromConfigMap(ref.Name, ref.Key)
		}
		if v.Value != "" && v.Name != "HEADROOM_BIND_HOST" {
			opts.Env = append(opts.Env, v.Name+"="+v.Value)
		}
	}
	for name, value := range env {
		opts.Env = append(opts.Env, name+"="+value)
	}
	const script = `mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io && ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"`
	opts.Args = []string{"-c", script, dir, harness.Binary(c.t)}
	for _, arg := range spec.Containers[0].Args {
		opts.Args = append(opts.Args, strings.Replace(arg, "/etc/otelcol-headroom", dir, 1))
	}
	opts.Args = append(append(opts.Args, "--set=extensions.health_check.endpoint="+harness.FreeAddr(c.t)), moreArgs...)
	opts.Prepare = func(cmd *exec.Cmd) { harness.WithOwnMounts(cmd.SysProcAttr) }
	pod := harness.Start(c.t, opts)
	pod.WaitReady(c.t)
	return pod
}

func awaitText(t *testing.T, url string, exprs ...string) (text string) {
	t.Helper()
	tags := regexp.MustCompile(`(<[^>]*>|\s)+`)
	for _, expr := range exprs {
		harness.Eventually(t, expr+" at "+url, func() bool {
			if text = harness.Get(url); !strings.HasSuffix(url, "/metrics") {
				text = tags.ReplaceAllString(text, " ")
			}
			return regexp.MustCompile(expr).MatchString(text)
		})
	}
	return text
}

func TestTheManifestsRights(t *testing.T) {
	c := startCluster(t)
	rights := func(account string) []string {
		list := c.Kubectl("auth", "can-i", "--list", "--as=system:serviceaccount:headroom:"+account)
		return strings.Split(regexp.MustCompile(" +").ReplaceAllString(list, " "), "\n")
	}
	everyones := rights("default")
	for account, want := range map[string][]string{
		"headroom-node": {"nodes/pods [] [] [get]", "nodes [] [] [get]"},
		"headroom-cluster": {
			" [/metrics] [] [get]", "nodes [] [] [list watch]", "pods [] [] [list watch]", "resourcequotas [] [] [list watch]",
			"clusterqueues.kueue.x-k8s.io [] [] [list watch]", "localqueues.kueue.x-k8s.io [] [] [list watch]", "workloads.kueue.x-k8s.io [] [] [list watch]",
		},
	} {
		require.ElementsMatch(t, want, slices.DeleteFunc(rights(account), func(right string) bool { return slices.Contains(everyones, right) }), account)
	}
}

func TestOneDaemonSetServesAllPools(t *testing.T) {
	c := startCluster(t, "a")
	c.Create(
		kubetest.Node("a", "", "cpu: '4', memory: 16Gi", "karpenter.sh/nodepool: spot, example.com/rack: r1"),
		kubetest.Node("b", "", "cpu: '4', memory: 16Gi", "example.com/rack: r2"), kubetest.Pod("a/p", "a", "cpu: '3', memory: 2Gi"),
	)
	start := func(nodes ...string) (gateway *harness.Collector, stop func()) {
		gateway = c.runPod("deployment/headroom-gateway", nil)
		env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://" + gateway.HTTPAddr, "KUBELET_ENDPOINT": "https://" + harness.FreeAddr(t)}
		pods := []*harness.Collector{gateway, c.runPod("deployment/headroom-cluster", env, "--set=receivers.kubernetes.collection_interval=1s")}
		for _, env["NODE_NAME"] = range nodes {
			host := recording.MadeUp(t, 4)
			host.SetGroup("docker/"+recording.ID(1), 11, 1<<30)
			pods = append(pods, c.runPod("daemonset/headroom-node", env, "--set=receivers.headroom.root_path="+host.Root, "--set=receivers.headroom.collection_interval=1s"))
		}
		return gateway, func() {
			for _, pod := range pods {
				pod.Signal(syscall.SIGKILL)
			}
		}
	}
	inPool := func(host, pool string) string {
		return fmt.Sprintf(`headroom_node_capacity\{.*headroom_partition="%s".*host_name="%s"`, pool, host)
	}

	gateway, stop := start("a", "b", "unlisted")
	metrics := awaitText(t, "http://"+gateway.PrometheusAddr+"/metrics", inPool("a", "spot"), inPool("b", "default"),
		`headroom_source_status\{headroom_source_name="kubernetes",.*state="failing".*host_name="unlisted"`, `container_cpu_time_seconds_total\{.*host_name="unlisted"`)
	require.NotRegexp(t, `headroom_partition=.*host_name="unlisted"`, metrics)
	awaitText(t, "http://"+gateway.StatusAddr+"/",
		`Partition spot nodes: 1 ready used as measured on 1 host .*? Memory .*? 1 GiB 6.2% 2 GiB 13% 16 GiB`, `Partition default nodes: 1 ready used as measured on 1 host`)
	c.Create(kubetest.Node("unlisted", "late", "cpu: '4', memory: 16Gi", ""))
	awaitText(t, "http://"+gateway.PrometheusAddr+"/metrics", inPool("unlisted", "late"))
	stop()

	c.Kubectl(strings.Fields(strings.Split(harness.Block(t, "docs/kubernetes.md", "sh", "headroom-pools"), "\n")[0])[1:]...)
	gateway, _ = start("a")
	awaitText(t, "http://"+gateway.StatusAddr+"/", `Partition r1 nodes: 1 ready used as measured on 1 host`, `Partition r2 nodes: 1 ready Resource`)
}

// The user's kubeconfig is where kubectl looks, and has a credential plugin.
func TestOneCommand(t *testing.T) {
	c := startCluster(t, "team")
	c.Create(kubetest.Node("n", "gpu-pool", "cpu: '8', memory: 8Gi, nvidia.com/gpu: '4'", ""), kubetest.Pod("team/p", "n", "cpu: '2'"))
	plugin := c.Write("plugin", `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$TOKEN")"`)
	kubeconfig := c.KubeconfigFor("user", fmt.Sprintf(
		"{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: IfAvailable, command: sh, args: [%q], env: [{name: TOKEN, value: %q}]}}", plugin, c.Path("token")))
	command := strings.Fields(harness.Block(t, "docs/kubernetes.md", "sh", "builtin:kubernetes"))
	collector := harness.Start(t, harness.Options{Args: command[1:], Env: []string{"KUBECONFIG=" + c.Path("absent") + ":" + kubeconfig}})
	awaitText(t, "http://"+collector.StatusAddr+"/", `test as the scheduler sees it Partition gpu-pool nodes: 1 ready`, `team N/A 25% 2 CPU`,
		`Scheduler Busy N/A`, `managed clusters such as GKE`)
	collector.Stop(t)
}
