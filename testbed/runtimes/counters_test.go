//go:build runtimes

package runtimes

import (
	"math"
	"slices"
	"testing"
)

// TestDockerCounters has containers move known amounts and then sleep, so that every reader must give the same figures.
func TestDockerCounters(t *testing.T) {
	addSwap(t)
	startDocker(t)
	layer, cadvisor := mapDisk(t, "vdc"), startCadvisor(t)
	host, contained := onHost(t, ""), inContainer(t, "", "--user 65534")

	// Its 32 MiB of shared memory do not fit in its limit, so some go to swap.
	mover := dockerRun(t, "--name mover --cpus 0.3 --memory 24m --memory-swap 96m --device /dev/vdb --device /dev/"+layer,
		"until [ -e /tmp/go ]; do sleep 1; done; /payload/load -frames 3000 -disk /dev/vdb -writes 96 -reads 32; /payload/load -disk /dev/"+layer+" -writes 48 -reads 16; "+
			"dd if=/dev/zero of=/dev/shm/x bs=1M count=32; sleep 9999 & sleep 9999 & echo done; wait")
	pid := sh(t, "docker inspect -f '{{.State.Pid}}' mover")
	if onV1() {
		// There the guest's kernel counts a group's I/O only under a rule of its own. These are too loose to slow any.
		t.Log(sh(t, `cd /sys/fs/cgroup/blkio$(sed -n 's/.*:blkio://p' /proc/`+pid+`/cgroup); pwd
			for disk in vdb vdc `+layer+`; do for way in read write; do
				echo $(cat /sys/block/$disk/dev) 1000000 >blkio.throttle.${way}_iops_device
			done; done`))
	}
	sh(t, "touch /proc/"+pid+"/root/tmp/go")
	until(t, "the first container's work", succeeds("docker logs mover | grep -q done"))
	joiner := dockerRun(t, "--name joiner --network container:mover --device /dev/vdb", "/payload/load -frames 500 -disk /dev/vdb -writes 8; echo done; exec sleep 9999")
	outside := dockerRun(t, "--name outside --network host", "/payload/load -link d0 -frames 700; echo done; exec sleep 9999")
	until(t, "the others' work", succeeds("docker logs joiner | grep -q done && docker logs outside | grep -q done"))
	sh(t, "/payload/load -frames 2000 -unwanted 400 -frame-size 500 -link "+hostEnd(t, pid))

	number := map[string]string{}
	for _, disk := range []string{"vdb", "vdc", layer} {
		number[disk] = sh(t, "cat /sys/block/"+disk+"/dev")
	}
	figures := func() []figure {
		docker, theirs := dockerStats(t, mover), scrape(t, "http://"+cadvisor+"/metrics").Select("", "name", "mover")
		says := func(name string, labels ...string) amounts {
			return amounts{"cAdvisor": only(theirs.Select(name, labels...))}
		}
		network := func(metric, direction, cadvisorName, dockerKey string, known, stray float64) figure {
			others := says("container_network_"+direction+"_"+cadvisorName+"_total", "interface", "eth0")
			others["Docker"] = docker.networks["eth0"][dockerKey]
			return figure{metric, []string{byDirection, direction, "network.interface.name", "eth0"}, known, known + stray, others}
		}
		disk := func(name, direction string, blocks float64) []figure {
			which, bytes := []string{byDevice, name, "disk.io.direction", direction}, blocks*(64<<10)
			others := says("container_fs_"+direction+"s_bytes_total", "device", "/dev/"+name)
			others["Docker"] = docker.diskBytes[number[name]+" "+direction]
			return []figure{
				{"container.disk.io", which, bytes, bytes, others},
				{"headroom.container.disk.operations", which, blocks, blocks, says("container_fs_"+direction+"s_total", "device", "/dev/"+name)},
			}
		}
		const ours = "headroom.container."
		return slices.Concat(disk("vdb", "write", 96), disk("vdb", "read", 32), disk(layer, "write", 48), disk(layer, "read", 16), []figure{
			network("container.network.io", "transmit", "bytes", "tx_bytes", 3500*1000, 0),
			network("container.network.io", "receive", "bytes", "rx_bytes", 2400*500, strayBytes),
			network(ours+"network.packet.count", "transmit", "packets", "tx_packets", 3500, 0),
			network(ours+"network.packet.count", "receive", "packets", "rx_packets", 2400, strayFrames),
			network(ours+"network.packet.dropped", "transmit", "packets_dropped", "tx_dropped", 0, 0),
			network(ours+"network.packet.dropped", "receive", "packets_dropped", "rx_dropped", 400, 0),
			network(ours+"network.errors", "transmit", "errors", "tx_errors", 0, 0),
			network(ours+"network.errors", "receive", "errors", "rx_errors", 0, 0),
			{ours + "cpu.periods", nil, 2, math.Inf(1), says("container_cpu_cfs_periods_total")},
			{ours + "cpu.throttled.periods", nil, 1, math.Inf(1), says("container_cpu_cfs_throttled_periods_total")},
			{ours + "cpu.mode.time", []string{"cpu.mode", "user"}, 0.01, math.Inf(1), says("container_cpu_user_seconds_total")},
			{ours + "cpu.mode.time", []string{"cpu.mode", "system"}, 0.01, math.Inf(1), says("container_cpu_system_seconds_total")},
			{ours + "memory.cache", nil, 8 * mib, 24 * mib, says("container_memory_cache")},
			{ours + "memory.swap", nil, 8 * mib, 34 * mib, says("container_memory_swap")},
			{ours + "memory.peak", nil, 23 * mib, 25 * mib, says("container_memory_max_usage_bytes")},
		})
	}
	if below := dockerStats(t, mover).diskBytes[number["vdc"]+" write"]; below != 48*(64<<10) {
		t.Errorf("Docker has %.0f bytes written to the disk below the layer, so there is nothing to count twice", below)
	}
	unruled := dockerStats(t, joiner).diskBytes[number["vdb"]+" write"]
	t.Logf("Docker has %.0f of the %d bytes that a container with no rule wrote", unruled, 8*(64<<10))
	for _, c := range []*collector{host, contained} {
		points := c.expectFigures(t, mover, figures)
		points.WantNone(t, "container.disk.io", byID, mover, byDevice, "vdc")
		if onV1() && unruled == 0 {
			points.WantNone(t, "container.disk.io", byID, joiner, byDevice, "vdb")
		} else {
			points.Want(t, 8*(64<<10), "container.disk.io", byID, joiner, byDevice, "vdb", "disk.io.direction", "write")
		}
		// Neither the container that joined it, nor the one on the host's network, nor loopback has a series.
		if all := points.Select("container.network.io"); len(all) != 2 {
			t.Errorf("the collector %s has other traffic than that of one eth0:\n%s", c.name, all)
		}
		for id, count := range (amounts{mover: 3, joiner: 1, outside: 1}) {
			if onV1() && c == contained { // v1 lists no process of another PID namespace
				points.WantNone(t, "headroom.container.processes", byID, id)
			} else {
				points.Want(t, count, "headroom.container.processes", byID, id)
			}
		}
		points.WantNone(t, "headroom.container.cpu.periods", byID, joiner)
	}
	if processes := only(scrape(t, "http://"+cadvisor+"/metrics").Select("container_processes", "name", "mover")); processes != 3 {
		t.Errorf("cAdvisor counts %v processes of the 3", processes)
	}
}
