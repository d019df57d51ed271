package yarn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// request is one question to a ResourceManager.
type request struct {
	path string
	// parameter and value make up the query, if there is one.
	parameter, value string
	// wrapper is the top-level key of the reply. It is empty if that differs between a ResourceManager and a Router.
	wrapper string
}

func rest(resource, wrapper string) request {
	return request{path: "/ws/v1/cluster/" + resource, wrapper: wrapper}
}

func jmx(pattern string) request {
	return request{path: "/jmx", parameter: "qry", value: pattern, wrapper: "beans"}
}

// statusError is a reply other than 200 OK.
type statusError struct {
	code   int
	detail string
	// location is where a redirect points, if anywhere.
	location *url.URL
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", e.code, http.StatusText(e.code), e.detail), ": ")
}

// ask puts a request to one endpoint. Nothing is kept of a reply that fails.
func ask[T any](ctx context.Context, c *Client, e Endpoint, r request, read func(*decoder) T) (T, error) {
	var result, zero T
	err := c.get(ctx, e, r, func(d *decoder) { result = read(d) })
	if err == nil {
		return result, nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no full reply within the timeout: %w", err)
	}
	if r.path == "/jmx" {
		return zero, fmt.Errorf("%s/jmx?qry=%s: %w", e, r.value, err)
	}
	return zero, fmt.Errorf("%s%s: %w", e, r.path, err)
}

// follow is ask, but goes on to another configured endpoint if redirected
// there, which happens when the ResourceManager has just become a standby.
func follow[T any](ctx context.Context, c *Client, e Endpoint, r request, read func(*decoder) T) (T, error) {
	untried := slices.Clone(c.endpoints)
	for {
		result, err := ask(ctx, c, e, r, read)
		var status *statusError
		if !errors.As(err, &status) || status.location == nil {
			return result, err
		}
		untried = slices.DeleteFunc(untried, func(other Endpoint) bool { return other == e })
		next := slices.IndexFunc(untried, func(other Endpoint) bool { return other.serves(status.location) })
		if next < 0 {
			return result, fmt.Errorf("%w, which is not another of the configured endpoints", err)
		}
		e = untried[next]
	}
}

func (c *Client) get(ctx context.Context, e Endpoint, r request, read func(*decoder)) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.String()+r.path, nil)
	if err != nil {
		return err
	}
	query := url.Values{}
	if r.parameter != "" {
		query.Set(r.parameter, r.value)
	}
	if c.user != "" {
		query.Set("user.name", c.user)
	}
	req.URL.RawQuery = query.Encode()
	req.Header.Set("Accept", "application/json")

	resp, err := c.http.Do(req)
	if wrapped := (*url.Error)(nil); errors.As(err, &wrapped) {
		return wrapped.Err // the caller names the URL
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refusal(resp)
	}
	if measure.Bytes(max(resp.ContentLength, 0)) > c.maxReply {
		return tooLarge(c.maxReply)
	}
	return decode(resp.Body, c.maxReply, r.wrapper, read)
}

func refusal(resp *http.Response) error {
	e := &statusError{code: resp.StatusCode}
	location, err := resp.Location()
	switch {
	case resp.StatusCode/100 == 3 && err == nil:
		e.location, e.detail = location, "redirected to "+endpointOf(location).String()
	case resp.StatusCode/100 == 3:
		e.detail = "a standby that knows of no active ResourceManager"
	case resp.StatusCode == http.StatusUnauthorized && strings.HasPrefix(resp.Header.Get("WWW-Authenticate"), "Negotiate"):
		e.detail = "the server wants Kerberos: check the kerberos settings"
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		e.detail = "check the user, kerberos or auth settings, and that user's rights"
	default:
		e.detail = remoteException(io.LimitReader(resp.Body, 4096))
	}
	return e
}

// remoteException returns the Java exception that a failed request reports, if any.
func remoteException(body io.Reader) string {
	var exception, message string
	_ = decode(body, mebibyte, "RemoteException", func(d *decoder) {
		for key := range d.members() {
			switch string(key) {
			case "exception":
				exception = d.text()
			case "message":
				message = d.text()
			}
		}
	})
	return strings.TrimSpace(exception + " " + message)
}
