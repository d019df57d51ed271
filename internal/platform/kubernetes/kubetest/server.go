// Package kubetest is a stand-in API server for tests. It lists, pages and watches
// as the real one was seen to, and breaks in the ways that a test asks for.
package kubetest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// Server holds objects, and the events that led to them.
type Server struct {
	t testing.TB

	mu      sync.Mutex
	objects map[string]map[string]string // JSON, by resource and then by namespace and name
	events  []event
	// A watch from before oldest has expired.
	version, oldest int
	changed         chan struct{} // closed and replaced at each change
	cuts            int
	cutCleanly      bool
	faults          map[string]http.HandlerFunc
	requests        map[string]int
}

type event struct {
	version        int
	resource, line string
}

// New returns a server with no objects. It has Kueue once it has been given one of Kueue's objects.
func New(t testing.TB) *Server {
	return &Server{
		t: t, objects: map[string]map[string]string{"nodes": {}, "pods": {}, "resourcequotas": {}}, version: 1000,
		changed: make(chan struct{}), faults: map[string]http.HandlerFunc{}, requests: map[string]int{},
	}
}

func (s *Server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Put adds or replaces objects, each in YAML or JSON and with a kind.
func (s *Server) Put(objects ...string) *Server {
	for _, text := range objects {
		var object map[string]any
		require.NoError(s.t, yaml.Unmarshal([]byte(text), &object), text)
		meta := object["metadata"].(map[string]any)
		resource, key := strings.ToLower(object["kind"].(string))+"s", fmt.Sprint(meta["name"])
		if meta["namespace"] != nil {
			key = fmt.Sprint(meta["namespace"], "/", key)
		}
		s.change(func() {
			s.version++
			meta["resourceVersion"] = strconv.Itoa(s.version)
			data, err := json.Marshal(object)
			require.NoError(s.t, err)
			if s.objects[resource] == nil {
				s.objects[resource] = map[string]string{}
			}
			kind := "MODIFIED"
			if s.objects[resource][key] == "" {
				kind = "ADDED"
			}
			s.objects[resource][key] = string(data)
			s.events = append(s.events, event{s.version, resource, fmt.Sprintf(`{"type":%q,"object":%s}`, kind, data)})
		})
	}
	return s
}

// Delete removes an object, whose key is NAME or NAMESPACE/NAME.
func (s *Server) Delete(resource, key string) {
	s.change(func() {
		require.Contains(s.t, s.objects[resource], key)
		delete(s.objects[resource], key)
		s.version++
		namespace, name := path.Split(key)
		s.events = append(s.events, event{s.version, resource, fmt.Sprintf(
			`{"type":"DELETED","object":{"metadata":{"namespace":%q,"name":%q,"resourceVersion":"%d"}}}`, strings.TrimSuffix(namespace, "/"), name, s.version,
		)})
	})
}

// Cut ends the open watches, in good order or in the middle of the stream.
func (s *Server) Cut(cleanly bool) { s.change(func() { s.cuts, s.cutCleanly = s.cuts+1, cleanly }) }

// Expire forgets the events so far, and so refuses every watch that would need them.
func (s *Server) Expire() { s.change(func() { s.version++; s.events, s.oldest = nil, s.version }) }

// Restore goes back to an early version with no objects, and tells no watch.
func (s *Server) Restore() {
	s.change(func() {
		s.events, s.version, s.oldest = nil, 1, 0
		for _, objects := range s.objects {
			clear(objects)
		}
	})
}

// Fault answers some requests in the server's place, until it is called with nil. The requests are
// "list pods", "watch pods", "pods" for both, "*" for all, or the last part of another path, such as "version".
func (s *Server) Fault(requests string, h http.HandlerFunc) {
	s.change(func() { s.faults[requests] = h })
}

// Requests counts those of one kind so far, such as "list pods". Each page is one.
func (s *Server) Requests(kind string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[kind]
}

// Refuse answers with a Status.
func Refuse(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"kind":"Status","status":"Failure","message":"refused","code":%d}`, code)
	}
}

// Reply answers with a text.
func Reply(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// cutsKey holds the number of cuts before a request came, so that a watch which got past an old fault misses no later cut.
type cutsKey struct{}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource, verb := path.Base(r.URL.Path), "list "
	if r.URL.Query().Has("watch") {
		verb = "watch "
	}
	s.mu.Lock()
	s.requests[verb+resource]++
	faults := []http.HandlerFunc{s.faults[verb+resource], s.faults[resource], s.faults["*"], s.Answer}
	r = r.WithContext(context.WithValue(r.Context(), cutsKey{}, s.cuts))
	s.mu.Unlock()
	faults[slices.IndexFunc(faults, func(h http.HandlerFunc) bool { return h != nil })](w, r)
}

// Answer lets a fault pass its request on to the server.
func (s *Server) Answer(w http.ResponseWriter, r *http.Request) {
	group, resource := path.Split(r.URL.Path)
	s.mu.Lock()
	hasKueue, node := s.objects["clusterqueues"] != nil, s.objects["nodes"][resource]
	s.mu.Unlock()
	switch {
	case r.Method != http.MethodGet:
		s.t.Errorf("%s %s is not a read", r.Method, r.URL)
	case r.URL.Path == "/version":
		fmt.Fprint(w, `{"major":"1","minor":"34"}`)
	case r.URL.Path == "/apis/kueue.x-k8s.io" && hasKueue:
		fmt.Fprint(w, `{"kind":"APIGroup","versions":[{"version":"v1beta2"},{"version":"v1beta1"}],"preferredVersion":{"version":"v1beta2"}}`)
	case group == "/api/v1/nodes/" && node != "":
		fmt.Fprint(w, node)
	case group != "/api/v1/" && (!hasKueue || !strings.HasPrefix(group, "/apis/kueue.x-k8s.io/v1beta")):
		Refuse(http.StatusNotFound)(w, r)
	case r.URL.Query().Has("watch"):
		s.watch(w, r, resource)
	default:
		s.list(w, r, resource)
	}
}

// list ignores the field selector, so that the client is seen to need none.
func (s *Server) list(w http.ResponseWriter, r *http.Request, resource string) {
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	version, after, _ := strings.Cut(r.URL.Query().Get("continue"), " ")
	var items []string
	var next string
	s.mu.Lock()
	version = cmp.Or(version, strconv.Itoa(s.version))
	for _, key := range slices.Sorted(maps.Keys(s.objects[resource])) {
		if key <= after {
			continue
		} else if len(items) == limit && limit > 0 {
			next = version + " " + after
			break
		}
		items, after = append(items, s.objects[resource][key]), key
	}
	s.mu.Unlock()
	fmt.Fprintf(w, `{"items":[%s],"kind":"List","metadata":{"continue":%q,"resourceVersion":%q}}`, strings.Join(items, ","), next, version)
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, resource string) {
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	end := time.After(time.Duration(seconds) * time.Second)
	cuts := r.Context().Value(cutsKey{}).(int)
	s.mu.Lock()
	expired := from < s.oldest
	s.mu.Unlock()
	if expired {
		fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","message":"too old resource version","reason":"Expired","code":410}}`)
		return
	}
	for {
		s.mu.Lock()
		events, changed, cut, cleanly := s.events, s.changed, s.cuts != cuts, s.cutCleanly
		s.mu.Unlock()
		if cut {
			if !cleanly {
				fmt.Fprint(w, `{"type":"MODI`)
			}
			return
		}
		for _, e := range events {
			if e.version > from && e.resource == resource {
				from = e.version
				fmt.Fprintln(w, e.line)
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-end:
			return
		case <-r.Context().Done():
			return
		}
	}
}
