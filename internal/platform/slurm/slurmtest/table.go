package slurmtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// Key names a series. Metric lacks its "headroom.", and Of is a resource type, a node's state or a reason to wait.
type Key struct{ Metric, Partition, Queue, Of string }

// Table is the series of a cluster's partitions and queues, but for the ages.
type Table map[Key]float64

const row = "%s %q %q %q %f\n"

func (table Table) String() string {
	var lines []string
	for k, v := range table {
		lines = append(lines, strings.Replace(fmt.Sprintf(row, k.Metric, k.Partition, k.Queue, k.Of, v), ".000000\n", "\n", 1))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// Want returns what sinfo, scontrol and the test's own requests said when a release was recorded.
func Want(t testing.TB, version string) Table {
	table := Table{}
	for line := range strings.Lines(read(t, version, "want")) {
		var k Key
		var v float64
		_, err := fmt.Sscanf(line, row, &k.Metric, &k.Partition, &k.Queue, &k.Of, &v)
		require.NoError(t, err)
		table[k] = v
	}
	return table
}

// KeyOf names a point's series.
func KeyOf(p metricstest.Point) Key {
	a := p.Attrs
	return Key{
		strings.TrimPrefix(p.Name, "headroom."), a["headroom.partition"], a["headroom.queue"],
		a["headroom.resource.type"] + a["headroom.node.state"] + a["headroom.wait.reason"],
	}
}

// Diff is empty if points has all the table's series with their values, and any other of their kind is 0.
func (table Table) Diff(points metricstest.Points) string {
	got := Table{}
	for _, p := range points {
		if k := KeyOf(p); k.Partition != "" && k.Metric != "queue.waiting.age" {
			got[k] += p.Value
		}
	}
	maps.DeleteFunc(got, func(k Key, v float64) bool { _, wanted := table[k]; return v == 0 && !wanted })
	return cmp.Diff(table, got)
}
