package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// api gets JSON from one HTTP server. It uses no proxy and follows no redirect,
// so it connects only where the configuration says. Requests are rare, so it
// keeps no connection open.
type api struct {
	base      string
	label     string // how errors name the server
	tokenFile string
	transport *http.Transport
}

func newAPI(e Endpoint) api {
	base := strings.TrimRight(e.URL, "/")
	return api{base: base, label: base, tokenFile: e.TokenFile, transport: &http.Transport{TLSClientConfig: e.TLS, DisableKeepAlives: true}}
}

func newSocketAPI(socket string) api {
	a := newAPI(Endpoint{URL: "http://localhost"})
	a.label = socket + ":"
	a.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dialSocket(ctx, socket) }
	return a
}

func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

var errNotFound = errors.New("404 Not Found")

func getJSON[T any](ctx context.Context, a api, path string) (T, error) {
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

func (a api) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	if a.tokenFile != "" {
		token, err := readFile(a.tokenFile)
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
		return hostfs.ReadAll(resp.Body, maxReply)
	case http.StatusNotFound:
		return nil, errNotFound
	}
	return nil, fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}
