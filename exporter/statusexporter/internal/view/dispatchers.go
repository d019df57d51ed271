package view

import "github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"

// Dispatcher is one event loop or worker pool.
type Dispatcher struct {
	Scheduler, Name string
	// Busy and Peak are by the wall clock, or else by the thread's CPU time.
	Busy, Peak, CPU               Share
	Events, Failures              Amount // rates
	Backlog, Workers, BusyWorkers Amount
	Oldest                        Age
	// Queued and Depth are the jobs that the last cycle started with, and looked at.
	Queued, Depth Amount
	// Exits says why the latest cycles ended, the most frequent first.
	Exits []Reason
	// Costliest is the event type that takes the most time, if there are several.
	Costliest string
}

func (d Dispatcher) weight() float64 { return d.Busy.Or(-1) }

func dispatchers(scheduler string, set latest.Set, rows int) List[Dispatcher] {
	type rates struct {
		events, failures Amount
		exits, times     []Reason
	}
	byName := map[string]*rates{}
	for key, series := range set {
		if key.Metric >= latest.DispatcherBusy {
			switch sums := entry(byName, key.Labels[0]); key.Metric {
			case latest.DispatcherEvents:
				sums.events.add(series.Value)
			case latest.DispatcherFailures:
				sums.failures.add(series.Value)
			case latest.DispatcherExits:
				sums.exits = append(sums.exits, Reason{key.Labels[1], plain(series.Value)})
			case latest.DispatcherBusyTime:
				sums.times = append(sums.times, Reason{key.Labels[1], plain(series.Value)})
			}
		}
	}
	var list []Dispatcher
	for name, sums := range byName {
		value := func(m latest.Metric) reading { return set.Value(m, name) }
		d := Dispatcher{
			Scheduler: scheduler, Name: name,
			Busy: share(value(latest.DispatcherBusy)), Peak: share(value(latest.DispatcherBusyMax)), CPU: share(value(latest.DispatcherCPU)),
			Events: sums.events, Failures: sums.failures, Workers: plain(value(latest.DispatcherWorkers)), BusyWorkers: plain(value(latest.DispatcherWorkersBusy)),
			Backlog: plain(value(latest.DispatcherQueueSize)), Oldest: Age{value(latest.DispatcherOldestEvent)},
			Queued: plain(value(latest.DispatcherQueued)), Depth: plain(value(latest.DispatcherDepth)),
		}
		d.Exits = mostFrequent(sums.exits).Rows
		if several, times := len(sums.times) > 1, mostFrequent(sums.times).Rows; several && len(times) > 0 {
			d.Costliest = times[0].Name
		}
		if !d.Busy.Known() && d.CPU.Known() {
			d.Busy, d.Peak = d.CPU, share(value(latest.DispatcherCPUMax))
		}
		list = append(list, d)
	}
	return listOf(list, rows, func(a, b Dispatcher) int { return leading(a.Name, b.Name, "scheduler") }, Dispatcher.weight)
}
