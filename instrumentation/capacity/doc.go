// Package capacity reports how much of each resource a scheduler's partitions
// have, and how much of that its queues are promised, hold and wait for.
//
// Tell a [Tracker] about queues, nodes and allocations as they change, or hand
// it all of them at once with [Tracker.Replace] or [Tracker.ReplaceValid]. Every
// call states what is now true of one id, so repeating a call changes nothing. The Tracker only
// observes: it accepts an allocation that overfills a node or passes a limit.
//
// By partition and resource type:
//
//	headroom.cluster.capacity      what the nodes offer
//	headroom.cluster.unavailable   what those that take no new work cannot offer
//	headroom.cluster.allocated     granted, without reservations
//	headroom.cluster.largest_free  the most that is free on one node that takes work
//	headroom.cluster.used          measured use, of the nodes that report it
//
// By queue, partition and resource type. A queue includes its descendants:
//
//	headroom.queue.guaranteed  its guarantee, given the partition's size now
//	headroom.queue.limit       the most it may hold
//	headroom.queue.allocated   granted, without reservations
//	headroom.queue.reserved    set aside on a node, not yet granted
//	headroom.queue.pending     requested, not yet placed
//
// By queue and partition:
//
//	headroom.queue.waiting      the number of requests, by their reason where it is known
//	headroom.queue.waiting.age  seconds that the oldest has waited, while there is one
//
// By queue and partition, as YARN's Capacity Scheduler defines them:
//
//	headroom.queue.used_capacity           allocated and reserved, over the guarantee
//	headroom.queue.absolute_used_capacity  allocated and reserved, over the partition
//
// A queue metric has queues × partitions × resource types series. Raise the
// MeterProvider's cardinality limit, 2000 by default, if that can pass it: the
// deepest queues would otherwise be added up in one overflow series.
package capacity
