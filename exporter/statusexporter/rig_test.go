package statusexporter

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/page"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

// batch makes metrics, measured now, from lines of two kinds:
//
//	@ KEY=VALUE...              a resource
//	NAME VALUE KEY=VALUE...     a point of it
//
// A leading dot stands for "headroom.", and p, r and q for the keys of partition, resource type and queue.
// Three keys alter the point: start (seconds since 1970), delta and ended. It passes over any other line.
func batch(text string) pmetric.Metrics {
	long := func(name string) string {
		if full, ok := map[string]string{"p": ".partition", "r": ".resource.type", "q": ".queue"}[name]; ok {
			name = full
		}
		if strings.HasPrefix(name, ".") {
			return "headroom" + name
		}
		return name
	}
	put := func(attrs pcommon.Map, pairs []string) {
		for _, pair := range pairs {
			key, value, _ := strings.Cut(pair, "=")
			attrs.PutStr(long(key), value)
		}
	}
	md, metrics, now := pmetric.NewMetrics(), pmetric.NewMetricSlice(), pcommon.NewTimestampFromTime(time.Now())
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) > 0 && words[0] == "@" {
			rm := md.ResourceMetrics().AppendEmpty()
			put(rm.Resource().Attributes(), words[1:])
			metrics = rm.ScopeMetrics().AppendEmpty().Metrics()
		} else if len(words) >= 2 {
			m := metrics.AppendEmpty()
			m.SetName(long(words[0]))
			m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			p := m.Sum().DataPoints().AppendEmpty()
			value, _ := strconv.ParseFloat(words[1], 64)
			p.SetDoubleValue(value)
			p.SetTimestamp(now)
			put(p.Attributes(), words[2:])
			if start, ok := p.Attributes().Get("start"); ok {
				seconds, _ := strconv.ParseUint(start.Str(), 10, 32)
				p.SetStartTimestamp(pcommon.Timestamp(seconds * 1e9))
			}
			if _, ok := p.Attributes().Get("delta"); ok {
				m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
			}
			_, ended := p.Attributes().Get("ended")
			p.SetFlags(p.Flags().WithNoRecordedValue(ended))
		}
	}
	return md
}

// rig is a store and its page. Under testing/synctest its times are exact.
type rig struct{ *latest.Store }

func newRig(texts ...string) rig {
	r := rig{latest.NewStore(100_000, 0)}
	for _, text := range texts {
		r.send(text)
	}
	return r
}

func (r rig) send(text string) { r.Add(batch(text)) }

// every sends a text n times, each after an interval.
func (r rig) every(interval time.Duration, n int, text string) {
	for range n {
		time.Sleep(interval)
		r.send(text)
	}
}

func (r rig) page() (p *view.Page) {
	r.Read(func(c latest.Contents) { p = view.Build(c, view.Options{Rows: 40, Ranked: 8}) })
	return p
}

func (r rig) get(t testing.TB, target string) string {
	w := httptest.NewRecorder()
	page.NewHandler(r.Store, "v0").ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	if w.Code != http.StatusOK {
		t.Fatalf("GET %s: %d %s", target, w.Code, w.Body)
	}
	return w.Body.String()
}

// text returns a page's words, without its markup.
func (r rig) text(t testing.TB, target string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(r.get(t, target), " ")), " ")
}

func (r rig) notices() string {
	return strings.Join(lines(r.page().Notices.Rows, func(n view.Notice) string { return strings.TrimSpace(n.Subject + " " + n.Text) }), "\n")
}

// figures gives "PARTITION TYPE: USED / ALLOCATED / CAPACITY" for each row.
func figures(partitions view.List[view.Partition]) (rows []string) {
	for _, p := range partitions.Rows {
		for _, r := range p.Resources.Rows {
			rows = append(rows, fmt.Sprintf("%s %s: %v / %v / %v", p.Name, r.Capacity.Resource, r.Used, r.Allocated, r.Capacity))
		}
	}
	return rows
}

func lines[T any](rows []T, line func(T) string) (texts []string) {
	for _, row := range rows {
		texts = append(texts, line(row))
	}
	return texts
}

func ranked(r view.Ranking) []string {
	return lines(r.Rows, func(c view.Ranked) string { return c.Name + " " + c.Figure.WithUnit() })
}

// node is the report of a host with no GPU and 1 KiB of memory, whose two containers use and are granted so many CPUs.
func node(name, partition string, capacity, allocated, used float64) string {
	return fmt.Sprintf(`
		@ host.name=%[1]s
		.node.capacity %[3]g p=%[2]s r=cpu start=1
		.node.allocated %[4]g p=%[2]s r=cpu
		.node.used %[5]g p=%[2]s r=cpu
		.node.containers 2 p=%[2]s r=cpu .allocation.state=known
		.node.containers 0 p=%[2]s r=cpu .allocation.state=unknown
		.node.capacity 1024 p=%[2]s r=memory start=1
		.node.allocated 0 p=%[2]s r=memory
		.node.used 0 p=%[2]s r=memory
		.node.capacity 0 p=%[2]s r=gpu start=1
		`, name, partition, capacity, allocated, used)
}
