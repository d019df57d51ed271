package kubeapi

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"sync"
	"time"
)

// Resource says what to follow, and what to keep of each object.
type Resource[O Object, V any] struct {
	// Name is the plural, such as pods.
	Name string
	// FieldSelector may be empty.
	FieldSelector string
	// Prepare is called before each list. It returns the path of the resource's group and version, such as /api/v1.
	Prepare func(context.Context) (string, error)
	// Keep says what to keep of an object, if anything, given what was kept of it before. Its error is the object's flaw.
	Keep func(object *O, before V) (value V, kept bool, flaw error)
	// Remember selects the values that Keep is given again in a new list. The rest make room for it. It may be nil.
	Remember func(V) bool
}

// Phase says how far a Mirror can be trusted.
type Phase uint8

const (
	// Syncing is a mirror that is being filled, with no failure so far.
	Syncing Phase = iota
	// Current is a mirror that is whole, and is told of every change.
	Current
	// Failed is a mirror whose last attempt failed. It keeps trying.
	Failed
)

// State is a Mirror's condition at one moment.
type State struct {
	Phase Phase
	// Err is why it has failed. While it is current, Err tells of objects that could not be read in full.
	Err error
}

// Forbidden reports whether we lack the right to list or watch the resource.
func (s State) Forbidden() bool { return StatusOf(s.Err) == http.StatusForbidden }

// Absent reports whether the server has no such resource.
func (s State) Absent() bool { return StatusOf(s.Err) == http.StatusNotFound }

// Mirror is a copy of one resource, which Run keeps up to date.
type Mirror[O Object, V any] struct {
	client   *Client
	resource Resource[O, V]
	seed     maphash.Seed

	// Only Run writes these, so it may read them without the lock.
	mu    sync.RWMutex
	store *store[V]
	state State
	// The state holds from and until these times. It is overdue if a credential plugin hangs, or the process was paused.
	from, until time.Time

	// unheard counts the watches in a row that brought nothing, and ended at once or not at all. It is Run's own.
	unheard int
}

// NewMirror returns a Mirror that is empty until it is run.
func NewMirror[O Object, V any](c *Client, r Resource[O, V]) *Mirror[O, V] {
	return &Mirror[O, V]{client: c, resource: r, seed: maphash.MakeSeed(), store: newStore[V]()}
}

// State returns the mirror's condition now.
func (m *Mirror[O, V]) State() State { return m.Each(nil) }

// Each visits what is kept of every object, if the state that it returns is current.
func (m *Mirror[O, V]) Each(visit func(V)) State {
	m.mu.RLock()
	defer m.mu.RUnlock()
	// By the wall clock too, since the monotonic one stops while a machine sleeps.
	switch now := time.Now(); {
	case m.state.Phase == Failed || m.until.IsZero():
		return m.state
	case now.After(m.until) || now.Round(0).After(m.until):
		return State{Failed, fmt.Errorf("get %s: the request does not end, as when a credential plugin hangs", m.resource.Name)}
	case m.state.Phase == Syncing || now.Before(m.from):
		return State{Phase: Syncing}
	}
	if visit != nil {
		for _, v := range m.store.values {
			visit(v)
		}
	}
	return State{Current, m.store.flaw()}
}

func (m *Mirror[O, V]) locked(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// expect notes that the next step takes no longer than d.
func (m *Mirror[O, V]) expect(d time.Duration) {
	const slack = 5 * time.Second
	m.locked(func() { m.until = time.Now().Add(d + slack) })
}
