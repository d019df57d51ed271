package headroomreceiver

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestAbsoluteLinksAreTheHosts(t *testing.T) {
	docker, pod := recording.ID(1), recording.ID(2)
	h := recording.MadeUp(t, 4)
	h.SetGroup(dockerGroup(1), 1, 100)
	h.SetGroup("kubepods/besteffort/pod11111111-2222-3333-4444-555555555555/"+pod, 2, 100)
	h.Write("etc/hostname", "node7\n")
	h.Write("var/lib/docker/containers/"+docker+"/config.v2.json", `{"Name": "/web"}`)
	h.Write("var/lib/docker/containers/"+docker+"/hostconfig.json", `{}`)
	h.Write("var/log/containers/db-0_prod_postgres-"+pod+".log", "")
	for from, to := range map[string]string{"etc/hostname": "name", "var/lib/docker": "docker-disk", "var/log": "log-disk", "sys/fs/cgroup": "groups"} {
		h.Rename(from, to)
		h.Link(from, "/"+to)
	}
	points := newRig(t, h.Root, "").scrape()
	points.Want(t, 1, "container.cpu.time", "container.name", "web", "host.name", "node7")
	points.Want(t, 2, "container.cpu.time", "k8s.pod.name", "db-0")
}

func TestARootCanBeMadeOfLinks(t *testing.T) {
	elsewhere, h := recording.MadeUp(t, 4), recording.Empty(t)
	elsewhere.SetGroup(dockerGroup(1), 1, 100)
	h.Link("proc", elsewhere.Root+"/proc")
	h.Link("sys", elsewhere.Root+"/sys")
	newRig(t, h.Root, "").scrape().Want(t, 1, "container.cpu.time")
}
