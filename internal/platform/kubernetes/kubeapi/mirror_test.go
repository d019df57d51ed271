package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

type thing struct {
	Head
	Spec struct {
		Size int `json:"size"`
	} `json:"spec"`
}

func node(name string) string { return "{kind: Node, metadata: {name: " + name + "}}" }

func newNameMirror(client *Client) *Mirror[thing, string] {
	return NewMirror(client, Resource[thing, string]{
		Name: "nodes", Prepare: func(context.Context) (string, error) { return "/api/v1", nil },
		Keep: func(o *thing, _ string) (string, bool, error) { return o.Metadata.Name, true, nil },
	})
}

// rig is a mirror of the nodes' names, on a made-up clock.
type rig struct {
	*kubetest.Server
	t      *testing.T
	mirror *Mirror[thing, string]
	// connecting is held by a test that wants connecting to hang.
	connecting chan struct{}
	connects   atomic.Int32
}

// following runs a test on a server with the nodes a and b. The mirror starts when it is first looked at.
func following(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &rig{Server: kubetest.New(t).Put(node("a"), node("b")), t: t, connecting: make(chan struct{}, 1)})
	})
}

// after returns the mirror's state and names once some time has passed.
func (r *rig) after(d time.Duration) (state State, names []string) {
	if r.mirror == nil {
		r.mirror = newNameMirror(NewClient(func() (*Connection, error) {
			r.connects.Add(1)
			r.connecting <- struct{}{}
			<-r.connecting
			return &Connection{URL: "http://test", Transport: kubetest.InMemory{Handler: r.Server}, Close: func() {}}, nil
		}, 30*time.Second))
		go r.mirror.Run(r.t.Context())
	}
	time.Sleep(d)
	synctest.Wait()
	state = r.mirror.Each(func(name string) { names = append(names, name) })
	slices.Sort(names)
	return state, names
}

func (r *rig) want(after time.Duration, names ...string) {
	r.t.Helper()
	state, got := r.after(after)
	require.Equal(r.t, State{Phase: Current}, state)
	require.Equal(r.t, names, got)
}

func (r *rig) wantFailure(after time.Duration, text string) State {
	r.t.Helper()
	state, got := r.after(after)
	require.Equal(r.t, Failed, state.Phase)
	require.ErrorContains(r.t, state.Err, text)
	require.Empty(r.t, got)
	return state
}

func TestItListsOnceAndThenWatches(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.want(0, "a", "b")
		r.Put(node("c"))
		r.Delete("nodes", "a")
		r.want(time.Hour, "b", "c")
		r.Cut(true)
		r.Put(node("d"))
		r.want(time.Hour, "b", "c", "d")
		require.Equal(t, 1, r.Requests("list nodes"))
		require.InDelta(t, 2*3600/25, r.Requests("watch nodes"), 3)
	})
}

func TestABookmarkMovesTheWatchOn(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		var from atomic.Value
		r.Fault("watch nodes", func(w http.ResponseWriter, req *http.Request) {
			from.Store(req.URL.Query().Get("resourceVersion"))
			fmt.Fprint(w, `{"object":{"metadata":{"resourceVersion":"7000"}},"type":"BOOKMARK"}`)
		})
		r.want(time.Minute, "a", "b")
		require.Equal(t, "7000", from.Load())
		require.LessOrEqual(t, r.Requests("watch nodes"), 61, "a server that ends each watch at once is not hammered")
	})
}

func TestNothingIsSeenUntilTheListIsWhole(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		for i := range 1100 {
			r.Put(node(fmt.Sprint("n", i)))
		}
		pages := 0
		r.Fault("list nodes", func(w http.ResponseWriter, req *http.Request) {
			require.False(t, req.URL.Query().Has("resourceVersion"))
			time.Sleep(20 * time.Second)
			switch pages++; pages {
			case 2:
				kubetest.Refuse(http.StatusGone)(w, req) // the token has expired
			case 4:
				w.Header().Set("Retry-After", "10")
				kubetest.Refuse(http.StatusTooManyRequests)(w, req)
			default:
				r.Answer(w, req)
			}
		})
		for range 13 {
			state, names := r.after(10 * time.Second)
			require.Equal(t, State{Phase: Syncing}, state)
			require.Empty(t, names)
		}
		_, names := r.after(time.Second)
		require.Len(t, names, 1102)
		require.Equal(t, 6, r.Requests("list nodes"), "only the page that was throttled is asked for again")
	})
}

// kubernetes-sigs/headlamp#7451
func TestReportA410InTheStreamIsRetriedForEver(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.want(time.Minute, "a", "b")
		r.Cut(true)
		r.Fault("watch nodes", func(w http.ResponseWriter, req *http.Request) {
			r.Fault("watch nodes", nil)
			r.Delete("nodes", "a")
			r.Expire()
			r.Answer(w, req)
		})
		r.Cut(true)
		r.want(2*time.Second, "b")
		require.Equal(t, 2, r.Requests("list nodes"))
	})
}

