package harness

import (
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// Sink receives OTLP over HTTP, as protobuf, and queues the batches in order. Past 256 it drops the oldest. It keeps every ending.
type Sink struct {
	URL string

	batches      chan []byte
	senderExited <-chan struct{}

	mu      sync.Mutex
	endings metricstest.Points
}

// NewSink starts a sink on loopback.
func NewSink(t testing.TB) *Sink { return NewSinkAt(t, "127.0.0.1:0") }

// NewSinkAt starts a sink at an address, host:port.
func NewSinkAt(t testing.TB, addr string) *Sink {
	s := &Sink{batches: make(chan []byte, 256)}
	listener, err := net.Listen("tcp", addr)
	Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(s.receive)}}
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Sink) receive(w http.ResponseWriter, r *http.Request) {
	var body []byte
	var err error
	reader := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		reader, err = gzip.NewReader(r.Body)
	}
	if err == nil {
		body, err = io.ReadAll(reader)
	}
	isLogs := strings.HasSuffix(r.URL.Path, "/v1/logs")
	if err == nil && isLogs {
		err = s.keepEndings(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	for !isLogs {
		select {
		case s.batches <- body:
			return
		default:
			s.drop()
		}
	}
}

func (s *Sink) keepEndings(body []byte) error {
	logs, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(body)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endings = append(s.endings, metricstest.FlattenLogs(logs)...)
	}
	return err
}

// Endings returns the log records so far, as [metricstest.FlattenLogs] gives them.
func (s *Sink) Endings() metricstest.Points {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.endings)
}

// AwaitEnding waits for the record of the container with an id.
func (s *Sink) AwaitEnding(t testing.TB, id string) metricstest.Points {
	t.Helper()
	Eventually(t, "the ending of "+id, func() bool { return s.Endings().Has("headroom.container.end", "container.id", id) })
	return s.Endings().Select("", "container.id", id)
}

func (s *Sink) drop() (dropped bool) {
	select {
	case <-s.batches:
		return true
	default:
		return false
	}
}

// Next returns the oldest batch not yet taken, waiting for one if need be.
func (s *Sink) Next(t testing.TB) metricstest.Points {
	t.Helper()
	select {
	case body := <-s.batches:
		md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
		Must(t, err)
		return metricstest.Flatten(md)
	case <-s.senderExited:
		t.Fatal("the collector exited")
	case <-time.After(Patience):
		t.Fatal("no batch arrived")
	}
	return nil
}

// Fresh returns a batch of Scrape's collector whose scrape began after this call.
func (s *Sink) Fresh(t testing.TB) metricstest.Points {
	t.Helper()
	for dropped := true; dropped; {
		dropped = s.drop()
	}
	s.Next(t) // this one may have been under way
	return s.Next(t)
}

// Await takes batches until one satisfies done, and returns it.
func (s *Sink) Await(t testing.TB, what string, done func(metricstest.Points) bool) metricstest.Points {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; {
		points := s.Next(t)
		if done(points) {
			return points
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s; the last batch starts:\n%s", what, points[:min(len(points), 150)])
		}
	}
}
