package kubetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Recording returns the path of something that a real program wrote, which the suite in testbed/kubernetes saves.
func Recording(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "testdata", name)
}

// Recorded returns a recording's text.
func Recorded(t testing.TB, name string) string {
	data, err := os.ReadFile(Recording(name))
	require.NoError(t, err)
	return string(data)
}

// PutRecorded adds the objects of a recorded list.
func (s *Server) PutRecorded(name string) *Server {
	var list struct{ Items []json.RawMessage }
	require.NoError(s.t, json.Unmarshal([]byte(Recorded(s.t, name)), &list))
	for _, item := range list.Items {
		s.Put(string(item))
	}
	return s
}
