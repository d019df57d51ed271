package yarn

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	beanPrefix  = "Hadoop:service=ResourceManager,name="
	clusterBean = beanPrefix + "ClusterMetrics"
	eventBeans  = beanPrefix + "GenericEventTypeMetrics"
	queueBeans  = beanPrefix + "QueueMetrics,"
)

// load is what either /metrics or the ClusterMetrics bean says of the dispatchers.
type load struct {
	// monitored is whether the busy monitor is on. Only /metrics says.
	monitored     measure.Opt[bool]
	busy, busyMax measure.Opt[measure.Ratio]
	backlog       map[string]int64
}

func (l *load) setBacklog(dispatcher string, size measure.Opt[int64]) {
	if n, ok := size.Get(); ok {
		if l.backlog == nil {
			l.backlog = map[string]int64{}
		}
		l.backlog[dispatcher] = n
	}
}

func (d *decoder) restLoad() load {
	var l load
	for key := range d.members() {
		switch string(key) {
		case "rmSchedulerBusyPercent":
			if percent, ok := d.number().Get(); ok {
				l.monitored, l.busy = measure.Some(percent >= 0), measure.Share(percent, 100)
			}
		case "rmEventQueueSize":
			l.setBacklog(MainDispatcher, d.count())
		case "schedulerEventQueueSize":
			l.setBacklog(SchedulerDispatcher, d.count())
		}
	}
	return l
}

// eachBean calls read for each attribute of each bean, and then done with the bean's name.
func (d *decoder) eachBean(read func(attribute []byte), done func(name string)) {
	d.each(func() {
		var name string
		for key := range d.members() {
			if string(key) == "name" {
				name = d.text()
			} else {
				read(key)
			}
		}
		done(name)
	})
}

func (d *decoder) jmxLoad() (found load) {
	cpu := func() measure.Opt[measure.Ratio] {
		if microseconds, ok := d.quantity().Get(); ok {
			return measure.Share(microseconds, 1e6)
		}
		return measure.Opt[measure.Ratio]{}
	}
	var l load
	d.eachBean(func(attribute []byte) {
		switch string(attribute) {
		case "RmEventProcCPUAvg":
			l.busy = cpu()
		case "RmEventProcCPUMax":
			l.busyMax = cpu()
		case "RmDispatcherEventQueueSize":
			l.setBacklog(MainDispatcher, d.count())
		case "SchedulerDispatcherEventQueueSize":
			l.setBacklog(SchedulerDispatcher, d.count())
		}
	}, func(name string) {
		if name == clusterBean {
			found = l
		}
		l = load{}
	})
	return found
}

// setDispatchers takes the busy share from JMX, which is finer, and backlogs from REST, which is fresher.
func (r *Reading) setDispatchers(rest, jmx load, events map[event]cluster.Handled) {
	// With the monitor off, JMX shows zeros.
	if rest.monitored.Or(jmx.busy.Or(0) > 0 || jmx.busyMax.Or(0) > 0) {
		d := r.Dispatcher(SchedulerDispatcher)
		d.CPU, d.CPUMax = cmp.Or(jmx.busy, rest.busy), jmx.busyMax
	}
	for _, l := range []load{jmx, rest} {
		for dispatcher, n := range l.backlog {
			r.Dispatcher(dispatcher).Backlog = measure.Some(n)
		}
	}
	for e, handled := range events {
		r.Dispatcher(e.dispatcher).Events[e.kind] = handled
	}
}

// event is a kind of event that a dispatcher handles.
type event struct{ dispatcher, kind string }

// events reads the beans of event types: one bean for each Java enum.
func (d *decoder) events() map[event]cluster.Handled {
	events := map[event]cluster.Handled{}
	ofBean := map[string]cluster.Handled{}
	d.eachBean(func(attribute []byte) {
		name, isCount := strings.CutSuffix(string(attribute), "_event_count")
		name, isTime := strings.CutSuffix(name, "_processing_time")
		if !isCount && !isTime {
			return
		}
		h := ofBean[name]
		if isCount {
			h.Count = d.count()
		} else if ms, ok := d.count().Get(); ok && ms <= math.MaxInt64/int64(time.Millisecond) {
			h.Time = measure.Some(time.Duration(ms) * time.Millisecond)
		}
		ofBean[name] = h
		d.atMost(len(name), maxName, "bytes in a name")
		d.atMost(len(events)+len(ofBean), maxEventTypes, "event types")
	}, func(bean string) {
		if enum, ok := strings.CutPrefix(bean, eventBeans+" for "); ok {
			for name, h := range ofBean {
				events[eventOf(enum, name)] = h
			}
		}
		clear(ofBean)
	})
	return events
}

// eventOf names a value of a Java enum. The main dispatcher handles several
// enums whose values repeat, so its types are qualified: "RMApp.START".
func eventOf(enum, value string) event {
	family := strings.TrimSuffix(enum[strings.LastIndexByte(enum, '.')+1:], "EventType")
	if family == "Scheduler" {
		return event{SchedulerDispatcher, value}
	}
	return event{MainDispatcher, family + "." + value}
}

// pendingByQueue reads the QueueMetrics beans, which give custom types without their units.
func (d *decoder) pendingByQueue(units map[string]unit) map[string]Resources {
	queues := map[string]Resources{}
	var path string
	pending := Resources{}
	d.eachBean(func(attribute []byte) {
		switch name, custom := strings.CutPrefix(string(attribute), "PendingResource."); {
		case custom:
			if u, ok := units[name]; ok {
				pending.set(u.resource, d.quantity(), u.scale)
			}
		case name == "PendingMB":
			pending.set(memory, d.quantity(), mebibyte)
		case name == "PendingVCores":
			pending.set(vcore, d.quantity(), 1)
		case name == "tag.Queue":
			path = d.text()
		}
	}, func(bean string) {
		if strings.HasPrefix(bean, queueBeans) && !strings.Contains(bean, ",user=") {
			d.countRow()
			queues[path] = pending
		}
		path, pending = "", Resources{}
	})
	return queues
}
