//go:build yarn

package yarn

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/semconv"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// size is MiB, vcores and GPUs.
type size [3]int

func (s size) String() string {
	return strings.TrimSuffix(fmt.Sprintf("memory-mb=%d,vcores=%d,yarn.io/gpu=%d", s[0], s[1], s[2]), ",yarn.io/gpu=0")
}

func (s size) resources() capacity.Resources {
	return capacity.Resources{
		semconv.ResourceTypeMemory: float64(s[0]) * (1 << 20),
		semconv.ResourceTypeVCore:  float64(s[1]),
		semconv.ResourceTypeGPU:    float64(s[2]),
	}
}

func (s size) plus(sign int, t size) size {
	return size{s[0] + sign*t[0], s[1] + sign*t[1], s[2] + sign*t[2]}
}

func (s size) fits(room size) bool { return s[0] <= room[0] && s[1] <= room[1] && s[2] <= room[2] }

type node struct {
	name, partition string
	total, free     size
}

type container struct {
	id, queue string
	node      *node
	size      size
}

// partitions are the default, an exclusive label, and one that lends its idle nodes.
func partitions() []string { return []string{"", "gpu", "ssd"} }

// leaves are the queues that run an application, named after them.
func leaves() []string { return []string{"root.a.a1", "root.a.a2", "root.a.a3", "root.b", "root.c"} }

func word(partition string) string { return cmp.Or(partition, "-") }

func pick[T any](w *twins, list []T) T { return list[w.rand.IntN(len(list))] }

// step makes one random change, which may turn out not to be possible.
func (w *twins) step(m mode) {
	n := pick(w, w.nodes)
	last := !slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.partition == n.partition })
	switch roll := w.rand.IntN(20); {
	case roll < 10:
		w.request(n)
	case roll < 13 && len(w.containers) > 0:
		w.release(pick(w, w.containers))
	case roll == 13:
		w.addNode(pick(w, partitions()))
		w.compare("a node joined", nil)
	case roll == 14 && !last:
		w.removeNode(n)
	case roll == 15 && !last:
		w.label(n, pick(w, partitions()))
		w.compare("a node changed its label", nil)
	case roll > 15:
		w.reconfigure(m)
	}
}

func (w *twins) addNode(partition string) {
	w.joined++
	n := &node{name: "node" + strconv.Itoa(w.joined), total: size{8000 + w.rand.IntN(24000), 6 + w.rand.IntN(27), 0}}
	if w.rand.IntN(2) == 0 {
		n.total = size{10240 * (1 + w.rand.IntN(3)), 10 * (1 + w.rand.IntN(3)), 0} // where float32 costs Hadoop a unit
	}
	if partition == "gpu" && w.dominant { // the default calculator refuses other types
		n.total[2] = 1 + w.rand.IntN(8)
	}
	n.free = n.total
	w.nodes = append(w.nodes, n)
	w.do("simulate-node", n.name, n.total)
	w.label(n, partition)
}

func (w *twins) label(n *node, partition string) {
	n.partition = partition
	w.do("label-node", n.name, word(partition))
	for _, sdk := range w.trackers() {
		harness.Must(w.t, sdk.SetNode(capacity.Node{ID: n.name, Partition: partition, Capacity: n.total.resources()}))
	}
}

func (w *twins) removeNode(n *node) {
	w.nodes = slices.DeleteFunc(w.nodes, func(other *node) bool { return other == n })
	w.containers = slices.DeleteFunc(w.containers, func(c container) bool { return c.node == n })
	w.do("remove-node", n.name)
	for _, sdk := range w.trackers() {
		sdk.RemoveNode(n.name)
	}
	w.compare("a node left", nil)
}

// request allocates a container on n if it fits, or else reserves one if Hadoop would.
func (w *twins) request(n *node) {
	queue := pick(w, leaves())
	want := size{1024 * (1 + w.rand.IntN(8)), 1, 0} // the default calculator drops all but memory
	if w.dominant {
		want[1], want[2] = 1+w.rand.IntN(8), w.rand.IntN(min(n.total[2], 2)+1)
	}
	var room size
	for _, other := range w.nodes {
		if other.partition == n.partition {
			room = room.plus(1, other.free)
		}
	}
	switch {
	case want.fits(n.free):
		w.allocate(queue, n, want)
	case want[0] > n.free[0] && want.fits(n.total) && want.fits(room) && (size{1024, 1, 0}).fits(n.free):
		w.reserve(queue, n, want)
	}
}

func (w *twins) allocate(queue string, n *node, want size) {
	asked := n.partition
	if asked == "ssd" && want[2] == 0 && w.rand.IntN(2) == 0 {
		asked = "" // borrows the node
	}
	w.do("ask", queue, word(asked), want, 1)
	c := container{w.do("place", queue, n.name), queue, n, want}
	n.free = n.free.plus(-1, want)
	w.containers = append(w.containers, c)
	for _, sdk := range w.trackers() {
		harness.Must(w.t, sdk.Allocate(capacity.Allocation{ID: c.id, Queue: queue, Node: n.name, Resources: want.resources()}))
	}
	w.compare("an allocation", nil)
}

