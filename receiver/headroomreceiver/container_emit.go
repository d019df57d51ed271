package headroomreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// described is a workload's resource, which is built once.
type described struct {
	resource pcommon.Resource
	// admitted is false if metrics_include or metrics_exclude leaves it out.
	admitted bool
}

// emitWorkloads appends a resource for each that is reported.
func (e *emitter) emitWorkloads(into pmetric.ResourceMetricsSlice, snapshot *node.Snapshot, gpus gpuEmitter) {
	before := e.resources
	e.resources, e.spare = e.spare, before
	for _, workloads := range [][]node.Workload{snapshot.Workloads, snapshot.PodNetworks} {
		for i := range workloads {
			w := &workloads[i]
			if !w.Reported {
				continue
			}
			d, ok := before[w.Label]
			if !ok {
				d = e.describe(w.Label)
			}
			if e.resources[w.Label] = d; d.admitted {
				e.emitWorkload(into, subject{w, snapshot.Host.CPUs.Or(0)}, d.resource, gpus)
			}
		}
	}
	clear(before)
}

// describe leaves it to the generated builder to apply the filters, to a point that is then thrown away.
func (e *emitter) describe(l *node.Label) described {
	resource := e.resourceOf(l)
	e.sieve.RecordContainerCPUTimeDataPoint(0, 0)
	return described{resource, e.sieve.Emit(metadata.WithResource(resource)).ResourceMetrics().Len() > 0}
}

func (e *emitter) emitWorkload(into pmetric.ResourceMetricsSlice, s subject, resource pcommon.Resource, gpus gpuEmitter) {
	p, start, filled := &e.points, pcommon.NewTimestampFromTime(s.Started), 0
	p.all, e.ends = p.all[:0], e.ends[:0]
	for _, m := range e.table {
		before := len(p.all)
		p.start = start
		if m.read(p, s); len(p.all) > before {
			filled++
		}
		e.ends = append(e.ends, len(p.all))
	}
	ofGPUs, usesGPUs := gpus.usesOf(s.Workload)
	if filled == 0 && !usesGPUs {
		return
	}

	rm := into.AppendEmpty()
	resource.CopyTo(rm.Resource())
	scope := rm.ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(metadata.ScopeName)
	scope.Scope().SetVersion(e.version)
	metrics, at, begin := scope.Metrics(), pcommon.NewTimestampFromTime(s.Stats.At), 0
	metrics.EnsureCapacity(filled)
	for i, end := range e.ends {
		if end > begin {
			e.table[i].write(metrics.AppendEmpty(), at, p.all[begin:end])
		}
		begin = end
	}
	if usesGPUs {
		ofGPUs.MoveAndAppendTo(metrics)
	}
}
