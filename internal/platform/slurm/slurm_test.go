package slurm

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

// script stands in for scontrol. The job's id is $5.
func script(body string) slurm { return slurm{scontrol: []string{"sh", "-c", body, "scontrol"}} }

func slurmGPU(index int) platform.GPURef {
	return platform.GPURef{ID: platform.SchedulerOrder, Number: index}
}

// The replies in testdata/scontrol are Slurm 24.11.5's, to these submissions by alice:
//
//	-p batch -J 'train Partition=debug' --comment 'x Partition=evil' -A physics -c 1 --gres gpu:2 --mem 256M
//	-p debug -J 'my sweep' --array 7-8 -c 1 --gres shard:1 --mem 64M
//	-p secret -J $'two\n   Partition=evil AllocNode:Sid=x' -c 1 --mem 32M
func TestSlurmRecordedReplies(t *testing.T) {
	s := script(`[ "$5" = sEKNKTV3WPV500 ] && exec cat testdata/scontrol/1.txt
		cat "testdata/scontrol/$5.txt" || { echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1; }`)
	job := func(n platform.Names, memory measure.Bytes, gpus ...platform.GPURef) *platform.Facts {
		n.User, n.UserID = "alice", "1000"
		return &platform.Facts{Names: n, Granted: platform.Limits{CPU: pt.CPUs(1), Memory: pt.MiB(memory)}, GPUs: pt.Holding(gpus...)}
	}
	train := job(platform.Names{JobID: "1", JobName: "train Partition=debug", Partition: "batch", Account: "physics"}, 256, slurmGPU(0), slurmGPU(1))
	pt.Check(t, "answers", pt.Answers(t, s.ask, pt.About("job_99", "job_1", "job_2", "job_3", "job_4", "sEKNKTV3WPV500", "job_--help")), []*platform.Facts{
		nil,
		train,
		job(platform.Names{JobID: "2", ArrayID: "2_8", JobName: "my sweep", Partition: "debug"}, 64, slurmGPU(2)),
		job(platform.Names{JobID: "3", JobName: "two"}, 32),
		job(platform.Names{JobID: "4", ArrayID: "2_7", JobName: "my sweep", Partition: "debug"}, 64, slurmGPU(2)),
		train,
		nil,
	})
}

func TestSlurmJobOnSeveralNodes(t *testing.T) {
	s := script(`printf '%s\n' 'JobId=7 HetJobId=7 HetJobOffset=0 JobName=wide' \
		'     Nodes=gpu[01-02],big CPU_IDs=0-3,8-11 Mem=1000 GRES=gpu:2(IDX:0,2)' '     Nodes=gpu03 CPU_IDs=5 Mem=10 GRES='`)
	for _, tc := range []struct {
		setting, path string
		want          platform.Limits
	}{
		{"", "/system.slice/gpu02_slurmstepd.scope/job_7", platform.Limits{CPU: pt.CPUs(8), Memory: pt.MiB(1000)}},
		{"", "/slurm_gpu03/uid_1/job_7", platform.Limits{CPU: pt.CPUs(1), Memory: pt.MiB(10)}},
		{"big", "/system.slice/slurmstepd.scope/job_7", platform.Limits{CPU: pt.CPUs(8), Memory: pt.MiB(1000)}},
		{"", "/system.slice/slurmstepd.scope/job_7", platform.Limits{CPU: pt.CPUs(1), Memory: pt.MiB(10)}},
		{"elsewhere", "/system.slice/slurmstepd.scope/job_7", platform.Limits{}},
	} {
		subjects := pt.About("job_7")
		s.node, s.hostName, subjects[0].Path = tc.setting, "gpu03.example.com", tc.path
		pt.Check(t, tc.setting+tc.path, pt.Answers(t, s.ask, subjects)[0].Granted, tc.want)
	}
}

func TestSlurmHeterogeneousJobUnderASecondSlurmd(t *testing.T) {
	s := script(`printf '%s\n' 'JobId=10 HetJobId=10 HetJobOffset=0 JobName=a' '   Partition=gpu'
		[ "$5" = 10+0 ] || printf '%s\n' 'JobId=11 HetJobId=10 HetJobOffset=1 JobName=a' '   Partition=cpu'`)
	want := &platform.Facts{Names: platform.Names{JobID: "10", JobName: "a", Partition: "gpu"}}
	pt.Check(t, "answers", pt.Answers(t, s.ask, pt.About("job_10", "/node2_slurmstepd.scope/job_10")), []*platform.Facts{want, want})
}

