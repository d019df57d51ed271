package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/docker"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
)

const remedyRootsFiles = "run as root, or with CAP_DAC_READ_SEARCH, which the packages' drop-in read-names.conf gives"

// access finds out what this process may not do on a host, by trying. It connects to no socket and opens no device.
type access struct {
	cfg      *node.Config
	snapshot *node.Snapshot
	root     fetch.Root
	lacks    []finding
}

// privileges lists those that are lacking, and that would add something on this host.
func privileges(cfg *node.Config, snapshot *node.Snapshot) section {
	a := &access{cfg: cfg, snapshot: snapshot, root: fetch.Root(cfg.Root)}
	a.engines()
	a.kubelet()
	a.processes()
	a.gpus()
	if a.lacks == nil {
		a.lacks = []finding{{state: ok, subject: "none is lacking that would add anything on this host"}}
	}
	return section{fmt.Sprintf("Privileges of uid %d", os.Geteuid()), a.lacks}
}

// need notes a privilege as lacking, unless err is nil.
func (a *access) need(err error, subject, adds, remedy string) {
	if err != nil {
		a.lacks = append(a.lacks, finding{state: lacking, subject: subject, cause: err.Error(), adds: adds, remedy: remedy})
	}
}

// containers returns those of a runtime.
func (a *access) containers(runtime platform.Runtime) []node.Workload {
	return slices.DeleteFunc(slices.Clone(a.snapshot.Workloads), func(w node.Workload) bool { return w.Runtime != runtime })
}

func (a *access) engines() {
	platforms := &a.cfg.Platforms
	if dataRoot, containers := platforms.Docker.DataRoot, a.containers(docker.Runtime); platforms.Docker.Socket == "" && (len(containers) > 0 || exists(a.root.Path(dataRoot))) {
		var files []string
		for _, w := range containers {
			files = append(files, a.root.Path(dataRoot, "containers", w.ID, "config.v2.json"))
		}
		// The directory need not be listed, only searched. That shows even while it has no container.
		err := cmp.Or(denied(read, files...), denied(look, a.root.Path(dataRoot, "containers")+"/."))
		a.need(err, "Docker's files", "the names, images, labels and GPU grants of Docker's containers", remedyRootsFiles+"; or set docker.socket")
	}
	a.need(denied(use, platforms.Docker.Socket), "Docker's socket", "the names, images, labels and GPU grants of Docker's containers", "add the user to the socket's group, which is as good as root")

	var stores []string
	for _, w := range a.containers("podman") {
		store := "var/lib"
		if w.OwnerUID.Or(0) != 0 {
			store = filepath.Join("home", w.User, ".local/share")
		}
		if w.Image == "" && !w.Sandbox {
			stores = append(stores, a.root.Path(store, "containers/storage/overlay-containers/containers.json"))
		}
	}
	a.need(denied(read, stores...), "Podman's stores", "the images of Podman's containers", remedyRootsFiles)
	a.need(denied(use, platforms.PodmanSocket), "Podman's socket", "the labels and GPU grants of Podman's containers", "run as the socket's owner")
}

func (a *access) kubelet() {
	containers, cfg := a.containers(kubernetes.Runtime), &a.cfg.Platforms.Kubernetes
	isNode, socket := len(containers) > 0 || exists(a.root.Path("var/lib/kubelet")), cfg.PodResourcesSocket
	remedy := "run as uid 0"
	if socket == "" && isNode && a.snapshot.Devices.Capacity.Or(1) > 0 {
		socket, remedy = a.root.Path("var/lib/kubelet/pod-resources/kubelet.sock"), remedy+", and set kubernetes.pod_resources_socket"
	}
	a.need(denied(use, socket), "the kubelet's pod-resources socket", "pods' GPU grants", remedy)
	if !isNode || cfg.Kubelet.URL != "" {
		return // the kubelet's API gives all that the files would
	}
	var bundles []string
	for _, w := range containers {
		for _, state := range []string{"run/containerd", "run/k3s/containerd"} {
			if exists(a.root.Path(state)) {
				bundles = append(bundles, a.root.Path(state, "io.containerd.runtime.v2.task/k8s.io", w.ID, "config.json"))
			}
		}
	}
	remedy = remedyRootsFiles + "; or set kubernetes.kubelet"
	a.need(denied(read, bundles...), "containerd's bundles", "pods' images, and on cgroup v2 the CPU grants of Burstable pods", remedy)
	a.need(denied(list, a.root.Path("var/log/containers"), a.root.Path("var/log/pods")), "the kubelet's log links", "the names of pods and their containers", remedy)
	a.need(denied(read, a.root.Path("var/lib/kubelet/config.yaml")), "the kubelet's configuration", "the node's exact allocatable CPU and memory", remedy)
}

