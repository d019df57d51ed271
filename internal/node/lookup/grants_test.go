package lookup

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// member is a container as the division of grants sees it.
type member struct {
	runtime workload.Runtime
	qos     string
	pod     string
	cgroup  Cgroup
	facts   facts
}

func grantsOf(gpus []GPU, members ...member) []Grants {
	containers, entries := make([]Container, len(members)), make([]*entry, len(members))
	for i, m := range members {
		containers[i] = Container{Identity: workload.Identity{Runtime: m.runtime, QoS: m.qos}, Cgroup: m.cgroup}
		entries[i] = &entry{pod: m.pod, merged: m.facts}
	}
	s := newSharing()
	s.grant(containers, entries, gpus)
	grants := make([]Grants, len(members))
	for i, c := range containers {
		grants[i] = c.Grants
	}
	return grants
}

func TestGrantOfOneContainer(t *testing.T) {
	const docker, k8s, slurm, yarn = workload.Docker, workload.Kubernetes, workload.Slurm, workload.YARN
	limits := Limits{cpus(0.5), mib(128)}
	for _, tc := range []struct {
		name string
		member
		want Grants
	}{
		{"docker limits", member{runtime: docker, cgroup: Cgroup{Own: limits}, facts: facts{granted: Limits{Memory: mib(32)}}}, Grants{CPU: cpus(0.5), Memory: mib(128)}},
		{"docker reservation alone", member{runtime: docker, facts: facts{granted: Limits{Memory: mib(32)}}}, Grants{Memory: mib(32)}},
		{"docker weight, cpuset and slice", member{runtime: docker, cgroup: Cgroup{Weight: raw(100), CPUSet: cpus(3), Parent: limits}}, Grants{}},
		{"nomad", member{runtime: workload.Nomad, cgroup: Cgroup{Shares: raw(1024), Own: limits}}, Grants{}},

		{"sandbox", member{runtime: k8s, qos: "Guaranteed", pod: "p", cgroup: Cgroup{Parent: limits}, facts: facts{Names: Names{Sandbox: true}}},
			Grants{CPU: cpus(0), Memory: mib(0), GPUs: count(0)}},
		{"best effort", member{runtime: k8s, qos: "BestEffort"}, Grants{CPU: cpus(0), Memory: mib(0)}},
		{"guaranteed", member{runtime: k8s, qos: "Guaranteed", cgroup: Cgroup{Own: limits, Parent: limits}}, Grants{CPU: cpus(0.5), Memory: mib(128)}},
		{"burstable weight alone", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Weight: raw(35), Own: limits}}, Grants{}},
		{"burstable v1 shares", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Shares: raw(102)}}, Grants{CPU: cpus(0.1)}},
		{"burstable, old runc", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Weight: raw(10)}, facts: facts{shares: raw(256)}}, Grants{CPU: cpus(0.25)}},
		{"burstable, new runc", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Weight: raw(35)}, facts: facts{shares: raw(256)}}, Grants{CPU: cpus(0.25)}},
		{"burstable, resized", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Weight: raw(59)}, facts: facts{shares: raw(256)}}, Grants{}},
		{"shares that may be the pod's limit", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Shares: raw(512), Parent: limits}}, Grants{}},
		{"kubelet", member{runtime: k8s, qos: "Burstable", cgroup: Cgroup{Own: limits}, facts: facts{granted: Limits{cpus(0.25), mib(32)}}},
			Grants{CPU: cpus(0.25), Memory: mib(32)}},

		{"slurm cgroup", member{runtime: slurm, cgroup: Cgroup{CPUSet: cpus(2), Own: Limits{Memory: mib(256)}}}, Grants{CPU: cpus(2), Memory: mib(256)}},
		{"slurm unconstrained", member{runtime: slurm}, Grants{}},
		{"slurm whole node, slack in the limit", member{runtime: slurm, cgroup: Cgroup{Own: Limits{Memory: mib(110)}}, facts: facts{granted: Limits{cpus(4), mib(100)}}},
			Grants{CPU: cpus(4), Memory: mib(100)}},
		{"slurm does not schedule memory", member{runtime: slurm, cgroup: Cgroup{Own: Limits{Memory: mib(3000)}}, facts: facts{granted: Limits{cpus(1), mib(0)}}},
			Grants{CPU: cpus(1)}},

		{"yarn v1", member{runtime: yarn, cgroup: Cgroup{Shares: raw(3072), Own: limits}}, Grants{VCores: count(3), Memory: mib(128)}},
		{"yarn v2", member{runtime: yarn, cgroup: Cgroup{Weight: raw(300)}}, Grants{VCores: count(3)}},
		{"yarn opportunistic v1", member{runtime: yarn, cgroup: Cgroup{Shares: raw(2)}}, Grants{}},
		{"yarn opportunistic v2", member{runtime: yarn, cgroup: Cgroup{Weight: raw(1)}}, Grants{}},
		{"yarn at the cap", member{runtime: yarn, cgroup: Cgroup{Weight: raw(10000)}}, Grants{}},
		{"yarn node manager", member{runtime: yarn, cgroup: Cgroup{Weight: raw(100)}, facts: facts{vcores: count(128), granted: Limits{Memory: mib(64)}}},
			Grants{VCores: count(128), Memory: mib(64)}},
	} {
		check(t, tc.name, grantsOf(nil, tc.member)[0], tc.want)
	}
}

