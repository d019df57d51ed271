package cluster

// Standing says whether a node takes work.
type Standing uint8

const (
	// Open takes work.
	Open Standing = iota
	// Closed is drained, cordoned or down. Its capacity is what it still holds, and the rest is unavailable.
	Closed
	// Shrunk takes no work, and the scheduler itself cuts its size to what it still holds.
	Shrunk
	// Full takes no more work, whatever it has free, until some of its work ends.
	Full
)

// Node is one node as its scheduler sees it.
type Node struct {
	State    string
	Standing Standing
	// Allocated has none of a type that it leaves out. Used is what the node measured, if it did.
	Total, Allocated, Used Resources
}

// Partition is the sum of some nodes.
type Partition struct {
	// Allocated excludes reservations.
	Capacity, Allocated, Used Resources
	Unavailable, LargestFree  Resources
	// Nodes counts by state.
	Nodes map[string]int64
}

// NewPartition returns a partition with none of each resource type, and no node in any of the states.
func NewPartition(types, states []string) *Partition {
	p := &Partition{
		Capacity: Resources{}, Allocated: Resources{}, Used: Resources{}, Unavailable: Resources{}, LargestFree: Resources{},
		Nodes: make(map[string]int64, len(states)),
	}
	for _, resource := range types {
		p.Capacity[resource], p.Allocated[resource], p.Unavailable[resource], p.LargestFree[resource] = 0, 0, 0, 0
	}
	for _, state := range states {
		p.Nodes[state] = 0
	}
	return p
}

// Add counts a node. An amount that is NaN makes every figure that it is a part of unknown.
func (p *Partition) Add(n Node) {
	p.Nodes[n.State]++
	for resource, total := range n.Total {
		held := n.Allocated[resource]
		capacity, unavailable, free := total, 0.0, 0.0
		switch n.Standing {
		case Open:
			free = total - held
		case Closed:
			capacity, unavailable = held, max(total-held, 0)
		}
		p.Capacity[resource] += capacity
		p.Unavailable[resource] += unavailable
		p.LargestFree[resource] = max(p.LargestFree[resource], free)
	}
	for resource, held := range n.Allocated {
		p.Allocated[resource] += held
	}
	for resource, used := range n.Used {
		p.Used[resource] += used
	}
}
