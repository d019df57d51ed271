package headroomreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// newResource starts with what every resource of this host has.
func (e *emitter) newResource() *metadata.ResourceBuilder {
	rb := e.mb.NewResourceBuilder()
	if rb.SetHostName(e.hostName); e.cluster != "" {
		rb.SetHeadroomClusterName(e.cluster)
	}
	return rb
}

func (e *emitter) resourceOf(l *node.Label) pcommon.Resource {
	rb := e.newResource()
	ifKnown := func(set func(string), value string) {
		if value != "" {
			set(value)
		}
	}
	rb.SetContainerID(l.ID)
	rb.SetContainerRuntimeName(string(l.Runtime))
	ifKnown(rb.SetHeadroomPartition, l.Partition)
	ifKnown(rb.SetProcessLinuxCgroup, l.Path)
	ifKnown(rb.SetContainerName, l.Container)
	image, tag := platform.SplitImage(l.Image)
	if !e.bareImageName {
		image = l.Image
	}
	if ifKnown(rb.SetContainerImageName, image); tag != "" {
		rb.SetContainerImageTags([]any{tag})
	}
	ifKnown(rb.SetHeadroomQueue, l.Queue)
	ifKnown(rb.SetUserName, l.User)
	ifKnown(rb.SetUserID, l.UserID)
	ifKnown(rb.SetHeadroomJobID, l.JobID)
	ifKnown(rb.SetHeadroomJobName, l.JobName)
	ifKnown(rb.SetHeadroomJobAccount, l.Account)
	ifKnown(rb.SetHeadroomJobArrayID, l.ArrayID)
	ifKnown(rb.SetHeadroomTaskName, l.Task)
	if l.PodUID != "" {
		rb.SetK8sPodUID(l.PodUID)
		ifKnown(rb.SetHeadroomK8sQosClass, l.QoS)
		ifKnown(rb.SetK8sPodName, l.Pod)
		ifKnown(rb.SetK8sNamespaceName, l.Namespace)
		if l.Runtime == kubernetes.Runtime { // a guest's name is not one in the pod
			ifKnown(rb.SetK8sContainerName, l.Container)
		}
	}
	if l.Sandbox {
		rb.SetHeadroomContainerSandbox(true)
	}
	resource := rb.Emit()
	for _, label := range l.Labels {
		resource.Attributes().PutStr("container.label."+label.Key, label.Value)
	}
	for _, label := range l.PodLabels {
		resource.Attributes().PutStr("k8s.pod.label."+label.Key, label.Value)
	}
	return resource
}
