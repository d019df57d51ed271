//go:build inside

package inside_test

import (
	"os"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestChangesShowWithoutInotify(t *testing.T) {
	for setting, value := range map[string]string{"max_user_instances": "0", "max_user_watches": "8"} {
		t.Run(setting, func(t *testing.T) {
			path := "/proc/sys/fs/inotify/" + setting
			usual, err := os.ReadFile(path)
			harness.Must(t, err)
			harness.Must(t, os.WriteFile(path, []byte(value), 0))
			t.Cleanup(func() { harness.Must(t, os.WriteFile(path, usual, 0)) })

			cg := harness.NewCgroups(t)
			cg.Make("docker")
			collector, sink := scrape(t)
			collector.WaitLog(t, "fs.inotify.max_user_watches")
			sink.Fresh(t)
			group := "docker/" + harness.NewID()
			cg.Make(group)
			_, stop := cg.Run(group, "exec sleep 1000")
			for _, quota := range []float64{0.5, 0.25} {
				cg.SetQuota(group, quota, 100*time.Millisecond)
				sink.Fresh(t).Want(t, quota, "headroom.container.limit", byType, "cpu")
			}
			stop()
			cg.Remove(group)
			sink.Fresh(t).WantNone(t, "container.cpu.time")
		})
	}
}
