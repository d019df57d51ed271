// Package health holds the state of a source, and what has been logged about it.
package health

import (
	"slices"
	"strings"
)

// State is a value of headroom.source.state.
type State string

// The states of a source.
const (
	OK          State = "ok"
	Unavailable State = "unavailable" // it is not there to be read
	Failing     State = "failing"
)

// Status is the present state of one source of readings.
type Status struct {
	Source string
	State  State
	// Remedy becomes a label, so it is a fixed text and never an error's.
	Remedy string
	// Err is the cause of a failure, for the log.
	Err error
}

// Of returns the status of a source whose last attempt ended with err.
func Of(source string, err error, remedy string) Status {
	if err != nil {
		return Status{source, Failing, remedy, err}
	}
	return Status{Source: source, State: OK}
}

// JoinRemedies makes one remedy of several, of which any may be empty or repeat the one before.
func JoinRemedies(remedies ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(slices.Clone(remedies), func(r string) bool { return r == "" })), "; ")
}
