package statusexporter

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

func submatches(pattern, text string) []string {
	return lines(regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1), func(m []string) string { return html.UnescapeString(m[1]) })
}

func (r rig) found(t *testing.T, query string) []string {
	return submatches(`data-container="([^"]*)"`, r.get(t, "/?q="+url.QueryEscape(query)))
}

func TestSearch(t *testing.T) {
	r := newRig(
		task("a17", "container.name=Éclair.*(x", 1, 1),
		task("s", "container.runtime.name=slurm .job.id=7 .job.array_id=2_9 .job.name=fold user.name=alice .job.account=physics q=long", 1, 1),
		task("k", "k8s.container.name=api"+inPod, 1, 1),
		"@ host.name=gpu-01 container.id=g user.name=alice\n.container.limit 1 r=cpu",
	)
	for query, want := range map[string][]string{
		"alice": {"s", "g"}, "  ALICE \t gpu-0 ": {"g"}, "alice shop": nil, "physics": {"s"}, "long": {"s"}, "2_9": {"s"}, "fold": {"s"},
		"shop": {"k"}, "web/api": {"k"}, podUID: {"k"}, "éCLAIR": {"a17"}, ".*(": {"a17"}, "f.ld": nil, "foldalice": nil,
		"7": {"s", "k", "a17"},
	} {
		assert.Equal(t, want, r.found(t, query), query)
	}
	assert.Contains(t, r.text(t, "/?q=nobody"), "Nothing matches “nobody”")
	assert.Contains(t, r.text(t, "/?q=+"), "Hosts reporting")
	assert.Contains(t, r.text(t, "/?q="+strings.Repeat("é", 1000)), "Nothing matches")
	assert.Contains(t, r.text(t, "/?q="+strings.Repeat("é", 1001)), "The search is too long: it has 1,001 characters, and may have 1,000.")
	assert.NotContains(t, r.get(t, "/?q=%22%3E%3Cevil%3E"), "<evil")

	for i := range 50 {
		r.send(task(fmt.Sprint("c", i), "user.name=many", 1, 1))
	}
	assert.Len(t, r.found(t, "many"), 40)
	assert.Contains(t, r.text(t, "/?q=many"), "10 more not shown")
	assert.NotContains(t, r.text(t, "/?q=many&more="), "more not shown")
}

func TestOneContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const job = `@ host.name=a container.id=3 container.runtime.name=slurm .job.id=3 .job.array_id=2_7 user.name=alice
			container.cpu.usage 0.5
			.container.allocated 2 r=cpu
			container.memory.working_set 1024
			.container.allocated 4096 r=memory
			.container.limit 8192 r=memory
			.container.oom_kills 1 delta
			.container.cpu.throttled.time %d start=1
			`
		r := newRig(node("a", "x", 8, 2, 1) + fmt.Sprintf(job, 10))
		r.every(interval, 1, node("a", "x", 8, 2, 1)+fmt.Sprintf(job, 12)+task("new", "", -1, -1)+"container.memory.working_set 1")
		assert.Contains(t, r.text(t, "/?host=a&container=3"), "2_7 slurm 2_7 alice Resource Granted Used Limit "+
			"CPU 1.5 CPU idle 2 0.5 none Memory 3 KiB idle 4 KiB 1 KiB 8 KiB OOM kills 2 throttled 0.2 s each second host a user alice array task 2_7 job id 3")
		assert.Contains(t, r.text(t, "/?host=a&container=new"), "CPU N/A N/A N/A Memory N/A 1 B none OOM kills N/A throttled N/A")
		assert.NotContains(t, r.text(t, "/"), "slurm 3")
		assert.Empty(t, r.notices())
	})
	assert.Contains(t, newRig(task("c", "", 1, 1)).text(t, "/?container=c"), "CPU 1 1 N/A", "no limit is sent, so the metric may be off")
	assert.Contains(t, newRig(gpuHost).text(t, "/?host=a&container=1"), "GPU 0.2 GPU idle 1 0.8 N/A OOM kills N/A throttled N/A GPU 10 80% busy, 9 B of memory")
}

func TestEveryLinkKeepsLongListsAndLeadsToItsSubject(t *testing.T) {
	const name = `a&b=c+#%2F?"<evil>`
	r := newRig(strings.ReplaceAll(everything, "X", name))
	r.AddLogs(ended(strings.ReplaceAll("host.name=X container.id=XX user.name=X", "X", name)))
	seen := map[string]bool{}
	for queue := []string{"?more"}; len(queue) > 0; queue = queue[1:] {
		page := r.get(t, "/"+queue[0])
		assert.NotRegexp(t, "<evil|No host of this name|No container with this id|Nothing matches", page, queue[0])
		assert.Contains(t, page, `<input type="hidden" name="more">`)
		page, _, _ = strings.Cut(page, "<footer>")
		for _, link := range submatches(`<a [^>]*href="([^"#]+)"`, page) {
			if assert.Regexp(t, `^\?(.*&)?more$`, link); !seen[link] {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
	assert.Len(t, seen, 6, "home, two hosts, two containers and a search")
}

func TestLongNamesAreToldApart(t *testing.T) {
	half := strings.Repeat("é", 200)
	names := []string{half + "1" + half, half + "2" + half, half + half + "1", half + half + "2"}
	r := newRig()
	for _, name := range names {
		r.send(node(name, "x", 1, 0, 0) + task("c", fmt.Sprintf("host.name=%[1]s container.name=%[1]s user.name=%[1]s", name), 2, 1) +
			"@ service.name=" + name + "\n.cluster.capacity 1 p=x r=cpu")
	}
	p := r.page()
	for _, shown := range [][]string{
		lines(p.Hosts.Rows, func(h view.Host) string { return h.Name }),
		lines(p.Schedulers.Rows, func(s view.Scheduler) string { return s.Name }),
		lines(p.Rankings.Busiest.Rows, func(c view.Ranked) string { return c.Name }),
		lines(p.Owners.Tables[0].Rows, func(h view.Holder) string { return h.Owner.String() }),
	} {
		distinct := map[string]bool{}
		for _, name := range shown {
			distinct[name] = true
			assert.True(t, len(name) <= 256 && utf8.ValidString(name), name)
			assert.Len(t, r.found(t, name), 1)
		}
		require.Len(t, distinct, 4)
	}
	assert.Len(t, r.found(t, names[0]), 1)
	assert.Contains(t, r.text(t, "/?host="+url.QueryEscape(names[0])), "Hosts reporting 1")
}

func TestOnlyAStartingCollectorHasItsPageReloadQuickly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		empty, filled := newRig(), newRig(node("a", "x", 1, 0, 0))
		for _, want := range [][]string{{"1", "1"}, {"1", "10"}, {"10", "10"}} {
			assert.Equal(t, want, submatches(`"refresh" content="(\d+)"`, empty.get(t, "/")+filled.get(t, "/")))
			time.Sleep(20 * time.Second)
		}
	})
}
