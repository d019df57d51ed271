package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// HAMi and Volcano give pods shares of a card. Their device plugins list each card as slots, UUID-N. Volcano's
// also lists its memory and its cores, as resources of their own. The kubelet picks any free id, so it need
// not name the card that the pod was given. The scheduler writes that in an annotation.

var vgpuID = regexp.MustCompile(`^(GPU-[0-9a-fA-F-]{36})-(memory-|core-)?\d+$`)

// cutVGPUID returns the card that an id is part of, and whether the id is of an amount and not of a slot. Any other id is returned whole.
func cutVGPUID(id string) (card string, isAmount bool) {
	if m := vgpuID.FindStringSubmatch(id); m != nil {
		return m[1], m[2] != ""
	}
	return id, false
}

// sharedGPUs returns what the pod's annotation gives each container, by name. It is nil if there is no annotation.
func (p *pod) sharedGPUs() (map[string][]platform.GPURef, error) {
	annotation := strings.TrimSpace(cmp.Or(p.Metadata.Annotations.HAMi, p.Metadata.Annotations.Volcano))
	if annotation == "" {
		return nil, nil
	}
	entries, err := parseVGPUs(annotation)
	if err != nil {
		return nil, err
	}
	holders, entries := p.holdersOf(entries)
	if holders == nil {
		return nil, errors.New("its entries do not match the pod's containers")
	}
	byName := map[string][]platform.GPURef{}
	for i, c := range holders {
		// A plain init container gives its share back before the others start.
		if len(entries[i]) > 0 && !slices.ContainsFunc(p.Spec.InitContainers, func(init podspec.Container) bool { return init.Name == c.Name && !init.IsSidecar() }) {
			byName[c.Name] = entries[i]
		}
	}
	return byName, nil
}

// holdersOf pairs containers with entries. Volcano writes an entry for each container that asked
// for a GPU. HAMi writes one for every container, and in later versions for the init containers first.
func (p *pod) holdersOf(entries [][]platform.GPURef) ([]podspec.Container, [][]platform.GPURef) {
	candidates := [][]podspec.Container{p.Spec.Containers, slices.Concat(p.Spec.InitContainers, p.Spec.Containers)}
	filled := slices.DeleteFunc(slices.Clone(entries), func(e []platform.GPURef) bool { return len(e) == 0 })
	for _, containers := range candidates {
		asking := slices.DeleteFunc(slices.Clone(containers), func(c podspec.Container) bool { return !asksForGPU(c.Resources.Limits) })
		if len(asking) == len(filled) && len(filled) > 0 {
			return asking, filled
		}
	}
	for _, containers := range candidates { // the resources can be renamed
		if len(containers) == len(entries) {
			return containers, entries
		}
	}
	return nil, nil
}

// asksForDevices is false of a pod that cannot have been given any, such as a copy of another that kept its annotation.
func (p *pod) asksForDevices() bool {
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for name := range c.Resources.Limits {
			if strings.Contains(name, "/") {
				return true
			}
		}
	}
	return false
}

func asksForGPU(limits podspec.List) bool {
	for name, amount := range limits {
		if strings.Contains(name, "gpu") && amount != "0" {
			return true
		}
	}
	return false
}

// parseVGPUs takes "UUID,type,MiB,percent" for each device, with a colon after a device and a semicolon after a container.
func parseVGPUs(annotation string) (entries [][]platform.GPURef, err error) {
	if strings.Count(annotation, ":")+strings.Count(annotation, ";") > platform.MaxGPUs {
		return nil, fmt.Errorf("it has more than %d entries", platform.MaxGPUs)
	}
	for container := range strings.SplitSeq(strings.TrimSuffix(annotation, ";"), ";") {
		var refs []platform.GPURef
		for device := range strings.FieldsFuncSeq(container, func(r rune) bool { return r == ':' }) {
			ref, ok := parseVGPU(strings.Split(device, ","))
			if !ok {
				return nil, fmt.Errorf("want UUID,type,MiB,percent, got %.80q", device)
			}
			refs = append(refs, ref)
		}
		entries = append(entries, refs)
	}
	return entries, nil
}

func parseVGPU(fields []string) (ref platform.GPURef, ok bool) {
	if len(fields) < 4 {
		return ref, false
	}
	// An instance that the plugin makes on demand is UUID[TEMPLATE-POSITION].
	id, _, _ := strings.Cut(strings.TrimSpace(fields[0]), "[")
	mebibytes, memoryErr := strconv.ParseUint(strings.TrimSpace(fields[2]), 10, 32)
	percent, percentErr := strconv.ParseUint(strings.TrimSpace(fields[3]), 10, 16)
	ref = platform.ParseGPUID(id)
	ref.Memory, ref.Compute = measure.Bytes(mebibytes<<20), measure.Ratio(min(percent, 100))/100
	return ref, memoryErr == nil && percentErr == nil && (strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-"))
}
