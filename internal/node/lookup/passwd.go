package lookup

import (
	"context"
	"strings"
)

// passwd names a container's owner from the host's own file. It asks no directory service.
type passwd struct{ host hostFiles }

func (p passwd) ask(_ context.Context, subjects []subject) error {
	var errs fileErrors
	data, err := readFile(p.host.path("etc/passwd"))
	if !errs.ok(err) {
		return errs.first
	}
	users := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && users[fields[2]] == "" {
			users[fields[2]] = fields[0]
		}
	}
	for i, s := range subjects {
		subjects[i].answer = &facts{Names: Names{User: users[pathNames(s.Identity).UserID]}}
	}
	return nil
}
