package headroomreceiver

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// untidyHost is a case in testdata/hosts.json, where <word> stands for a container id and "64Mi" for a number.
type untidyHost struct {
	Name string
	// Base is a recorded host with 4 CPUs and no containers.
	Base string
	// Groups has, for each path, the group's own use and the text of any of its files.
	Groups map[string]map[string]json.RawMessage
	// Meminfo is added to the host's, and Outside is busy CPUs that no cgroup shows.
	Meminfo map[string]amount
	Outside float64
	// Files are written last. "-> target" makes a link, and "+text" appends.
	Files  map[string]string
	Mocks  schedulers
	Expect []expected
	// Then replaces the groups and the mocks under the running receiver.
	Then *untidyHost
}

// amount is a number, or a size such as "64Mi".
type amount struct {
	value  float64
	isSize bool
}

func (a *amount) UnmarshalJSON(b []byte) (err error) {
	number, isSize := strings.CutSuffix(strings.Trim(string(b), `"`), "Mi")
	if a.value, err = strconv.ParseFloat(number, 64); isSize {
		a.value, a.isSize = a.value*mebibyte, true
	}
	return err
}

// expected is the sum of some points, a text in the log, or a choice of checks.
type expected struct {
	Metric, Type string
	Where        map[string]string
	// Want is an amount, null for no point, or a list of those to choose from.
	Want   json.RawMessage
	Within amount
	Says   string
	Either []expected
}

func decode[T any](t *testing.T, raw json.RawMessage) (v T) {
	t.Helper()
	if err := json.Unmarshal(raw, &v); err != nil && raw != nil {
		t.Fatal(err)
	}
	return v
}

// miss returns what is wrong, or nothing.
func (e expected) miss(t *testing.T, points metricstest.Points, log string) string {
	switch {
	case len(e.Either) > 0 && slices.ContainsFunc(e.Either, func(choice expected) bool { return choice.miss(t, points, log) == "" }):
		return ""
	case len(e.Either) > 0:
		return e.Either[0].miss(t, points, log)
	case e.Says != "" && !strings.Contains(log, e.Says):
		return "the log does not say " + e.Says
	case e.Says != "":
		return ""
	}
	if e.Type != "" {
		points = points.Select("", byType, e.Type)
	}
	for key, value := range e.Where {
		points = points.Select("", key, value)
	}
	points = slices.DeleteFunc(slices.Clone(points), func(p metricstest.Point) bool {
		ok, _ := path.Match(e.Metric, p.Name)
		return !ok
	})
	for _, want := range decode[[]*amount](t, []byte("["+strings.Trim(string(e.Want), "[]")+"]")) {
		if want == nil && len(points) == 0 || want != nil && len(points) > 0 && math.Abs(points.Sum()-want.value) <= max(e.Within.value, 1e-6) {
			return ""
		}
	}
	return fmt.Sprintf("%s %s %v: want %s, got:\n%s", e.Metric, e.Type, e.Where, e.Want, points)
}

func (c *untidyHost) show(t *testing.T, scene *recording.Scene, elapsed time.Duration) {
	groups := map[string]recording.Group{}
	for name, fields := range c.Groups {
		g := recording.Group{
			Memory: decode[amount](t, fields["memory"]).value, Cache: decode[amount](t, fields["cache"]).value, Seconds: decode[float64](t, fields["seconds"]),
			Empty: decode[bool](t, fields["empty"]), Only: decode[[]string](t, fields["only"]), Files: map[string]string{},
		}
		if fields["seconds"] == nil && !g.Empty {
			g.Seconds = 5
		}
		g.Seconds += decode[float64](t, fields["busy"]) * elapsed.Seconds()
		for file, text := range fields {
			if strings.Contains(file, ".") {
				g.Files[file] = decode[string](t, text)
			}
		}
		groups[name] = g
	}
	outside := recording.Outside{Seconds: c.Outside * elapsed.Seconds(), Meminfo: map[string]float64{}}
	for key, more := range c.Meminfo {
		if outside.Meminfo[key] = more.value; more.isSize {
			outside.Meminfo[key] /= 1024
		}
	}
	scene.Show(groups, outside)
}

func (c *untidyHost) writeFiles(h *recording.Host) {
	for name, text := range c.Files {
		if more, ok := strings.CutPrefix(text, "+"); ok {
			text = h.Read(name) + more
		}
		h.Write(name, text+"\n")
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			h.Remove(name)
			h.Link(name, target)
		}
	}
}

func TestUntidyHosts(t *testing.T) {
	text, err := os.ReadFile("testdata/hosts.json")
	if err != nil {
		t.Fatal(err)
	}
	text = regexp.MustCompile(`<\w+>`).ReplaceAllFunc(text, func(word []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(word)) })
	for _, c := range decode[[]untidyHost](t, text) {
		t.Run(c.Name, func(t *testing.T) {
			h := recording.Unpack(t, cmp.Or(c.Base, "v2-systemd"))
			h.Advance()
			scene := recording.NewScene(h)
			settings, setMocks := c.Mocks.start(t)
			c.writeFiles(h)
			// The servers are outside the bubble, whose clock stands still while it waits for them.
			synctest.Test(t, func(t *testing.T) {
				r, began := newRig(t, h.Root, settings), time.Now()
				for stage := &c; stage != nil; stage = stage.Then {
					setMocks(stage.Mocks)
					for scrape := range 7 {
						time.Sleep(interval)
						stage.show(t, scene, time.Since(began))
						points := r.scrape()
						// Rates need a second scrape, and a scheduler is asked again within 30 s.
						if scrape >= 1 && stage == &c || scrape >= 4 {
							stage.check(t, points, fmt.Sprint(r.logs.All()))
						}
					}
				}
			})
		})
	}
}

func (c *untidyHost) check(t *testing.T, points metricstest.Points, log string) {
	for _, e := range c.Expect {
		if miss := e.miss(t, points, log); miss != "" {
			t.Fatal(miss)
		}
	}
	points.WantNone(t, "headroom.source.status", "headroom.source.state", "failing")
	for node, parts := range map[string]metricstest.Points{
		"allocated cpu": points.Select(containerAllocated, byType, "cpu"), "allocated memory": points.Select(containerAllocated, byType, "memory"),
		"used cpu": points.Select("container.cpu.usage"), "used memory": points.Select("container.memory.working_set"),
	} {
		metric, resourceType, _ := strings.Cut(node, " ")
		if sum := points.Select("headroom.node."+metric, byType, resourceType).Sum(); math.Abs(sum-parts.Sum()) > 1e-6 {
			t.Fatalf("the node's %s is %v, which is not the sum of:\n%s", node, sum, parts)
		}
	}
}
