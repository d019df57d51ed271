package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// dockerFiles reads the state that Docker keeps for each container, which only root may read.
type dockerFiles struct {
	host     hostFiles
	dataRoot string
	labels   LabelRules
}

func (d dockerFiles) ask(_ context.Context, subjects []subject) error {
	dir := d.host.path(d.dataRoot, "containers")
	if !reachable(dir) {
		return nil
	}
	var errs fileErrors
	for i, s := range subjects {
		config, err := readJSON[struct {
			Name   string
			Config struct {
				Image  string
				Labels map[string]string
			}
		}](path.Join(dir, s.ID, "config.v2.json"))
		if !errs.ok(err) {
			continue
		}
		f := dockerFacts(config.Name, config.Config.Image, d.labels.pick(config.Config.Labels))
		f.progress = partial
		if hc, err := readJSON[hostConfig](path.Join(dir, s.ID, "hostconfig.json")); errs.ok(err) {
			hc.complete(f)
		}
		subjects[i].answer = f
	}
	return errs.first
}

// engine asks the Docker Engine API, which Podman serves too.
type engine struct {
	api    api
	labels LabelRules
}

// engineBatch keeps the list of ids in a URL to about 5 kB.
const engineBatch = 64

func newEngine(socket string, labels LabelRules) engine {
	return engine{newSocketAPI(socket), labels}
}

// listedContainer is an element of the engine's list, which Docker serves without waiting on any container.
type listedContainer struct {
	ID, Image, State string
	Names            []string
	Labels           map[string]string
}

// list returns what the engine has on each subject that it knows, by the subject's index.
func (e engine) list(ctx context.Context, subjects []subject) (map[int]listedContainer, error) {
	ids := make([]string, len(subjects))
	for i, s := range subjects {
		ids[i] = s.ID
	}
	filters, err := json.Marshal(map[string][]string{"id": ids})
	if err != nil {
		return nil, err
	}
	// A container has its cgroup before it is listed as running, hence all.
	listed, err := getJSON[[]listedContainer](ctx, e.api, "/containers/json?all=true&filters="+url.QueryEscape(string(filters)))
	if err != nil {
		return nil, err
	}
	found := map[int]listedContainer{}
	for _, c := range listed {
		if i := slices.Index(ids, c.ID); i >= 0 {
			found[i] = c
		}
	}
	return found, nil
}

func (e engine) askNames(ctx context.Context, subjects []subject) error {
	found, err := e.list(ctx, subjects)
	for i, c := range found {
		// The other names are links from other containers, such as /web/db.
		if name := slices.IndexFunc(c.Names, func(n string) bool { return strings.LastIndex(n, "/") <= 0 }); name >= 0 {
			subjects[i].answer = dockerFacts(c.Names[name], c.Image, e.labels.pick(c.Labels))
		}
	}
	return err
}

// askGrants is a source apart from askNames, because inspecting a container
// blocks for as long as the engine is starting or stopping it.
func (e engine) askGrants(ctx context.Context, subjects []subject) error {
	found, firstErr := e.list(ctx, subjects)
	for i, c := range found {
		if c.State != "running" && c.State != "paused" {
			subjects[i].answer = &facts{progress: imminent}
			continue
		}
		details, err := getJSON[struct{ HostConfig hostConfig }](ctx, e.api, "/containers/"+url.PathEscape(c.ID)+"/json")
		if err == nil {
			subjects[i].answer = &facts{}
			details.HostConfig.complete(subjects[i].answer)
		} else if firstErr == nil && !errors.Is(err, errNotFound) {
			firstErr = err
		}
	}
	return firstErr
}

func dockerFacts(name, image string, names Names) *facts {
	names.Container, names.Image = strings.TrimPrefix(name, "/"), image
	return &facts{Names: names}
}

// hostConfig is the part of Docker's HostConfig that the cgroup does not show.
type hostConfig struct {
	Runtime           string
	MemoryReservation int64
	Devices           []struct{ PathOnHost string }
	DeviceRequests    []struct {
		Driver       string
		Count        int
		DeviceIDs    []string
		Capabilities [][]string
	}
}

func (h hostConfig) complete(f *facts) {
	f.progress = complete
	if h.MemoryReservation > 0 {
		f.granted.Memory = measure.Some(measure.Bytes(h.MemoryReservation))
	}
	// NVIDIA's runtime takes GPUs from the environment, where images ask for all by default.
	if gpus := h.gpus(); len(gpus) > 0 || !strings.Contains(h.Runtime, "nvidia") {
		f.gpus = measure.Some(gpus)
	}
}

// maxGPUs bounds the counts and ranges of GPUs that are expanded.
const maxGPUs = 1024

func (h hostConfig) gpus() []gpuRef {
	var gpus []gpuRef
	for _, d := range h.Devices {
		if minor, ok := numberAfter(d.PathOnHost, "/dev/nvidia"); ok {
			gpus = append(gpus, gpuRef{by: byMinor, number: minor})
		}
	}
	for _, r := range h.DeviceRequests {
		if r.Driver == "cdi" {
			for _, device := range r.DeviceIDs {
				if id, ok := strings.CutPrefix(device, "nvidia.com/gpu="); ok {
					gpus = append(gpus, parseGPUID(id))
				}
			}
			continue
		}
		if r.Driver != "nvidia" && (r.Driver != "" || !slices.Contains(slices.Concat(r.Capabilities...), "gpu")) {
			continue
		}
		for _, id := range r.DeviceIDs {
			gpus = append(gpus, parseGPUID(id))
		}
		if r.Count < 0 {
			gpus = append(gpus, gpuRef{by: allGPUs})
		}
		// Docker does not schedule: a count of n always gets the first n.
		for index := range min(r.Count, maxGPUs) {
			gpus = append(gpus, gpuRef{by: byIndex, number: index})
		}
	}
	if all := (gpuRef{by: allGPUs}); slices.Contains(gpus, all) {
		return []gpuRef{all} // naming one of them again gives no larger share of it
	}
	return gpus
}

// numberAfter parses s as prefix followed by a small decimal number.
func numberAfter(s, prefix string) (int, bool) {
	digits, ok := strings.CutPrefix(s, prefix)
	n, err := strconv.ParseUint(digits, 10, 16)
	return int(n), ok && err == nil
}
