package kubeapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const pageSize = 500

// query takes names and values in turn, and leaves out those that are empty.
func query(pairs ...string) url.Values {
	q := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			q.Set(pairs[i], pairs[i+1])
		}
	}
	return q
}

// list fills a new store, and swaps it in once it is whole. It names no version, since with one the server may ignore the limit.
func (m *Mirror[O, V]) list(ctx context.Context) (position, error) {
	m.expect(m.client.timeout)
	group, err := m.resource.Prepare(ctx)
	if err != nil {
		return position{}, err
	}
	at, fresh := position{path: group + "/" + m.resource.Name}, newStore[V]()
	add := func(raw jsontext.Value) error {
		c, err := m.present(raw)
		if err != nil {
			return err
		}
		return fresh.apply(c)
	}
	for next, throttled := "", 0; ; {
		end, err := m.page(ctx, at.path, query("limit", strconv.Itoa(pageSize), "continue", next, "fieldSelector", m.resource.FieldSelector), add)
		switch {
		case StatusOf(err) == http.StatusTooManyRequests && throttled < tolerated:
			wait := backoff(throttled, err)
			m.expect(wait)
			sleep(ctx, wait)
			throttled++
		case err != nil:
			return at, err
		case end.Continue == "":
			at.version = end.Version
			m.locked(func() { m.store, m.state = fresh, State{Phase: Current} })
			return at, nil
		case end.Continue == next:
			return at, errors.New("the server gives the same page again")
		default:
			next, throttled = end.Continue, 0
		}
	}
}

func (m *Mirror[O, V]) page(ctx context.Context, path string, q url.Values, item func(jsontext.Value) error) (end pageEnd, err error) {
	m.expect(m.client.timeout)
	err = m.client.Get(ctx, Request{Path: path, Query: q}, func(body io.Reader) (err error) {
		end, err = readPage(body, item)
		return err
	})
	return end, err
}
