package gpu

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

func TestAttribute(t *testing.T) {
	type (
		ratio = measure.Opt[measure.Ratio]
		bytes = measure.Opt[measure.Bytes]
		uses  = map[string][]Use
		used  = map[string]Cards
	)
	r, b, n := measure.Some[measure.Ratio], measure.Some[measure.Bytes], measure.Some[Cards]
	in := func(cgroup string, share measure.Ratio, memory bytes) Process {
		return Process{Cgroups: []string{"/", cgroup}, Share: share, Memory: memory}
	}
	x, y := Identity{UUID: "x"}, Identity{UUID: "y"}
	first := Identity{UUID: "m0", Parent: "x", GPUInstance: measure.Some(1)}
	second := Identity{UUID: "m1", Parent: "x", GPUInstance: measure.Some(1)}
	listed := func(id Identity, size Cards, utilization ratio, processes ...Process) Device {
		return Device{Identity: id, Size: size, Utilization: utilization, Processes: processes, AllListed: true, MemoryLimit: b(100)}
	}
	shared := func(utilization ratio, processes ...Process) Device {
		d := listed(x, 1, utilization, processes...)
		d.SharesKnown = true
		return d
	}
	for name, test := range map[string]struct {
		capacity Cards
		devices  []Device
		want     Usage[string]
	}{
		"no GPUs": {0, nil, Usage[string]{Busy: n(0)}},
		"shares": {1, []Device{shared(r(1), in("/c/a", 0.25, b(1)), in("/c/a", 0.25, b(2)), in("/system", 0.25, b(4)))},
			Usage[string]{Uses: uses{"a": {{x, r(0.5), b(3)}}}, Used: used{"a": 0.5}, Busy: n(1)}},
		"one process's memory unknown": {1, []Device{shared(r(0), in("/c/a", 0, bytes{}), in("/c/a", 0, b(2)))},
			Usage[string]{Uses: uses{"a": {{x, r(0), bytes{}}}}, Used: used{"a": 0}, Busy: n(0)}},
		"more memory than the device has": {1, []Device{shared(r(0), in("/c/a", 0, b(100)), in("/system", 0, b(100)))},
			Usage[string]{Uses: uses{"a": {{x, r(0), b(50)}}}, Used: used{"a": 0}, Busy: n(0)}},
		"no shares, one container": {1, []Device{listed(x, 1, r(0.5), in("/c/a", 0, b(1)))},
			Usage[string]{Uses: uses{"a": {{x, r(0.5), b(1)}}}, Used: used{"a": 0.5}, Busy: n(0.5)}},
		"no shares, no container": {1, []Device{listed(x, 1, r(0.5), in("/system", 0, b(1)))}, Usage[string]{Busy: n(0.5)}},
		"no shares, a container and the system": {2, []Device{listed(x, 1, r(0.5), in("/c/a", 0, b(1)), in("/system", 0, b(1))), listed(y, 1, r(0))},
			Usage[string]{Uses: uses{"a": {{x, ratio{}, b(1)}}}}},
		"no shares and no list": {1, []Device{{Identity: x, Size: 1, Utilization: r(0.5)}}, Usage[string]{}},
		"two compute instances": {1, []Device{{Identity: x}, listed(first, 0.5, r(1), in("/c/a", 0, b(1))), listed(second, 0, ratio{}, in("/c/b", 0, b(2)))},
			Usage[string]{Uses: uses{"a": {{first, ratio{}, b(1)}}, "b": {{second, ratio{}, b(2)}}}, Used: used{"a": 0.25, "b": 0.25}, Busy: n(0.5)}},
		"no utilization": {1, []Device{listed(x, 1, ratio{}, in("/c/a", 0, b(1)))},
			Usage[string]{Uses: uses{"a": {{x, ratio{}, b(1)}}}, Partial: true}},
		"one card of two does not answer": {2, []Device{shared(r(0.5)), {Identity: y}}, Usage[string]{Busy: n(0.5), Partial: true}},
	} {
		got := Attribute(Reading{Capacity: n(test.capacity), Devices: test.devices}, func(path string) (string, bool) { return strings.CutPrefix(path, "/c/") })
		if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
