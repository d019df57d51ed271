//go:build cost

package cost_test

import "testing"

// subject is the containers that every side reads.
type subject struct {
	// Root is a root_path that shows only them, and Parent their parent's cgroup path on the host.
	Root, Parent string
	IDs          []string
	PIDs         []int
}

// pass reads every container once.
type pass func() (tally, error)

// tally is what one pass saw, to prove that it did its work. Networks and Disks count the containers that showed use of one.
type tally struct{ Containers, Networks, Disks, Series int }

func (t *tally) add(container, network, disk bool) {
	if container {
		t.Containers++
	}
	if network {
		t.Networks++
	}
	if disk {
		t.Disks++
	}
}

// coverage is what a side must see of each container, where containers have it.
type coverage struct{ networks, disks bool }

func (t tally) want(b *testing.B, who string, n int, covers coverage) {
	b.Helper()
	want := tally{Series: t.Series}
	for range n {
		want.add(true, covers.networks && withIO(), covers.disks && withIO())
	}
	if t != want {
		b.Fatalf("%s saw %+v, want %+v", who, t, want)
	}
}

type side struct {
	name    string
	prepare func(subject) (pass, error)
	covers  coverage
	// peer says that it is not ours.
	peer bool
}

const (
	readFloor      = "bare preads"
	ourRead        = "Headroom, reading"
	ourLeanRead    = "Headroom, reading, pressure off"
	opencontainers = "opencontainers/cgroups"
	theirRead      = "cAdvisor's handler"
	basicFloor     = "pdata copy and OTLP, basic"
	fullFloor      = "pdata copy and OTLP, full"
	basicScrape    = "Headroom, scrape and OTLP, basic"
	leanScrape     = "Headroom, scrape and OTLP, basic, pressure off"
	fullScrape     = "Headroom, scrape and OTLP, full"
	theirScrape    = "cAdvisor, sample and export"
)

func allSides() []side {
	both := coverage{networks: true, disks: true}
	return []side{
		{name: readFloor, prepare: preads, covers: both},
		{name: ourRead, prepare: readTree(true), covers: both},
		{name: ourLeanRead, prepare: readTree(false), covers: both},
		{name: opencontainers, prepare: readOpencontainers, covers: coverage{disks: true}, peer: true},
		{name: theirRead, prepare: readHandlers, covers: both, peer: true},
		{name: basicFloor, prepare: copyBatch(basicMetrics())},
		{name: fullFloor, prepare: copyBatch(fullMetrics()), covers: both},
		{name: basicScrape, prepare: scrapeReceiver(basicMetrics())},
		{name: leanScrape, prepare: scrapeReceiver(leanMetrics())},
		{name: fullScrape, prepare: scrapeReceiver(fullMetrics()), covers: both},
		{name: theirScrape, prepare: scrapeManager, covers: both, peer: true},
	}
}

// likeTheirs names our scrape that reads the same kinds of metric as cAdvisor's, and its floor.
func likeTheirs() (scrape, floor string) {
	if withIO() {
		return fullScrape, fullFloor
	}
	return basicScrape, basicFloor
}
