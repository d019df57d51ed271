// Package custom makes containers of the cgroups that a user's patterns match.
package custom

import (
	"regexp"

	"github.com/otel-headroom/headroom/internal/platform"
)

// New returns the platform. A container's id is the submatch named "id", or else its path's last element.
func New(patterns []*regexp.Regexp) platform.Platform {
	return platform.Platform{Runtime: "custom", ReusesIDs: true, Persists: true, Match: func(p platform.Place) (platform.Identity, bool) {
		for _, pattern := range patterns {
			if m := pattern.FindStringSubmatch(p.Path); m != nil {
				if i := pattern.SubexpIndex("id"); i >= 0 && m[i] != "" {
					return platform.Identity{ID: m[i]}, true
				}
				return platform.Identity{ID: p.Name}, true
			}
		}
		return platform.Identity{}, false
	}}
}
