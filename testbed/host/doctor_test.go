package host_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// checkup is what doctor printed, and how it exited.
type checkup struct {
	t    *testing.T
	text string
	code int
}

// doctorCommand examines the host at root, with no variables but the given ones. An argument with no dash is a variable.
func doctorCommand(t *testing.T, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), "doctor", "--set=receivers.headroom.gpu.library_path=/no/such.so")
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH"), "HEADROOM_ROOT_PATH=" + root}, &syscall.SysProcAttr{}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			cmd.Args = append(cmd.Args, arg)
		} else {
			cmd.Env = append(cmd.Env, arg)
		}
	}
	return cmd
}

func examine(t *testing.T, cmd *exec.Cmd) checkup {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	wantInert(t, string(out))
	return checkup{t, string(out), cmd.ProcessState.ExitCode()}
}

// doctor examines a healthy made-up host.
func doctor(t *testing.T, args ...string) checkup {
	t.Helper()
	return examine(t, doctorCommand(t, recording.MadeUp(t, 4).Root, args...))
}

// want checks the exit code, and that each pattern matches within one finding. A space stands for any number of them.
func (c checkup) want(code int, patterns ...string) checkup {
	c.t.Helper()
	if c.code != code {
		c.t.Errorf("the exit code is %d, not %d:\n%s", c.code, code, c.text)
	}
	for _, pattern := range patterns {
		if !c.has(pattern) {
			c.t.Errorf("nothing matches %q in:\n%s", pattern, c.text)
		}
	}
	return c
}

func (c checkup) wantNo(patterns ...string) {
	c.t.Helper()
	for _, pattern := range patterns {
		if c.has(pattern) {
			c.t.Errorf("%q is in:\n%s", pattern, c.text)
		}
	}
}

func (c checkup) has(pattern string) bool {
	return regexp.MustCompile("(?m)" + pattern).MatchString(regexp.MustCompile(`\n {3,}| +`).ReplaceAllString(c.text, " "))
}

func TestDoctorPassesAHostThatOnlyLacksThings(t *testing.T) {
	t.Parallel()
	h := recording.MadeUp(t, 4)
	h.SetGroup("docker/"+recording.ID(1), 1, 1000)
	h.Write("sys/fs/cgroup/cgroup.subtree_control", "cpu memory\n")
	examine(t, doctorCommand(t, h.Root)).want(0,
		"containers found: 1", "^ ok host$", "^ ok cgroup$", "unavailable gpu remedy: .*NVIDIA", "log Some containers have no name.*docker.socket",
		"^Cgroups: v2$", "ok v2 at "+h.Root+"/sys/fs/cgroup: cpuset, cpu, memory", "unavailable io controller costs: .*disk",
		`unavailable cpuset controller costs: .*pinned.*\+cpuset`, "unavailable pressure", "no pipeline sends to a backend", "Nothing is failing",
	).wantNo("^ lacking", "memory controller")
}

func TestDoctorNamesEachCgroupLayout(t *testing.T) {
	t.Parallel()
	h := recording.Empty(t)
	h.Write("proc/meminfo", "MemTotal: 1000 kB\nMemFree: 500 kB\nInactive(file): 0 kB\n")
	h.Write("proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\nbtime 900000000\n")
	h.Write("sys/devices/system/cpu/online", "0\n")
	examine(t, doctorCommand(t, h.Root)).want(0, "unavailable cgroup remedy: mount", "Cgroups: none")
	h.Write("sys/fs/cgroup/cpu,cpuacct/cpuacct.usage", "0\n")
	examine(t, doctorCommand(t, h.Root)).want(0, "^Cgroups: v1$", "v1 at .*/cpu,cpuacct: cpuacct, cpu$", "memory controller costs: .*memory use.*cgroup_enable=memory")
	h.Write("sys/fs/cgroup/unified/cgroup.controllers", "memory\n")
	examine(t, doctorCommand(t, h.Root)).want(0, "^Cgroups: hybrid$", "v2 at .*/unified: memory$", "cpuset controller").wantNo("memory controller")
}

func TestDoctorGivesTheCauseOfAHostsFailure(t *testing.T) {
	t.Parallel()
	h := recording.MadeUp(t, 4)
	group := hostileName + "/docker-" + recording.ID(1) + ".scope"
	h.SetGroup(group, 1, 1000)
	h.SetFile(group, "memory.current", "plenty\n")
	h.Write("var/lib/docker/containers/"+recording.ID(1)+"/config.v2.json", "{")
	examine(t, doctorCommand(t, h.Root)).want(1, `failing cgroup cause: .*evil\\u001b.*memory.current`, "failing docker_files cause: .*config.v2.json.* remedy: repair", "2 checks are failing")
}

