package capacity_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

// model is the plainest account of a cluster. It keeps no totals.
type model struct {
	percents    map[string]int // by queue path
	nodes       map[string]capacity.Node
	allocations map[string]capacity.Allocation
	requests    map[string]capacity.Request
	since       map[string]time.Time // of each request, and each reservation that was one
}

func (m model) queues() (queues []capacity.Queue) {
	for path, p := range m.percents {
		queues = append(queues, capacity.Queue{Path: path, Guarantee: capacity.Percent(float64(p))})
	}
	return queues
}

func (m model) forget(id string) {
	delete(m.since, id)
	delete(m.allocations, id)
	delete(m.requests, id)
}

// admits reports whether id may be put in a queue.
func (m model) admits(id, queue string) bool {
	_, declared := m.percents[queue]
	return declared || m.allocations[id].Queue == queue || m.requests[id].Queue == queue
}

// recompute works out every series but the limits, for the dominant calculator
// with a minimum allocation of one vcore.
func (m model) recompute() values {
	want, types := values{}, map[string]map[string]bool{}
	paths := append(slices.Collect(maps.Keys(m.percents)), "root")
	add := func(name, partition, queue string, r capacity.Resources) {
		for resource, v := range r {
			if types[partition] == nil {
				types[partition] = map[string]bool{}
			}
			types[partition][resource] = true
			want[strings.Join(strings.Fields(name+" "+partition+" "+queue+" "+resource), " ")] += v
		}
	}
	charge := func(name, partition, queue string, r capacity.Resources) {
		for _, path := range paths {
			if strings.HasPrefix(queue+".", path+".") {
				add(name, partition, path, r)
			}
		}
	}
	hasNodes := map[string]bool{}
	for _, n := range m.nodes {
		partition := orDefault(n.Partition)
		held, granted := capacity.Resources{}, capacity.Resources{}
		for _, a := range m.allocations {
			for resource, v := range a.Resources {
				if a.Node == n.ID {
					held[resource] += v
				}
				if a.Node == n.ID && !a.Reserved {
					granted[resource] += v
				}
			}
		}
		offered, lost := capacity.Resources{}, capacity.Resources{}
		for resource, v := range n.Capacity {
			if offered[resource] = v; n.Unavailable {
				offered[resource], lost[resource] = min(v, granted[resource]), max(0, v-granted[resource])
			} else {
				key := "cluster.largest_free " + partition + " " + resource
				want[key] = max(want[key], v-held[resource])
			}
		}
		add("cluster.capacity", partition, "", offered)
		add("cluster.unavailable", partition, "", lost)
		add("cluster.used", partition, "", n.Used)
		if len(n.Capacity)+len(n.Used)+len(held) > 0 {
			hasNodes[partition] = true
		}
	}
	for _, a := range m.allocations {
		if partition := orDefault(m.nodes[a.Node].Partition); a.Reserved {
			charge("queue.reserved", partition, a.Queue, a.Resources)
		} else {
			charge("queue.allocated", partition, a.Queue, a.Resources)
			add("cluster.allocated", partition, "", a.Resources)
		}
	}
	for _, r := range m.requests {
		partition := orDefault(r.Partition)
		if charge("queue.pending", partition, r.Queue, r.Resources); types[partition] == nil {
			types[partition] = map[string]bool{}
		}
		for _, path := range paths {
			if where := " " + partition + " " + path; strings.HasPrefix(r.Queue+".", path+".") {
				want[strings.TrimSpace("queue.waiting"+where+" "+r.Reason)]++
				want["queue.waiting.age"+where] = max(want["queue.waiting.age"+where], time.Since(m.since[r.ID]).Seconds())
			}
		}
	}

	for partition, resources := range types {
		for _, path := range paths {
			want["queue.waiting "+partition+" "+path] += 0
			if partition == "default" && !hasNodes[partition] && len(hasNodes) > 0 {
				for resource := range resources {
					want["queue.pending default "+path+" "+resource] += 0
				}
				continue
			}
			numerator, denominator := 1, 1
			for p := path; p != "root"; p = p[:strings.LastIndex(p, ".")] {
				numerator, denominator = numerator*m.percents[p], denominator*100
			}
			var held, guaranteed float64
			for resource := range resources {
				here, there := " "+partition+" "+resource, " "+partition+" "+path+" "+resource
				for _, key := range []string{
					"cluster.capacity" + here, "cluster.allocated" + here, "cluster.unavailable" + here, "cluster.largest_free" + here,
					"queue.allocated" + there, "queue.reserved" + there, "queue.pending" + there,
				} {
					want[key] += 0
				}
				total := want["cluster.capacity"+here]
				steps := map[string]float64{"memory": 1.0 / mib, "cpu": 1000, "vcore": 1, "gpu": 1}[resource]
				want["queue.guaranteed"+there] = float64(int(math.Round(total*steps))*numerator/denominator) / steps
				if total > 0 {
					held = max(held, (want["queue.allocated"+there]+want["queue.reserved"+there])/total)
					guaranteed = max(guaranteed, want["queue.guaranteed"+there]/total, map[string]float64{"vcore": 1}[resource]/total)
				}
			}
			want["queue.absolute_used_capacity "+partition+" "+path] = held
			if held == 0 || guaranteed > 0 {
				want["queue.used_capacity "+partition+" "+path] = held / max(guaranteed, math.SmallestNonzeroFloat64)
			}
		}
	}
	return want
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func randomResources(rng *rand.Rand) capacity.Resources {
	r := capacity.Resources{}
	for range rng.IntN(4) {
		resource := pick(rng, "memory", "cpu", "vcore", "gpu")
		r[resource] = float64(rng.IntN(40)) * map[string]float64{"memory": 100 * mib, "cpu": 0.1, "vcore": 1, "gpu": 1}[resource]
	}
	return r
}

// step makes one random change to both, and checks that they agree on whether it is valid.
func (m *model) step(t *testing.T, rng *rand.Rand, tracker *capacity.Tracker) {
	paths := []string{"root.a", "root.a.x", "root.a.x.deep", "root.a.y", "root.ab"}
	id, node := fmt.Sprint("c", rng.IntN(25)), fmt.Sprint("n", rng.IntN(5))
	queue, partition, r := pick(rng, paths...), pick(rng, "", "default", "x", "y"), randomResources(rng)
	valid := rng.IntN(10) > 0
	if !valid {
		r["gpu"] = pick(rng, -1, math.NaN(), math.Inf(1))
	}
	accepted := func(err error, want bool) bool {
		if (err == nil) != want {
			t.Fatalf("got error %v, want success to be %v", err, want)
		}
		return want
	}
	time.Sleep(time.Duration(rng.IntN(3)) * time.Second)
	since, waited := m.since[id]
	switch op := rng.IntN(20); {
	case op < 4:
		if n := (capacity.Node{ID: node, Partition: partition, Capacity: r, Used: randomResources(rng), Unavailable: rng.IntN(3) == 0}); accepted(tracker.SetNode(n), valid) {
			m.nodes[node] = n
		}
	case op < 5:
		tracker.RemoveNode(node)
		delete(m.nodes, node)
		maps.DeleteFunc(m.allocations, func(_ string, a capacity.Allocation) bool { return a.Node == node })
	case op < 12:
		a := capacity.Allocation{ID: id, Queue: queue, Node: node, Resources: r, Reserved: rng.IntN(4) == 0}
		if accepted(tracker.Allocate(a), valid && m.admits(id, queue) && m.nodes[node].ID != "") {
			m.forget(id)
			if m.allocations[id] = a; a.Reserved && waited {
				m.since[id] = since
			}
		}
	case op < 15:
		request := capacity.Request{ID: id, Queue: queue, Partition: partition, Resources: r, Reason: pick(rng, "", "", "quota", "no_room")}
		if rng.IntN(3) == 0 {
			request.Since = time.Now().Add(time.Duration(5-rng.IntN(100)) * time.Second)
			since = request.Since
		} else if !waited {
			since = time.Now()
		}
		if accepted(tracker.Request(request), valid && m.admits(id, queue)) {
			m.forget(id)
			m.requests[id], m.since[id] = request, since
		}
	case op < 18:
		tracker.Release(id)
		m.forget(id)
	case op < 19:
		next := model{percents: map[string]int{}}
		for _, path := range paths[:rng.IntN(len(paths))+1] {
			next.percents[path] = rng.IntN(65)
		}
		p := next.percents
		if accepted(tracker.SetQueues(next.queues()...), p["root.a"]+p["root.ab"] <= 100 && p["root.a.x"]+p["root.a.y"] <= 100) {
			m.percents = p
		}
	default:
		m.forget(id)
		maps.DeleteFunc(m.allocations, func(_ string, a capacity.Allocation) bool { return !m.admits("", a.Queue) })
		maps.DeleteFunc(m.requests, func(_ string, r capacity.Request) bool { return !m.admits("", r.Queue) })
		must(t, pick(rng, tracker.Replace, tracker.ReplaceValid)(capacity.State{
			Queues: m.queues(), Nodes: slices.Collect(maps.Values(m.nodes)),
			Allocations: slices.Collect(maps.Values(m.allocations)), Requests: slices.Collect(maps.Values(m.requests)),
		}))
	}
	maps.DeleteFunc(m.since, func(id string, _ time.Time) bool { return m.requests[id].ID == "" && m.allocations[id].ID == "" })
}

func TestRandomOperationsAgreeWithRecomputation(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			tracker, reader := newTracker(t, capacity.WithMinimumAllocation(capacity.Resources{"vcore": 1}))
			m := model{nodes: map[string]capacity.Node{}, allocations: map[string]capacity.Allocation{}, requests: map[string]capacity.Request{}, since: map[string]time.Time{}}
			for step := 1; step <= 1000; step++ {
				m.step(t, rng, tracker)
				if step%20 != 0 {
					continue
				}
				got := reader.Values().Under("headroom.")
				maps.DeleteFunc(got, func(key string, _ float64) bool { return strings.HasPrefix(key, "queue.limit ") })
				if diff := cmp.Diff(m.recompute(), got, cmpopts.EquateApprox(1e-12, 1e-12)); diff != "" {
					t.Fatalf("seed %d, step %d (-want +got):\n%s", seed, step, diff)
				}
			}
		})
	}
}

