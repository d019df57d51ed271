package kubernetes

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// kubernetesFiles reads containerd's bundles, which only root may, and else the
// names of the kubelet's log links, which anyone may.
type kubernetesFiles struct{ host fetch.Root }

func (k kubernetesFiles) ask(_ context.Context, subjects []platform.Subject) error {
	var errs fetch.FileErrors
	for _, state := range []string{"run/containerd", "run/k3s/containerd"} {
		k.readBundles(k.host.Path(state, "io.containerd.runtime.v2.task/k8s.io"), subjects, &errs)
	}
	if slices.ContainsFunc(subjects, platform.Unanswered) {
		k.readLogNames(subjects, &errs)
	}
	return errs.First
}

func (kubernetesFiles) readBundles(dir string, subjects []platform.Subject, errs *fetch.FileErrors) {
	if !fetch.Reachable(dir) {
		return
	}
	for i, s := range subjects {
		spec, err := fetch.ReadJSON[struct {
			Annotations map[string]string
			Linux       struct {
				Resources struct{ CPU struct{ Shares uint64 } }
			}
		}](path.Join(dir, s.ID, "config.json"))
		cri := func(key string) string { return spec.Annotations["io.kubernetes.cri."+key] }
		if !errs.OK(err) || cri("sandbox-name") == "" {
			continue
		}
		f := &platform.Facts{Names: platform.Names{Pod: cri("sandbox-name"), Namespace: cri("sandbox-namespace"), Sandbox: cri("container-type") == "sandbox"}}
		if !f.Sandbox {
			f.Container, f.Image = cri("container-name"), cri("image-name")
			f.Shares = measure.Some(spec.Linux.Resources.CPU.Shares)
		}
		subjects[i].Answer = f
		if pod := platform.IndexOfID(subjects, s.Holder); pod >= 0 {
			subjects[pod].Answer = &platform.Facts{Names: platform.Names{Pod: f.Pod, Namespace: f.Namespace}}
		}
	}
}

// maxFileName is the length to which the kubelet cuts a link's name, by dropping what comes before ".log".
const maxFileName = 255

// cutLink is a link that has lost the end of its container's id, or all of it.
type cutLink struct {
	idStart string
	names   platform.Names
}

// tellsID reports whether enough is left to tell a pod's containers apart.
func (l cutLink) tellsID() bool { return len(l.idStart) >= 6 }

// readLogNames uses the links that the kubelet makes just after it starts a container:
//
//	/var/log/containers/POD_NAMESPACE_CONTAINER-ID.log -> /var/log/pods/NAMESPACE_POD_UID/CONTAINER/0.log
func (k kubernetesFiles) readLogNames(subjects []platform.Subject, errs *fetch.FileErrors) {
	linkDir := k.host.Path("var/log/containers")
	links, err := hostfs.ReadDir(linkDir)
	if !errs.OK(err) {
		return
	}
	containers, pods := map[string]platform.Names{}, map[string]platform.Names{}
	cutShort := map[string][]cutLink{} // by pod UID
	notePod := func(dir string) (uid string) {
		if parts := strings.Split(dir, "_"); len(parts) == 3 {
			uid = parts[2]
			pods[uid] = platform.Names{Namespace: parts[0], Pod: parts[1]}
		}
		return uid
	}
	for _, link := range links {
		id, names := parseLogName(link)
		target, _ := os.Readlink(path.Join(linkDir, link))
		if uid := notePod(path.Base(path.Dir(path.Dir(target)))); uid != "" {
			names = pods[uid]
			names.Container = path.Base(path.Dir(target))
			if len(link) == maxFileName {
				_, start, _ := strings.Cut(strings.TrimSuffix(link, ".log"), "_"+names.Namespace+"_"+names.Container+"-")
				cutShort[uid] = append(cutShort[uid], cutLink{start, names})
			}
		}
		if names.Container != "" {
			containers[id] = names
		}
	}
	if dirs, err := hostfs.ReadDir(k.host.Path("var/log/pods")); errs.OK(err) {
		for _, dir := range dirs {
			notePod(dir)
		}
	}
	for _, s := range subjects {
		for _, link := range cutShort[s.PodUID] {
			if link.tellsID() && strings.HasPrefix(s.ID, link.idStart) {
				containers[s.ID] = link.names
			}
		}
	}

	unlinked := map[string][]*platform.Subject{}
	for i, s := range subjects {
		if names, ok := containers[s.ID]; ok && platform.Unanswered(s) {
			subjects[i].Answer = &platform.Facts{Names: names}
			pods[s.PodUID] = platform.Names{Pod: names.Pod, Namespace: names.Namespace}
		} else if platform.Unanswered(s) && !s.IsHolder {
			unlinked[s.PodUID] = append(unlinked[s.PodUID], &subjects[i])
		}
	}
	// A sandbox never has a link. Nor has a container in its first moments, so the answer stays open.
	for i, s := range subjects {
		if names, known := pods[s.PodUID]; s.IsHolder && known {
			subjects[i].Answer = &platform.Facts{Names: names}
		} else if platform.Unanswered(s) {
			names.Sandbox = known && theSandbox(unlinked[s.PodUID]) == &subjects[i] &&
				!slices.ContainsFunc(cutShort[s.PodUID], func(link cutLink) bool { return !link.tellsID() })
			subjects[i].Answer = &platform.Facts{Names: names, Progress: platform.Imminent}
		}
	}
}

// parseLogName parses POD_NAMESPACE_CONTAINER-ID.log. None of the names can hold an underscore.
func parseLogName(file string) (id string, names platform.Names) {
	file, ok := strings.CutSuffix(file, ".log")
	dash := strings.LastIndexByte(file, '-')
	if !ok || dash < 0 {
		return "", platform.Names{}
	}
	if parts := strings.Split(file[:dash], "_"); len(parts) == 3 {
		names = platform.Names{Pod: parts[0], Namespace: parts[1], Container: parts[2]}
	}
	return file[dash+1:], names
}