// A collector calls these ok for as long as there is no container to ask about.
func TestDoctorAsksTheSourcesOfAnIdleHost(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	silent := serve(t, kubetest.Hang)
	doctor(t, "--timeout=1s", fmt.Sprintf(`--set=receivers.headroom={docker: {socket: %[1]s/d.sock}, kubernetes: {pod_resources_socket: %[1]s/k.sock},
		slurm: {scontrol: [%[1]s/scontrol]}, yarn: {node_manager: {endpoint: %q}}}`, dir, silent)).want(1,
		"failing docker cause: .*d.sock.* remedy: check that Docker listens", "failing pod_resources cause: .*k.sock",
		"failing slurm cause: .*scontrol", `failing \w+ cause: no answer within 1s.*node_manager`)
	doctor(t, `--set=receivers.headroom.slurm.scontrol=[sh, -c, 'echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1', sh]`).want(0, "^ ok slurm$")
}

func TestDoctorFailsAWrongConfiguration(t *testing.T) {
	t.Parallel()
	for arg, cause := range map[string]string{
		"--config=/no/such.yaml": "/no/such.yaml", "--set=receivers.headroom.cpu.percentage=0": "cpu.percentage", "--set=receivers.headroom.typo=1": "typo",
		"--set=service.pipelines.metrics.exporters=[nowhere]": "nowhere", "--set=nonsense": "KEY=VALUE", "--timeout=0": "--timeout",
		"OTEL_EXPORTER_OTLP_ENDPOINT=ftp://gateway": "OTEL_EXPORTER_OTLP_ENDPOINT",
	} {
		doctor(t, arg).want(1, cause)
	}
	doctor(t, exportTo("otlp_http", harness.NewSink(t).URL, "sending_queue: {storage: file_storage}")).want(1, "failing .* cause: .*file_storage, which service::extensions does not list")
}

func TestDoctorReadsAConfigurationFromAPipe(t *testing.T) {
	t.Parallel()
	cmd := doctorCommand(t, "/no/host", "--config=/dev/stdin")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("receivers: {otlp: {protocols: {http: {endpoint: %q}}}}\nexporters: {otlp_http: {endpoint: %q}}\n"+
		"service: {pipelines: {metrics: {receivers: [otlp], exporters: [otlp_http]}}}", harness.FreeAddr(t), harness.NewSink(t).URL))
	examine(t, cmd).want(0, "ok otlp_http sends metrics").wantNo("Receiver", "Cgroups", "Privileges")
}

