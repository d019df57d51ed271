package yarn

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAnEndpointServes(t *testing.T) {
	e, err := ParseEndpoint("https://RM1/yarn/")
	require.NoError(t, err)
	for location, want := range map[string]bool{
		"https://rm1:443/yarn/ws/v1/cluster?a=b": true,
		"https://Rm1/yarn":                       true,
		"http://rm1:443/yarn/ws":                 false,
		"https://rm1:4430/yarn/ws":               false,
		"https://rm1/yarn2/ws":                   false,
		"https://rm1.example/yarn/ws":            false,
		"https://rm1@example/yarn/ws":            false,
	} {
		u, err := url.Parse(location)
		require.NoError(t, err)
		assert.Equal(t, want, e.serves(u), location)
	}
}

// FuzzEndpoint wants an accepted endpoint to be spelt so that it parses to itself.
func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"http://rm1:8088", "https://[::1]/a%20b/", "http://[fe80::1%25eth0]:1", "rm1:8088"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := ParseEndpoint(text); err == nil {
			again, err := ParseEndpoint(e.String())
			require.NoError(t, err, e.String())
			require.Equal(t, e, again)
		}
	})
}
