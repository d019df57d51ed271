package headroomreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-headroom/headroom/internal/common/ending"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// endings returns a record for each workload that has ended, under the resource that its metrics had.
func (e *emitter) endings(snapshot *node.Snapshot) plog.Logs {
	logs := plog.NewLogs()
	for i := range snapshot.Ended {
		end, resource := &snapshot.Ended[i], logs.ResourceLogs().AppendEmpty()
		e.resourceOf(end.Label).MoveTo(resource.Resource())
		scope := resource.ScopeLogs().AppendEmpty()
		scope.Scope().SetName(metadata.ScopeName)
		scope.Scope().SetVersion(e.version)

		record := scope.LogRecords().AppendEmpty()
		record.SetEventName(ending.Event)
		record.Body().SetStr(ending.Event)
		record.SetTimestamp(pcommon.NewTimestampFromTime(end.LastSeen))
		record.SetObservedTimestamp(max(pcommon.NewTimestampFromTime(snapshot.Host.At), record.Timestamp()))
		if record.SetSeverityNumber(plog.SeverityNumberInfo); end.OOMKills.Or(0) > 0 {
			record.SetSeverityNumber(plog.SeverityNumberWarn)
		}
		record.SetSeverityText(record.SeverityNumber().String())
		putEnding(record.Attributes(), end)
	}
	return logs
}

func putEnding(attrs pcommon.Map, end *node.Ending) {
	attrs.PutDouble(ending.Duration, float64(end.Duration))
	attrs.PutDouble(ending.Watched, float64(end.Watched))
	attrs.PutBool(ending.Final, end.Final)
	put(attrs.PutDouble, ending.CPUTime, end.CPUTime)
	put(attrs.PutDouble, ending.GPUTime, end.GPUTime)
	put(attrs.PutInt, ending.MemoryPeak, end.MemoryPeak)
	put(attrs.PutInt, ending.WorkingSetPeak, end.WorkingSetPeak)
	put(attrs.PutInt, ending.MemoryLimit, end.MemoryLimit)
	put(attrs.PutInt, ending.GPUMemoryPeak, end.GPUMemoryPeak)
	put(attrs.PutInt, ending.OOMKills, end.OOMKills)
	if end.OOMSuspected {
		attrs.PutBool(ending.OOMSuspected, true)
	}
	for r := range end.Granted {
		names := ending.GrantOf(account.Resource(r).String())
		put(attrs.PutDouble, names.Allocated, end.Granted[r])
		put(attrs.PutDouble, names.AllocatedTime, end.GrantedTime[r])
		put(attrs.PutDouble, names.UsedTime, end.UsedTime[r])
		put(attrs.PutDouble, names.Efficiency, end.Efficiency(account.Resource(r)))
	}
}

// put sets an attribute to a reading that is known.
func put[R, V number](set func(string, V), key string, reading measure.Opt[R]) {
	if v, ok := reading.Get(); ok {
		set(key, V(v))
	}
}