func TestChildrenNeverOutgrowTheirParent(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		var queues []capacity.Queue
		for _, path := range []string{"a", "b", "c", "a.a", "a.b", "a.c"} {
			queues = append(queues, capacity.Queue{
				Path:      "root." + path,
				Guarantee: pick(rng, capacity.Percent(rng.Float64()*33), capacity.Weight(float64(rng.IntN(3))), capacity.Absolute(randomResources(rng))),
				Limit:     pick(rng, capacity.Share{}, capacity.Percent(rng.Float64()*100), capacity.Absolute(randomResources(rng))),
			})
		}
		tracker, reader := newTracker(t)
		total := randomResources(rng)
		must(t, tracker.SetQueues(queues...), tracker.SetNode(capacity.Node{ID: "n", Capacity: total}))
		got := reader.Values()
		for resource := range total {
			of := func(name, path string) float64 { return got["headroom.queue."+name+" default "+path+" "+resource] }
			for _, parent := range []string{"root", "root.a"} {
				var sum float64
				for _, child := range []string{parent + ".a", parent + ".b", parent + ".c"} {
					g, limit := of("guaranteed", child), of("limit", child)
					if sum += g; !(0 <= g && g <= limit && limit <= of("limit", parent) && sum <= of("guaranteed", parent)+1e-9) {
						t.Fatalf("%s of %s is out of bounds with %+v in %v:\n%v", resource, child, queues, total, got)
					}
				}
			}
		}
	}
}
