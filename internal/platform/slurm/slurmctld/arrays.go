package slurmctld

import "strings"

// waitingArray is the tasks of an array that have no line of their own.
type waitingArray struct {
	waiters
	id string
}

// arrayLimits holds, by array, how many of its tasks may run at once. 0 is no limit.
type arrayLimits map[string]int64

// takeSlot counts a task against its array's limit.
func (l *jobList) takeSlot(r *record) {
	if id := r[fieldArrayJob]; !isNone(r[fieldArrayTasks]) {
		l.taken[strings.Clone(id)]++
	}
}

// recallLimits gives each array that shows no limit its last one, and returns the limits that now hold.
// squeue drops the limit from an array's line when it folds a requeued or changed task into it.
// A limit that was lifted looks the same, until more tasks run than it allowed.
func (l *jobList) recallLimits(last arrayLimits) arrayLimits {
	for id, limit := range l.limits {
		if limit == 0 && l.taken[id] <= last[id] {
			l.limits[id] = last[id]
		}
	}
	return l.limits
}

// addArrays counts as demand the tasks that their array's limit would let start.
func (l *jobList) addArrays() {
	for _, array := range l.arrays {
		free := array.count
		if limit := l.limits[array.id]; limit > 0 {
			free = min(max(limit-l.taken[array.id], 0), free)
		}
		if behind := array.count - free; behind > 0 {
			array.queue.Waiting[reasonArrayLimit] += behind
		}
		if array.count = free; free > 0 {
			array.demand()
		}
	}
}
