package kubernetes

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

// inPods makes subjects from "ID@POD_UID".
func inPods(specs ...string) []platform.Subject {
	subjects := pt.About(specs...)
	for i := range subjects {
		subjects[i].ID, subjects[i].PodUID, _ = strings.Cut(specs[i], "@")
	}
	return subjects
}

func TestKubernetesLogNames(t *testing.T) {
	long := strings.Repeat("p", 253)
	host := pt.WriteTree(t, map[string]string{
		"var/log/containers/web-0_prod_my-app-a1.log":  "-> /var/log/pods/prod_web-0_u1/my-app/0.log",
		"var/log/containers/job_dev_init-dead.log":     "-> /var/log/pods/dev_job_u2/init/0.log",
		"var/log/containers/" + long[:180] + "-a6.log": "-> /var/log/pods/ns_" + long + "_u6/main/0.log",
		"var/log/containers/plain_ns_file-a7.log":      "",
		"var/log/containers/README":                    "",
		"var/log/pods/dev_pulling_u3/x":                "",
	})
	got := pt.Answers(t, kubernetesFiles{host}.ask, inPods("a1@u1", "s1@u1", "s2@u2", "new@u2", "s3@u3", "s4@u4", "a6@u6", "a7@u7"))
	pt.Check(t, "answers", got, []*platform.Facts{
		{Names: platform.Names{Pod: "web-0", Namespace: "prod", Container: "my-app"}},
		{Names: platform.Names{Pod: "web-0", Namespace: "prod", Sandbox: true}, Progress: platform.Imminent},
		{Names: platform.Names{Pod: "job", Namespace: "dev"}, Progress: platform.Imminent}, // either of these two could be the sandbox
		{Names: platform.Names{Pod: "job", Namespace: "dev"}, Progress: platform.Imminent},
		{Names: platform.Names{Pod: "pulling", Namespace: "dev", Sandbox: true}, Progress: platform.Imminent},
		{Progress: platform.Imminent},
		{Names: platform.Names{Pod: long, Namespace: "ns", Container: "main"}},
		{Names: platform.Names{Pod: "plain", Namespace: "ns", Container: "file"}},
	})
}

func TestLogLinksThatTheKubeletCutShort(t *testing.T) {
	tree := map[string]string{}
	link := func(podLength int, uid, id string) platform.Names {
		pod := strings.Repeat("p", podLength)
		tree["var/log/containers/"+(pod + "_ns_my-app-" + id)[:251]+".log"] = "-> /var/log/pods/ns_" + pod + "_" + uid + "/my-app/0.log"
		return platform.Names{Pod: pod, Namespace: "ns"}
	}
	named, nameless := link(200, "u1", pt.HexID("a")), link(239, "u2", pt.HexID("b"))
	sandbox := named
	named.Container, sandbox.Sandbox = "my-app", true
	got := pt.Answers(t, kubernetesFiles{pt.WriteTree(t, tree)}.ask, inPods(pt.HexID("a")+"@u1", pt.HexID("c")+"@u1", pt.HexID("b")+"@u2"))
	pt.Check(t, "answers", got, []*platform.Facts{{Names: named}, {Names: sandbox, Progress: platform.Imminent}, {Names: nameless, Progress: platform.Imminent}})
}

