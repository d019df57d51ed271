//go:build runtimes

package runtimes

import (
	"strings"
	"testing"
)

const slurmConf = `
ClusterName=lab
SlurmctldHost=node1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldPidFile=/run/slurmctld/slurmctld.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
JobAcctGatherType=jobacct_gather/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
MpiDefault=none
MessageTimeout=60
ReturnToService=2
GresTypes=gpu,shard
NodeName=node1 CPUs=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=3000 Gres=gpu:4,shard:16
PartitionName=batch Nodes=node1 Default=YES State=UP
PartitionName=debug Nodes=node1 State=UP Hidden=YES
PartitionName=spare Nodes=node1 State=UP
`

func TestSlurm(t *testing.T) {
	writeFile(t, "/etc/slurm/slurm.conf", slurmConf)
	writeFile(t, "/etc/slurm/cgroup.conf", "ConstrainCores=yes\nConstrainRAMSpace=yes\n")
	// Slurm schedules any device file as a GPU.
	writeFile(t, "/etc/slurm/gres.conf", "Name=gpu File=/dev/fake-gpu[0-3]\nName=shard Count=16\n")
	atEnd(t, `scancel -u alice; while [ -n "$(squeue -ah)" ]; do sleep 1; done; systemctl stop slurmd slurmctld munge`, "slurmd", "slurmctld")
	sh(t, `for i in 0 1 2 3; do mknod /dev/fake-gpu$i c 195 $i; done
		mkdir -p /var/spool/slurm{d,ctld}; chown slurm /var/spool/slurmctld
		systemctl start munge slurmctld slurmd`)

	const settings = "slurm: {scontrol: [/usr/bin/scontrol]}"
	collectors := []*collector{
		onHost(t, settings),
		inContainer(t, settings, "--user 65534 -v /etc/slurm:/etc/slurm:ro -v /etc/passwd:/etc/passwd:ro -v /run/munge:/run/munge:ro"),
	}
	submit := func(flags string) string { return sh(t, "alice sbatch --parsable "+flags) }
	running := func(n int) {
		until(t, "the jobs to start or end", func() bool { return len(strings.Fields(sh(t, "squeue -ah -t R,CG -o %A"))) == n })
	}
	// The job's name and environment claim another partition.
	train := submit(`-p batch -J 'train Partition=spare' -A physics -c 2 --mem 256M --gres gpu:2 --wrap 'SLURM_JOB_PARTITION=spare exec sleep 9999'`)
	array := submit(`-p debug -J 'my sweep' --array 7-8 -c 1 --mem 64M --gres shard:1 --wrap 'exec sleep 9999'`)
	running(3)

	want := state{
		containers: map[string]workload{"job_" + train: {
			attrs{
				"headroom.job.id": train, "headroom.job.name": "train Partition=spare", "headroom.job.account": "physics",
				"user.name": "alice", "user.id": "1000", byPartition: "batch",
			},
			amounts{"cpu": 2, "memory": 256 * mib}, amounts{"cpu": 2, "memory": 256 * mib, "gpu": 2},
		}},
		allocated: amounts{"batch cpu": 2, "batch memory": 256 * mib, "batch gpu": 2, "debug cpu": 2, "debug memory": 128 * mib, "debug gpu": 1},
	}
	for _, task := range []string{array + "_7", array + "_8"} {
		id := sh(t, "squeue -ah -o %A -j "+task)
		want.containers["job_"+id] = workload{
			attrs{"headroom.job.id": id, "headroom.job.array_id": task, "headroom.job.name": "my sweep", "user.name": "alice", "user.id": "1000", byPartition: "debug"},
			amounts{"cpu": 1, "memory": 64 * mib}, amounts{"cpu": 1, "memory": 64 * mib, "gpu": 0.5},
		}
	}
	for _, c := range collectors {
		// The node is in three partitions, and counts once.
		c.expect(t, want).Want(t, 4, "headroom.node.capacity", byType, "cpu")
		c.fresh(t).Want(t, 3000*mib, "headroom.node.allocatable", byType, "memory")
		c.expectOneSeries(t, want)
	}

	// One job ends, and another comes and goes.
	sh(t, "scancel "+train)
	submit("--wait -p spare --mem 32M --wrap true")
	running(2)
	delete(want.containers, "job_"+train)
	want.allocated = amounts{"debug cpu": 2, "debug memory": 128 * mib, "debug gpu": 1}
	for _, c := range collectors {
		c.expect(t, want).WantNone(t, "", byID, "job_"+train)
	}

	// A job holds 96 MiB in its first step, and runs a second. Its other processes take a few MiB.
	hold := submit(`-p batch -J hold -c 1 --mem 200M --wrap 'srun sh -c "dd if=/dev/zero bs=96M count=1 | sleep 30"; srun sleep 8'`)
	for _, c := range collectors {
		end := c.sink.AwaitEnding(t, "job_"+hold)
		t.Logf("the collector %s gives the ending:\n%s", c.name, end.Brief())
		end.Want(t, 1, "headroom.container.end", "user.name", "alice", "headroom.job.name", "hold", byPartition, "batch")
		end.WantNear(t, 104*mib, 8*mib, "headroom.end.memory.working_set_peak")
		end.WantNear(t, 108*mib, 12*mib, "headroom.end.memory.peak")
		end.Want(t, 200*mib, "headroom.end.memory.allocated")
		end.WantNear(t, 0.52, 0.04, "headroom.end.memory.efficiency")
		end.Want(t, 0, "headroom.end.oom_kills")
		c.sink.AwaitEnding(t, "job_"+train).Want(t, 2, "headroom.end.gpu.allocated")
	}
	t.Log(sh(t, "scontrol show job "+hold+" | grep RunTime"))

	// One node does not run a heterogeneous job, but the controller describes one that waits.
	first := submit("--hold -p batch --mem 32M --wrap true : -p spare --mem 32M")
	for id, records := range map[string]int{first: 2, first + "+0": 1} {
		reply := sh(t, "scontrol --all --details show job "+id)
		if !strings.HasPrefix(reply, "JobId="+first+" HetJobId="+first+" ") || strings.Count(reply, " HetJobOffset=") != records {
			t.Errorf("want %d records for %s, starting with the first component's:\n%s", records, id, reply)
		}
	}
}
