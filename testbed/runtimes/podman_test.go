//go:build runtimes

package runtimes

import (
	"strings"
	"testing"
)

func TestPodman(t *testing.T) {
	atEnd(t, "podman pod rm -af -t 0; podman rm -af -t 0; alice podman rm -af -t 0; systemctl stop podman.socket podman user@1000", "podman")
	sh(t, `systemctl start podman.socket user@1000; podman import -q `+imageTar+` $IMAGE; alice podman import -q `+imageTar+` $IMAGE`)
	// Podman's service starts on its first request, which is slow under emulation.
	sh(t, "podman --remote version")

	const labels = "labels: {include: [app], partition: pool}\n"
	collectors := []*collector{
		onHost(t, labels+"podman: {socket: /run/podman/podman.sock}"),
		// The capability is for alice's own store.
		inContainer(t, labels+"podman: {socket: /hostfs/run/podman/podman.sock}", "--cap-add dac_read_search"),
	}
	run := func(user, flags string) string {
		return sh(t, user+` podman run -d --pull never `+flags+` $IMAGE sh -c "$IDLE"`)
	}
	web := run("", "--network none --name web --rm --cpus 0.5 --memory 128m -l app=shop -l pool=ssd -l secret=x")
	rootless := run("alice", "--network none --name rootless --cpus 0.25 --memory 64m")
	pod := sh(t, "podman pod create --network none --name shared --cpus 0.3 --memory 96m")
	left, right := run("", "--pod shared --name left"), run("", "--pod shared --name right")
	infra := sh(t, "podman pod inspect --format '{{.InfraContainerID}}' shared")
	infraImage := sh(t, "podman inspect --format '{{.ImageName}}' "+infra)
	_, infraTag, _ := strings.Cut(infraImage, ":")

	podLimits, half := amounts{"cpu": 0.3, "memory": 96 * mib}, amounts{"cpu": 0.15, "memory": 48 * mib}
	named := func(name string) attrs {
		return attrs{"container.name": name, "container.image.name": image, byTags: imageTags, byPartition: "default"}
	}
	want := state{
		containers: map[string]workload{
			web: {
				attrs{"container.name": "web", "container.image.name": image, byTags: imageTags, byPartition: "ssd", "container.label.app": "shop"},
				amounts{"cpu": 0.5, "memory": 128 * mib}, amounts{"cpu": 0.5, "memory": 128 * mib},
			},
			rootless: {
				attrs{"container.name": "rootless", "container.image.name": image, byTags: imageTags, byPartition: "default", "user.id": "1000", "user.name": "alice"},
				amounts{"cpu": 0.25, "memory": 64 * mib}, amounts{"cpu": 0.25, "memory": 64 * mib},
			},
			left:  {named("left"), podLimits, half},
			right: {named("right"), podLimits, half},
			infra: {
				attrs{
					"container.name": pod[:12] + "-infra", "container.image.name": infraImage, byTags: `["` + infraTag + `"]`,
					byPartition: "default", "headroom.container.sandbox": "true",
				},
				podLimits, amounts{"cpu": 0, "memory": 0},
			},
		},
		allocated: amounts{"ssd cpu": 0.5, "ssd memory": 128 * mib, "default cpu": 0.55, "default memory": 160 * mib},
	}
	for _, c := range collectors {
		c.expect(t, want)
		c.expectOneSeries(t, want)
	}

	// With no privileges, conmon gives the names and nothing gives images or labels.
	for _, w := range want.containers {
		delete(w.names, "container.image.name")
		delete(w.names, byTags)
		delete(w.names, "container.label.app")
		w.names[byPartition] = "default"
	}
	want.allocated = amounts{"default cpu": 1.05, "default memory": 288 * mib}
	unprivileged(t).expect(t, want)
}
