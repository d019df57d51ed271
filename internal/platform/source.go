package platform

import (
	"context"
	"slices"
	"time"
)

// Source is one place to learn about containers.
type Source struct {
	Name   string // adjacent sources with one name are reported as one
	Remedy string
	// Ask sets the answer of each subject that it knows. Answers count even if it fails.
	Ask func(ctx context.Context, subjects []Subject) error
	// Covers picks the containers to ask about. If nil, they are those of the source's own platform.
	Covers func(*Identity) bool

	Remote     bool          // needs a connection or a subprocess, so the configuration asked for it
	Joins      bool          // finds containers by the names that other sources give
	GrantsOnly bool          // gives no names, so no container is withheld for it
	Batch      int           // the most subjects in one call; 0 for no limit
	Refresh    time.Duration // how often complete answers are renewed; 0 for never
}

// RepairFile is the remedy of a source that reads files.
const RepairFile = "repair or remove the file that the log names"

// Subject is a container that a source is asked about.
type Subject struct {
	Identity
	Known  Names // what the other sources say, if this one joins
	Answer *Facts
}

// Unanswered reports whether s has no answer yet.
func Unanswered(s Subject) bool { return s.Answer == nil }

// IndexOfID finds the subject with an id, or returns -1.
func IndexOfID(subjects []Subject, id string) int {
	return slices.IndexFunc(subjects, func(s Subject) bool { return s.ID == id })
}
