package slurm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The lists are those of "scontrol show hostnames".
func TestHosts(t *testing.T) {
	for list, want := range map[string]string{
		"gpu[08-10,12],big1": "gpu08 gpu09 gpu10 gpu12 big1", "n[9-11]": "n9 n10 n11", "r[1-2]n[1-2]": "r1n1 r1n2 r2n1 r2n2", "": "",
	} {
		var got []string
		require.True(t, Hosts(list, 5, func(host string) { got = append(got, host) }), list)
		require.Equal(t, want, strings.Join(got, " "))
	}
	for _, list := range []string{"n[1-6]", "n[0-9223372036854775807]", "n[3-1]", "n[a]", "n["} {
		require.False(t, Hosts(list, 5, func(string) {}), list)
	}
}

func FuzzHosts(f *testing.F) {
	f.Add("gpu[08-10,12],r[1-2]n[1-2]")
	f.Fuzz(func(t *testing.T, list string) {
		visits := 0
		Hosts(list, 100, func(string) { visits++ })
		require.LessOrEqual(t, visits, 100)
	})
}
