package yarntest

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Replies are a ResourceManager's bodies, by the last element of their path:
// info, metrics, nodes, scheduler and jmx.
type Replies map[string]string

// Fetch asks a ResourceManager for all its replies.
func Fetch(t testing.TB, client *http.Client, endpoint, query string) Replies {
	replies := Replies{}
	for _, resource := range []string{"/ws/v1/cluster/info", "/ws/v1/cluster/metrics", "/ws/v1/cluster/nodes", "/ws/v1/cluster/scheduler", "/jmx"} {
		req, err := http.NewRequest(http.MethodGet, endpoint+resource+"?qry=Hadoop:*&"+query, nil)
		must(t, err)
		req.Header.Set("Accept", "application/json")
		resp, err := client.Do(req)
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		must(t, resp.Body.Close())
		replies[path.Base(resource)] = string(body)
	}
	return replies
}

// Save writes the replies to a zip file.
func (r Replies) Save(t testing.TB, file string) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(r)) {
		member, err := w.Create(name + ".json")
		must(t, err)
		_, err = io.WriteString(member, r[name])
		must(t, err)
	}
	must(t, w.Close())
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, archive.Bytes(), 0o644))
}

// Load reads what Save wrote.
func Load(t testing.TB, file string) Replies {
	archive, err := zip.OpenReader(file)
	must(t, err)
	defer archive.Close()
	replies := Replies{}
	for _, member := range archive.File {
		body, err := fs.ReadFile(archive, member.Name)
		must(t, err)
		replies[strings.TrimSuffix(member.Name, ".json")] = string(body)
	}
	return replies
}

// Server stands in for a ResourceManager. It ignores queries, and answers 404 where it has no reply.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
}

// Serve replays replies on loopback until the test ends.
func Serve(t testing.TB, replies Replies) *Server {
	s := &Server{handlers: map[string]http.HandlerFunc{}}
	s.Set(replies)
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

// Set replaces some replies.
func (s *Server) Set(replies Replies) {
	for name, body := range replies {
		s.Handle(name, Body(body))
	}
}

// Handle replaces one reply.
func (s *Server) Handle(name string, h http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[name] = h
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	h := s.handlers[path.Base(r.URL.Path)]
	s.mu.Unlock()
	if h == nil {
		h = http.NotFound
	}
	h(w, r)
}

// Body answers 200 with a text.
func Body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
