package yarn

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

func TestTheGuardRewritesOnlyBareWords(t *testing.T) {
	in := `{"NaN\\":NaN,"a\"Infinity":[-Infinity,INF]}`
	for _, r := range []io.Reader{strings.NewReader(in), iotest.OneByteReader(strings.NewReader(in))} {
		assert.NoError(t, iotest.TestReader(newGuard(r, mebibyte), []byte(`{"NaN\\":1e999,"a\"Infinity":[-1e999,1e999]}`)))
	}
}

func TestAReplyAtALimitPassesAndOnePastItFails(t *testing.T) {
	try := func(text string, limit int) error {
		return decode(strings.NewReader(text), measure.Bytes(limit), "a", func(*decoder) {})
	}
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	assert.NoError(t, try(nested(256), mebibyte))
	assert.ErrorContains(t, try(nested(257), mebibyte), "nested more than 256 levels")
	assert.NoError(t, try(`{"a":NaN}`, 9))
	assert.ErrorContains(t, try(`{"a":NaN}`, 8), "larger than max_reply_mib")
}

// FuzzGuard wants JSON to pass unchanged, and the outcome not to depend on how a reply arrives.
func FuzzGuard(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"N\"\\",{"b":null}]}`, `[NaN,-Infinity,INF]`, `[Na`, `Not Found`, `"\\\\\""`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		whole, err := io.ReadAll(newGuard(bytes.NewReader(in), maxToken))
		trickled, trickledErr := io.ReadAll(newGuard(iotest.OneByteReader(bytes.NewReader(in)), maxToken))
		require.Equal(t, err, trickledErr)
		if err == nil {
			require.Equal(t, whole, trickled)
		}
		if json.Valid(in) && bytes.Count(in, []byte("["))+bytes.Count(in, []byte("{")) <= maxDepth {
			require.NoError(t, err)
			require.Equal(t, in, whole)
		}
	})
}