func TestEveryRequestSurvivesItsShares(t *testing.T) {
	for millicores := uint64(3); millicores < 256000; millicores++ {
		if got := requestFromShares(Cgroup{Shares: raw(millicores * 1024 / 1000)}, measure.Opt[uint64]{}); got != cpus(float64(millicores)/1000) {
			t.Fatalf("%dm came back as %v", millicores, got)
		}
	}
}

func TestPodCountsOnce(t *testing.T) {
	pod := Limits{cpus(0.3), mib(96)}
	inPodman := func(name string, own Limits) member {
		return member{runtime: workload.Podman, pod: name, cgroup: Cgroup{Own: own, Parent: pod}}
	}
	infra := inPodman("a", Limits{})
	infra.facts.Sandbox = true
	copied := member{runtime: workload.Kubernetes, qos: "Guaranteed", pod: "a", cgroup: Cgroup{Own: pod, Parent: pod}}
	half := Grants{CPU: cpus(0.15), Memory: mib(48)}
	for _, tc := range []struct {
		name    string
		members []member
		want    []Grants
	}{
		{"two share, and another pod is apart", []member{infra, inPodman("a", Limits{}), inPodman("a", Limits{}), inPodman("b", Limits{})},
			[]Grants{{CPU: cpus(0), Memory: mib(0), GPUs: count(0)}, half, half, {CPU: cpus(0.3), Memory: mib(96)}}},
		{"one has its own", []member{inPodman("a", Limits{cpus(0.1), mib(32)}), inPodman("a", Limits{})},
			[]Grants{{CPU: cpus(0.1), Memory: mib(32)}, {CPU: cpus(0.2), Memory: mib(64)}}},
		{"own limits exceed the pod's", []member{inPodman("a", Limits{cpus(1), mib(64)}), inPodman("a", Limits{cpus(1), mib(64)})}, []Grants{half, half}},
		{"pod-level limits copied by the kubelet", []member{copied, copied}, []Grants{half, half}},
		{"pod-level requests", []member{
			{runtime: workload.Kubernetes, pod: "a", facts: facts{pod: pod, granted: Limits{CPU: cpus(0.1)}}},
			{runtime: workload.Kubernetes, pod: "a", facts: facts{pod: pod}},
		}, []Grants{{CPU: cpus(0.1), Memory: mib(48)}, {CPU: cpus(0.2), Memory: mib(48)}}},
	} {
		check(t, tc.name, grantsOf(nil, tc.members...), tc.want)
	}
}

func TestGPUCountsOnceUnderAnyName(t *testing.T) {
	host := []GPU{{UUID: "GPU-a", Index: 0, Minor: measure.Some(1)}, {UUID: "GPU-b", Index: 1, Minor: measure.Some(0)}}
	with := func(gpus ...gpuRef) member { return member{facts: facts{gpus: holding(gpus...)}} }
	got := grantsOf(host, with(gpuRef{id: "GPU-a"}), with(gpuRef{by: byIndex}), with(gpuRef{by: byMinor, number: 1}),
		with(gpuRef{by: allGPUs}), with(gpuRef{id: "GPU-unlisted"}), with(), member{})
	check(t, "grants", got, []Grants{{GPUs: count(0.25)}, {GPUs: count(0.25)}, {GPUs: count(0.25)}, {GPUs: count(1.25)}, {GPUs: count(1)}, {GPUs: count(0)}, {}})
	check(t, "all of an unknown number", grantsOf(nil, with(gpuRef{by: allGPUs})), []Grants{{}})
}