// open-telemetry/opentelemetry-collector-contrib#49962
func TestReportTheListAfterA410Fails(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.want(time.Minute, "a", "b")
		r.Fault("list nodes", kubetest.Refuse(http.StatusInternalServerError))
		r.Expire()
		r.Cut(true)
		r.wantFailure(time.Hour, "list nodes: 500 Internal Server Error")
		require.Less(t, r.Requests("list nodes"), 3600/10)
		r.Put(node("c"))
		r.Fault("list nodes", nil)
		r.want(15*time.Second, "a", "b", "c")
	})
}

// kubernetes/client-go#374
func TestReportALoadBalancerDropsTheConnectionSilently(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.Fault("watch nodes", func(w http.ResponseWriter, req *http.Request) {
			w.(http.Flusher).Flush()
			r.Fault("watch nodes", nil)
			kubetest.Hang(w, req)
		})
		r.want(0, "a", "b")
		r.Delete("nodes", "a")
		r.want(36*time.Second, "b")
		require.EqualValues(t, 2, r.connects.Load(), "on a new connection")

		r.Fault("*", kubetest.Hang)
		r.wantFailure(61*time.Second, "no full reply within")
	})
}

func TestABrokenStreamIsResumed(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.want(time.Minute, "a", "b")
		r.Fault("list nodes", func(w http.ResponseWriter, req *http.Request) {
			require.Equal(t, "1", req.URL.Query().Get("limit"))
			r.Answer(w, req)
		})
		r.Cut(false)
		state, _ := r.after(0)
		require.Equal(t, State{Phase: Syncing}, state, "until it has caught up")
		r.Put(node("c"))
		r.want(time.Second, "a", "b", "c")
	})
}

func TestAServerThatWasRestored(t *testing.T) {
	for _, cleanly := range []bool{false, true} {
		following(t, func(_ *testing.T, r *rig) {
			r.want(time.Minute, "a", "b")
			r.Restore()
			r.Put(node("z"))
			r.Cut(cleanly)
			r.want(map[bool]time.Duration{false: time.Second, true: 27 * time.Second}[cleanly], "z")
		})
	}
}

func TestARestoreBehindAProxyThatEndsWatchesEarly(t *testing.T) {
	following(t, func(_ *testing.T, r *rig) {
		r.Fault("watch nodes", func(w http.ResponseWriter, req *http.Request) {
			req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "timeoutSeconds=25", "timeoutSeconds=5", 1)
			r.Answer(w, req)
		})
		r.want(time.Minute, "a", "b")
		r.Restore()
		r.Put(node("z"))
		r.want(31*time.Second, "z")
	})
}

func TestWatchesThatAreRefusedCostNoFurtherList(t *testing.T) {
	for _, code := range []int{403, 405, 429, 503} {
		following(t, func(t *testing.T, r *rig) {
			r.Fault("watch nodes", kubetest.Refuse(code))
			r.wantFailure(time.Hour, fmt.Sprint("watch nodes: ", code))
			require.Equal(t, 1, r.Requests("list nodes"))
			r.Fault("watch nodes", nil)
			r.want(31*time.Second, "a", "b")
		})
	}
}

func TestAWatchThatIsThrottledOnceGoesOn(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.Fault("watch nodes", func(w http.ResponseWriter, req *http.Request) {
			r.Fault("watch nodes", nil)
			w.Header().Set("Retry-After", "20")
			kubetest.Refuse(http.StatusTooManyRequests)(w, req)
		})
		state, _ := r.after(19 * time.Second)
		require.Equal(t, State{Phase: Syncing}, state)
		r.Delete("nodes", "a")
		r.want(2*time.Second, "b")
		require.Equal(t, 1, r.Requests("list nodes"))
	})
}

func TestWhereWatchesNeverDeliverItListsInstead(t *testing.T) {
	for _, deaf := range []http.HandlerFunc{kubetest.Reply(""), func(w http.ResponseWriter, req *http.Request) {
		w.(http.Flusher).Flush()
		kubetest.Hang(w, req)
	}} {
		following(t, func(t *testing.T, r *rig) {
			r.Fault("watch nodes", deaf)
			var whole atomic.Int32
			r.Fault("list nodes", func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Query().Get("limit") != "1" {
					whole.Add(1)
				}
				r.Answer(w, req)
			})
			r.want(time.Hour+900*time.Millisecond, "a", "b")
			require.EqualValues(t, 1, whole.Load(), "nothing has changed")
			r.Delete("nodes", "a")
			r.want(36*time.Second, "b")
			for range 600 {
				r.Put(node("b"))
				time.Sleep(time.Second)
			}
			require.InDelta(t, 25, whole.Load(), 15)

			r.Fault("watch nodes", nil)
			r.want(2*time.Minute, "b")
			lists := r.Requests("list nodes")
			r.want(time.Hour, "b")
			require.Equal(t, lists, r.Requests("list nodes"))
		})
	}
}

