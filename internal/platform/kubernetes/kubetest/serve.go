package kubetest

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Listener is a server on loopback, with TLS and HTTP/2.
type Listener struct {
	URL string
	// Dir has ca.crt, and Kubeconfig.
	Dir, Kubeconfig string
	t               testing.TB
}

// Listen serves until the test ends. The kubeconfig has a cluster called test, and the token "secret".
func Listen(t testing.TB, h http.Handler) *Listener {
	server := httptest.NewUnstartedServer(h)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		_ = server.Listener.Close() // or a client could come back, with a watch that Close waits for
		server.CloseClientConnections()
		server.Close()
	})
	l := &Listener{URL: server.URL, Dir: t.TempDir(), t: t}
	l.Write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	l.SetUser("{token: secret}")
	return l
}

// Write replaces a file in Dir at once, and returns its path.
func (l *Listener) Write(name, text string) string {
	path := filepath.Join(l.Dir, name)
	require.NoError(l.t, os.WriteFile(path+".new", []byte(text), 0o700))
	require.NoError(l.t, os.Rename(path+".new", path))
	return path
}

// SetUser writes the kubeconfig with other credentials.
func (l *Listener) SetUser(user string) {
	l.Kubeconfig = l.Write("kubeconfig", fmt.Sprintf(`
clusters: [{name: test, cluster: {server: %q, certificate-authority: ca.crt}}]
users: [{name: user, user: %s}]
contexts: [{name: context, context: {cluster: test, user: user}}]
current-context: context
`, l.URL, user))
}

// InMemory reaches a handler with no socket, so that a test can run on synctest's clock.
type InMemory struct{ http.Handler }

// RoundTrip implements [http.RoundTripper].
func (m InMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(r.Context())
	body, pipe := io.Pipe()
	w := &pipeWriter{Writer: pipe, header: http.Header{}, status: make(chan int, 1)}
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	go func() {
		m.ServeHTTP(w, r.WithContext(ctx))
		w.Flush()
		pipe.CloseWithError(ctx.Err())
	}()
	status := <-w.status
	if ctx.Err() != nil {
		cancel()
		return nil, ctx.Err()
	}
	return &http.Response{StatusCode: status, Header: w.header, Body: cancelledOnClose{body, cancel}}, nil
}

type cancelledOnClose struct {
	io.Reader
	cancel context.CancelFunc
}

func (c cancelledOnClose) Close() error {
	c.cancel()
	return nil
}

type pipeWriter struct {
	io.Writer
	header http.Header
	status chan int
	once   sync.Once
}

func (w *pipeWriter) Header() http.Header    { return w.header }
func (w *pipeWriter) WriteHeader(status int) { w.once.Do(func() { w.status <- status }) }
func (w *pipeWriter) Flush()                 { w.WriteHeader(http.StatusOK) }

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.Flush()
	return w.Writer.Write(p)
}