func TestMIGInstanceIsPartOfACard(t *testing.T) {
	card := GPU{UUID: "GPU-a", Index: 1, Minor: measure.Some(2)}
	instance := func(uuid, profile string, index, gpuInstance int, cards float64) GPU {
		return GPU{uuid, card.Index, card.Minor, true, profile, index, measure.Some(gpuInstance), cards}
	}
	host := []GPU{card, instance("MIG-a", "1g.10gb", 0, 9, 1.0/7), instance("MIG-b", "2g.20gb", 1, 5, 2.0/7),
		instance("MIG-c", "2c.4g.40gb", 2, 1, 4.0/7), instance("MIG-d", "2c.4g.40gb", 3, 1, 0)}
	with := func(id string) member { return member{facts: facts{gpus: holding(parseGPUID(id))}} }
	sevenths := func(n float64) Grants { return Grants{GPUs: count(n / 7)} }
	check(t, "grants", grantsOf(host, with("MIG-a::0"), with("MIG-a::1"), with("1:1"), with("nvidia2/gi5"), with("MIG-c"), with("MIG-d"), with("MIG-unlisted")),
		[]Grants{sevenths(0.5), sevenths(0.5), sevenths(1), sevenths(1), sevenths(2), sevenths(2), {}})
	check(t, "by profile", grantsOf(host, member{facts: facts{gpus: slurmGPUs("gpu:nvidia_a100_2g.20gb:2(IDX:3-4)")}}), []Grants{sevenths(4)})
	check(t, "the whole card", grantsOf(host, with("all")), []Grants{sevenths(7)})
}

func TestAHolderOfAllGPUsAddsNothingToTheSum(t *testing.T) {
	all := member{facts: facts{gpus: holding(gpuRef{by: allGPUs})}}
	job := member{facts: facts{gpus: slurmGPUs("gpu:2(IDX:0-1)")}}
	check(t, "beside Slurm", grantsOf([]GPU{{UUID: "GPU-a"}, {UUID: "GPU-b", Index: 1}}, all, job), []Grants{{GPUs: count(1)}, {GPUs: count(1)}})

	half := member{facts: facts{gpus: holding(parseGPUID("MIG-a"))}}
	check(t, "beside an instance", grantsOf([]GPU{{UUID: "GPU-a"}, {UUID: "MIG-a", MIG: true, Cards: 0.5}}, all, half), []Grants{{GPUs: count(0.75)}, {GPUs: count(0.25)}})

	var twice hostConfig
	must(t, json.Unmarshal([]byte(`{"Devices": [{"PathOnHost": "/dev/nvidia0"}], "DeviceRequests": [{"Driver": "nvidia", "Count": -1}]}`), &twice))
	check(t, "and one by name", twice.gpus(), []gpuRef{{by: allGPUs}})
}

func TestPodsAndTheirInfra(t *testing.T) {
	inPod := func(uid string) string {
		id, _ := workload.Rules{}.Match("/containerd.service/kubepods-pod" + uid + ".slice:cri-containerd:" + hexID("a"))
		return podOf(id)
	}
	check(t, "under one parent", []string{inPod("1"), inPod("2")}, []string{"1", "2"})
	check(t, "infra", []bool{
		isPodmanInfra(&Names{Container: "0123456789ab-infra"}), isPodmanInfra(&Names{Container: "shop-infra", Image: "localhost/podman-pause:4"}),
		isPodmanInfra(&Names{Container: "shop-infra", Image: "postgres"}), isPodmanInfra(&Names{Container: "shop-infra"}),
	}, []bool{true, true, false, false})
}

func TestSumsNeverCountAnythingTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		limit := 0.1 + random.Float64()*8
		members, devices := make([]member, 1+random.IntN(6)), map[int]bool{}
		var own float64
		var anyWithout bool
		for i := range members {
			members[i] = member{runtime: workload.Podman, pod: "p", cgroup: Cgroup{Parent: Limits{CPU: cpus(limit)}}}
			if random.IntN(2) == 0 {
				c := random.Float64() * 4
				members[i].cgroup.Own.CPU, own = cpus(c), own+c
			} else {
				anyWithout = true
			}
			var held []gpuRef
			for range random.IntN(4) {
				index := random.IntN(4)
				held, devices[index] = append(held, gpuRef{by: byIndex, number: index}), true
			}
			members[i].facts.gpus = holding(held...)
		}
		var cpu, gpu float64
		for _, g := range grantsOf(nil, members...) {
			cpu, gpu = cpu+float64(g.CPU.Or(-100)), gpu+g.GPUs.Or(-100)
		}
		want := limit
		if !anyWithout {
			want = min(own, limit)
		}
		if math.Abs(cpu-want) > 1e-6 || math.Abs(gpu-float64(len(devices))) > 1e-6 {
			t.Fatalf("%+v sum to %v CPUs and %v GPUs, want %v and %d", members, cpu, gpu, want, len(devices))
		}
	}
}
