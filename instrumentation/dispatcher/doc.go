// Package dispatcher reports how busy an event loop or a pool of workers is.
//
// Mark each event with [Monitor.Begin] and [Work.End], or range over
// [FromChannel] or [FromQueue], which do so for you. Busy time is wall time,
// blocked or not, and includes work in flight: a stuck handler shows while it
// is stuck.
//
// Every metric carries the dispatcher's name. Those marked * are also by event type.
//
//	headroom.dispatcher.busy.time *          seconds spent handling events
//	headroom.dispatcher.worker.time          seconds that workers were available
//	headroom.dispatcher.events *             events finished
//	headroom.dispatcher.failures *           events that failed, by error.type; see [Monitor.RecordError]
//	headroom.dispatcher.workers              workers now
//	headroom.dispatcher.workers.busy         those that are handling an event
//	headroom.dispatcher.utilization          busy share of the last minute, 0 to 1
//	headroom.dispatcher.utilization.max      its highest sample
//	headroom.dispatcher.oldest_event.age     seconds the longest-running handler has run
//	headroom.dispatcher.queue.size           events waiting; see [WithQueueSize]
//	headroom.dispatcher.cpu.time             seconds of thread CPU; see [Monitor.LockThread]
//	headroom.dispatcher.cpu.utilization      thread CPU share of the last minute, 0 to 1
//	headroom.dispatcher.cpu.utilization.max  its highest sample
//	headroom.dispatcher.event.duration *     histogram; see [WithDurationHistogram]
//	headroom.dispatcher.event.wait *         histogram; see [Monitor.RecordWait]
package dispatcher
