package capacity

import (
	"errors"
	"fmt"
)

// Errors for a reference to something the Tracker has not been told about, or
// that has been removed. Test for them with [errors.Is].
var (
	ErrUnknownQueue = errors.New("unknown queue")
	ErrUnknownNode  = errors.New("unknown node")
)

var (
	errNoID   = errors.New("ID is empty")
	errNoPath = errors.New(`the path is empty, want one below the root, such as "root.a"`)
	errTwice  = errors.New("listed twice")
)

// about puts a subject before err, or before each of the errors joined in it.
// It returns nil for nil.
func about(err error, subject string) error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Errorf("%s: %w", subject, err)
	}
	var errs []error
	for _, e := range joined.Unwrap() {
		errs = append(errs, about(e, subject))
	}
	return errors.Join(errs...)
}

// aboutID is [about] for a subject such as `node "n1"`.
func aboutID(err error, noun, id string) error {
	if err == nil {
		return nil
	}
	return about(err, fmt.Sprintf("%s %q", noun, id))
}
