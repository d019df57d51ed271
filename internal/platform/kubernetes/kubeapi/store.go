package kubeapi

import (
	"errors"
	"fmt"
	"hash/maphash"
	"path"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxObjects is the most objects of one resource that are kept.
const maxObjects = 1_000_000

var errTooMany = fmt.Errorf("there are more than %d", maxObjects)

// Metadata is the part of an object's metadata that every kind needs.
type Metadata struct {
	Name      string    `json:"name"`
	Namespace string    `json:"namespace"`
	Version   string    `json:"resourceVersion"`
	Created   time.Time `json:"creationTimestamp"`
	// Deleted is zero unless the object is on its way out.
	Deleted time.Time `json:"deletionTimestamp"`
}

// Object is the form in which an object is decoded.
type Object interface{ Meta() Metadata }

// Head gives its metadata to an Object that embeds it.
type Head struct {
	Metadata Metadata `json:"metadata"`
}

// Meta implements Object.
func (h Head) Meta() Metadata { return h.Metadata }

// key stands for an object's name, in less memory. It is seeded, so no user can choose two that collide.
type key uint64

// store holds what is kept of each object of one resource.
type store[V any] struct {
	values map[key]V
	// flaws are of the objects that could not be read in full.
	flaws map[key]error
}

func newStore[V any]() *store[V] { return &store[V]{map[key]V{}, map[key]error{}} }

// change is what one object, as it now is, does to a store.
type change[V any] struct {
	key     key
	version string
	value   V
	kept    bool
	flaw    error
}

func (s *store[V]) apply(c change[V]) error {
	delete(s.flaws, c.key)
	delete(s.values, c.key)
	if c.flaw != nil {
		s.flaws[c.key] = c.flaw
	}
	if c.kept {
		s.values[c.key] = c.value
	}
	if max(len(s.values), len(s.flaws)) > maxObjects {
		return errTooMany
	}
	return nil
}

// only returns a store with some of the values.
func (s *store[V]) only(wanted func(V) bool) *store[V] {
	some := newStore[V]()
	for k, v := range s.values {
		if wanted != nil && wanted(v) {
			some.values[k] = v
		}
	}
	return some
}

// flaw names one of the objects that could not be read, and counts the rest.
func (s *store[V]) flaw() error {
	for _, err := range s.flaws {
		if len(s.flaws) > 1 {
			return fmt.Errorf("%w, and %d more cannot be read", err, len(s.flaws)-1)
		}
		return err
	}
	return nil
}

func (m *Mirror[O, V]) keyOf(meta Metadata) key {
	return key(maphash.Comparable(m.seed, [2]string{meta.Namespace, meta.Name}))
}

// gone returns the change of an object that was deleted.
func (m *Mirror[O, V]) gone(raw jsontext.Value) (change[V], error) {
	var head Head
	err := json.Unmarshal(raw, &head, lenient)
	return change[V]{key: m.keyOf(head.Metadata), version: head.Metadata.Version}, err
}

// present returns the change of an object that exists. It fails only if the object cannot even be named.
func (m *Mirror[O, V]) present(raw jsontext.Value) (c change[V], err error) {
	var object O
	c.flaw = json.Unmarshal(raw, &object, lenient)
	meta := object.Meta()
	if c.flaw != nil {
		var head Head
		err, meta = json.Unmarshal(raw, &head, lenient), head.Metadata
	}
	if err != nil || meta.Name == "" {
		return c, errors.Join(errors.New("an object has no name"), err)
	}
	if c.key, c.version = m.keyOf(meta), meta.Version; c.flaw == nil {
		c.value, c.kept, c.flaw = m.resource.Keep(&object, m.store.values[c.key])
	}
	if c.flaw != nil {
		c.flaw = fmt.Errorf("%s %.320q: %w", m.resource.Name, path.Join(meta.Namespace, meta.Name), c.flaw)
	}
	return c, nil
}
