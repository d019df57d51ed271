//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package slurmreceiver reports a Slurm cluster's partitions, accounts and
// schedulers, through Slurm's client commands.
package slurmreceiver
