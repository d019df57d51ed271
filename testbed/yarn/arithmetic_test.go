//go:build yarn

package yarn

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	picture "github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/semconv"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var (
	seed          = flag.Uint64("seed", 1, "of the sequence given to Hadoop and to the SDK")
	statesPerMode = flag.Int("states", 30, "how many different states to compare under each way of configuring queues")
)

const (
	// leastStates is how many different states must agree, with or without WithYARNGuarantees.
	leastStates = 50
	tolerance   = 1e-4
)

// twins is Hadoop and the SDK, told of the same nodes, queues and allocations.
type twins struct {
	*cluster
	hadoop *yarn.Client
	// likeYARN has the option WithYARNGuarantees, and plain does not.
	likeYARN, plain tracker
	dominant        bool
	// absolute is whether guarantees are now fixed amounts.
	absolute bool
	rand     *rand.Rand

	nodes      []*node
	joined     int
	containers []container
}

// tracker is one instance of the SDK, and how it has fared.
type tracker struct {
	*capacity.Tracker
	reader readertest.Reader
	agreed map[string]bool // Hadoop's ratios in each state where all were within tolerance
	worst  float64         // in those states
}

func newTracker(t *testing.T, options ...capacity.Option) tracker {
	provider, reader := readertest.New(t)
	sdk, err := capacity.New(append(options, capacity.WithMeterProvider(provider), capacity.WithMinimumAllocation(size{1024, 1, 0}.resources()))...)
	harness.Must(t, err)
	return tracker{Tracker: sdk, reader: reader, agreed: map[string]bool{}}
}

func (w *twins) trackers() []*tracker { return []*tracker{&w.likeYARN, &w.plain} }

func TestSDKAgreesWithHadoop(t *testing.T) {
	needsAbsoluteGuarantees(t)
	t.Parallel()
	t.Run("default calculator", func(t *testing.T) { compareSequence(t, capacity.MemoryOnly) })
	t.Run("dominant calculator", func(t *testing.T) { compareSequence(t, capacity.DominantResource) })
}

func compareSequence(t *testing.T, calculator capacity.Calculator) {
	t.Parallel()
	w := &twins{
		likeYARN: newTracker(t, capacity.WithCalculator(calculator), capacity.WithYARNGuarantees()),
		plain:    newTracker(t, capacity.WithCalculator(calculator)),
		dominant: calculator == capacity.DominantResource,
		rand:     rand.New(rand.NewPCG(*seed, uint64(calculator))),
	}
	site := properties{}
	if w.dominant {
		site["yarn.resource-types"] = "yarn.io/gpu"
	}
	config, _ := w.drawQueues(w.percentages)
	w.cluster = startCluster(t, setup{site: site, queues: config})
	endpoint, err := yarn.ParseEndpoint(w.endpoints[0])
	harness.Must(t, err)
	w.hadoop = yarn.NewClient(http.DefaultClient, yarn.Settings{Endpoints: []yarn.Endpoint{endpoint}, Timeout: patience, MaxReply: 64 << 20})

	w.do("add-label gpu true")
	w.do("add-label ssd false")
	w.do("refresh-queues")
	for _, partition := range slices.Repeat(partitions(), 2) {
		w.addNode(partition)
	}
	for _, leaf := range leaves() {
		w.do("submit", leaf, leaf[strings.LastIndexByte(leaf, '.')+1:])
	}

	compare := func(m mode, done func(states int) bool) {
		w.reconfigure(m)
		for before := len(w.likeYARN.agreed); !done(len(w.likeYARN.agreed) - before); {
			w.step(m)
		}
	}
	enough := func(states int) bool { return states >= *statesPerMode }
	compare(w.percentages, func(states int) bool {
		if states > 10**statesPerMode+leastStates {
			t.Fatalf("without the option, the SDK has agreed in only %d states", len(w.plain.agreed))
		}
		return enough(states) && len(w.plain.agreed) >= leastStates
	})
	w.absolute = true
	compare(w.absolutes, enough)
	// Weights come last: Hadoop keeps applying them after a change to percentages.
	if w.absolute = false; since("3.4") {
		compare(w.weights, enough)
	}
	t.Logf("%d different states. WithYARNGuarantees agrees in all, within %.2g. The default agrees in %d, within %.2g.",
		len(w.likeYARN.agreed), w.likeYARN.worst, len(w.plain.agreed), w.plain.worst)
}