func TestCredentialsThatHang(t *testing.T) {
	following(t, func(_ *testing.T, r *rig) {
		r.connecting <- struct{}{}
		r.wantFailure(36*time.Second, "credential plugin")
		<-r.connecting
		r.want(time.Second, "a", "b")
	})
}

func TestAnObjectThatCannotBeReadCostsOnlyItself(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		r.want(0, "a", "b")
		r.Put("{kind: Node, metadata: {name: a}, spec: {size: large}}", node("c"))
		state, names := r.after(0)
		require.ErrorContains(t, state.Err, `nodes "a": json:`)
		require.Equal(t, []string{"b", "c"}, names)
		r.Put(node("a"))
		r.want(0, "a", "b", "c")
	})
}

func TestRepliesThatAreNoListOrWatch(t *testing.T) {
	const end = `"metadata":{"resourceVersion":"1"}}`
	huge := `{"metadata":{"name":"` + strings.Repeat("x", 17<<20) + `"}}`
	for _, tc := range []struct{ requests, reply, want string }{
		{"list nodes", "<html>Sign in</html>", "not a list of Kubernetes objects"},
		{"list nodes", "", "not a list of Kubernetes objects"},
		{"list nodes", `{"kind":"Status",` + end, "not a list of Kubernetes objects"},
		{"list nodes", `{"items":[]}`, "not a list of Kubernetes objects"},
		{"list nodes", `{"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"a"}}`, "unexpected EOF"},
		{"list nodes", `{"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"a"}}]`, "unexpected EOF"},
		{"list nodes", `{"items":[{}],` + end, "an object has no name"},
		{"list nodes", `{"items":[],"metadata":{"continue":"again"}}`, "the same page again"},
		{"list nodes", `{"items":[` + huge + `],` + end, "larger than 16 MiB"},
		{"watch nodes", `{"type":"ADDED","object":` + huge + `}`, "larger than 16 MiB"},
		{"watch nodes", `{"type":"ODD\u001b"}`, `the type "ODD\x1b"`},
		{"watch nodes", `{"type":"ERROR","object":{"code":500,"message":"a\nb"}}`, `500 Internal Server Error: "a\nb"`},
	} {
		following(t, func(_ *testing.T, r *rig) {
			r.Fault(tc.requests, kubetest.Reply(tc.reply))
			r.wantFailure(0, tc.want)
		})
	}
	following(t, func(_ *testing.T, r *rig) {
		r.Fault("list nodes", kubetest.Reply(`{"items":null,`+end))
		r.Fault("watch nodes", kubetest.Hang)
		r.want(0)
	})
}

func TestTheLimitOnObjects(t *testing.T) {
	s, err := newStore[bool](), error(nil)
	for i := 0; err == nil; i++ {
		err = s.apply(change[bool]{key: key(i), kept: true})
	}
	require.Len(t, s.values, 1_000_001)
}

// Whatever happens, the mirror is either true or says that it is not current. Here no fault is silent.
func TestItIsNeverStale(t *testing.T) {
	following(t, func(t *testing.T, r *rig) {
		random, truth, current := rand.New(rand.NewPCG(1, 2)), map[string]bool{"a": true, "b": true}, 0
		for range 2000 {
			switch name := fmt.Sprint("n", random.IntN(8)); random.IntN(12) {
			case 0:
				r.Expire()
				r.Cut(random.IntN(2) == 0)
			case 1:
				r.Cut(random.IntN(2) == 0)
			case 2:
				r.Fault("*", kubetest.Refuse([]int{401, 403, 429, 503}[random.IntN(4)]))
				r.Cut(true)
			case 3, 4, 5:
				r.Fault("*", nil)
			default:
				if truth[name] {
					r.Delete("nodes", name)
					delete(truth, name)
				} else {
					r.Put(node(name))
					truth[name] = true
				}
			}
			if state, names := r.after(time.Second + time.Duration(random.IntN(9000))*time.Millisecond); state.Phase == Current {
				require.Equal(t, slices.Sorted(maps.Keys(truth)), names)
				current++
			}
		}
		require.InDelta(t, 1300, current, 500)
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(`{"items":[{"metadata":{"name":"a"},"spec":{"size":1}}],"metadata":{"resourceVersion":"1"}}`)
	f.Add(`{"type":"ADDED","object":{"metadata":{"name":"a"}}} {"type":"ERROR","object":{"code":410}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		m := newNameMirror(nil)
		keep := func(raw jsontext.Value) error {
			c, err := m.present(raw)
			require.True(t, err != nil || c.flaw != nil || c.value != "")
			return err
		}
		if end, err := readPage(strings.NewReader(reply), keep); err == nil {
			require.NotZero(t, end)
		}
		err := readEvents(strings.NewReader(reply), func(e *event) error { return keep(e.Object) })
		require.False(t, errors.Is(err, errTooLarge))
	})
}
