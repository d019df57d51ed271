//go:build rollout

package rollout

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
	"github.com/otel-headroom/headroom/testbed/internal/kube"
)

// runInGuest runs a script from testdata/guest as root, with the payload and a stand-in GPU driver in /payload.
func runInGuest(t *testing.T, payload, script string) {
	t.Helper()
	card := gputest.H100(0)
	card.Load = gputest.Steady(40)
	driver := gputest.Build(t, &gputest.Host{GPUs: []*gputest.GPU{card}})
	harness.Must(t, os.CopyFS(filepath.Join(payload, "driver"), os.DirFS(filepath.Dir(driver.Library))))
	harness.Must(t, os.CopyFS(payload, os.DirFS("testdata/guest")))
	write(t, filepath.Join(payload, "script"), script)

	image := checkout().run(t, "testbed/runtimes/image.sh")
	boot := exec.Command(harness.Checkout("testbed/runtimes/boot.sh"), image, payload, "v2")
	boot.Stdout, boot.Stderr = t.Output(), t.Output()
	harness.Must(t, boot.Run())
}

func TestGuestInstallsTheDeb(t *testing.T) {
	payload := t.TempDir()
	for name, version := range map[string]string{"old": version, "new": "v1.2.0"} {
		makePackages(t, version, "BUILDS=gpu").run(t, "sh", "-c", `mv *.deb "$0.deb"; mv *.tar.gz "$0.tar.gz"`, filepath.Join(payload, name))
	}
	runInGuest(t, payload, "deb.sh")
}

// TestGuestRunsThePods has a real kubelet run the manifests' pods, from the Dockerfile's last stage.
func TestGuestRunsThePods(t *testing.T) {
	payload := t.TempDir()
	checkout().run(t, "make", "build")
	checkout().run(t, "cp", "bin/otelcol-headroom", "deploy/Dockerfile", "LICENSE", payload)
	kube.MakeCertificate(t, payload, guestIP)
	amd := gputest.NewSysfs(t, filepath.Join(payload, "amd"))
	amd.Write("sys/devices/system/cpu/online", "0-3")
	amd.Write("sys/module/amdgpu/version", "6.12.12")
	card := amd.AddAMD(5, gputest.MI300X())
	card.Divide("DPX", 2)
	card.HoldOnly(1, 1, 4096)

	manifests := checkout().run(t, kube.Tool(t, "kubectl"), "kustomize", "deploy/kubernetes/amd")
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Data     map[string]string
			Spec     struct{ Template struct{ Spec podSpec } }
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		harness.Must(t, err)
		name := object.Metadata.Name
		for file, contents := range object.Data {
			write(t, filepath.Join(payload, name, file), contents)
		}
		if object.Kind == "DaemonSet" || object.Kind == "Deployment" {
			write(t, filepath.Join(payload, name+".yaml"), staticPod(t, name, object.Spec.Template.Spec))
		}
	}
	runInGuest(t, payload, "pods.sh")
}

const guestIP = "192.0.2.1"

// podSpec names the parts that staticPod changes, and keeps the rest.
type podSpec struct {
	ServiceAccountName string `yaml:"serviceAccountName,omitempty"`
	RuntimeClassName   string `yaml:"runtimeClassName,omitempty"`
	Containers         []struct {
		VolumeMounts []fields `yaml:"volumeMounts"`
		Env          []fields
		Rest         fields `yaml:",inline"`
	}
	Volumes []struct {
		Name      string
		ConfigMap map[string]string `yaml:"configMap,omitempty"`
		HostPath  map[string]string `yaml:"hostPath"`
	}
	Rest fields `yaml:",inline"`
}

type fields = map[string]any

// staticPod does by other means what takes a control plane, cluster DNS, NVIDIA's runtime or an AMD card.
func staticPod(t *testing.T, name string, spec podSpec) string {
	t.Helper()
	for i, v := range spec.Volumes {
		if v.ConfigMap != nil {
			spec.Volumes[i].ConfigMap, spec.Volumes[i].HostPath = nil, map[string]string{"path": "/payload/" + v.ConfigMap["name"]}
		} else if name == "headroom-node-amd" && strings.HasPrefix(v.Name, "sys-") {
			v.HostPath["path"] = "/opt/amd" + v.HostPath["path"]
		}
	}
	c := &spec.Containers[0]
	// A static pod may not read a ConfigMap, and has no API server to tell it its pool.
	c.Env = slices.DeleteFunc(c.Env, func(v fields) bool {
		return v["name"] == "PARTITION_LABELS" || v["name"] == "HEADROOM_CLUSTER" || v["name"] == "SUMS_ONLY" || v["name"] == "HEADROOM_PARTITION"
	})
	c.Env = append(c.Env, fields{"name": "HEADROOM_PARTITION", "value": "guest"})
	mount := func(name, at string) {
		volume := spec.Volumes[0]
		volume.Name, volume.HostPath = name, map[string]string{"path": "/opt/" + name}
		spec.Volumes, c.VolumeMounts = append(spec.Volumes, volume), append(c.VolumeMounts, fields{"name": name, "mountPath": at})
	}
	if spec.ServiceAccountName != "" {
		mount("account", "/var/run/secrets/kubernetes.io/serviceaccount")
	}
	if spec.RuntimeClassName != "" {
		mount("driver", "/driver")
		c.Env = append(c.Env, fields{"name": "LD_LIBRARY_PATH", "value": "/driver"})
	}
	spec.ServiceAccountName, spec.RuntimeClassName = "", ""
	spec.Rest["hostNetwork"] = name == "headroom-gateway"
	spec.Rest["hostAliases"] = []fields{{"ip": guestIP, "hostnames": []string{"headroom-gateway"}}}
	delete(spec.Rest, "nodeSelector")
	delete(spec.Rest, "affinity")

	var pod bytes.Buffer
	harness.Must(t, yaml.NewEncoder(&pod).Encode(fields{"apiVersion": "v1", "kind": "Pod", "metadata": fields{"name": name}, "spec": spec}))
	return pod.String()
}