func TestScontrolThatMisbehaves(t *testing.T) {
	for want, s := range map[string]slurm{
		"no such file":              {scontrol: []string{"testdata/absent"}},
		"permission denied":         {scontrol: []string{"testdata/scontrol/1.txt"}},
		"Unable to contact slurm":   script(`echo 'slurm_load_jobs error: Unable to contact slurm controller' >&2; exit 1`),
		"does not describe a job":   script(`echo JobId=`),
		"larger than the limit":     script(`exec cat /dev/zero`),
		"show job 1: exit status 3": script(`exit 3`),
	} {
		subjects := pt.About("job_1")
		pt.WantError(t, s.ask(t.Context(), subjects), want)
		pt.Check(t, "answer", subjects[0].Answer, nil)
	}
}

func TestHungScontrolIsKilledWithItsChildren(t *testing.T) {
	pidFile := pt.WriteTree(t, nil).Path("pid")
	ctx, giveUp := context.WithCancel(t.Context())
	var pid []byte
	go func() {
		defer giveUp()
		for ; len(pid) == 0 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			pid, _ = os.ReadFile(pidFile)
		}
	}()
	pt.WantError(t, script(`sleep 300 & printf $! >'`+pidFile+`'; wait`).ask(ctx, pt.About("job_1", "job_2")), "show job 1: context canceled")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + string(pid) + "/stat"); err != nil || strings.Contains(string(stat), ") Z") {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the child lives on: %s", stat)
		}
	}
}

func TestSlurmGPUs(t *testing.T) {
	for gres, want := range map[string]measure.Opt[[]platform.GPURef]{
		"":                             pt.Holding(),
		"nic:1(CNT:1),gpumem:4(CNT:4)": pt.Holding(),
		"gpu(IDX:1)":                   pt.Holding(slurmGPU(1)),
		"gpu:a100:2(IDX:0,3),nic:1(CNT:1),gpu:1g.5gb:1(IDX:5)": pt.Holding(slurmGPU(0), slurmGPU(3), platform.GPURef{By: platform.MIGByProfile, ID: platform.SchedulerOrder, Number: 5, Profile: "1g.5gb"}),
		"mps:50(0/100,50/100)":                                 pt.Holding(slurmGPU(1)),
		"gpu:2(CNT:2)":                                         {},
		"gpu:2":                                                {},
		"gpu:1(IDX:0-60000)":                                   {},
		"gpu:1(IDX:3-1)":                                       {},
	} {
		pt.Check(t, gres, slurmGPUs(gres), want)
	}
}

func TestHostlistHas(t *testing.T) {
	const list = "gpu[01-03,10],big,n[8-12],r[1-2]c[0-1]-ib"
	for _, host := range strings.Fields("gpu01 gpu03 gpu10 big n8 n12 r2c0-ib") {
		pt.Check(t, host, hostlistHas(list, host), true)
	}
	for _, host := range []string{"", "gpu", "gpu1", "gpu04", "gpu010", "gpu01x", "bi", "big1", "n08", "n13", "r2c2-ib", "r1c0"} {
		pt.Check(t, host, hostlistHas(list, host), false)
	}
}

// FuzzSlurmJobName checks that nothing a job's owner writes can change what the controller said.
func FuzzSlurmJobName(f *testing.F) {
	reply, err := os.ReadFile("testdata/scontrol/1.txt")
	if err != nil {
		f.Fatal(err)
	}
	f.Add("x UserId=root(0) Partition=evil")
	f.Add("x\n   UserId=root(0)\n   Partition=evil\nJobId=9 JobName=y")
	f.Add("x\n     Nodes=node1 CPU_IDs=0-63 Mem=1 GRES=")
	f.Add("x\n     Nodes=node2 CPU_IDs=0-63 Mem=1 GRES=")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseSlurmJob(strings.NewReplacer("train Partition=debug", text, "x Partition=evil", text).Replace(string(reply)), "node1")
		pt.Must(t, err)
		got.Fill(&platform.Facts{Names: platform.Names{User: "alice", Partition: "batch", Account: "physics"}, Granted: platform.Limits{CPU: pt.CPUs(1), Memory: pt.MiB(256)}})
		pt.Check(t, "what is not unknown", []string{got.JobID, got.ArrayID, got.User, got.Partition, got.Account}, []string{"1", "", "alice", "batch", "physics"})
		pt.Check(t, "grants", got.Granted, platform.Limits{CPU: pt.CPUs(1), Memory: pt.MiB(256)})
	})
}

func FuzzJob(f *testing.F) {
	job, err := os.ReadFile("testdata/scontrol/1.txt")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(job))
	f.Add("JobId=7 JobName=x\n Nodes=gpu[01-02],r[1-2]c[0-1] CPU_IDs=0-3,8 Mem=10 GRES=shard:1(0/4,1/4)\n Nodes=b CPU_IDs=5 Mem=1 GRES=gpu:1g.5gb:1(IDX:5)")
	f.Fuzz(func(t *testing.T, text string) {
		if job, err := parseSlurmJob(text, "gpu01"); err == nil {
			pt.WantSummable(t, job)
		}
	})
}
