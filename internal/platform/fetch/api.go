// Package fetch gives the platforms' sources bounded reads of files and HTTP servers.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Endpoint is an HTTP server to ask.
type Endpoint struct {
	URL string
	// TokenFile holds a bearer token. It is read for each request, as tokens rotate.
	TokenFile string
	TLS       *tls.Config
	// Accept is the media type to ask for, if not plain JSON.
	Accept string
}

// API gets JSON from one HTTP server. It uses no proxy and follows no redirect,
// so it connects only where the configuration says. Requests are rare, so it
// keeps no connection open.
type API struct {
	base      string
	label     string // how errors name the server
	tokenFile string
	accept    string
	transport *http.Transport
}

// NewAPI returns the client of a server.
func NewAPI(e Endpoint) API {
	base := strings.TrimRight(e.URL, "/")
	return API{base: base, label: base, tokenFile: e.TokenFile, accept: cmp.Or(e.Accept, "application/json"), transport: &http.Transport{TLSClientConfig: e.TLS, DisableKeepAlives: true}}
}

// NewSocketAPI returns the client of a server on a Unix socket.
func NewSocketAPI(socket string) API {
	a := NewAPI(Endpoint{URL: "http://localhost"})
	a.label = socket + ":"
	a.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return DialSocket(ctx, socket) }
	return a
}

// DialSocket connects to a Unix socket.
func DialSocket(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// ErrNotFound is the error for that status.
var ErrNotFound = errors.New("404 Not Found")

// String names the server in errors.
func (a API) String() string { return a.label }

// GetJSON gets a path and decodes the reply.
func GetJSON[T any](ctx context.Context, a API, path string) (T, error) {
	var v T
	body, err := a.get(ctx, path)
	if err == nil {
		err = json.Unmarshal(body, &v)
	}
	if err != nil {
		path, _, _ = strings.Cut(path, "?")
		return v, fmt.Errorf("get %s%s: %w", a.label, path, err)
	}
	return v, nil
}

func (a API) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", a.accept)
	if a.tokenFile != "" {
		token, err := ReadFile(a.tokenFile)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	resp, err := a.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return hostfs.ReadAll(resp.Body, MaxReply)
	case http.StatusNotFound:
		return nil, ErrNotFound
	}
	return nil, fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}
