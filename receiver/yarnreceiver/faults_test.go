package yarnreceiver

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// endless writes start, and then more until the client hangs up.
func endless(w io.Writer, start, more string) {
	more = strings.Repeat(more, 4096)
	for _, err := io.WriteString(w, start); err == nil; {
		_, err = io.WriteString(w, more)
	}
}

type fault struct {
	name, complaint string
	reply           http.HandlerFunc
}

// faults are the ways to spoil a good reply.
func faults(good string) []fault {
	half := good[:len(good)/2]
	return []fault{
		{"cut short", "the reply is cut short", yarntest.Body(half)},
		{"lacks its last byte", "the reply is cut short", yarntest.Body(strings.TrimSuffix(strings.TrimSpace(good), "}"))},
		{"shorter than declared", "the reply is cut short", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(good)))
			_, _ = io.WriteString(w, half)
		}},
		{"empty", "the reply is empty", yarntest.Body("")},
		{"HTML", "the reply is not JSON", yarntest.Body("<html><body>Please log in</body></html>")},
		{"a standby's text", "the reply is not JSON", yarntest.Body("Can not find any active RM. Will retry in next 2 seconds.")},
		{"text that starts like NaN", "the reply is not JSON", yarntest.Body("Not Found")},
		{"twice", "the reply is not JSON", yarntest.Body(good + good)},
		{"other JSON", "the reply has no", yarntest.Body(`{"apps": null}`)},
		{"a bare value", "the reply has no", yarntest.Body(`42`)},
		{"too deep", "nested more than 256 levels", func(w http.ResponseWriter, _ *http.Request) { endless(w, "", `{"a":[`) }},
		{"endless", "larger than max_reply_mib (1 MiB)", func(w http.ResponseWriter, _ *http.Request) { endless(w, `{"a":[`, "1234567,") }},
		{"endless once unpacked", "larger than max_reply_mib (1 MiB)", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
			endless(packed, `{"a":[`, "1234567,")
		}},
		{"declared too large", "larger than max_reply_mib (1 MiB)", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "1048577")
			_ = http.NewResponseController(w).Flush()
			hang(w, r)
		}},
		{"an exception", "500 Internal Server Error: NullPointerException no utilization", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"RemoteException":{"exception":"NullPointerException","message":"no utilization"}}`, http.StatusInternalServerError)
		}},
		{"forbidden", "403 Forbidden: check the user", status(http.StatusForbidden)},
		{"redirected nowhere", "knows of no active ResourceManager", status(http.StatusTemporaryRedirect)},
	}
}

// wantTheRest checks the points of the active ResourceManager without one of its replies.
func wantTheRest(t *testing.T, lost string, points metricstest.Points) {
	t.Helper()
	points.Want(t, 4, capacity, byPartition, "gpu", byType, "gpu")
	points.Want(t, 5<<30, "headroom.cluster.allocated", byPartition, "gpu", byType, "memory")
	if lost != "scheduler" {
		assert.Empty(t, yarntest.Want(t, "percentage", "reserved").Diff(points))
	}
	for metric, source := range map[string]string{guaranteed: "scheduler", nodes: "nodes", used: "nodes", busyMax: "jmx", events: "jmx", busy: "", backlog: ""} {
		assert.Equal(t, source != lost, points.Has(metric), metric)
	}
}

func TestABadReplyCostsOnlyItsOwnData(t *testing.T) {
	replies := active(t)
	server := yarntest.Serve(t, replies)
	r := newRig(t, "max_reply_mib: 1", server.URL)
	for lost, good := range replies {
		for _, f := range faults(good) {
			t.Run(lost+"/"+f.name, func(t *testing.T) {
				r.t = t
				server.Handle(lost, f.reply)
				wantTheRest(t, lost, r.fail(server.URL, "/"+lost, f.complaint))
			})
		}
		r.t = t
		server.Set(replies)
		wantActive(t, r.scrape())
	}
}

func TestAHungReplyCostsOnlyItsOwnData(t *testing.T) {
	for lost, good := range active(t) {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			server := yarntest.Serve(t, active(t))
			server.Handle(lost, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, good[:len(good)/2])
				_ = http.NewResponseController(w).Flush()
				hang(w, r)
			})
			// On a loaded machine the good replies may miss a short timeout too.
			for seconds := 1; ; seconds *= 4 {
				points, err := newRig(t, fmt.Sprintf("timeout: %ds", seconds), server.URL).try()
				require.ErrorContains(t, err, "no full reply within the timeout")
				others := strings.Count(err.Error(), server.URL) - strings.Count(err.Error(), "/"+lost)
				if others == 0 && len(points) > 0 || seconds == 16 {
					wantTheRest(t, lost, points)
					return
				}
			}
		})
	}
}

func TestLimitsOnWhatIsKept(t *testing.T) {
	list := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	const root = `{"scheduler":{"schedulerInfo":{"type":"capacityScheduler","queueName":"root","queues":{"queue":[%s]}}}}`
	for _, c := range []struct{ lost, reply, complaint string }{
		{"nodes", `{"nodes":{"node":[` + list(1001, `{"nodeLabels":"p%d"}`) + `]}}`, "more than 1000 partitions"},
		{"nodes", `{"nodes":{"node":{"nodeLabels":"` + strings.Repeat("x", 1025) + `"}}}`, "more than 1024 bytes in a name"},
		{"nodes", `{"nodes":{"node":{"rack":"` + strings.Repeat("x", 17<<20) + `"}}}`, "a single value of more than 16 MiB"},
		{"nodes", `{"nodes":{"node":{"totalResource":{"resourceInformations":{"resourceInformation":[` +
			list(65, `{"name":"r%d","value":1}`) + `]}}}}}`, "more than 64 resource types"},
		{"scheduler", fmt.Sprintf(root, list(100_001, `{"queueName":"q%d"}`)), "more than 100000 entries"},
		{"scheduler", fmt.Sprintf(root, `{"queueName":"a"},{"queueName":"a"}`), `the queue "root.a" twice`},
		{"scheduler", `{"scheduler":{"schedulerInfo":{"type":"capacityScheduler"}}}`, "no root queue"},
	} {
		server := yarntest.Serve(t, active(t))
		server.Set(yarntest.Replies{c.lost: c.reply})
		wantTheRest(t, c.lost, newRig(t, "", server.URL).fail(c.complaint))
	}

	server := yarntest.Serve(t, active(t))
	server.Set(yarntest.Replies{"jmx": `{"beans":[{` + list(1001, `"E%d_event_count":1`) + `}]}`})
	wantTheRest(t, "jmx", newRig(t, "", server.URL).fail("more than 1000 event types"))
}
