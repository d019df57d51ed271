package lookup

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// FuzzReplies gives one text to each parser of a runtime's words, and checks that what comes out can be summed.
func FuzzReplies(f *testing.F) {
	job, err := os.ReadFile("testdata/scontrol/1.txt")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		string(job),
		"JobId=7 JobName=x\n Nodes=gpu[01-02],r[1-2]c[0-1] CPU_IDs=0-3,8 Mem=10 GRES=shard:1(0/4,1/4)\n Nodes=b CPU_IDs=5 Mem=1 GRES=gpu:1g.5gb:1(IDX:5)",
		`{"MemoryReservation":1,"Devices":[{"PathOnHost":"/dev/nvidia0"}],"DeviceRequests":[{"Driver":"nvidia","Count":2,"DeviceIDs":["0:1","all"]}]}`,
		"nvidia0/gi3/vgpu1", "MIG-a::2", "gpu-0-mig-1g5gb-19-0", "web_prod_app-" + hexID("a") + ".log",
	} {
		f.Add(seed)
	}
	host := []GPU{{UUID: "GPU-a", Minor: measure.Some(0)}, {"MIG-a", 0, measure.Some(0), true, "1g.5gb", 1, measure.Some(3), 1.0 / 7}}
	f.Fuzz(func(t *testing.T, text string) {
		members := []member{{facts: facts{gpus: holding(parseGPUID(text), draGPU("pool", text))}}}
		if job, err := parseSlurmJob(text, "gpu01"); err == nil {
			members = append(members, member{runtime: workload.Slurm, facts: *job})
		}
		var config hostConfig
		if json.Unmarshal([]byte(text), &config) == nil {
			members = append(members, member{runtime: workload.Docker})
			config.complete(&members[len(members)-1].facts)
		}
		for _, g := range grantsOf(host, members...) {
			for _, amount := range []float64{float64(g.CPU.Or(0)), float64(g.Memory.Or(0)), g.GPUs.Or(0)} {
				if sound := amount >= 0 && amount <= 1<<63; !sound {
					t.Fatalf("got %+v", g)
				}
			}
		}
		if id, n := parseLogName(text); n.Container != "" {
			check(t, "the log's name, put together again", n.Pod+"_"+n.Namespace+"_"+n.Container+"-"+id+".log", text)
		}
	})
}
