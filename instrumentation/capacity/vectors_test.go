package capacity_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

// yarnResources has YARN's names and units.
type yarnResources map[string]float64

func (y yarnResources) convert() capacity.Resources {
	r := capacity.Resources{}
	for name, v := range y {
		switch name {
		case "memory-mb":
			r[capacity.Memory] = v * mib
		case "vcores":
			r[capacity.VCore] = v
		case "yarn.io/gpu":
			r[capacity.GPU] = v
		}
	}
	return r
}

type vector struct {
	Name, Calculator, Partition string
	Minimum                     yarnResources `json:"minimum_allocation"`
	Total                       yarnResources `json:"partition_total"`
	AbsoluteCapacity            *float64      `json:"absolute_capacity"`
	Used                        yarnResources `json:"used_including_reserved"`
	Guaranteed, Reserved        yarnResources
	Expected                    map[string]float64
}

// queues configures root.q as the vector's note describes.
func (v vector) queues() []capacity.Queue {
	pair := func(q, sibling capacity.Share) []capacity.Queue {
		return []capacity.Queue{
			{Path: "root.q", Partitions: map[string]capacity.Quota{v.Partition: {Guarantee: q}}},
			{Path: "root.sibling", Partitions: map[string]capacity.Quota{v.Partition: {Guarantee: sibling}}},
		}
	}
	switch {
	case v.Name == "weight-mode":
		return pair(capacity.Weight(1), capacity.Weight(3))
	case v.Name == "absolute-mode-scaled-down":
		return pair(capacity.Absolute(memory(16)), capacity.Absolute(memory(16)))
	case v.AbsoluteCapacity == nil:
		return pair(capacity.Absolute(v.Guaranteed.convert()), capacity.Share{})
	}
	return pair(capacity.Percent(*v.AbsoluteCapacity*100), capacity.Percent(100-*v.AbsoluteCapacity*100))
}

func TestCapacitySchedulerVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/yarn-queue-vectors.json")
	must(t, err)
	var file struct{ Vectors []vector }
	must(t, json.Unmarshal(data, &file))
	if len(file.Vectors) != 18 {
		t.Fatalf("read %d vectors, want 18", len(file.Vectors))
	}
	calculators := map[string]capacity.Calculator{"default": capacity.MemoryOnly, "dominant": capacity.DominantResource}
	for _, v := range file.Vectors {
		t.Run(v.Name, func(t *testing.T) {
			tracker, reader := newTracker(t, capacity.WithCalculator(calculators[v.Calculator]), capacity.WithMinimumAllocation(v.Minimum.convert()))
			running := v.Used.convert()
			for resource, amount := range v.Reserved.convert() {
				running[resource] -= amount
			}
			must(t, tracker.Replace(capacity.State{
				Queues: v.queues(),
				Nodes:  []capacity.Node{{ID: "n", Partition: v.Partition, Capacity: v.Total.convert()}},
				Allocations: []capacity.Allocation{
					{ID: "running", Queue: "root.q", Node: "n", Resources: running},
					{ID: "reserved", Queue: "root.q", Node: "n", Resources: v.Reserved.convert(), Reserved: true},
				},
			}))

			check := func(name, resource string, want float64) {
				t.Helper()
				key := "headroom.queue." + name + " " + orDefault(v.Partition) + " root.q" + resource
				if got, ok := reader.Values()[key]; !ok || !(math.Abs(got-want) <= 1e-6) {
					t.Errorf("%s = %v (present: %v), want %v", key, got, ok, want)
				}
			}
			check("used_capacity", "", v.Expected["used_capacity"])
			check("absolute_used_capacity", "", v.Expected["absolute_used_capacity"])
			for resource, want := range v.Guaranteed.convert() {
				check("guaranteed", " "+resource, want)
			}
			// The reserved ratios are not emitted, but follow from what is.
			check("reserved", " memory", v.Expected["reserved_capacity"]*v.Guaranteed["memory-mb"]*mib)
			check("reserved", " memory", v.Expected["absolute_reserved_capacity"]*v.Total["memory-mb"]*mib)

			if v.Name == "no-nodes" { // so far it has had an empty one
				tracker.RemoveNode("n")
				check("used_capacity", "", v.Expected["used_capacity"])
				check("absolute_used_capacity", "", v.Expected["absolute_used_capacity"])
			}
		})
	}
}
