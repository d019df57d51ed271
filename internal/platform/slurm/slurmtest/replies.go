// Package slurmtest holds what the slurm receiver's unit tests share with those against
// a real controller: recorded replies, commands that replay them, and the values to expect.
package slurmtest

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Reply names what one command prints.
type Reply string

// The commands of a scrape. Users is asked for only under PrivateData.
const (
	Config     Reply = "config"
	Partitions Reply = "partitions"
	Nodes      Reply = "nodes"
	Jobs       Reply = "jobs"
	Stats      Reply = "stats"
	Users      Reply = "users"
)

// Usual lists the commands of every scrape.
func Usual() []Reply { return []Reply{Config, Partitions, Nodes, Jobs, Stats} }

// JobFields lists what a recorded job has. Between follows each but the last, and After that one.
const (
	JobFields = "ArrayJobID ArrayTaskID State Partition tres-alloc tres-per-node tres-per-job tres-per-task tres-per-socket " +
		"cpus-per-tres Sockets NumNodes NumTasks NodeList EligibleTime PriorityLong Dependency Reason Account"
	Between = "¦"
	After   = "¶"
)

func commands() map[Reply]string {
	return map[Reply]string{
		Config:     "scontrol show config",
		Partitions: "scontrol --all --local --oneliner show partition",
		Nodes:      "scontrol --all --local --details --oneliner show node",
		Jobs:       "squeue --all --local --noheader -O " + strings.ReplaceAll(JobFields, " ", ":"+Between+",") + ":" + After,
		Stats:      "sdiag",
		Users:      "scontrol show assoc_mgr flags=users",
	}
}

// Replies is what the commands printed.
type Replies map[Reply]string

// Newest is the last of Versions.
const Newest = "26.05.5"

// Versions lists the releases of Slurm that were recorded, oldest first.
func Versions() []string { return []string{"22.05.8", Newest} }

// Dir returns the folder of one release's recording.
func Dir(version string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "testdata", version)
}

// Record saves the replies that run gives, with the values that were expected of them.
func Record(t testing.TB, version string, run func(args ...string) string, want Table) {
	files := map[string]string{"want": want.String()}
	for _, reply := range Usual() {
		files[string(reply)] = run(strings.Fields(commands()[reply])...)
	}
	require.NoError(t, os.MkdirAll(Dir(version), 0o755))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(Dir(version), name+".txt"), []byte(text), 0o644))
	}
}

func read(t testing.TB, version, name string) string {
	text, err := os.ReadFile(filepath.Join(Dir(version), name+".txt"))
	require.NoError(t, err)
	return string(text)
}

var (
	epoch      = regexp.MustCompile(`\b1\d{9}\b`)
	recordedAt = regexp.MustCompile(`sdiag output at .*\((\d+)\)`)
)

// Load returns a recording, with its times moved so that it seems to have been made at a given time.
func Load(t testing.TB, version string, at time.Time) Replies {
	then, err := strconv.ParseInt(recordedAt.FindStringSubmatch(read(t, version, string(Stats)))[1], 10, 64)
	require.NoError(t, err)
	replies := Replies{}
	for _, reply := range Usual() {
		replies[reply] = epoch.ReplaceAllStringFunc(read(t, version, string(reply)), func(digits string) string {
			const week = 7 * 24 * 3600
			if n, _ := strconv.ParseInt(digits, 10, 64); max(n-then, then-n) < week {
				return strconv.FormatInt(n-then+at.Unix(), 10)
			}
			return digits
		})
	}
	return replies
}