func (a *access) processes() {
	proc := filepath.Join(a.cfg.Root, "proc")
	inFirst, live := host.InFirstPIDNamespace(proc).Get()
	// With hidepid=2, another user's process is not forbidden but absent.
	hiddenIf := func(err error) error {
		if live || errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	const unhide = "mount the host's /proc without hidepid, or add the user to the group in that mount's gid option"
	a.need(hiddenIf(read(proc+"/1/cgroup")), "other users' processes in /proc", "which container uses a GPU, and the names of Podman's containers", unhide)
	if a.cfg.Want.Network {
		a.need(hiddenIf(read(proc+"/1/net/dev")), "other processes' network namespaces", "containers' network traffic", unhide)
	}
	if !live || inFirst {
		return
	}
	var adds []string
	if a.hasNVIDIA() {
		adds = append(adds, "which container uses an NVIDIA GPU")
	}
	if a.cfg.Want.Network && !gpu.ProcFS(proc).ShowsHostPIDs() {
		adds = append(adds, "the network traffic of containers outside this namespace")
	}
	if tree, err := cgroup.Open(a.cfg.Root); err == nil {
		if tree.Mode() == cgroup.V1 && a.cfg.Want.Processes {
			adds = append(adds, "containers' numbers of processes")
		}
		tree.Close()
	}
	if adds != nil {
		a.need(errors.New("this process is in a PID namespace of its own"), "the host's PID namespace", strings.Join(adds, "; "), "run with --pid=host, or hostPID: true")
	}
}

func (a *access) hasNVIDIA() bool {
	return exists(a.root.Path("proc/driver/nvidia/version")) || exists(a.root.Path("sys/module/nvidia"))
}

func (a *access) gpus() {
	// NVIDIA's library opens this process's own /dev, wherever root_path points. WSL has no such files, and no such module.
	if a.hasNVIDIA() {
		err := use("/dev/nvidiactl")
		devices, _ := hostfs.ReadDir("/dev") // the error above covers a /dev that cannot be read
		for _, name := range devices {
			if _, isCard := platform.NumberAfter(name, "nvidia"); isCard && err == nil {
				err = use("/dev/" + name)
			}
		}
		a.need(err, "NVIDIA's device files", "every figure of NVIDIA's GPUs",
			"let the user read and write /dev/nvidia*, and run nvidia-persistenced to make them; in a container, use NVIDIA's runtime")
	}
	// The kernel shows an AMD card's node only to a reader whose device cgroup allows the card.
	nodes := a.root.Path("sys/class/kfd/kfd/topology/nodes")
	names, _ := hostfs.ReadDir(nodes) // there are none without the driver
	for i, name := range names {
		names[i] = filepath.Join(nodes, name, "properties")
	}
	a.need(denied(read, names...), "AMD's device files", "AMD GPUs' partitions, and which container uses each", "allow /dev/dri/renderD*: --device /dev/dri, or a privileged pod")
}

// denied returns the first refusal among the paths. One that is empty, or is not there, lacks no privilege.
func denied(try func(path string) error, paths ...string) error {
	for _, path := range paths {
		if err := try(path); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func read(path string) error {
	_, err := fetch.ReadFile(path)
	return err
}

func list(dir string) error {
	_, err := hostfs.ReadDir(dir)
	return err
}

// use asks the kernel whether a socket or a device could be opened.
func use(path string) error {
	if err := unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK|unix.W_OK, unix.AT_EACCESS); err != nil {
		return &fs.PathError{Op: "access", Path: path, Err: err}
	}
	return nil
}

func look(path string) error {
	_, err := os.Stat(path)
	return err
}

func exists(path string) bool { return look(path) == nil }
