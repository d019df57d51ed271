package node

import (
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const mib = 1 << 20

// model is a scheduler and its host. Its figures are kept apart from the files that it shows.
type model struct {
	random *rand.Rand
	scene  *recording.Scene
	jobs   *recording.Host // scontrol's replies
	groups map[string]recording.Group
	busy   map[string]float64
	live   []*held
	serial int
	pods   atomic.Pointer[string]
}

// held is a pod or job that the scheduler holds.
type held struct {
	id, path string // path is empty until it has a cgroup
	isJob    bool
	// It runs one container, which asks for millicores. A pod's init container and overhead can add to that.
	millicores, initMillicores, overhead, mebibytes int
	container                                       string // the running one's path, or empty
	sandboxed                                       bool   // its work runs in the pod's own group
}

func (h *held) cpus() float64 { return float64(max(h.millicores, h.initMillicores)+h.overhead) / 1000 }

func (m *model) run(path string) {
	m.groups[path], m.busy[path] = recording.Group{Memory: float64(1+m.random.IntN(64)) * mib, Seconds: m.groups[path].Seconds + 1}, float64(m.random.IntN(5))/4
}

// stop ends the processes at and below a path. Unless the groups stay, the kernel keeps their CPU time in the parent.
func (m *model) stop(path string, stay bool) {
	for _, name := range slices.Sorted(maps.Keys(m.groups)) {
		if name != path && !strings.HasPrefix(name, path+"/") {
			continue
		}
		seconds := m.groups[name].Seconds
		m.groups[name], m.busy[name] = recording.Group{Empty: true, Seconds: seconds, Cache: mib}, 0
		if !stay {
			delete(m.groups, name)
			parent, ok := m.groups[filepath.Dir(path)]
			parent.Seconds, parent.Empty = parent.Seconds+seconds, parent.Empty || !ok
			m.groups[filepath.Dir(path)] = parent
		}
	}
	if !stay {
		m.scene.Remove(path)
	}
}

func (m *model) start(h *held) {
	m.serial++
	switch {
	case h.isJob:
		h.path = "system.slice/slurmstepd.scope/job_" + h.id
		h.container = fmt.Sprint(h.path, "/step_", m.serial)
	case h.path == "":
		h.path = "kubepods/burstable/pod" + h.id
		m.groups[h.path] = recording.Group{Empty: true}
		if h.sandboxed {
			m.run(h.path)
		} else {
			m.run(h.path + "/" + recording.ID(1e6+m.serial))
		}
		fallthrough
	default:
		h.container = h.path + "/" + recording.ID(m.serial)
	}
	if m.groups[h.container] = (recording.Group{Empty: true}); !h.sandboxed {
		m.run(h.container)
	}
}

// step makes one thing happen, and returns its name.
func (m *model) step() string {
	if len(m.live) == 0 || m.random.IntN(4) == 0 {
		m.serial++
		h := &held{id: strconv.Itoa(m.serial), isJob: m.random.IntN(3) == 0, millicores: 1000 * (1 + m.random.IntN(3)), mebibytes: 64 << m.random.IntN(4)}
		if m.live = append(m.live, h); h.isJob {
			m.start(h)
			m.tell(h, "RUNNING")
			return "a job starts"
		}
		h.initMillicores, h.overhead, h.sandboxed = m.random.IntN(5000), 250*m.random.IntN(2), m.random.IntN(4) == 0
		return "a pod is bound"
	}
	i, stay := m.random.IntN(len(m.live)), m.random.IntN(2) == 0
	switch h := m.live[i]; {
	case m.random.IntN(4) == 0:
		if m.live = slices.Delete(m.live, i, i+1); h.path != "" {
			m.stop(h.path, stay)
		}
		m.tell(h, "COMPLETED")
		return map[bool]string{false: "a holder ends", true: "a holder leaves its groups"}[stay]
	case h.container == "":
		m.start(h)
		return "a container starts"
	default:
		m.stop(h.container, stay)
		if h.container = ""; h.isJob {
			return "a job is between steps"
		}
		pod := m.groups[h.path]
		pod.Memory += float64(m.random.IntN(2)) * 8 * mib // in a memory-backed volume
		m.groups[h.path] = pod
		return "a container crashes"
	}
}

func (m *model) tell(h *held, state string) {
	m.jobs.Write(h.id, fmt.Sprintf("JobId=%s JobName=j\n JobState=%s\n AllocTRES=cpu=%d,mem=%dM,node=1\n", h.id, state, h.millicores/1000, h.mebibytes))
}

func (m *model) listPods() {
	var items []string
	for _, h := range m.live {
		if !h.isJob {
			items = append(items, fmt.Sprintf(`{"metadata":{"name":"p","namespace":"n","uid":%q},"spec":{"overhead":{"cpu":"%dm"},
				"initContainers":[{"name":"init","resources":{"requests":{"cpu":"%dm"}}}],
				"containers":[{"name":"app","resources":{"requests":{"cpu":"%dm","memory":"%dMi"}}}]},
				"status":{"containerStatuses":[{"name":"app","containerID":"containerd://%s"}]}}`,
				h.id, h.overhead, h.initMillicores, h.millicores, h.mebibytes, filepath.Base(h.container)))
		}
	}
	m.pods.Store(new(`{"kind":"PodList","items":[` + strings.Join(items, ",") + `]}`))
}

func TestSumsEqualTheModelsAsHoldersComeAndGo(t *testing.T) {
	happened := map[string]bool{}
	for seed := range uint64(4) {
		h := recording.MadeUp(t, 64)
		m := &model{random: rand.New(rand.NewPCG(seed, 11)), scene: recording.NewScene(h), jobs: recording.Empty(t), groups: map[string]recording.Group{}, busy: map[string]float64{}}
		m.listPods()
		kubelet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, *m.pods.Load()) }))
		cfg := configFor(h.Root)
		cfg.Platforms.Kubernetes.Kubelet.URL = kubelet.URL
		cfg.Platforms.Slurm.Scontrol = []string{"sh", "-c", `for id; do :; done; cat "$0/$id"`, m.jobs.Root}
		synctest.Test(t, func(t *testing.T) {
			s, began := start(t, cfg), time.Now()
			var got Snapshot
			for step := range 50 {
				event := m.step()
				happened[event] = true
				m.listPods()
				// A scheduler is asked again within 30 s of the sample that shows a change.
				var before Snapshot
				for range 3 {
					const wait = 31 * time.Second
					time.Sleep(wait)
					for path, g := range m.groups {
						g.Seconds += m.busy[path] * wait.Seconds()
						m.groups[path] = g
					}
					m.scene.Show(m.groups, recording.Outside{Seconds: systemCPUs * time.Since(began).Seconds()})
					before, got = got, s.Sample(t.Context())
				}
				if wrong := m.check(got) + checkOwners(before, got); wrong != "" {
					t.Fatalf("seed %d, step %d, after %s: %s", seed, step, event, wrong)
				}
			}
		})
		kubelet.Close()
	}
	if len(happened) != 7 {
		t.Errorf("only these happened: %v", happened)
	}
}

