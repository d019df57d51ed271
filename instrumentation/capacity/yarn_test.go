package capacity_test

import (
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

// testbed/yarn compares these rules with a running ResourceManager.
func TestYARNGuarantees(t *testing.T) {
	of := func(gibs, vcores float64) capacity.Share {
		return capacity.Absolute(capacity.Resources{"memory": gibs * gib, "vcore": vcores})
	}
	tests := map[string]struct {
		calculator capacity.Calculator
		a, b       capacity.Share
		want       values // of a, in a cluster of 10 GiB and 10 vcores
	}{
		"float32 costs a percentage a unit": {a: capacity.Percent(70), b: capacity.Percent(30), want: values{"memory": 7167 * mib, "vcore": 6}},
		"and a weight":                      {a: capacity.Weight(7), b: capacity.Weight(3), want: values{"memory": 7167 * mib, "vcore": 6}},
		"amounts that fit":                  {a: of(4, 1), b: of(6, 1), want: values{"memory": 4 * gib, "vcore": 1}},
		"overbooking scales up too":         {a: of(10, 1), b: of(10, 1), want: values{"memory": 5 * gib, "vcore": 5}},
		"the dominant type overbooks":       {a: of(5, 10), b: of(5, 10), want: values{"memory": 5 * gib, "vcore": 5}},
		"vcores do not overbook memory":     {capacity.MemoryOnly, of(5, 20), of(5, 20), values{"memory": 5 * gib, "vcore": 20}},
		"mixed kinds are left alone":        {a: capacity.Percent(70), b: capacity.Weight(1), want: values{"memory": 7 * gib, "vcore": 7}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tracker, reader := newTracker(t, capacity.WithYARNGuarantees(), capacity.WithCalculator(tt.calculator))
			must(t, tracker.SetQueues(capacity.Queue{Path: "root.a", Guarantee: tt.a}, capacity.Queue{Path: "root.b", Guarantee: tt.b}),
				tracker.SetNode(capacity.Node{ID: "n", Capacity: capacity.Resources{"memory": 10 * gib, "vcore": 10}}))
			expect(t, reader, "queue.guaranteed default root.a ", tt.want)
		})
	}
}
