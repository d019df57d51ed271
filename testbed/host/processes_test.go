package host_test

import (
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestProcessesAgreeWithTheKernel(t *testing.T) {
	const processes = "headroom.container.processes"
	cg := harness.NewCgroups(t)
	id := harness.NewID()
	group := "docker/" + id
	cg.Make(group + "/below")
	cg.Run(group, "exec sleep 600")
	collector, sink := harness.Scrape(t, "headroom", "collection_interval: 200ms\ninitial_delay: 0s\nroot_path: "+cg.Root(), harness.Options{})
	sink.Fresh(t).Want(t, 1, processes)

	cg.Join(group, collector.PID()) // one process, with many threads
	_, stop := cg.Run(group+"/below", "exec sleep 600")
	sink.Fresh(t).Want(t, 3, processes)

	stop()
	cg.Make("elsewhere")
	cg.Join("elsewhere", collector.PID())
	sink.Fresh(t).Want(t, 1, processes)
}
