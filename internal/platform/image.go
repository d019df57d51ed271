package platform

import "strings"

// SplitImage takes a reference such as registry:5000/team/app:1.2@sha256:… apart. The tag is empty if the reference gives none.
func SplitImage(reference string) (name, tag string) {
	name, _, _ = strings.Cut(reference, "@")
	colon := strings.LastIndexByte(name, ':')
	// A colon before a slash is a registry's port, and Docker names an image that has lost its tag by its id.
	if colon <= 0 || strings.Contains(name[colon:], "/") || name[:colon] == "sha256" {
		return name, ""
	}
	return name[:colon], name[colon+1:]
}
