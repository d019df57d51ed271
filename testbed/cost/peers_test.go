//go:build cost

// Package cost_test measures the receiver beside its peers, on the same real cgroups in the same run.
package cost_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var (
	sizes    = flag.String("containers", "100,500,1000,5000,10000", "numbers of containers to compare at")
	chosen   = flag.String("sides", "", "a regular expression for the names of the sides to run")
	rounds   = flag.Int("rounds", 12, "passes to measure")
	profiles = flag.String("profiles", "", "a directory for CPU profiles of each side")
)

const (
	// pause is just over the age at which cAdvisor reads a container's limits again, as it does at any usual interval.
	pause = 5100 * time.Millisecond
	// mostForPeers is the largest fleet that the peers read.
	mostForPeers = 5000
)

// cost is for one container in one pass.
type cost struct{ micros, allocations, series float64 }

func compare(b *testing.B, n int, sides []side) map[string]cost {
	making := time.Now()
	f := newFleet(b, n, withIO())
	fmt.Printf("Made %d containers in %.0f s.\n", n, time.Since(making).Seconds())
	workers := make([]*worker, len(sides))
	for i, side := range sides {
		workers[i] = startWorker(b, side.name, f.subject)
		for range 4 {
			workers[i].ask(b, request{})
		}
	}
	mallocs, began, series := make([]uint64, len(sides)), make([]time.Duration, len(sides)), make([]int, len(sides))
	time.Sleep(pause)
	for i, w := range workers {
		req := request{Count: true}
		if *profiles != "" {
			name := regexp.MustCompile(`\W+`).ReplaceAllString(sides[i].name, "-")
			req.Profile = filepath.Join(*profiles, fmt.Sprintf("%d-%s.pprof", n, name))
		}
		mallocs[i], began[i] = w.ask(b, req).Mallocs, harness.CPUTime(b, w.pid)
	}
	order := rand.New(rand.NewPCG(1, 2))
	for range *rounds {
		f.stir(b)
		for _, i := range order.Perm(len(sides)) {
			seen := workers[i].ask(b, request{}).Seen
			seen.want(b, sides[i].name, n, sides[i].covers)
			series[i] = seen.Series
		}
		time.Sleep(pause)
	}
	costs, reads := map[string]cost{}, float64(n**rounds)
	for i, w := range workers {
		spent := harness.CPUTime(b, w.pid) - began[i]
		allocated := w.ask(b, request{Count: true}).Mallocs - mallocs[i]
		costs[sides[i].name] = cost{float64(spent.Microseconds()) / reads, float64(allocated) / reads, float64(series[i]) / float64(n)}
	}
	return costs
}

func BenchmarkPeers(b *testing.B) {
	wanted, err := regexp.Compile(*chosen)
	harness.Must(b, err)
	if !slices.ContainsFunc(allSides(), func(s side) bool { return wanted.MatchString(s.name) }) {
		b.Fatalf("no side's name matches %q", wanted)
	}
	var results table
	for size := range strings.SplitSeq(*sizes, ",") {
		n, err := strconv.Atoi(size)
		harness.Must(b, err)
		sides := slices.DeleteFunc(allSides(), func(s side) bool { return !wanted.MatchString(s.name) || s.peer && n > mostForPeers })
		if len(sides) == 0 {
			continue
		}
		b.Run(size, func(b *testing.B) {
			results = append(results, column{n, compare(b, n, sides)})
			b.ReportMetric(0, "ns/op")
		})
	}
	if len(results) > 0 {
		harness.Must(b, results.print(os.Stdout))
	}
}
