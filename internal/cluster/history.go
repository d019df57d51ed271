package cluster

// History holds the queues of the last picture.
type History map[queueKey]Queue

type queueKey struct{ path, partition string }

// WithEnded gives a last 0 to each queue, resource type and reason whose work has gone since the last call.
// A backend shows an ended series for a while, and would count that work in two places.
func (h *History) WithEnded(queues []Queue) []Queue {
	last, now := *h, make(History, len(queues))
	for i := range queues {
		q := &queues[i]
		key := queueKey{q.Path, q.Partition}
		before := last[key]
		if q.Waiting == nil && hasAny(before.Waiting) {
			q.Waiting = map[string]int64{}
		}
		if q.Pending == nil && q.NoneWaits && hasAny(before.Pending) {
			q.Pending = zeroed(before.Pending)
		}
		endAtZero(q.Waiting, before.Waiting)
		endAtZero(q.Allocated, before.Allocated)
		endAtZero(q.Pending, before.Pending)
		now[key] = *q
		delete(last, key)
	}
	*h = now
	for _, q := range last {
		queues = append(queues, Queue{Path: q.Path, Partition: q.Partition, Allocated: zeroed(q.Allocated), Pending: zeroed(q.Pending), Waiting: zeroed(q.Waiting)})
	}
	return queues
}

// endAtZero leaves nil alone, as that is unknown.
func endAtZero[T float64 | int64](now, before map[string]T) {
	if now == nil || len(before) == 0 {
		return
	}
	for key, v := range before {
		if v > 0 {
			now[key] += 0
		}
	}
}

func zeroed[T float64 | int64](amounts map[string]T) map[string]T {
	zeros := make(map[string]T, len(amounts))
	for key := range amounts {
		zeros[key] = 0
	}
	return zeros
}
