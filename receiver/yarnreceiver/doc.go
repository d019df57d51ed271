//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package yarnreceiver reports a Hadoop YARN cluster's partitions, queues and
// scheduler, from its active ResourceManager.
package yarnreceiver
