package cgroup

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/linux/block"
)

func FuzzDisks(f *testing.F) {
	for _, seed := range []string{"8:0 rbytes=1 wbytes=2 rios=3 wios=4\n8:0 9:1 wios=1", "8:0 Read 1\n8:0 Write 2\nTotal 3\n", "rbytes=1", "4294967296:0 Read 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var v1, v2 Reader
		for r, err := range map[*Reader]error{&v1: v1.parseBlkio([]byte(text), 2), &v2: v2.parseIOStat([]byte(text))} {
			seen := map[block.Number]bool{}
			for _, use := range r.disks {
				if err == nil && seen[use.Device] || r == &v1 && use.BytesRead.Known() {
					t.Errorf("%q gave %+v", text, r.disks)
				}
				seen[use.Device] = true
			}
		}
	})
}
