package hostfs

import (
	"bytes"
	"slices"

	"github.com/moby/sys/mountinfo"
)

// maxMountinfo leaves room for 100,000 mounts, the kernel's default limit.
const maxMountinfo = 32 << 20

// Mounts returns the mounts in a mountinfo file that have one of the file system types.
func Mounts(path string, types ...string) ([]*mountinfo.Info, error) {
	b, err := ReadFile(path, maxMountinfo)
	return parseMounts(b, types), err
}

// parseMounts gives the library one line at a time, since it would give up on them all for one that it refuses.
func parseMounts(b []byte, types []string) (mounts []*mountinfo.Info) {
	for line := range bytes.Lines(b) {
		if slices.ContainsFunc(types, func(name string) bool { return bytes.Contains(line, []byte(name)) }) {
			parsed, _ := mountinfo.GetMountsFromReader(bytes.NewReader(line), mountinfo.FSTypeFilter(types...))
			mounts = append(mounts, parsed...)
		}
	}
	return mounts
}
