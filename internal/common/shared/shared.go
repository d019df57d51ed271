// Package shared lets one component serve the pipelines of several signals. The collector
// calls a factory once for each signal, with the same configuration, and starts and stops each result.
package shared

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"
)

// Components holds those of one factory that are made and not yet started. The zero value is ready.
type Components[T component.Component] struct {
	mu       sync.Mutex
	byConfig map[component.Config]*state[T]
}

type state[T component.Component] struct {
	component T
	signals   map[pipeline.Signal]bool
	started   int
	stopped   bool
}

// Member is one signal's hold on a component. The component starts with its last member and stops
// with its first, so that it runs only while all its pipelines do.
type Member[T component.Component] struct {
	of     *Components[T]
	config component.Config
	state  *state[T]
}

// Join returns a member of the component that was made for config, a pointer, and another signal. If there is none, it calls create.
func (c *Components[T]) Join(config component.Config, signal pipeline.Signal, create func() (T, error)) (*Member[T], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.byConfig[config]
	if s == nil || s.signals[signal] {
		made, err := create()
		if err != nil {
			return nil, err
		}
		if s = (&state[T]{component: made, signals: map[pipeline.Signal]bool{}}); c.byConfig == nil {
			c.byConfig = map[component.Config]*state[T]{}
		}
		c.byConfig[config] = s
	}
	s.signals[signal] = true
	return &Member[T]{c, config, s}, nil
}

// Component returns what the members share.
func (m *Member[T]) Component() T { return m.state.component }

// Start starts the component if no other member is still to start.
func (m *Member[T]) Start(ctx context.Context, host component.Host) error {
	if m.update(func(s *state[T]) bool { s.started++; return s.started == len(s.signals) }) {
		return m.state.component.Start(ctx, host)
	}
	return nil
}

// Shutdown stops the component, unless another member has.
func (m *Member[T]) Shutdown(ctx context.Context) error {
	if m.update(func(s *state[T]) (first bool) { first, s.stopped = !s.stopped, true; return first }) {
		return m.state.component.Shutdown(ctx)
	}
	return nil
}

// update also closes the component to new members, so that a reload starts afresh.
func (m *Member[T]) update(change func(*state[T]) bool) bool {
	m.of.mu.Lock()
	defer m.of.mu.Unlock()
	if m.of.byConfig[m.config] == m.state {
		delete(m.of.byConfig, m.config)
	}
	return change(m.state)
}
