// Package yarntest holds what the yarn receiver's unit tests share with those
// against real Hadoop: the values to expect, and a server that replays recordings.
package yarntest

import (
	"embed"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/semconv"
)

//go:embed tables
var tables embed.FS

// Table is the capacity, allocated and queue series of a cluster. A key is a
// metric's name, queue, partition and resource type.
type Table map[[4]string]float64

func partitionColumns() []string {
	return []string{semconv.ClusterCapacityName, semconv.ClusterAllocatedName}
}

func queueColumns() []string {
	return []string{
		semconv.QueueGuaranteedName, semconv.QueueLimitName, semconv.QueueAllocatedName, semconv.QueueReservedName,
		semconv.QueuePendingName, semconv.QueueUsedCapacityName, semconv.QueueAbsoluteUsedCapacityName,
	}
}

// Want returns what follows from the configuration and the requests of one of
// the scenarios in testbed/yarn. A table's lines replace those of earlier tables.
func Want(t testing.TB, names ...string) Table {
	var text []byte
	for _, name := range names {
		more, err := tables.ReadFile("tables/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, more...)
	}
	return Parse(t, string(text))
}

// Parse reads lines of three kinds. An amount has a number for each type, joined
// by commas. A number may be a fraction, or "-" for a series that must be absent.
//
//	types TYPE[/Gi]...
//	PARTITION CAPACITY ALLOCATED
//	QUEUE PARTITION GUARANTEED LIMIT ALLOCATED RESERVED PENDING USED_CAPACITY ABSOLUTE_USED_CAPACITY
func Parse(t testing.TB, text string) Table {
	table := Table{}
	var types []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case fields[0] == "types":
			types = fields[1:]
		case len(fields) == 1+len(partitionColumns()):
			table.addRow(t, "", fields[0], partitionColumns(), fields[1:], types)
		case len(fields) == 2+len(queueColumns()):
			table.addRow(t, fields[0], fields[1], queueColumns(), fields[2:], types)
		default:
			t.Fatalf("bad line %q", line)
		}
	}
	return table
}

func (table Table) addRow(t testing.TB, queue, partition string, metrics, cells, types []string) {
	for column, metric := range metrics {
		for i, text := range strings.Split(cells[column], ",") {
			resource, inGi := strings.CutSuffix(types[i], "/Gi")
			if strings.HasSuffix(metric, "used_capacity") {
				resource, inGi = "", false
			}
			if text == "-" {
				continue
			}
			number, ok := new(big.Rat).SetString(text)
			if !ok {
				t.Fatalf("bad number %q", text)
			}
			value, _ := number.Float64()
			if inGi {
				value *= 1 << 30
			}
			table[[4]string{metric, queue, partition, resource}] = value
		}
	}
}

// Diff is empty if points has exactly the table's series, with their values.
func (table Table) Diff(points metricstest.Points) string {
	got := Table{}
	for _, metric := range append(partitionColumns(), queueColumns()...) {
		for _, p := range points.Select(metric) {
			got[[4]string{metric, p.Attrs[string(semconv.QueueKey)], p.Attrs[string(semconv.PartitionKey)], p.Attrs[string(semconv.ResourceTypeKey)]}] += p.Value
		}
	}
	// YARN's ratios are float32.
	return cmp.Diff(table, got, cmpopts.EquateApprox(0, 1e-6))
}
