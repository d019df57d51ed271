package slurmreceiver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

func TestHomePartitions(t *testing.T) {
	partition := slurmtest.Partition
	all := madeUp(t, replies{
		// cloud has nodes that are not listed while they are powered down.
		slurmtest.Partitions: partition("all", "n[1-4]", 4) + partition("b", "n[1-2]", 2) + partition("a", "n[2-3]", 2) + partition("cloud", "n4,c[1-9]", 10),
		slurmtest.Nodes:      node("n1", "Partitions=all,b") + node("n2", "Partitions=all,b,a") + node("n3", "Partitions=all,a") + node("n4", "Partitions=all,cloud") + node("n5", "Partitions=-"),
	})
	for settings, want := range map[string]map[string]float64{
		"":                              {"a": 2, "b": 1, "all": 1},
		"partition_order: [b]":          {"a": 1, "b": 2, "all": 1},
		"partition_order: [cloud, all]": {"cloud": 1, "all": 3},
	} {
		require.Equal(t, want, byValue(newRig(t, settings, all).scrape().Select(nodes), byPartition), settings)
	}

	r := newRig(t, "partition_order: [Cloud]", all)
	r.scrape()
	r.scrape()
	require.Equal(t, 1, r.logs.FilterMessageSnippet("Letter case matters").Len())
}

func TestNodeStates(t *testing.T) {
	for state, want := range map[string]struct {
		name string
		open bool
	}{
		"MIXED": {"mixed", true}, "MIXED+PLANNED": {"mixed", true}, "IDLE+PLANNED": {"planned", true}, "IDLE+COMPLETING": {"completing", true},
		"IDLE+RESERVED": {"reserved", true}, "IDLE+CLOUD+POWERED_DOWN": {"powered_down", true}, "ALLOCATED+CLOUD+NOT_RESPONDING+POWERING_UP": {"allocated", true},
		"MIXED+DRAIN": {"draining", false}, "DOWN+DRAIN+NOT_RESPONDING": {"drained", false}, "DOWN+NOT_RESPONDING": {"down", false}, "MIXED+FAIL": {"fail", false},
		"MIXED+NOT_RESPONDING": {"not_responding", false}, "IDLE+DRAIN+INVALID_REG": {"invalid", false}, "IDLE+MAINTENANCE+RESERVED": {"maint", false},
		"IDLE+POWERING_DOWN": {"powering_down", false}, "UNKNOWN": {"unknown", false},
	} {
		points := withNodes(t, node("n1", "State="+state, "CPUAlloc=6"))
		require.Equal(t, map[string]float64{want.name: 1}, byValue(points.Select(nodes), "headroom.node.state"), state)
		figures := map[string]float64{capacity: 6, unavailable: 10, largestFree: 0, allocated: 6, whole: 16}
		if want.open {
			figures = map[string]float64{capacity: 16, unavailable: 0, largestFree: 10, allocated: 6, whole: 16}
		}
		for name, v := range figures {
			require.Equal(t, v, points.One(t, name, byType, "cpu").Value, "%s of %s", name, state)
		}
	}
}

func TestGenericResources(t *testing.T) {
	points := withNodes(t,
		node("n1", "Gres=gpu:a100:2(S:0,1),gpu:t4:2,bw:4G,mps:400,memory:3", "GresUsed=gpu:a100:2(IDX:0,1),gpu:t4:0(IDX:N/A),bw:1G,mps:50(50/100,0/100),fpga:0"),
		node("n2", "Gres=gpu:3", "GresUsed=gpu:(null):0(IDX:N/A)"), node("n3", "GresUsed=-", "MemSpecLimit=1024", "CPUEfctv=14"))
	require.Equal(t, map[string]float64{"cpu": 46, "memory": 191 * gib, "gpu": 7, "bw": 4 * gib, "mps": 400, "custom:memory": 3}, byValue(points.Select(capacity), byType))
	require.Equal(t, map[string]float64{"gpu": 2, "bw": gib, "mps": 50}, byValue(points.Select(allocated), byType))
	points.Want(t, 3, largestFree, byType, "gpu")
	points.WantNone(t, "", byType, "fpga")
}

func TestANodesFreeTextForgesNothing(t *testing.T) {
	forged := func(name string) string { return "Comment=see\n" + node(name, "CPUEfctv=999") }
	points := withNodes(t, node("n1", "Reason=State=DOWN CPUAlloc=9"), node("n2", forged("fake")), node("n3", forged("n1")), node("n4", "Partitions=-", "Comment=x Partitions=batch"))
	points.Want(t, 48, capacity, byType, "cpu")
	points.Want(t, 0, allocated, byType, "cpu")
}

func TestAValueThatCannotBeReadCostsOnlyItsSums(t *testing.T) {
	points := newRig(t, "", madeUp(t, replies{slurmtest.Nodes: node("n1") + node("n2", "CPUAlloc=many") + node("n3", "Partitions=other")})).fail(`"n2"`)
	points.WantNone(t, allocated, byPartition, "batch", byType, "cpu")
	points.WantNone(t, largestFree, byPartition, "batch", byType, "cpu")
	points.Want(t, 0, allocated, byPartition, "other", byType, "cpu")
	points.Want(t, 128*gib, capacity, byPartition, "batch", byType, "memory")
}
