package passwd

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestPasswd(t *testing.T) {
	host := pt.WriteTree(t, map[string]string{"etc/passwd": "root:x:0:0::/root:/bin/sh\n+\ntoor:x:0:0::/:\nalice:x:1000:1000::/home/alice:/bin/sh"})
	subjects := pt.About("a", "b", "c")
	for i, uid := range []uint32{0, 1000, 7} {
		subjects[i].OwnerUID = measure.Some(uid)
	}
	pt.Check(t, "answers", pt.Answers(t, passwd{host}.ask, subjects), []*platform.Facts{{Names: platform.Names{User: "root"}}, {Names: platform.Names{User: "alice"}}, {}})
}
