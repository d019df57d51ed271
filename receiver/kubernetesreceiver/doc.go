//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package kubernetesreceiver reports a Kubernetes cluster's node pools and namespaces,
// Kueue's queues and the scheduler's busy time.
//
// It is a module of its own, so that Headroom's other components do not require client-go.
package kubernetesreceiver
