// Package passwd names a container's owner from the host's own file. It asks no directory service.
package passwd

import (
	"context"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// Source returns the source, which covers every container whose path has a user id.
func Source(host platform.Host) platform.Source {
	return platform.Source{
		Name: "passwd", Remedy: platform.RepairFile, Ask: passwd{host.Files}.ask,
		Covers: func(id *platform.Identity) bool { return id.OwnerUID.Known() },
	}
}

type passwd struct{ host fetch.Root }

func (p passwd) ask(_ context.Context, subjects []platform.Subject) error {
	var errs fetch.FileErrors
	data, err := fetch.ReadFile(p.host.Path("etc/passwd"))
	if !errs.OK(err) {
		return errs.First
	}
	users := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && users[fields[2]] == "" {
			users[fields[2]] = fields[0]
		}
	}
	for i, s := range subjects {
		subjects[i].Answer = &platform.Facts{Names: platform.Names{User: users[s.Owner()]}}
	}
	return nil
}
