package semconv

import "go.opentelemetry.io/otel/attribute"

// Attributes that only the yarn receiver sets.
const (
	// ClusterNameKey tells clusters apart. It is a resource attribute, except that the SDK puts it on points.
	ClusterNameKey = attribute.Key("headroom.cluster.name")
	// NodeStateKey is a node's state as its scheduler sees it, such as "running" or "lost".
	NodeStateKey = attribute.Key("headroom.node.state")
)

// The number of nodes, by partition and state. An up-down counter.
const (
	ClusterNodesName = "headroom.cluster.nodes"
	ClusterNodesUnit = "{node}"
)
