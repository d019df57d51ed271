package kubetest

import (
	"embed"
	"encoding/json"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed testdata
var recordings embed.FS

// Recording returns the path at which the suite in testbed/kubernetes saves what a real program wrote.
func Recording(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "testdata", name)
}

// Recorded returns a recording's text.
func Recorded(t testing.TB, name string) string {
	data, err := recordings.ReadFile("testdata/" + name)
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
