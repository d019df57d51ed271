package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/measure"
)

// dockerFiles reads the state that Docker keeps for each container, which only root may read.
type dockerFiles struct {
	host     hostFiles
	dataRoot string
	labels   LabelRules
}

func (d dockerFiles) ask(_ context.Context, subjects []subject) error {
	if !reachable(d.host.path(d.dataRoot, "containers")) {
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
		}](d.host.path(d.dataRoot, "containers", s.ID, "config.v2.json"))
		if !errs.ok(err) {
			continue
		}
		f := dockerFacts(config.Name, config.Config.Image, d.labels.pick(config.Config.Labels))
		if hc, err := readJSON[hostConfig](d.host.path(d.dataRoot, "containers", s.ID, "hostconfig.json")); errs.ok(err) {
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

func (e engine) ask(ctx context.Context, subjects []subject) error {
	ids := make([]string, len(subjects))
	for i, s := range subjects {
		ids[i] = s.ID
	}
	filters, err := json.Marshal(map[string][]string{"id": ids})
	if err != nil {
		return err
	}
	// A container has its cgroup before it is listed as running, hence all.
	listed, err := getJSON[[]struct {
		ID     string
		Names  []string
		Image  string
		Labels map[string]string
	}](ctx, e.api, "/containers/json?all=true&filters="+url.QueryEscape(string(filters)))
	if err != nil {
		return err
	}
	var firstErr error
	for _, c := range listed {
		i := slices.Index(ids, c.ID)
		// The other names are links from other containers, such as /web/db.
		name := slices.IndexFunc(c.Names, func(n string) bool { return strings.LastIndex(n, "/") <= 0 })
		if i < 0 || name < 0 {
			continue
		}
		f := dockerFacts(c.Names[name], c.Image, e.labels.pick(c.Labels))
		details, err := getJSON[struct{ HostConfig hostConfig }](ctx, e.api, "/containers/"+url.PathEscape(c.ID)+"/json")
		if err == nil {
			details.HostConfig.complete(f)
		} else if firstErr == nil && !errors.Is(err, errNotFound) {
			firstErr = err
		}
		subjects[i].answer = f
	}
	return firstErr
}

// dockerFacts is partial until the hostConfig is added.
func dockerFacts(name, image string, names Names) *facts {
	names.Container, names.Image = strings.TrimPrefix(name, "/"), image
	return &facts{Names: names, progress: partial}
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
	return gpus
}

// numberAfter parses s as prefix followed by a small decimal number.
func numberAfter(s, prefix string) (int, bool) {
	digits, ok := strings.CutPrefix(s, prefix)
	n, err := strconv.ParseUint(digits, 10, 16)
	return int(n), ok && err == nil
}
