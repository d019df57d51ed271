package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	pageSize = 500
	// The server is asked to end each watch after watchSpan. One that lasts watchGrace longer has been cut off silently.
	watchSpan, watchGrace = 25 * time.Second, 10 * time.Second
	// A watch that has lasted for steady was a success, however it ends.
	steady = 10 * time.Second
	// tolerated is how many setbacks in a row are mended without being called a failure.
	tolerated = 3
	// catchUp is the time that a resumed watch is given to bring what was missed, or to be refused.
	catchUp = 500 * time.Millisecond
)

var errRestored = errors.New("the server's data is older than ours, as after a restore")

// position is where a watch goes on from.
type position struct{ path, version string }

// Run lists and then watches, and lists again whenever it may have missed a change, until ctx ends.
func (m *Mirror[O, V]) Run(ctx context.Context) {
	for setbacks := 0; ctx.Err() == nil; setbacks++ {
		at, err := m.list(ctx)
		listed, doing := time.Now(), "list"
		if err == nil {
			if err, doing = m.follow(ctx, at), "watch"; time.Since(listed) >= steady {
				setbacks = 0
			}
		}
		state := State{Failed, fmt.Errorf("%s %s: %w", doing, m.resource.Name, err)}
		if (StatusOf(err) == http.StatusGone || errors.Is(err, errRestored)) && setbacks < tolerated {
			state = State{Phase: Syncing}
		}
		wait := backoff(setbacks, err)
		m.expect(wait)
		m.locked(func() { m.state, m.store = state, m.store.only(m.resource.Remember) })
		sleep(ctx, wait)
		// A list is costly, and of no use while it cannot be followed.
		for doing == "watch" && state.Forbidden() && ctx.Err() == nil {
			if state.Err = m.client.Get(ctx, m.watchRequest(at), func(io.Reader) error { return nil }); state.Forbidden() {
				setbacks++
				sleep(ctx, backoff(setbacks, state.Err))
			}
		}
	}
}

func backoff(setbacks int, err error) time.Duration {
	longest := 15 * time.Second
	if status := StatusOf(err); status == http.StatusForbidden || status == http.StatusNotFound {
		longest = 30 * time.Second // these may be meant, and last for ever
	}
	wait := min(100*time.Millisecond<<min(setbacks, 10), longest)
	return max(wait-rand.N(wait/4), retryAfter(err))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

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

// follow watches again and again, until only a new list can tell the truth.
func (m *Mirror[O, V]) follow(ctx context.Context, at position) error {
	// A watch from a version that the server has yet to reach is silent. So silence is checked, if the server may have restarted.
	unproven := false
	for breaks := 0; ctx.Err() == nil; {
		began, before := time.Now(), at.version
		accepted, err := m.watch(ctx, &at)
		lasted, silent := time.Since(began), at.version == before
		if breaks++; err == nil || lasted >= steady {
			breaks = 0
		}
		unproven = unproven && silent
		switch {
		case err != nil && (!accepted || StatusOf(err) != 0 || breaks >= tolerated):
			return err
		case err != nil:
			m.locked(func() { m.state = State{Phase: Syncing} })
			if err := m.checkVersion(ctx, at); err != nil {
				return err
			}
			m.locked(func() { m.state, m.from = State{Phase: Current}, time.Now().Add(catchUp) })
		case lasted < watchSpan-watchSpan/5: // the server's bookmark and its end come a little early
			unproven = true
			sleep(ctx, time.Second-lasted)
		case unproven:
			if err := m.checkVersion(ctx, at); err != nil {
				return err
			}
			unproven = false
		}
	}
	return ctx.Err()
}

// checkVersion asks for one object, to learn the server's version.
func (m *Mirror[O, V]) checkVersion(ctx context.Context, at position) error {
	end, err := m.page(ctx, at.path, query("limit", "1"), func(jsontext.Value) error { return nil })
	theirs, theirErr := strconv.ParseUint(end.Version, 10, 64)
	ours, ourErr := strconv.ParseUint(at.version, 10, 64)
	if err == nil && (theirErr != nil || ourErr != nil || theirs < ours) {
		return errRestored
	}
	return err
}

func (m *Mirror[O, V]) watchRequest(at position) Request {
	return Request{Path: at.path, Timeout: watchSpan + watchGrace, Query: query(
		"watch", "true", "resourceVersion", at.version, "allowWatchBookmarks", "true",
		"timeoutSeconds", strconv.Itoa(int(watchSpan.Seconds())), "fieldSelector", m.resource.FieldSelector,
	)}
}

// watch applies one watch's events, and moves at along with them.
func (m *Mirror[O, V]) watch(ctx context.Context, at *position) (accepted bool, err error) {
	m.expect(watchSpan + watchGrace)
	handle := func(e *event) (err error) {
		var c change[V]
		switch e.Type {
		case "ADDED", "MODIFIED":
			c, err = m.present(e.Object)
		case "DELETED", "BOOKMARK": // a bookmark has no name, and so deletes nothing
			c, err = m.gone(e.Object)
		default:
			err = fmt.Errorf("an event has the type %.40q", e.Type)
		}
		if err == nil {
			m.locked(func() { err = m.store.apply(c) })
		}
		if err == nil && c.version != "" {
			at.version = c.version
		}
		return err
	}
	err = m.client.Get(ctx, m.watchRequest(*at), func(body io.Reader) error {
		accepted = true
		return readEvents(body, handle)
	})
	return accepted, err
}