// The made-up host uses this much beside its groups.
const systemCPUs, systemMemory = 0.5, 6 << 30

// checkOwners wants the counters to rise at the rate of the sums, which check has compared with the model's.
func checkOwners(before, after Snapshot) (wrong string) {
	var rise account.Charge
	seconds := after.Host.At.Sub(before.Host.At).Seconds()
	for _, now := range after.Owners {
		amount := now.Value
		for _, then := range before.Owners {
			if then.Owner == now.Owner && then.Column == now.Column && then.Resource == now.Resource {
				amount -= then.Value
			}
		}
		rise[now.Column][now.Resource] = measure.Some(rise[now.Column][now.Resource].Or(0) + amount/seconds)
	}
	for _, r := range []account.Resource{account.CPU, account.Memory} {
		row := sumOf(after, r)
		for column, want := range map[account.Column]float64{
			account.Allocated: row.Allocated.Or(-1), account.UsedOfGrant: row.Used.Or(-1), account.UsedUngranted: 0, account.Unmeasured: 0,
		} {
			if got := rise[column][r].Or(0); math.Abs(got-want) > 1e-3 {
				wrong += fmt.Sprintf("\nthe owners' column %d of %s rises by %v a second, want %v", column, r, got, want)
			}
		}
	}
	return wrong
}

func (m *model) check(s Snapshot) (wrong string) {
	var heldCPUs, heldMemory, busy, memory float64
	for _, h := range m.live {
		heldCPUs, heldMemory = heldCPUs+h.cpus(), heldMemory+float64(h.mebibytes)*mib
	}
	for path, g := range m.groups {
		busy, memory = busy+m.busy[path], memory+g.Memory
	}
	var granted, used account.Amounts
	for _, w := range s.Workloads {
		granted.Add(&w.Granted)
		used.Add(&w.Used)
	}
	for r, want := range map[account.Resource]struct{ held, used, system float64 }{account.CPU: {heldCPUs, busy, systemCPUs}, account.Memory: {heldMemory, memory, systemMemory}} {
		row := sumOf(s, r)
		for what, pair := range map[string][2]float64{
			"allocated": {row.Allocated.Or(-1), want.held}, "the workloads' grants": {granted[r].Or(0), want.held},
			"used": {row.Used.Or(-1), want.used}, "the workloads' use": {used[r].Or(0), want.used},
			"used and system_used": {row.Used.Or(-1) + row.SystemUsed.Or(-1), want.used + want.system},
			"unknown grants":       {float64(row.Containers.Or(account.Count{GrantUnknown: -1}).GrantUnknown), 0},
		} {
			if math.Abs(pair[0]-pair[1]) > 1e-3 {
				wrong += fmt.Sprintf("\n%s of %s: got %v, want %v", what, r, pair[0], pair[1])
			}
		}
	}
	if err := s.Problems.Err(); err != nil {
		wrong += "\n" + err.Error()
	}
	return wrong
}
