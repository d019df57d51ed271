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
	// List replaces Ask for a scheduler that tells of all that it holds in one reply. It also returns,
	// with their answers, those that are held and were not asked about. It is called even with no subjects.
	List func(ctx context.Context, subjects []Subject) (unasked []Subject, err error)
	// Covers picks the containers to ask about. If nil, they are those of the source's own platform.
	Covers func(*Identity) bool

	Remote     bool          // needs a connection or a subprocess, so the configuration asked for it
	Joins      bool          // finds containers by the names that other sources give
	GrantsOnly bool          // gives no names, so no container is withheld for it
	Holders    bool          // is asked about holders too
	Together   bool          // compares subjects, so each call has all that are still open
	Judges     bool          // is asked again when its Standing and the container's processes disagree
	Batch      int           // the most subjects in one call; 0 for no limit
	Refresh    time.Duration // how often complete answers are renewed; 0 for never
}

// Call calls Ask or List.
func (s *Source) Call(ctx context.Context, subjects []Subject) (unasked []Subject, err error) {
	if s.List != nil {
		return s.List(ctx, subjects)
	}
	return nil, s.Ask(ctx, subjects)
}

// RepairFile is the remedy of a source that reads files.
const RepairFile = "repair or remove the file that the log names"

// Subject is a container or holder that a source is asked about.
type Subject struct {
	Identity
	Cgroup Cgroup
	Vacant bool   // it has no process
	Known  Names  // what the other sources say, if this one joins
	Last   *Facts // what this source last said of this incarnation, or nil
	Answer *Facts
	// Containers are the ids of the containers of a holder that was not asked about.
	Containers []string
}

// Unanswered reports whether s has no answer yet.
func Unanswered(s Subject) bool { return s.Answer == nil }

// IndexOfID finds the subject with an id, or returns -1.
func IndexOfID(subjects []Subject, id string) int {
	return slices.IndexFunc(subjects, func(s Subject) bool { return s.ID == id })
}