func TestDoctorAsksEachScheduler(t *testing.T) {
	t.Parallel()
	hadoop := yarntest.Serve(t, yarntest.Load(t, harness.Checkout("receiver/yarnreceiver/testdata/3.5.0/reserved.zip")))
	slurm := slurmtest.Install(t, slurmtest.Load(t, slurmtest.Newest, time.Now()))
	api := kubetest.New(t)
	args := []string{"--config=builtin:slurm", "--set=service.pipelines.metrics.receivers=[slurm, yarn/east, kubernetes, otlp]", fmt.Sprintf(`--set=receivers={
		slurm: {bin_path: %s, initial_delay: 1h}, yarn/east: {endpoints: [%s], metrics: {headroom.source.status: {enabled: false}}}, kubernetes: {kubeconfig: %s}}`,
		slurm.Dir, hadoop.URL, kubetest.Listen(t, api).Kubeconfig)}
	doctor(t, args...).want(0, "Receiver yarn/east\n ok yarn$", "Receiver slurm\n ok slurm$", "Receiver kubernetes\n ok ", "unavailable kube_scheduler").wantNo("Cgroups")

	hadoop.Handle("nodes", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	slurm.Before("echo 'Unable to contact slurm controller' >&2; exit 1", slurmtest.Usual()...)
	api.Fault("list nodes", kubetest.Refuse(http.StatusUnauthorized))
	doctor(t, args...).want(1, "failing yarn cause: .*/nodes: 403 Forbidden", "failing slurm cause: .*Unable to contact", "failing .* cause: .*401.* remedy: .*credentials", "3 checks")
}

func TestDoctorWaitsForAnAPIServerThatHangs(t *testing.T) {
	t.Parallel()
	settings := fmt.Sprintf("--set=receivers.kubernetes={kubeconfig: %s, timeout: 3s}", kubetest.Listen(t, http.HandlerFunc(kubetest.Hang)).Kubeconfig)
	doctor(t, "--config=builtin:kubernetes", settings).want(1, "failing .* remedy: the API server cannot be read")
}

func TestDoctorFindsWhatAnOrdinaryUserLacks(t *testing.T) {
	t.Parallel()
	h, nobody := recording.MadeUp(t, 4), harness.AsNobody(t)
	h.SetGroup("docker/"+recording.ID(1), 1, 1000)
	h.SetGroup("machine.slice/libpod-"+recording.ID(2)+".scope", 1, 1000)
	h.SetGroup("kubepods/pod11111111-2222-3333-4444-555555555555/"+recording.ID(3), 1, 1000)
	h.Write("sys/class/kfd/kfd/topology/nodes/1/properties", "")
	for _, file := range []string{"var/lib/docker/containers/x", "var/lib/containers/storage/x", "run/containerd/io.containerd.runtime.v2.task/x", "var/log/pods/x", "run/kubelet/k.sock", "proc/1/cgroup"} {
		h.Write(file, "")
	}
	harness.Must(t, os.Chmod(h.Root, 0o755))
	run := func(args ...string) checkup {
		cmd := doctorCommand(t, h.Root, append(args, "--set=receivers.headroom.name_timeout=10ms")...)
		if nobody.Prepare != nil {
			cmd.Path = nobody.Binary
			nobody.Prepare(cmd)
		}
		return examine(t, cmd)
	}
	run().want(0, "none is lacking").wantNo("^ lacking", "uid 0$")

	for _, name := range []string{"var/lib/docker", "var/lib/containers", "run/containerd", "var/log/pods", "run/kubelet", "proc/1", "sys/class/kfd/kfd/topology/nodes/1"} {
		harness.Must(t, os.Chmod(filepath.Join(h.Root, name), 0))
		t.Cleanup(func() { harness.Must(t, os.Chmod(filepath.Join(h.Root, name), 0o755)) })
	}
	run().want(0, "lacking Docker's files cause: .*permission denied adds: the names.*CAP_DAC_READ_SEARCH", "lacking Podman's stores", "lacking containerd's bundles",
		"lacking the kubelet's log links", "lacking other users' processes", "lacking other processes' network namespaces .* adds: containers' network", "lacking AMD's",
	).wantNo("NVIDIA's device", "pod-resources", "PID namespace cause")
	run("--set=receivers.headroom.kubernetes.pod_resources_socket="+h.Root+"/run/kubelet/k.sock").want(1, "failing pod_resources", "lacking the kubelet's pod-resources socket .* adds: pods' GPU grants")
	if os.Geteuid() == 0 {
		examine(t, doctorCommand(t, h.Root, "--set=receivers.headroom.name_timeout=10ms")).want(0, "Privileges of uid 0").wantNo("^ lacking")
	}
}

func TestDoctorFindsWhatAContainerLacks(t *testing.T) {
	t.Parallel()
	h := recording.MadeUp(t, 4)
	h.Write("sys/module/nvidia/version", "")
	harness.Must(t, os.RemoveAll(h.Root+"/proc"))
	h.Link("proc", "/proc")
	cmd := doctorCommand(t, h.Root)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount -t proc proc /proc && mount -t tmpfs tmpfs /dev || exit 77; exec "$@"`, "sh"}, cmd.Args...)
	harness.WithOwnMounts(cmd.SysProcAttr)
	cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWPID
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == 77 {
		t.Skipf("this user cannot make a container: %v %s", err, out)
	}
	checkup{t, string(out), cmd.ProcessState.ExitCode()}.want(1, "failing gpu", "log Cannot read NVIDIA GPUs.*/no/such.so",
		"lacking the host's PID namespace .* adds: which container uses an NVIDIA GPU; the network traffic.*--pid=host", "lacking NVIDIA's device files cause: .*/dev/nvidiactl")
}

func TestDoctorDoesNotPointToTheLogForACauseThatItPrints(t *testing.T) {
	t.Parallel()
	const pointer = "collector's log"
	examine(t, doctorCommand(t, t.TempDir())).want(1, "failing host cause: .*proc/stat.* remedy: set HEADROOM_ROOT_PATH").wantNo(pointer)
	for code, remedy := range map[int]string{http.StatusUnauthorized: ".*kerberos", http.StatusBadGateway: "no active ResourceManager answers$"} {
		doctor(t, "--config=builtin:yarn", "HEADROOM_YARN_ENDPOINT="+serve(t, answer(code, ""))).want(1, fmt.Sprintf("failing yarn cause: .*%d.* remedy: %s", code, remedy)).wantNo(pointer)
	}
}