func TestKubelet(t *testing.T) {
	a := pt.ServeTCP(t, pt.Replies{"/pods": `{"kind":"PodList","items":[
		{"metadata":{"name":"web","namespace":"prod","uid":"u1","labels":{"app":"shop","secret":"x"}},
		 "spec":{"initContainers":[{"name":"proxy"}],"containers":[
			{"name":"app","image":"bb:1","resources":{"requests":{"cpu":"64","memory":"1Gi"}}},
			{"name":"late","resources":{"requests":{"cpu":"100m"}}}]},
		 "status":{"resize":"Infeasible","initContainerStatuses":[{"name":"proxy","containerID":"cri-o://a0"}],
			"containerStatuses":[{"name":"app","containerID":"containerd://a1","allocatedResources":{"cpu":"250m","memory":"32Mi"}},{"name":"late"}]}},
		{"metadata":{"name":"pooled","namespace":"dev","uid":"u2"},
		 "spec":{"resources":{"requests":{"cpu":"1"}},"containers":[{"name":"one"}]},
		 "status":{"containerStatuses":[{"name":"one","containerID":"containerd://b1"}]}},
		{"metadata":{"name":"odd","namespace":"dev","uid":"u3"},
		 "spec":{"containers":[{"name":"one","resources":{"requests":{"cpu":"lots"}}}]},
		 "status":{"containerStatuses":[{"name":"one","containerID":"containerd://c1"}]}}]}`})
	k := kubelet{a, platform.Host{Labels: platform.LabelRules{Include: []string{"app"}}}}
	web := func(container, image string) platform.Names {
		return platform.Names{Pod: "web", Namespace: "prod", Container: container, Image: image, Labels: []platform.Label{{Key: "app", Value: "shop"}}, PodLabels: []platform.Label{{Key: "app", Value: "shop"}}}
	}
	besideTheOddOne := func(ctx context.Context, subjects []platform.Subject) error {
		pt.WantError(t, pt.Asking(k.list)(ctx, subjects), "pod dev/odd")
		return nil
	}
	subjects := inPods("a0@u1", "a1@u1", "a2@u1", "s1@u1", "x@u1", "b1@u2", "s2@u2", "y@u9")
	subjects[2].Known.Container, subjects[3].Known.Sandbox = "late", true
	pt.Check(t, "answers", pt.Answers(t, besideTheOddOne, subjects), []*platform.Facts{
		{Standing: platform.Held, Names: web("proxy", ""), Granted: platform.Nothing()},
		{Standing: platform.Held, Names: web("app", "bb:1"), Granted: platform.Limits{CPU: pt.CPUs(0.25), Memory: pt.MiB(32)}},
		{Standing: platform.Unconfirmed, Names: web("late", ""), Granted: platform.Limits{CPU: pt.CPUs(0.1), Memory: pt.MiB(0)}},
		{Standing: platform.Unconfirmed, Names: web("", "")},
		{Standing: platform.Unconfirmed, Names: web("", ""), Progress: platform.Imminent},
		{Standing: platform.Held, Names: platform.Names{Pod: "pooled", Namespace: "dev", Container: "one"}, Granted: platform.Limits{Memory: pt.MiB(0)}, Pooled: platform.Limits{CPU: pt.CPUs(1)}},
		{Standing: platform.Unconfirmed, Names: platform.Names{Pod: "pooled", Namespace: "dev", Sandbox: true}, Progress: platform.Imminent},
		{Standing: platform.Unconfirmed, Progress: platform.Imminent},
	})

	subjects = inPods("c1@u3", "a1@u1")
	pt.WantError(t, pt.Asking(k.list)(t.Context(), subjects), `pod dev/odd: resource "cpu": "lots" is not a quantity`)
	pt.Check(t, "the odd one", subjects[0].Answer, &platform.Facts{Standing: platform.Held, Names: platform.Names{Pod: "odd", Namespace: "dev", Container: "one"}})
	pt.Check(t, "the other", subjects[1].Answer.Granted.CPU, pt.CPUs(0.25))
}

func TestParseQuantity(t *testing.T) {
	for text, want := range map[string]float64{
		"128974848": 128974848, "129e6": 129e6, "129M": 129e6, "128974848000m": 128974848, "123Mi": 128974848,
		"100m": 0.1, "0.5": 0.5, ".5": 0.5, "+2": 2, "0": 0, "1500u": 0.002, "5n": 0.001, "2k": 2000,
		"1.5Gi": 1610612736, "1Ki": 1024, "1E": 1e18, "1E3": 1000, "1Ei": 1 << 60, "25e-2": 0.25,
	} {
		got, err := ParseQuantity(text)
		if err != nil || got != want {
			t.Errorf("%s = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "1K", "1ki", "Mi", ".", "NaN", "Inf", "1e999", "1e-999999999", "8Ei", "0x10", "1 Gi", "1_0"} {
		_, err := ParseQuantity(text)
		pt.WantError(t, err, "not a quantity")
	}
}

func FuzzParseQuantity(f *testing.F) {
	f.Add("250m")
	f.Add("1.5e3")
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := ParseQuantity(text); !(got >= 0 && got < 1<<63) {
			t.Errorf("%q = %v", text, got)
		}
	})
}

func TestEveryRequestSurvivesItsShares(t *testing.T) {
	for millicores := uint64(3); millicores < 256000; millicores++ {
		if got := requestFromShares(&platform.Cgroup{Shares: pt.Raw(millicores * 1024 / 1000)}, measure.Opt[uint64]{}); got != pt.CPUs(float64(millicores)/1000) {
			t.Fatalf("%dm came back as %v", millicores, got)
		}
	}
}