func (w *twins) reserve(queue string, n *node, want size) {
	heartbeat := func() { w.do("heartbeat", n.name) }
	w.do("ask", queue, word(n.partition), want, 1)
	for _, sdk := range w.trackers() {
		harness.Must(w.t, sdk.Request(capacity.Request{ID: "request", Queue: queue, Partition: n.partition, Resources: want.resources()}))
		harness.Must(w.t, sdk.Allocate(capacity.Allocation{ID: "reservation", Queue: queue, Node: n.name, Resources: want.resources(), Reserved: true}))
	}
	w.compare("a reservation", heartbeat)

	w.do("withdraw", queue)
	for _, sdk := range w.trackers() {
		sdk.Release("request")
		sdk.Release("reservation")
	}
	w.compare("a reservation ended", heartbeat)
}

func (w *twins) release(c container) {
	w.containers = slices.DeleteFunc(w.containers, func(other container) bool { return other == c })
	c.node.free = c.node.free.plus(1, c.size)
	w.do("release", c.queue, c.id)
	for _, sdk := range w.trackers() {
		sdk.Release(c.id)
	}
	w.compare("a release", nil)
}

func (w *twins) reconfigure(m mode) {
	config, queues := w.drawQueues(m)
	w.writeQueues(config)
	w.do("refresh-queues")
	for _, sdk := range w.trackers() {
		harness.Must(w.t, sdk.SetQueues(queues...))
	}
	w.compare(fmt.Sprint("new queues ", config), nil)
}

// guarantee is one guarantee as Hadoop and as the SDK take it.
type guarantee struct {
	text  string
	share capacity.Share
	size  size // if absolute
}

// mode draws the guarantees of three siblings.
type mode func(parent guarantee) [3]guarantee

// split cuts whole into three parts, of which the last is now and then zero.
func (w *twins) split(whole int) [3]int {
	first := w.rand.IntN(whole/2 + 1)
	second := whole - first
	if w.rand.IntN(4) > 0 {
		second = w.rand.IntN(second + 1)
	}
	return [3]int{second, first, whole - first - second}
}

func (w *twins) percentages(parent guarantee) (g [3]guarantee) {
	for i, p := range w.split(100) {
		if parent.text == "0" {
			p = 0 // Hadoop insists
		}
		g[i] = guarantee{text: strconv.Itoa(p), share: capacity.Percent(float64(p))}
	}
	return g
}

func (w *twins) weights(guarantee) (g [3]guarantee) {
	for i := range g {
		weight := 1 + w.rand.IntN(9)
		g[i] = guarantee{text: strconv.Itoa(weight) + "w", share: capacity.Weight(float64(weight))}
	}
	return g
}

// absolutes asks at the top for more than the partition has about half of the time.
func (w *twins) absolutes(parent guarantee) (g [3]guarantee) {
	whole := parent.size
	if whole == (size{}) {
		scale := 2 + w.rand.IntN(8)
		whole = size{9000 * scale, 9 * (2 + w.rand.IntN(8)), 0}
		if w.dominant {
			whole[2] = 2 + w.rand.IntN(8)
		}
	}
	for r, least := range (size{1024, 1, 0}) {
		if parent.size == (size{}) {
			least *= 3
		}
		for i, part := range w.split(whole[r] - 3*least) {
			g[i].size[r] = least + part
		}
	}
	for i := range g {
		g[i].text = "[" + strings.Replace(g[i].size.String(), "memory-mb", "memory", 1) + "]"
		g[i].share = capacity.Absolute(g[i].size.resources())
	}
	return g
}

// drawQueues gives every queue a guarantee in every partition.
func (w *twins) drawQueues(m mode) (properties, []capacity.Queue) {
	config := properties{"root.queues": "a,b,c", "root.a.queues": "a1,a2,a3"}
	if w.dominant {
		config["resource-calculator"] = dominantCalculator
	}
	var queues []capacity.Queue
	for _, path := range []string{"root.a", "root.b", "root.c", "root.a.a1", "root.a.a2", "root.a.a3"} {
		queues = append(queues, capacity.Queue{Path: path, Partitions: map[string]capacity.Quota{}})
		config[path+".accessible-node-labels"] = "gpu,ssd"
	}
	for _, partition := range partitions() {
		key := ".capacity"
		if partition != "" {
			key = ".accessible-node-labels." + partition + key
			config["root"+key] = "100"
		}
		top := m(guarantee{})
		below := m(top[0])
		for i, g := range append(top[:], below[:]...) {
			config[queues[i].Path+key] = g.text
			queues[i].Partitions[partition] = capacity.Quota{Guarantee: g.share}
		}
	}
	return config, queues
}