// compare waits until Hadoop's queues hold what the SDK's do, and have the same ratios.
// meanwhile, if not nil, is called before each look.
func (w *twins) compare(event string, meanwhile func()) {
	ours, theirs := w.likeYARN.reader.Values(), readertest.Values{}
	eventually(w.t, func() string {
		if meanwhile != nil {
			meanwhile()
		}
		reading, errs := w.hadoop.Read(w.t.Context())
		if len(errs) > 0 {
			return fmt.Sprint(errs)
		}
		clear(theirs)
		for _, q := range reading.Queues {
			maps.Copy(theirs, series(q))
		}
		wrong := differences(theirs, ours, func(string) float64 { return tolerance })
		for key := range ours {
			if _, ok := theirs[key]; !ok && isRatio(key) {
				wrong += key + ": Hadoop has none\n"
			}
		}
		if wrong != "" {
			return fmt.Sprintf("after %s:\n%s", event, wrong)
		}
		return ""
	})
	w.likeYARN.tally(theirs, ours)

	plain := w.plain.reader.Values()
	if wrong := differences(theirs, plain, func(key string) float64 { return w.allowance(key, theirs, plain) }); wrong != "" {
		w.t.Fatalf("without the option, after %s:\n%s", event, wrong)
	}
	w.plain.tally(theirs, plain)
}

// allowance is how far a series may be from Hadoop's without WithYARNGuarantees.
func (w *twins) allowance(key string, theirs, ours readertest.Values) float64 {
	name, at, _ := strings.Cut(key, " ")
	guarantee := semconv.QueueGuaranteedName + " " + at + " "
	switch {
	case name == semconv.QueueUsedCapacityName && differences(theirs.Under(guarantee), ours.Under(guarantee), func(string) float64 { return 0 }) != "":
		return math.Inf(1) // follows from the guarantee
	case name != semconv.QueueGuaranteedName:
		return tolerance
	case w.absolute:
		return math.Inf(1) // an overbooked parent is divided by another rule
	case strings.HasSuffix(at, " memory"):
		return 1 << 20
	}
	return 1
}

// differences lists Hadoop's series that ours are too far from.
func differences(theirs, ours readertest.Values, allowance func(key string) float64) (wrong string) {
	for _, key := range slices.Sorted(maps.Keys(theirs)) {
		v, ok := ours[key]
		if !ok && isRatio(key) || math.Abs(v-theirs[key]) > allowance(key) {
			wrong += fmt.Sprintf("%s: Hadoop has %v, the SDK %v\n", key, theirs[key], v)
		}
	}
	return wrong
}

func isRatio(key string) bool { return strings.Contains(key, "used_capacity ") }

func (t *tracker) tally(theirs, ours readertest.Values) {
	ratios := maps.Clone(theirs)
	maps.DeleteFunc(ratios, func(key string, _ float64) bool { return !isRatio(key) })
	var worst float64
	for key, v := range ratios {
		worst = max(worst, math.Abs(ours[key]-v))
	}
	if worst <= tolerance {
		t.agreed[fmt.Sprint(ratios)], t.worst = true, max(t.worst, worst)
	}
}

// series keys a queue's values as readertest does.
func series(q picture.Queue) map[string]float64 {
	values := map[string]float64{}
	at := " " + q.Partition + " " + q.Path
	for name, amounts := range map[string]yarn.Resources{
		semconv.QueueGuaranteedName: q.Guaranteed, semconv.QueueLimitName: q.Limit,
		semconv.QueueAllocatedName: q.Allocated, semconv.QueueReservedName: q.Reserved, semconv.QueuePendingName: q.Pending,
	} {
		for resource, v := range maps.All(amounts) {
			values[name+at+" "+resource] = v
		}
	}
	if v, ok := q.UsedCapacity.Get(); ok {
		values[semconv.QueueUsedCapacityName+at] = v
	}
	if v, ok := q.AbsoluteUsedCapacity.Get(); ok {
		values[semconv.QueueAbsoluteUsedCapacityName+at] = v
	}
	return values
}
