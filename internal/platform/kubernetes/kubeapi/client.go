// Package kubeapi lists and watches Kubernetes objects. It keeps only what its user takes from each of them.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Connection is a way to one server, with its credentials.
type Connection struct {
	// URL is put before each request's path.
	URL       string
	Transport http.RoundTripper
	// Close closes the transport's idle connections.
	Close func()
}

// ErrSettings marks the failure to make a Connection.
var ErrSettings = errors.New("load the settings for the server")

// Client gets from one server, and follows no redirect. It is safe for concurrent use.
type Client struct {
	connect func() (*Connection, error)
	timeout time.Duration

	mu   sync.Mutex
	conn *Connection // nil until it is needed
}

// NewClient returns a Client whose requests end after timeout, but for watches. It calls connect for its first
// request, and again after a request has failed on its way or on its credentials, which may have been replaced.
func NewClient(connect func() (*Connection, error), timeout time.Duration) *Client {
	return &Client{connect: connect, timeout: timeout}
}

// Close closes the connections that are not in use.
func (c *Client) Close() {
	c.mu.Lock()
	conn := c.conn
	c.mu.Unlock()
	c.drop(conn)
}

func (c *Client) connection() (*Connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil {
		conn, err := c.connect()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrSettings, err)
		}
		c.conn = conn
	}
	return c.conn, nil
}

func (c *Client) drop(conn *Connection) {
	c.mu.Lock()
	if c.conn == conn {
		c.conn = nil
	}
	c.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
}

// Request says what to get.
type Request struct {
	Path  string
	Query url.Values
	// Accept is the media type. It is JSON if empty.
	Accept string
	// Timeout replaces the client's.
	Timeout time.Duration
}

// Get hands the body of a successful reply to read.
func (c *Client) Get(ctx context.Context, r Request, read func(io.Reader) error) error {
	if r.Timeout == 0 {
		r.Timeout = c.timeout
	}
	if r.Accept == "" {
		r.Accept = "application/json"
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, fmt.Errorf("no full reply within %v", r.Timeout))
	defer cancel()
	err := c.try(ctx, r, read)
	if StatusOf(err) == http.StatusUnauthorized {
		err = c.try(ctx, r, read) // with the credentials as they are now
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Client) try(ctx context.Context, r Request, read func(io.Reader) error) (err error) {
	conn, err := c.connection()
	if err != nil {
		return err
	}
	defer func() {
		if status := StatusOf(err); err != nil && status == 0 || status == http.StatusUnauthorized {
			c.drop(conn)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, conn.URL+r.Path, nil)
	if err != nil {
		return err
	}
	if r.Query != nil {
		req.URL.RawQuery = r.Query.Encode()
	}
	req.Header.Set("Accept", r.Accept)
	resp, err := conn.Transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refusalOf(resp)
	}
	return read(resp.Body)
}

// GetJSON gets a path and decodes the reply.
func GetJSON[T any](ctx context.Context, c *Client, path string) (v T, err error) {
	err = c.Get(ctx, Request{Path: path}, func(body io.Reader) error { return json.UnmarshalRead(&meteredReader{Reader: body}, &v, lenient) })
	if err != nil {
		err = fmt.Errorf("get %s: %w", path, err)
	}
	return v, err
}
