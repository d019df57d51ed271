package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// The server is asked to end each watch after watchSpan. One that lasts watchGrace longer has been cut off silently.
	watchSpan, watchGrace = 25 * time.Second, 10 * time.Second
	// fullSpan allows for a server that ends it a little early.
	fullSpan = watchSpan * 4 / 5
	// A watch that has lasted for steady was a success, however it ends.
	steady = 10 * time.Second
	// tolerated is how many setbacks in a row are mended without being called a failure.
	tolerated = 3
	// catchUp is the time that a resumed watch is given to bring what was missed, or to be refused.
	catchUp = 500 * time.Millisecond
)

var (
	errRestored = errors.New("the server's data is older than ours, as after a restore")
	errDeaf     = errors.New("watches bring nothing")
)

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
		switch wait := backoff(setbacks, err); {
		case errors.Is(err, errDeaf): // so each list is good for as long as a watch would be
			wait = min(wait, watchSpan-time.Since(listed))
			m.expect(max(wait, 0))
			sleep(ctx, wait)
			m.lose(ctx, State{Phase: Syncing}, 0)
		case (StatusOf(err) == http.StatusGone || errors.Is(err, errRestored)) && setbacks < tolerated:
			m.lose(ctx, State{Phase: Syncing}, wait)
		default:
			m.lose(ctx, State{Failed, fmt.Errorf("%s %s: %w", doing, m.resource.Name, err)}, wait)
		}
		// A list is costly, and of no use while it cannot be followed.
		for doing == "watch" && isTurnedAway(err) && ctx.Err() == nil {
			if err = m.client.Get(ctx, m.watchRequest(at), func(io.Reader) error { return nil }); isTurnedAway(err) {
				setbacks++
				m.lose(ctx, State{Failed, fmt.Errorf("watch %s: %w", m.resource.Name, err)}, backoff(setbacks, err))
			}
		}
	}
}

// lose gives up the store, and waits.
func (m *Mirror[O, V]) lose(ctx context.Context, state State, wait time.Duration) {
	m.expect(wait)
	m.locked(func() { m.state, m.store = state, m.store.only(m.resource.Remember) })
	sleep(ctx, wait)
}

// isTurnedAway reports whether the server refused in a way that a new list would not mend.
func isTurnedAway(err error) bool {
	status := StatusOf(err)
	return status != 0 && status != http.StatusGone && status != http.StatusNotFound
}

func backoff(setbacks int, err error) time.Duration {
	longest := 15 * time.Second
	if status := StatusOf(err); status == http.StatusForbidden || status == http.StatusNotFound || errors.Is(err, errDeaf) {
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

// follow watches again and again, until only a new list can tell the truth.
func (m *Mirror[O, V]) follow(ctx context.Context, at position) error {
	// A watch from a version that the server has yet to reach is silent. So silence is checked, once a watch has ended early.
	var doubted time.Time
	for breaks := 0; ctx.Err() == nil; {
		began, before := time.Now(), at.version
		accepted, err := m.watch(ctx, &at)
		lasted, silent, throttled := time.Since(began), at.version == before, StatusOf(err) == http.StatusTooManyRequests
		if breaks++; err == nil || lasted >= steady {
			breaks = 0
		}
		switch {
		case !silent || err == nil && lasted >= time.Second:
			m.unheard = 0
		case err == nil || accepted && lasted >= watchSpan:
			m.unheard++
		}
		if !silent {
			doubted = time.Time{}
		}
		switch {
		case err != nil && (breaks >= tolerated || !throttled && (!accepted || StatusOf(err) != 0)):
			return err
		case m.unheard >= tolerated && !m.isLevel(ctx, at):
			return errDeaf
		case err != nil:
			m.expect(retryAfter(err) + time.Second)
			m.locked(func() { m.state = State{Phase: Syncing} })
			if throttled {
				sleep(ctx, backoff(breaks, err))
			} else if err := m.checkVersion(ctx, at); err != nil {
				return err
			}
			m.locked(func() { m.state, m.from = State{Phase: Current}, time.Now().Add(catchUp) })
		case !doubted.IsZero() && time.Since(doubted) >= fullSpan:
			if err := m.checkVersion(ctx, at); err != nil {
				return err
			}
			doubted = time.Time{}
		case lasted < fullSpan:
			doubted = cmp.Or(doubted, time.Now())
			sleep(ctx, time.Second-lasted)
		}
	}
	return ctx.Err()
}

// serversVersion asks for one object, to learn it.
func (m *Mirror[O, V]) serversVersion(ctx context.Context, at position) (string, error) {
	end, err := m.page(ctx, at.path, query("limit", "1"), func(jsontext.Value) error { return nil })
	return end.Version, err
}

// isLevel reports whether nothing at all has changed on the server.
func (m *Mirror[O, V]) isLevel(ctx context.Context, at position) bool {
	version, err := m.serversVersion(ctx, at)
	return err == nil && version == at.version
}

func (m *Mirror[O, V]) checkVersion(ctx context.Context, at position) error {
	version, err := m.serversVersion(ctx, at)
	theirs, theirErr := strconv.ParseUint(version, 10, 64)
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
