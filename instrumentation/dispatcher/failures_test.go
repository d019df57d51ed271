package dispatcher_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

type typedError string

func (typedError) Error() string       { return "text that no series shows" }
func (e typedError) ErrorType() string { return string(e) }

func TestAFailureIsStillOneEvent(t *testing.T) {
	m, reader := newMonitor(t)
	m.Begin("bind").EndWithError(nil)
	m.RecordError("bind", nil)
	expect(t, reader, "failures ", values{})

	work := m.Begin("bind")
	work.EndWithError(typedError("conflict"))
	work.EndWithError(typedError("second end"))
	for range dispatcher.FromChannel(t.Context(), m, filled("a"), nil) {
		m.RecordError("", typedError("conflict"))
		break
	}
	expect(t, reader, "failures conflict ", values{"d bind": 1, "d default": 1})
	expect(t, reader, "events d ", values{"bind": 2, "default": 1})
	if s := m.Snapshot(); s.Failures != 2 || s.Events != 3 {
		t.Errorf("%d failures in %d events, want 2 in 3", s.Failures, s.Events)
	}
}

func TestErrorTypes(t *testing.T) {
	path := &fs.PathError{Op: "open", Path: "/home/someone", Err: io.EOF}
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, dialErr := new(net.Dialer).DialContext(expired, "tcp", "127.0.0.1:0")
	for _, tt := range []struct {
		err  error
		want string
	}{
		{errors.New("job 17 failed"), "*errors.errorString"},
		{path, "*fs.PathError"},
		{fmt.Errorf("job 17: %w", errors.Join(path, io.EOF)), "*fs.PathError"},
		{fmt.Errorf("%w, then %w", path, io.EOF), "*fs.PathError"},
		{(*fs.PathError)(nil), "*fs.PathError"},
		{&fs.PathError{Err: typedError("quota")}, "quota"},
		{typedError(""), "dispatcher_test.typedError"},
		{fmt.Errorf("bind: %w", context.DeadlineExceeded), "deadline_exceeded"},
		{dialErr, "deadline_exceeded"},
		{&fs.PathError{Err: context.Canceled}, "canceled"},
		{fmt.Errorf("read: %w", io.ErrUnexpectedEOF), "truncated"},
		{typedError("\xff"), "_OTHER"},
		{typedError(strings.Repeat("x", 257)), "_OTHER"},
	} {
		m, reader := newMonitor(t, dispatcher.WithErrorType(func(err error) string {
			if _, isPath := err.(*fs.PathError); !isPath && errors.Is(err, io.ErrUnexpectedEOF) { //nolint:errorlint // one of them is nil
				return "truncated"
			}
			return ""
		}))
		m.Begin("a").EndWithError(tt.err)
		expect(t, reader, "failures ", values{tt.want + " d a": 1})
	}
}

func TestErrorTypesAreCapped(t *testing.T) {
	m, reader := newMonitor(t, dispatcher.WithMaxErrorTypes(2))
	for _, name := range []string{"_OTHER", "x", "y", "z", "x", "w"} {
		m.Begin("a").EndWithError(typedError(name))
	}
	m.Begin("b").EndWithError(typedError("y"))
	expect(t, reader, "failures ", values{"x d a": 2, "y d a": 1, "_OTHER d a": 3, "y d b": 1})
}

func TestTheDefaultBoundsFitOpenTelemetrysCardinalityLimit(t *testing.T) {
	m, reader := newMonitor(t)
	for i := range 200 * 200 {
		m.RecordError(fmt.Sprint(i/200), typedError(fmt.Sprint(i%200)))
	}
	if got := len(reader.Values().Under("headroom.dispatcher.failures ")); got != 101*17 {
		t.Errorf("%d series, want %d, which is under 2,000", got, 101*17)
	}
}
