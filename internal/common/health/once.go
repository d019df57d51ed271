package health

import "sync"

// Once keeps a message from being logged twice. The zero Once is ready, and safe for concurrent use.
type Once struct{ said sync.Map }

// First reports whether it is asked about subject for the first time.
func (o *Once) First(subject string) bool {
	_, said := o.said.LoadOrStore(subject, nil)
	return !said
}

// Began reports whether a condition holds that did not when last asked about.
func (o *Once) Began(subject string, holds bool) bool {
	if !holds {
		o.said.Delete(subject)
	}
	return holds && o.First(subject)
}
