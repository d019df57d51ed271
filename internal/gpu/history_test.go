package gpu

import (
	"math"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

func TestCounterStartsAnewWhenItStepsBack(t *testing.T) {
	h := newHistory(after(-100), after(0))
	for i, step := range []struct {
		value uint64
		start float64
	}{{500, -100}, {700, -100}, {700, -100}, {20, 2}, {30, 2}} {
		got := observe[uint64](h, counterKey{"a", "energy"}, measure.Some(step.value), after(float64(i)))
		if want := measure.Some(Counter[uint64]{step.value, after(step.start)}); got != want {
			t.Errorf("step %d: got %+v, want %+v", i, got, want)
		}
	}
	if got := observe[uint64](h, counterKey{"a", "energy"}, measure.Some[uint64](1<<63), after(9)); got.Known() {
		t.Errorf("a value that no point can hold gave %+v", got)
	}
}

func TestOdometer(t *testing.T) {
	for name, test := range map[string]struct {
		from, to uint64
		narrow   bool
		want     uint64
	}{
		"forward":            {100, 350, true, 250},
		"wraps at 32 bits":   {math.MaxUint32 - 99, 50, true, 150},
		"wraps at 64 bits":   {math.MaxUint64 - 99, 50, false, 150},
		"wide and reset":     {1000, 50, false, 50},
		"not narrow, reset":  {1 << 40, 50, true, 50},
		"grows past 32 bits": {math.MaxUint32, 1<<32 + 5, true, 6},
	} {
		var o odometer
		o.advance(test.from, test.narrow, after(0))
		o.advance(test.to, test.narrow, after(1))
		if got, want := o.bytes(1024), measure.Some(Counter[measure.Bytes]{measure.Bytes(test.want * 1024), after(0)}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
