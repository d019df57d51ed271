// Package ending has the names in the log record of a container that has ended. Its resource is the container's,
// its time is the last at which the container was seen, and its observed time is when it was missed.
// An attribute whose value is unknown is left out.
package ending

import "cmp"

// Event is the record's event name, and also its body, since some backends drop the name.
const Event = "headroom.container.end"

// Is reports whether a log record is an ending, by its body if it has no event name.
func Is(eventName, body string) bool { return cmp.Or(eventName, body) == Event }

// The record's attributes. Times are doubles in seconds, and sizes are integers in bytes.
const (
	Duration = "headroom.end.duration"
	// Watched is the part of Duration in which this collector ran.
	Watched = "headroom.end.watched"
	// Final is true if the last reading was of a cgroup with no process, so that no use came after it.
	Final = "headroom.end.final"

	CPUTime = "headroom.end.cpu.time"
	GPUTime = "headroom.end.gpu.time"

	// MemoryPeak includes page cache. WorkingSetPeak leaves out what is inactive, and is the highest that a scrape saw.
	MemoryPeak     = "headroom.end.memory.peak"
	WorkingSetPeak = "headroom.end.memory.working_set_peak"
	MemoryLimit    = "headroom.end.memory.limit"
	GPUMemoryPeak  = "headroom.end.gpu.memory_peak"

	OOMKills = "headroom.end.oom_kills"
	// OOMSuspected is there, and true, if a kill that no counter explains may have been this container's.
	OOMSuspected = "headroom.end.oom_suspected"
)

// Grant has the names of the attributes, all doubles, that compare the use of one resource type with its grant.
type Grant struct {
	// Allocated is the last grant, in the type's unit.
	Allocated string
	// AllocatedTime and UsedTime are in that unit times seconds, over the time in which both were known.
	AllocatedTime, UsedTime string
	// Efficiency is from 0 to 1: UsedTime over AllocatedTime, or for memory WorkingSetPeak over Allocated, unless memory ran out.
	Efficiency string
}

// GrantOf returns the names for cpu, vcore, memory or gpu.
func GrantOf(resourceType string) Grant {
	prefix := "headroom.end." + resourceType
	return Grant{prefix + ".allocated", prefix + ".allocated_time", prefix + ".used_time", prefix + ".efficiency"}
}
