package lookup

import (
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// inPods makes subjects from "ID@POD_UID".
func inPods(specs ...string) []subject {
	subjects := about(specs...)
	for i := range subjects {
		subjects[i].ID, subjects[i].PodUID, _ = strings.Cut(specs[i], "@")
	}
	return subjects
}

func TestKubernetesLogNames(t *testing.T) {
	long := strings.Repeat("p", 253)
	host := writeTree(t, map[string]string{
		"var/log/containers/web-0_prod_my-app-a1.log":  "-> /var/log/pods/prod_web-0_u1/my-app/0.log",
		"var/log/containers/job_dev_init-dead.log":     "-> /var/log/pods/dev_job_u2/init/0.log",
		"var/log/containers/" + long[:180] + "-a6.log": "-> /var/log/pods/ns_" + long + "_u6/main/0.log",
		"var/log/containers/plain_ns_file-a7.log":      "",
		"var/log/containers/README":                    "",
		"var/log/pods/dev_pulling_u3/x":                "",
	})
	got := answers(t, kubernetesFiles{host}.ask, inPods("a1@u1", "s1@u1", "s2@u2", "new@u2", "s3@u3", "s4@u4", "a6@u6", "a7@u7"))
	check(t, "answers", got, []*facts{
		{Names: Names{Pod: "web-0", Namespace: "prod", Container: "my-app"}},
		{Names: Names{Pod: "web-0", Namespace: "prod", Sandbox: true}, progress: imminent},
		{Names: Names{Pod: "job", Namespace: "dev"}, progress: imminent}, // either of these two could be the sandbox
		{Names: Names{Pod: "job", Namespace: "dev"}, progress: imminent},
		{Names: Names{Pod: "pulling", Namespace: "dev", Sandbox: true}, progress: imminent},
		{progress: imminent},
		{Names: Names{Pod: long, Namespace: "ns", Container: "main"}},
		{Names: Names{Pod: "plain", Namespace: "ns", Container: "file"}},
	})
}

func TestLogLinksThatTheKubeletCutShort(t *testing.T) {
	tree := map[string]string{}
	link := func(podLength int, uid, id string) Names {
		pod := strings.Repeat("p", podLength)
		tree["var/log/containers/"+(pod + "_ns_my-app-" + id)[:251]+".log"] = "-> /var/log/pods/ns_" + pod + "_" + uid + "/my-app/0.log"
		return Names{Pod: pod, Namespace: "ns"}
	}
	named, nameless := link(200, "u1", hexID("a")), link(239, "u2", hexID("b"))
	sandbox := named
	named.Container, sandbox.Sandbox = "my-app", true
	got := answers(t, kubernetesFiles{writeTree(t, tree)}.ask, inPods(hexID("a")+"@u1", hexID("c")+"@u1", hexID("b")+"@u2"))
	check(t, "answers", got, []*facts{{Names: named}, {Names: sandbox, progress: imminent}, {Names: nameless, progress: imminent}})
}

func TestKubelet(t *testing.T) {
	a := serveTCP(t, replies{"/pods": `{"kind":"PodList","items":[
		{"metadata":{"name":"web","namespace":"prod","uid":"u1","labels":{"app":"shop","secret":"x"}},
		 "spec":{"initContainers":[{"name":"proxy"}],"containers":[
			{"name":"app","image":"bb:1","resources":{"requests":{"cpu":"64","memory":"1Gi"}}},
			{"name":"late","resources":{"requests":{"cpu":"100m"}}}]},
		 "status":{"initContainerStatuses":[{"name":"proxy","containerID":"cri-o://a0"}],
			"containerStatuses":[{"name":"app","containerID":"containerd://a1","allocatedResources":{"cpu":"250m","memory":"32Mi"}},{"name":"late"}]}},
		{"metadata":{"name":"pooled","namespace":"dev","uid":"u2"},
		 "spec":{"resources":{"requests":{"cpu":"1"}},"containers":[{"name":"one"}]},
		 "status":{"containerStatuses":[{"name":"one","containerID":"containerd://b1"}]}},
		{"metadata":{"name":"odd","namespace":"dev","uid":"u3"},
		 "spec":{"containers":[{"name":"one","resources":{"requests":{"cpu":"lots"}}}]},
		 "status":{"containerStatuses":[{"name":"one","containerID":"containerd://c1"}]}}]}`})
	k := kubelet{a, LabelRules{Include: []string{"app"}}}
	web := func(container, image string) Names {
		return Names{Pod: "web", Namespace: "prod", Container: container, Image: image, Labels: []Label{{"app", "shop"}}}
	}
	subjects := inPods("a0@u1", "a1@u1", "a2@u1", "s1@u1", "x@u1", "b1@u2", "s2@u2", "y@u9")
	subjects[2].known.Container, subjects[3].known.Sandbox = "late", true
	check(t, "answers", answers(t, k.ask, subjects), []*facts{
		{Names: web("proxy", ""), granted: nothing()},
		{Names: web("app", "bb:1"), granted: Limits{cpus(0.25), mib(32)}},
		{Names: web("late", ""), granted: Limits{cpus(0.1), mib(0)}},
		{Names: web("", "")},
		{Names: web("", ""), progress: imminent},
		{Names: Names{Pod: "pooled", Namespace: "dev", Container: "one"}, granted: Limits{Memory: mib(0)}, pod: Limits{CPU: cpus(1)}},
		{Names: Names{Pod: "pooled", Namespace: "dev", Sandbox: true}, progress: imminent},
		{progress: imminent},
	})

	subjects = inPods("c1@u3", "a1@u1")
	wantError(t, k.ask(t.Context(), subjects), `pod dev/odd: "lots" is not a quantity`)
	check(t, "the odd one", subjects[0].answer, &facts{Names: Names{Pod: "odd", Namespace: "dev", Container: "one"}})
	check(t, "the other", subjects[1].answer.granted.CPU, cpus(0.25))
}

func TestParseQuantity(t *testing.T) {
	for text, want := range map[string]float64{
		"128974848": 128974848, "129e6": 129e6, "129M": 129e6, "128974848000m": 128974848, "123Mi": 128974848,
		"100m": 0.1, "0.5": 0.5, ".5": 0.5, "+2": 2, "0": 0, "1500u": 0.0015, "5n": 5e-9, "2k": 2000,
		"1.5Gi": 1610612736, "1Ki": 1024, "1E": 1e18, "1E3": 1000, "1Ei": 1 << 60, "25e-2": 0.25,
	} {
		got, err := parseQuantity[measure.CPUs](text)
		if err != nil || got != cpus(want) {
			t.Errorf("%s = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "1K", "1ki", "Mi", ".", "NaN", "Inf", "1e999", "8Ei", "0x10", "1 Gi", "1_0"} {
		_, err := parseQuantity[measure.Bytes](text)
		wantError(t, err, "not a quantity")
	}
}

func FuzzParseQuantity(f *testing.F) {
	f.Add("250m")
	f.Add("1.5e3")
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := parseQuantity[measure.CPUs](text); got.Known() && !(got.Or(0) >= 0 && got.Or(0) < 1<<63) {
			t.Errorf("%q = %v", text, got)
		}
	})
}
