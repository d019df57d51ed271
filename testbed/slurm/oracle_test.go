//go:build slurm

package slurm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// truth is what commands that the receiver does not run say of the cluster.
type truth struct {
	table slurmtest.Table
	// eligible is since when each queue's oldest job has waited, in seconds since 1970.
	eligible slurmtest.Table
}

func (c *cluster) number(text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	require.NoError(c.t, err)
	return n
}

var gresCount = regexp.MustCompile(`(gpu|fpga)(?::[a-z]\w*)?(?::|\(CNT:)(\d+)`)

func (c *cluster) amounts(cpus, mebibytes float64, gres string) map[string]float64 {
	amounts := map[string]float64{"cpu": cpus, "memory": mebibytes * mib, "gpu": 0, "fpga": 0}
	for _, m := range gresCount.FindAllStringSubmatch(gres, -1) {
		amounts[m[1]] += c.number(m[2])
	}
	return amounts
}

// addNodes reads sinfo, which has a line for each node in each partition.
func (c *cluster) addNodes(table slurmtest.Table) {
	for line := range strings.Lines(c.run("sinfo", "-ahN", "-O", "NodeList:|,PartitionName:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:|")) {
		f := strings.Split(line, "|")
		if f[0] == "" {
			continue
		}
		spec, cpus := nodes[slices.IndexFunc(nodes, func(n nodeSpec) bool { return n.name == f[0] })], strings.Split(f[3], "/")
		partition, state := f[1], strings.TrimRight(f[2], "*-")
		closed := state == "down" || strings.HasPrefix(state, "drain")
		held := c.amounts(c.number(cpus[0]), c.number(f[5]), f[7])
		for resource, total := range c.amounts(c.number(cpus[3])-spec.specCPUs, c.number(f[4])-spec.specMemory, f[6]) {
			free, lost := total-held[resource], 0.0
			if closed {
				free, lost = 0, free
			}
			add := func(family string, capacity float64) {
				key := func(name string) slurmtest.Key {
					return slurmtest.Key{Metric: family + "." + name, Partition: partition, Of: resource}
				}
				table[key("capacity")] += capacity
				table[key("allocated")] += held[resource]
				table[key("unavailable")] += lost
				table[key("largest_free")] = max(table[key("largest_free")], free)
			}
			if add("partition", total); partition == spec.home {
				add("cluster", total-lost)
			}
		}
		if partition == spec.home {
			table[slurmtest.Key{Metric: "cluster.nodes", Partition: partition, Of: state}]++
		}
	}
}

// jobText is one job in "scontrol --details show job".
type jobText string

func (j jobText) get(key string) string {
	if m := regexp.MustCompile(`\s` + key + `=(\S*)`).FindStringSubmatch(" " + string(j)); m != nil {
		return m[1]
	}
	return ""
}

var grant = regexp.MustCompile(`\sNodes=(\S+) CPU_IDs=\S* Mem=(\d+) GRES=(\S*)`)

// addJobs takes a running job's grant from what the controller gave it on each node, and a waiting job's from what the test asked for.
func (c *cluster) addJobs(want truth) {
	byID := map[string][]jobText{}
	for _, text := range regexp.MustCompile(`(?m)^JobId=`).Split(c.run("scontrol", "--all", "--details", "show", "job"), -1)[1:] {
		j := jobText("JobId=" + text)
		id := cmp.Or(j.get("ArrayJobId"), j.get("JobId"))
		byID[id] = append(byID[id], j)
	}
	for id, asked := range c.jobs {
		key := func(metric, partition, of string) slurmtest.Key {
			if strings.Contains(partition, ",") {
				partition = "*"
			}
			return slurmtest.Key{Metric: "queue." + metric, Partition: partition, Queue: cmp.Or(asked.account, "(none)"), Of: of}
		}
		// The line with the array's own id has all the tasks that have no line of their own.
		isRest := func(j jobText) bool { return j.get("JobId") == id }
		slices.SortStableFunc(byID[id], func(a, b jobText) int { return rank(a, isRest(a)) - rank(b, isRest(b)) })
		slots := cmp.Or(asked.limit, asked.tasks)
		for _, j := range byID[id] {
			partition, state := j.get("Partition"), j.get("JobState")
			if state != "PENDING" {
				slots--
				if state == "RUNNING" {
					want.table[key("allocated", partition, "cpu")] += c.number(j.get("NumCPUs"))
				}
				for _, m := range grant.FindAllStringSubmatch(string(j), -1) {
					times := float64(len(strings.Fields(c.run("scontrol", "show", "hostnames", m[1]))))
					for resource, v := range c.amounts(0, c.number(m[2]), m[3]) {
						want.table[key("allocated", partition, resource)] += v * times
					}
				}
				continue
			}
			count, reason := 1.0, reasonOf(j.get("Reason"))
			if isRest(j) {
				count += asked.tasks - float64(len(byID[id]))
			}
			if asked.parked {
				want.table[key("waiting", partition, reason)] += count
				continue
			}
			demand := min(count, slots)
			if slots -= demand; count > demand {
				want.table[key("waiting", partition, "JobArrayTaskLimit")] += count - demand
			}
			if demand == 0 {
				continue
			}
			want.table[key("waiting", partition, strings.TrimPrefix(reason, "JobArrayTaskLimit"))] += demand
			for resource, v := range asked.asks {
				want.table[key("pending", partition, resource)] += v * demand
			}
			if since, err := strconv.ParseFloat(j.get("EligibleTime"), 64); err == nil {
				k := key("waiting.age", partition, "")
				want.eligible[k] = min(cmp.Or(want.eligible[k], since), since)
			}
		}
	}
}

// rank orders an array's lines as they take its slots.
func rank(j jobText, isRest bool) int {
	switch {
	case j.get("JobState") != "PENDING":
		return 0
	case !isRest:
		return 1
	}
	return 2
}

func reasonOf(text string) string {
	word, _, _ := strings.Cut(text, ",")
	return strings.NewReplacer("None", "", "Nodes_required_for_job_are_DOWN", "Resources").Replace(word)
}

func (c *cluster) truth() truth {
	want := truth{slurmtest.Table{}, slurmtest.Table{}}
	c.addNodes(want.table)
	c.addJobs(want)
	return want
}

// agree waits until the cluster stands still around a scrape that agrees with it, and returns that scrape.
func (c *cluster) agree(sink *harness.Sink) (metricstest.Points, truth) {
	c.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; {
		before, points, want := c.truth(), sink.Fresh(c.t), c.truth()
		points.WantSound(c.t)
		ages := slurmtest.Table{}
		for _, p := range points.Select("headroom.queue.waiting.age") {
			ages[slurmtest.KeyOf(p)] = float64(p.Time.Add(-time.Duration(p.Value * float64(time.Second))).Round(time.Second).Unix())
		}
		diff := want.table.Diff(points)
		if diff == "" && maps.Equal(before.table, want.table) && maps.Equal(ages, want.eligible) {
			points.Want(c.t, 1, sourceStatus, byState, "ok", "headroom.cluster.name", "test", "headroom.scheduler.name", "slurm")
			return points, want
		}
		if time.Now().After(deadline) {
			require.Equal(c.t, want.eligible, ages, diff)
			c.t.Fatalf("the figures never agreed (-Slurm +ours):\n%s\n%s", diff, c.run("squeue", "-a", "-O", "JobArrayID,State,Partition,Reason:40,tres-alloc:50,Account"))
		}
	}
}