func TestPodsUnderOneParentAreApart(t *testing.T) {
	for _, uid := range []string{"1", "2"} {
		id, _ := match(platform.PlaceOf("/containerd.service/kubepods-pod" + uid + ".slice:cri-containerd:" + pt.HexID("a")))
		pt.Check(t, "holder", id.Holder, "pod"+uid)
	}
}

func FuzzLogName(f *testing.F) {
	f.Add("web_prod_app-" + pt.HexID("a") + ".log")
	f.Fuzz(func(t *testing.T, text string) {
		if id, n := parseLogName(text); n.Container != "" {
			pt.Check(t, "the log's name, put together again", n.Pod+"_"+n.Namespace+"_"+n.Container+"-"+id+".log", text)
		}
	})
}

func FuzzDeviceNames(f *testing.F) {
	for _, seed := range []string{"nvidia0/gi3/vgpu1", "MIG-a::2", "gpu-0-mig-1g5gb-19-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pt.WantSummable(t, &platform.Facts{GPUs: pt.Holding(platform.ParseGPUID(text), draGPU("pool", text))})
	})
}

// The expected values are worked out by hand from PodRequests in k8s.io/component-helpers.
func TestWhatAPodHolds(t *testing.T) {
	c := func(name, cpu, more string) string {
		return `{"name":"` + name + `","resources":{"requests":{"cpu":"` + cpu + `"}}` + more + `}`
	}
	const sidecar, infeasible = `,"restartPolicy":"Always"`, `"conditions":[{"type":"PodResizePending","reason":"Infeasible"}],`
	resized := func(spec, status, more string) string {
		return `"spec":{"containers":[` + c("a", spec, "") + `]},"status":{` + more + `"containerStatuses":[` + c("a", status, "") + `]}`
	}
	for text, want := range map[string]float64{
		`"spec":{"containers":[{"name":"a"}]}`:                                                                                      0,
		`"spec":{"containers":[` + c("a", "100m", "") + `,` + c("b", "200m", "") + `]}`:                                             0.3,
		`"spec":{"initContainers":[` + c("i", "3", "") + `,` + c("j", "2", "") + `],"containers":[` + c("a", "1", "") + `]}`:        3,
		`"spec":{"initContainers":[` + c("s", "1", sidecar) + `,` + c("i", "3", "") + `],"containers":[` + c("a", "1", "") + `]}`:   4,
		`"spec":{"initContainers":[` + c("i", "3", "") + `,` + c("s", "1", sidecar) + `],"containers":[` + c("a", "1", "") + `]}`:   3,
		`"spec":{"initContainers":[` + c("s", "1", sidecar) + `],"containers":[` + c("a", "2", "") + `],"overhead":{"cpu":"250m"}}`: 3.25,
		`"spec":{"resources":{"requests":{"cpu":"2"}},"containers":[` + c("a", "1", "") + `],"overhead":{"cpu":"250m"}}`:            2.25,
		resized("2", "1", ""): 2,
		resized("1", "2", ""): 2,
		resized("2", "1", `"conditions":[{"type":"PodResizePending","reason":"Deferred"}],`): 2,
		resized("2", "1", infeasible):               1,
		resized("2", "1", `"resize":"Infeasible",`): 1,
	} {
		var p pod
		pt.Must(t, json.Unmarshal([]byte("{"+text+"}"), &p))
		got, err := p.request()
		pt.Must(t, err)
		pt.Check(t, text, got, platform.Limits{CPU: pt.CPUs(want), Memory: pt.MiB(0)})
	}
}

func TestAPodThatIsNotListed(t *testing.T) {
	const static, bound = `{"metadata":{"uid":"u2","annotations":{"kubernetes.io/config.source":"file"}}}`, `{"metadata":{"uid":"u3"}}`
	for items, want := range map[string]platform.Standing{"": platform.Unconfirmed, static: platform.Unconfirmed, static + "," + bound: platform.Released} {
		k := kubelet{api: pt.ServeTCP(t, pt.Replies{"/pods": `{"kind":"PodList","items":[` + items + `]}`})}
		pt.Check(t, items, pt.Answers(t, pt.Asking(k.list), []platform.Subject{{Identity: podIdentity("u1", burstable)}})[0].Standing, want)
	}
}
