package view

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNumbersAsText(t *testing.T) {
	partial := Amount{reading: some(3), AtLeast: true}
	for _, c := range []struct {
		value fmt.Stringer
		want  string
	}{
		{Amount{}, "N/A"}, {plain(some(0)), "0"}, {plain(some(0.004)), "<0.01"}, {plain(some(1.5)), "1.5"}, {plain(some(9.999)), "10"},
		{plain(some(99.99)), "100"}, {plain(some(123456)), "123,456"}, {plain(some(6 << 30)), "6.44 G"}, {partial, "≥ 3"},
		{amount(some(1023.9), memory), "1 KiB"}, {amount(some(1.5*(1<<30)), memory), "1.5 GiB"}, {amount(some(1<<64), memory), "16 EiB"},
		{Share{}, "N/A"}, {share(some(0)), "0%"}, {share(some(0.0001)), "<0.1%"}, {share(some(0.034)), "3.4%"}, {share(some(0.5)), "50%"},
		{share(some(0.998)), "99%"}, {share(some(1)), "100%"}, {share(some(12.5)), "1,250%"},
		{partial.Of(plain(some(4))), "≥ 75%"}, {plain(some(1)).Of(partial), "N/A"}, {plain(some(0)).Of(plain(some(0))), "N/A"},
		{Age{}, "N/A"}, {Age{some(0)}, "0 s"}, {Age{some(0.25)}, "250 ms"}, {Age{some(150)}, "2 min"}, {Age{some(9000)}, "2.5 h"},
	} {
		assert.Equal(t, c.want, c.value.String())
	}
}

func TestNaturalOrder(t *testing.T) {
	names := []string{"", "1", "2", "01", "10", "a", "a-b", "a2", "a2b", "a10", "a10b", "ab"}
	for i, a := range names {
		for j, b := range names {
			assert.Equal(t, cmp.Compare(i, j), natural(a, b), "%q and %q", a, b)
		}
	}
}
