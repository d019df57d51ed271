package dispatcher

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
	"github.com/otel-headroom/headroom/semconv"
)

// RecordError counts an event as a failure, unless err is nil. It is for the
// body of a loop over [FromChannel] or [FromQueue], which has no [Work].
//
// The failure's error.type is the first of these that applies:
//
//   - what the function given to [WithErrorType] returns
//   - what the method ErrorType() string returns, of err or an error that it wraps
//   - "deadline_exceeded" or "canceled", for those errors of a context
//   - the Go type of err, such as "*net.OpError", past any wrapping by fmt.Errorf or errors.Join
//
// An error's text is never used. Of several errors that are joined, the first counts.
func (m *Monitor) RecordError(eventType string, err error) {
	if err != nil && !m.inert() {
		m.failures.add(m.EventType(eventType), err)
	}
}

// failures counts the events that failed.
type failures struct {
	typeOf func(error) string // may be nil

	mu     sync.Mutex
	names  map[string]string // the error types that have series, each to a copy of itself
	most   int               // of those
	counts map[failure]int64
}

type failure struct {
	eventType *EventType
	errorType string
}

// errPanicked stands for a loop's body that did not return.
var errPanicked = errors.New("panic")

func (f *failures) add(t *EventType, err error) {
	if err == nil {
		return
	}
	name := f.errorType(err)
	f.mu.Lock()
	defer f.mu.Unlock()
	own, known := f.names[name]
	if !known {
		if own = semconv.ErrorTypeOther; name != own && len(f.names) < f.most && series.Labels(name) {
			own = strings.Clone(name)
			f.names[own] = own
		}
	}
	f.counts[failure{t, own}]++
}

func (f *failures) read() map[failure]int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.counts)
}

// errorType walks the chain itself, because errors.As allocates.
//
//nolint:errorlint // each link is looked at in turn
func (f *failures) errorType(err error) (name string) {
	if err == errPanicked {
		return "panic"
	}
	if f.typeOf != nil {
		if given := f.typeOf(err); given != "" {
			return given
		}
	}
	for ; err != nil; err = firstWrapped(err) {
		v := reflect.ValueOf(err)
		if name == "" || strings.HasPrefix(name, "*fmt.") || name == "*errors.joinError" {
			name = v.Type().String()
		}
		if v.Kind() == reflect.Pointer && v.IsNil() { // its methods may panic
			break
		}
		if typed, ok := err.(interface{ ErrorType() string }); ok && typed.ErrorType() != "" {
			return typed.ErrorType()
		}
		equal, _ := err.(interface{ Is(error) bool }) // as package net's have
		switch {
		case err == context.DeadlineExceeded || equal != nil && equal.Is(context.DeadlineExceeded):
			return "deadline_exceeded"
		case err == context.Canceled || equal != nil && equal.Is(context.Canceled):
			return "canceled"
		}
	}
	return name
}

func firstWrapped(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		if errs := joined.Unwrap(); len(errs) > 0 {
			return errs[0]
		}
	}
	return errors.Unwrap(err)
}
