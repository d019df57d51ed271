// Package podspec holds the parts of a Pod that Headroom reads, and works out what a pod holds as the scheduler does.
package podspec

import (
	"slices"
	"time"
)

// Pod is a Pod without its metadata.
type Pod struct {
	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
}

// Spec is what a pod asks for.
type Spec struct {
	NodeName            string            `json:"nodeName"`
	NodeSelector        map[string]string `json:"nodeSelector"`
	Affinity            Affinity          `json:"affinity"`
	SchedulingGates     []struct{}        `json:"schedulingGates"`
	Resources           Resources         `json:"resources"`
	Overhead            List              `json:"overhead"`
	Containers          []Container       `json:"containers"`
	InitContainers      []Container       `json:"initContainers"`
	EphemeralContainers []Container       `json:"ephemeralContainers"`
}

// Affinity holds the nodes that a pod insists on: those that match any one of the terms.
type Affinity struct {
	Node struct {
		Required struct {
			Terms []Term `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity"`
}

// Term matches the nodes that meet all of its requirements.
type Term struct {
	Labels []Requirement `json:"matchExpressions"`
	Fields []Requirement `json:"matchFields"`
}

// Requirement is a test of one label or field.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

// Container is one container of a Spec.
type Container struct {
	Name          string    `json:"name"`
	Image         string    `json:"image"`
	RestartPolicy string    `json:"restartPolicy"`
	Resources     Resources `json:"resources"`
}

// IsSidecar reports whether an init container stays beside the others.
func (c *Container) IsSidecar() bool { return c.RestartPolicy == "Always" }

// Resources are a container's, or a whole pod's.
type Resources struct {
	Requests List `json:"requests"`
	Limits   List `json:"limits"`
}

// Status is what the kubelet and the scheduler say of a pod.
type Status struct {
	Phase    string `json:"phase"`
	QOSClass string `json:"qosClass"`
	// Resize was replaced by a condition in Kubernetes 1.33.
	Resize     string     `json:"resize"`
	Conditions Conditions `json:"conditions"`
	Resized

	ContainerStatuses          []ContainerStatus `json:"containerStatuses"`
	InitContainerStatuses      []ContainerStatus `json:"initContainerStatuses"`
	EphemeralContainerStatuses []ContainerStatus `json:"ephemeralContainerStatuses"`
}

// ContainerStatus is what the kubelet says of a container.
type ContainerStatus struct {
	Name        string `json:"name"`
	ContainerID string `json:"containerID"` // RUNTIME://ID
	State       struct {
		Waiting    *struct{} `json:"waiting"`
		Terminated *struct{} `json:"terminated"`
	} `json:"state"`
	Resized
}

// Resized is what is in force, and what the kubelet has set aside. Both differ from the spec during a resize.
type Resized struct {
	Resources          *InForce `json:"resources"`
	AllocatedResources List     `json:"allocatedResources"`
}

// InForce is what a running container or pod has been given.
type InForce struct {
	Requests List `json:"requests"`
}

func (r *Resized) inForce() List {
	if r.Resources == nil {
		return nil
	}
	return r.Resources.Requests
}

// Condition is one of the conditions of a pod, or of any other object.
type Condition struct {
	Type   string    `json:"type"`
	Status string    `json:"status"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"lastTransitionTime"`
}

// Holds reports whether the condition is true.
func (c Condition) Holds() bool { return c.Status == "True" }

// Conditions has at most one condition of each type.
type Conditions []Condition

// Of returns the condition of a type, which is zero if there is none.
func (cs Conditions) Of(kind string) Condition {
	if i := slices.IndexFunc(cs, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return cs[i]
	}
	return Condition{}
}

// Finished reports whether the pod has ended, and so holds nothing.
func (p *Pod) Finished() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }
