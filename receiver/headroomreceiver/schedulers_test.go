package headroomreceiver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// schedulers is what stand-ins for the kubelet, Docker and scontrol say. One that is nil is not configured.
type schedulers struct {
	Kubelet []json.RawMessage
	Docker  []struct {
		ID, Name   string
		State      struct{ Status string }
		Config     struct{ Labels map[string]string }
		HostConfig json.RawMessage
	}
	Slurm map[string]struct {
		JobState     string
		NumCPUs, Mem int
	}
}

// start returns the receiver's settings for the stand-ins, and a function that changes what they say.
func (s schedulers) start(t *testing.T) (settings string, set func(schedulers)) {
	var current atomic.Pointer[schedulers]
	jobs := recording.Empty(t)
	set = func(s schedulers) {
		current.Store(&s)
		for id, j := range s.Slurm {
			jobs.Write(id, fmt.Sprintf("JobId=%s JobName=work\n   UserId=alice(61000)\n   JobState=%s\n   Partition=batch\n   AllocTRES=cpu=%d,mem=%dM,node=1\n", id, j.JobState, j.NumCPUs, j.Mem))
		}
	}
	set(s)
	newServer := func() *httptest.Server {
		server := serve(t, "", "")
		server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().reply(w, r) })
		return server
	}
	if s.Kubelet != nil {
		server := newServer()
		server.Start()
		settings += "kubernetes: {kubelet: {endpoint: '" + server.URL + "'}}\n"
	}
	if s.Docker != nil {
		settings += "docker: {socket: " + startOnSocket(t, newServer()) + "}\n"
	}
	if s.Slurm != nil {
		settings += `slurm: {scontrol: [sh, -c, 'for id; do :; done; cat "$0/$id" || { echo Invalid job id specified >&2; exit 1; }', '` + jobs.Root + "']}\n"
	}
	return settings, set
}

func (s *schedulers) reply(w http.ResponseWriter, r *http.Request) {
	var listed []map[string]any
	replies := map[string]any{"/pods": map[string]any{"kind": "PodList", "items": s.Kubelet}, "/containers/json": &listed}
	for _, c := range s.Docker {
		listed = append(listed, map[string]any{"Id": c.ID, "Names": []string{c.Name}, "State": c.State.Status, "Labels": c.Config.Labels})
		replies["/containers/"+c.ID+"/json"] = c
	}
	if replies[r.URL.Path] == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(replies[r.URL.Path])
}
