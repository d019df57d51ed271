package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const byType = "headroom.resource.type"

// compareOnMadeUpHost runs a second collector, to which the real card and the loads belong to made-up containers. first is a batch of the other's.
func (c *comparison) compareOnMadeUpHost(ctx context.Context, identity row, first metricstest.Points) error {
	host, err := newMadeUpHost()
	if err != nil {
		return err
	}
	defer host.close()
	gres := fmt.Sprintf("gpu:1(IDX:%d)", c.index)
	if profile := first.Select("headroom.gpu.info", "hw.id", c.loaded).Distinct("headroom.gpu.mig.profile"); c.loaded != c.card && len(profile) == 1 {
		gres = "gpu:" + profile[0] + ":1(IDX:0)" // the job's process will show which instance it has
	}
	total, sized := identity.number("memory.total")
	settings := fmt.Sprintf("root_path: %q, %s, %s", host.root, host.grantTwice(gres, c.loaded), host.share(c.card, int(total/4)))
	if host.err != nil {
		return host.err
	}
	if c.readings, err = c.startCollector(ctx, settings); err != nil {
		return err
	}
	defer c.readings.stop()
	if err := c.compareProcesses(ctx, host); err != nil {
		return err
	}
	if err := c.compareGrants(ctx, host, sized); err != nil {
		return err
	}
	return c.compareRelease(host)
}

// compareProcesses checks a sole holder's share, whether or not the driver has samples by process, and then each entry of a longer process list.
func (c *comparison) compareProcesses(ctx context.Context, host *madeUpHost) error {
	c.phase = "containers"
	var pids []int
	for n := 1; n <= loaded; n++ {
		pid, stop, err := c.load(ctx, c.loaded, 25, 256*n)
		if err != nil && n > 1 {
			c.skip("three processes", "the card takes only one: "+err.Error())
			return nil
		} else if err != nil {
			return err
		}
		defer stop()
		host.adopt(pid, "docker/"+recording.ID(n))
		if pids = append(pids, pid); n == 2 {
			continue
		}
		batch, err := c.settled()
		if err != nil {
			return err
		}
		processes, err := c.smi.query(ctx, c.index, "compute-apps", "pid", "used_memory")
		if err != nil {
			return err
		}
		ours := batch.Select("", "hw.id", c.loaded)
		for i, pid := range pids {
			listed := slices.IndexFunc(processes, func(p row) bool { return p["pid"] == strconv.Itoa(pid) })
			if listed < 0 {
				c.skip("use by container", "the driver does not list the load under its PID in this namespace")
				return nil
			}
			own := ours.Select("", "container.id", recording.ID(i+1))
			if mebibytes, ok := processes[listed].number("used_memory"); ok && n == loaded {
				c.near(fmt.Sprintf("memory of process %d of %d", i+1, n), own.Select("headroom.container.gpu.memory.usage"), mebibytes*mebibyte, 2*mebibyte)
			}
			if busy := ours.Select("hw.gpu.utilization", "hw.gpu.task", "general"); n == 1 && len(busy) > 0 {
				c.near("a sole holder's utilization", own.Select("headroom.container.gpu.utilization"), busy.Sum(), 0.1)
			}
		}
	}
	return host.err
}

// compareGrants has the pod's quarter of the card, and the job and its neighbour on one device. sized says that the card's memory is known.
func (c *comparison) compareGrants(ctx context.Context, host *madeUpHost, sized bool) error {
	c.phase = "grants"
	pid, stop, err := c.load(ctx, c.loaded, 1, 256)
	if err != nil {
		return err
	}
	defer stop()
	host.adopt(pid, slurmGroup)
	batch, err := c.settled()
	if err != nil {
		return err
	}
	granted := func(id string) metricstest.Points {
		return batch.Select("headroom.container.allocated", byType, "gpu", "container.id", id)
	}
	size := 1
	const quarter = "a quarter of the card, by HAMi"
	switch {
	case c.loaded != c.card:
		profile := strings.Join(batch.Select("headroom.gpu.info", "hw.id", c.loaded).Distinct("headroom.gpu.mig.profile"), "")
		_, _ = fmt.Sscanf(platform.MIGProfileIn(profile), "%dg", &size) // else it stays 1
		c.skip(quarter, "under MIG, the card's memory is its instances'")
	case !sized:
		c.skip(quarter, "nvidia-smi does not give the card's memory")
	default:
		c.near(quarter, granted(recording.ID(inThePod)), 0.25, 0.001)
	}
	// Each has half of what the pod leaves. Counted twice, each would have all of it.
	left := (1 - granted(recording.ID(inThePod)).Sum()) * float64(size) / c.slices(batch)
	c.near("Slurm's half of a device", granted(slurmJob), left/2, 0.001)
	c.near("Docker's half of it", granted(recording.ID(besideTheJob)), left/2, 0.001)
	return host.err
}

// slices returns how many the card can be cut into: 1 if it is whole.
func (c *comparison) slices(batch metricstest.Points) float64 {
	switch model := strings.Join(batch.Select("headroom.gpu.info", "hw.id", c.card).Distinct("hw.model"), ""); {
	case c.loaded == c.card:
		return 1
	case strings.Contains(model, "A30"), strings.Contains(model, "RTX"):
		return 4
	}
	return 7
}

// compareRelease checks that the collector steps aside for a driver's upgrade, and comes back.
func (c *comparison) compareRelease(host *madeUpHost) error {
	c.phase = "release"
	if host.write(releaseFile, ""); host.err != nil {
		return host.err
	}
	if _, err := c.readings.next("the release", c.patience(), func(batch metricstest.Points) bool {
		return strings.Contains(strings.Join(batch.Select("headroom.source.status").Distinct("headroom.source.remedy"), ""), "release file")
	}); err != nil {
		return err
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", c.readings.pid)) // the pattern is sound
	open := 0
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "/dev/nvidia") {
			open++
		}
	}
	c.add("open /dev/nvidia* files", strconv.Itoa(open), "0", open == 0 && len(descriptors) > 0)
	if err := os.Remove(filepath.Join(host.root, releaseFile)); err != nil {
		return err
	}
	_, err := c.next()
	c.add("comes back", strconv.FormatBool(err == nil), "true", err == nil)
	return nil
}
