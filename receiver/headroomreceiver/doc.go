//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package headroomreceiver is an OpenTelemetry collector receiver, of type
// "headroom", that reports a Linux host's containers and GPUs by resource type
// and partition. In a logs pipeline it emits a record for each container that ends.
package headroomreceiver
