//go:build slurm

package slurm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// job is a request, and what the test means by it.
type job struct {
	account, partitions string
	args                string
	// asks is one task's CPUs, bytes and generic resources.
	asks map[string]float64
	// tasks and limit are an array's.
	tasks, limit float64
	// parked says that it is held, or waits for a time or another job.
	parked bool
}

const mib = 1 << 20

func (c *cluster) submit(j job) (id string) {
	args := append([]string{"sbatch", "--parsable", "--output=/dev/null", "--wrap", "exec sleep 900", "-p", j.partitions}, strings.Fields(j.args)...)
	if j.account != "" {
		args = append(args, "--account", j.account)
	}
	id = strings.TrimSpace(c.run(args...))
	c.jobs[id] = j
	return id
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomJob returns a job that fits each of its partitions when they are empty.
func (c *cluster) randomJob(r *rand.Rand) job {
	j := job{account: pick(r, "physics", "bio", "ml", "", "a|b\nc@d"), tasks: 1}
	cpus, memory := pick(r, 1, 2, 4), pick(r, 300, 1024, 1500, 4096)
	j.args, j.asks = fmt.Sprintf("-c %d --mem=%d", cpus, memory), map[string]float64{"cpu": float64(cpus), "memory": float64(memory) * mib}
	if j.partitions = pick(r, "cpu", "all", "debug", "mixed", "cpu,all", "gpu", "gpu", "gpu,all"); strings.HasPrefix(j.partitions, "gpu") {
		type way struct {
			args               string
			nodes, gpus, fpgas float64
		}
		w := pick(r,
			way{"--gres=gpu", 1, 1, 0}, way{"--gres=gpu:a100:2", 1, 2, 0}, way{"--gres=gpu:t4:1,fpga:2", 1, 1, 2}, way{"--gpus=2 -N 1", 1, 2, 0},
			way{"--gpus-per-node=1 -N 2", 2, 2, 0}, way{"--gpus-per-task=1 -n 2 -N 2", 2, 2, 0}, way{"--gpus=2 --gpus-per-node=1 -N 2", 2, 2, 0})
		j.args += " " + w.args
		j.asks = map[string]float64{"cpu": j.asks["cpu"] * w.nodes, "memory": j.asks["memory"] * w.nodes, "gpu": w.gpus, "fpga": w.fpgas}
	}
	switch r.IntN(12) {
	case 0:
		j.args, j.parked = j.args+" --hold", true
	case 1:
		j.args, j.parked = j.args+" --begin=now+2days", true
	case 2:
		j.args, j.parked = j.args+" --dependency=afterok:"+c.submit(job{
			partitions: "cpu", args: "--hold --mem=1", tasks: 1, parked: true,
		}), true
	case 3:
		j.args, j.tasks = j.args+" --array=1-28:3", 10
	case 4:
		j.args, j.tasks, j.limit = j.args+" --array=1,8,200-205%2", 8, 2
	}
	return j
}

// churn cancels some jobs, and submits more.
func (c *cluster) churn(r *rand.Rand, submissions int) {
	for _, id := range slices.Sorted(maps.Keys(c.jobs)) {
		if r.IntN(3) == 0 && c.jobs[id].asks != nil {
			c.run("scancel", id)
			delete(c.jobs, id)
		}
	}
	for range submissions {
		c.submit(c.randomJob(r))
	}
}
