package podman

import (
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestPodmanFiles(t *testing.T) {
	stored := func(id, name string) string {
		return `[{"id":"` + id + `","names":["` + name + `"],"metadata":"{\"image-name\":\"bb:1\"}"}]`
	}
	conmon := func(id, name string) string {
		return strings.Join([]string{"/usr/bin/conmon", "-c", id, "-b", "/scratch/overlay-containers/" + id + "/userdata", "-n", name, ""}, "\x00")
	}
	subjects := pt.About(pt.HexID("a"), pt.HexID("b"), pt.HexID("c"), pt.HexID("d"), pt.HexID("e"))
	subjects[3].OwnerUID = measure.Some[uint32](1000)
	host := pt.WriteTree(t, map[string]string{
		"var/lib/containers/storage/overlay-containers/volatile-containers.json": stored(pt.HexID("a"), "rm"),

		"proc/10/comm": "conmon\n", "proc/10/cmdline": conmon(pt.HexID("b"), "moved"),
		"scratch/overlay-containers/containers.json": stored(pt.HexID("b"), "moved"),
		"proc/11/comm": "conmon\n", "proc/11/cmdline": conmon(pt.HexID("c"), "unreadable-store"),
		"home/alice/.local/share/containers/storage/overlay-containers/containers.json": stored(pt.HexID("d"), "rootless"),
		"proc/12/comm": "grep\n", "proc/12/cmdline": conmon(pt.HexID("e"), "not-conmon"),
		"proc/13/comm": "conmon\n", "proc/13/cmdline": "conmon\x00-c",
	})
	pt.Check(t, "answers", pt.Answers(t, podmanFiles{host}.ask, subjects), []*platform.Facts{
		{Names: platform.Names{Container: "rm", Image: "bb:1"}},
		{Names: platform.Names{Container: "moved", Image: "bb:1"}},
		pt.Named("unreadable-store"),
		{Names: platform.Names{Container: "rootless", Image: "bb:1"}},
		nil,
	})
}

func TestOnlyRootOrTheOwnerNamesAPodmanContainer(t *testing.T) {
	const alice, bob = 61000, 61001
	rootful, hers := pt.About("a")[0], pt.About("a")[0]
	hers.OwnerUID = measure.Some[uint32](alice)
	pt.Check(t, "trust", []bool{trusted(0, hers), trusted(alice, hers), trusted(bob, hers), trusted(alice, rootful)}, []bool{true, true, false, false})
}

func TestInfra(t *testing.T) {
	pt.Check(t, "infra", []bool{
		isInfra(&platform.Names{Container: "0123456789ab-infra"}), isInfra(&platform.Names{Container: "shop-infra", Image: "localhost/podman-pause:4"}),
		isInfra(&platform.Names{Container: "shop-infra", Image: "postgres"}), isInfra(&platform.Names{Container: "shop-infra"}),
	}, []bool{true, true, false, false})
}
