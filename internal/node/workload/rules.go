package workload

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Rules are the opt-in ways to recognise a container, beside the built-in ones.
type Rules struct {
	// Systemd makes a container of each service that holds no other container.
	Systemd bool
	// Patterns match a cgroup path. The id is the submatch named "id", or else the path's last element.
	Patterns []*regexp.Regexp
}

var (
	// The prefix names the runtime. A monitor ("crio-conmon-", "libpod-conmon-") has its container's id, and does not match.
	hexIDName = regexp.MustCompile(`^(?:(docker|cri-containerd|nerdctl|crio|libpod|libpod-payload)-)?([0-9a-f]{64})(?:\.scope)?$`)
	// A runtime on the cgroupfs driver takes a kubelet's systemd-style parent literally.
	mismatchedName = regexp.MustCompile(`^(.+\.slice):(docker|cri-containerd|crio):([0-9a-f]{64})$`)
	podSliceName   = regexp.MustCompile(`kubepods(?:-(burstable|besteffort))?-pod([^-.]+)\.slice$`)
	podDirPath     = regexp.MustCompile(`/kubepods(?:/(burstable|besteffort))?/pod([^/]+)$`)
	yarnName       = regexp.MustCompile(`^container_(?:e\d+_)?\d+_\d+_\d+_\d+$`)
	// Slurm 26.05 names a job's v2 directory by an opaque id in Crockford's base 32.
	slurmName   = regexp.MustCompile(`^(?:job_\d+|s[0-9A-HJKMNP-TV-Z]{13})$`)
	slurmParent = regexp.MustCompile(`/(?:[^/]*slurmstepd[^/]*|slurm[^/]*(?:/uid_\d+)?)$`)
	nomadName   = regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\..`)
	// v1's cpuset has a second directory under "reserve", which is not another task.
	nomadParent = regexp.MustCompile(`/(?:nomad[^/]*|(?:share|reserve)\.slice)$`)
	ownerDir    = regexp.MustCompile(`/(?:user-(\d+)\.slice|uid_(\d+))/`)
)

// Match tells which container the cgroup at a path is, from that path alone.
func (r Rules) Match(cgroupPath string) (Identity, bool) {
	parent, name := path.Split(cgroupPath)
	parent = strings.TrimSuffix(parent, "/")
	id := builtIn(parent, name)
	if id.ID == "" {
		id = r.optIn(cgroupPath, parent, name)
	}
	if id.ID == "" {
		return Identity{}, false
	}
	// A cgroup's name can be any bytes, and OTLP refuses a batch with one invalid string.
	id.ID, id.Path, id.PodUID = validText(id.ID), validText(cgroupPath), validText(id.PodUID)
	if m := ownerDir.FindStringSubmatch(cgroupPath); m != nil {
		if uid, err := strconv.ParseUint(m[1]+m[2], 10, 32); err == nil {
			id.OwnerUID = measure.Some(uint32(uid))
		}
	}
	return id, true
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func builtIn(parent, name string) Identity {
	if m := hexIDName.FindStringSubmatch(name); m != nil {
		return withHexID(parent, m[1], m[2])
	}
	if m := mismatchedName.FindStringSubmatch(name); m != nil {
		return withHexID(parent+"/"+m[1], m[2], m[3])
	}
	switch parentName := path.Base(parent); {
	case yarnName.MatchString(name):
		return Identity{Runtime: YARN, ID: name}
	case slurmName.MatchString(name) && slurmParent.MatchString(parent):
		return Identity{Runtime: Slurm, ID: name}
	case nomadName.MatchString(name) && nomadParent.MatchString(parent):
		if strings.HasSuffix(parent, ".slice") {
			name = strings.TrimSuffix(name, ".scope")
		}
		return Identity{Runtime: Nomad, ID: name}
	case strings.HasPrefix(name, "lxc.payload."):
		return Identity{Runtime: LXC, ID: strings.TrimPrefix(name, "lxc.payload.")}
	case parentName == "lxc" || parentName == "lxc.payload":
		return Identity{Runtime: LXC, ID: name}
	}
	return Identity{}
}

func withHexID(parent, prefix, id string) Identity {
	pod := podSliceName.FindStringSubmatch(parent)
	if pod != nil {
		pod[2] = strings.ReplaceAll(pod[2], "_", "-")
	} else {
		pod = podDirPath.FindStringSubmatch(parent)
	}
	switch ancestors := strings.Split(parent, "/"); {
	case pod != nil:
		qos := map[string]string{"": "Guaranteed", "burstable": "Burstable", "besteffort": "BestEffort"}[pod[1]]
		return Identity{Runtime: Kubernetes, ID: id, PodUID: pod[2], QoS: qos}
	case strings.HasPrefix(prefix, "libpod"):
		return Identity{Runtime: Podman, ID: id}
	case prefix == "" && path.Base(parent) == "libpod_parent":
		return Identity{} // a Podman pod
	case slices.Contains(ancestors, "ecs") || slices.Contains(ancestors, "ecstasks.slice"):
		return Identity{Runtime: ECS, ID: id}
	case prefix == "crio":
		return Identity{Runtime: CRIO, ID: id}
	case prefix == "cri-containerd" || prefix == "nerdctl":
		return Identity{Runtime: Containerd, ID: id}
	}
	return Identity{Runtime: Docker, ID: id}
}

func (r Rules) optIn(cgroupPath, parent, name string) Identity {
	for _, pattern := range r.Patterns {
		if m := pattern.FindStringSubmatch(cgroupPath); m != nil {
			if i := pattern.SubexpIndex("id"); i >= 0 && m[i] != "" {
				name = m[i]
			}
			return Identity{Runtime: Custom, ID: name}
		}
	}
	// Services below a service belong to a user's own manager, and their names repeat from user to user.
	if r.Systemd && strings.HasSuffix(name, ".service") && !strings.Contains(parent+"/", ".service/") {
		// systemd puts "_" before a name that could clash with a kernel file, such as cpu.service.
		return Identity{Runtime: Systemd, ID: strings.TrimPrefix(name, "_")}
	}
	return Identity{}
}

// isMonitor recognises the groups in which runtimes keep their own processes.
func isMonitor(name string) bool {
	return strings.Contains(name, "conmon") || strings.HasPrefix(name, "lxc.monitor") || name == "lxc.pivot"
}
