package headroomreceiver

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const (
	diskIO         = "container.disk.io"
	diskOperations = "headroom.container.disk.operations"
	byDevice       = "system.device"
	byWay          = "disk.io.direction"
)

// addDisks gives a host three disks, of which dm-1 (crypt) lies on dm-0 (LVM), that on a partition of md0, and that on partitions of sda and sdb.
func addDisks(h *recording.Host) {
	for name, number := range map[string]string{"sda": "8:0", "sdb": "8:16", "nvme0n1": "259:0", "md0": "9:0", "dm-0": "253:0", "dm-1": "253:1"} {
		h.Write("sys/devices/block/"+name+"/dev", number+"\n")
		h.Link("sys/dev/block/"+number, "../../devices/block/"+name)
	}
	for upper, lowers := range map[string][]string{"dm-1": {"dm-0"}, "dm-0": {"md0/md0p1"}, "md0": {"sda/sda2", "sdb/sdb2"}} {
		for _, lower := range lowers {
			if h.Link("sys/devices/block/"+upper+"/slaves/"+path.Base(lower), "../../"+lower); strings.Contains(lower, "/") {
				h.Write("sys/devices/block/"+lower+"/partition", "1\n")
			}
		}
	}
}

func ioLine(device string, written int) string {
	return fmt.Sprintf("%s rbytes=512 wbytes=%d rios=1 wios=7 dbytes=99 dios=9\n", device, written)
}

func TestStackedDisksCountOnce(t *testing.T) {
	for name, c := range map[string]struct {
		stat string
		want map[string]float64
	}{
		"every layer":                    {ioLine("8:0", 100) + ioLine("8:16", 100) + ioLine("253:1", 100) + ioLine("9:0", 100) + ioLine("253:0", 100), map[string]float64{"dm-1": 100}},
		"a layer that is silent":         {ioLine("253:1", 100) + ioLine("8:16", 100) + ioLine("259:0", 5), map[string]float64{"dm-1": 100, "nvme0n1": 5}},
		"the disks alone":                {ioLine("8:0", 1) + ioLine("8:16", 2), map[string]float64{"sda": 1, "sdb": 2}},
		"an unused volume":               {"253:0 \n" + ioLine("8:0", 1), map[string]float64{"sda": 1}},
		"a volume that was only flushed": {"253:0 rbytes=0 wbytes=0 rios=0 wios=1\n" + ioLine("8:0", 9), map[string]float64{"sda": 9, "dm-0": 0}},
		"Linux 5.15's line ends":         {"253:1 253:0 " + ioLine("8:0", 1), map[string]float64{"sda": 1}},
		"further keys":                   {"8:0 rbytes=1 wbytes=2 rios=3 wios=4 cost.vrate=100.00 depth=max\n259:0 cost.usage=0\n", map[string]float64{"sda": 2}},
		"one that sysfs lacks":           {ioLine("7:3", 4), map[string]float64{"7:3": 4}},
		"no I/O yet":                     {"", nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := recording.MadeUp(t, 4)
			addDisks(h)
			h.SetGroup(dockerGroup(1), 1, 4096)
			h.SetFile(dockerGroup(1), "io.stat", c.stat)
			written := newRig(t, h.Root, "").scrape().Select(diskIO, byWay, "write")
			if len(written) != len(c.want) {
				t.Errorf("got:\n%s", written)
			}
			for device, bytes := range c.want {
				written.Want(t, bytes, diskIO, byDevice, device)
			}
		})
	}
}

func v1Host(t *testing.T) *recording.Host {
	h := recording.MadeUp(t, 4)
	h.Remove("sys/fs/cgroup")
	var mounts string
	for i, controller := range []string{"cpu,cpuacct", "memory", "blkio"} {
		mounts += fmt.Sprintf("3%d 25 0:2%d / /sys/fs/cgroup/%s rw - cgroup cgroup rw,%s\n", i, i, controller, controller)
		h.SetFile(controller, "cgroup.procs", "1\n")
	}
	h.Write("proc/self/mountinfo", mounts)
	return h
}

func TestDisksOnV1(t *testing.T) {
	lines := func(device string, read, written int) string {
		return strings.ReplaceAll(fmt.Sprintf("@ Read %d\n@ Write %d\n@ Sync 77\n@ Async 78\n@ Discard 79\n@ Total 999\n", read, written), "@", device)
	}
	h := v1Host(t)
	addDisks(h)
	for n, files := range []map[string]string{
		{"service_bytes_recursive": lines("253:0", 10, 20) + lines("8:0", 10, 20) + "Total 60\n", "serviced_recursive": lines("8:0", 3, 4) + lines("253:0", 1, 2) + "Total 10\n", "service_bytes": lines("8:0", 5, 5)},
		{"service_bytes": lines("8:0", 30, 40) + "Total 70\n", "serviced": lines("8:0", 5, 6) + "Total 11\n"},
		{"service_bytes_recursive": "Total 0\n", "serviced_recursive": "Total 0\n"},
		{"service_bytes_recursive": lines("8:0", 0, 0) + "Total 0\n", "serviced_recursive": lines("8:0", 0, 0) + "Total 0\n"},
		{},
	} {
		h.SetFile("cpu,cpuacct/"+dockerGroup(n), "cpuacct.usage", "1000\n")
		for name, text := range files {
			h.SetFile("blkio/"+dockerGroup(n), "blkio.throttle.io_"+name, text)
		}
	}
	points := newRig(t, h.Root, "").scrape()
	for n, want := range []struct {
		device string
		counts [4]float64
	}{{"dm-0", [4]float64{10, 20, 1, 2}}, {"sda", [4]float64{30, 40, 5, 6}}} {
		for i, count := range want.counts {
			points.Select("", byID, recording.ID(n)).Want(t, count, []string{diskIO, diskOperations}[i/2], byWay, []string{"read", "write"}[i%2], byDevice, want.device)
		}
	}
	if got := slices.Concat(points.Select(diskIO), points.Select(diskOperations)); len(got) != 8 {
		t.Errorf("a disk that v1 does not count has points:\n%s", got)
	}
}

func TestADiskCounterThatFallsCarriesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 1, 4096)
		h.SetFile(dockerGroup(1), "io.stat", ioLine("8:0", 100))
		r := newRig(t, h.Root, "")
		first := r.scrape().One(t, diskIO, byWay, "write")

		h.SetFile(dockerGroup(1), "io.stat", "8:0 wbytes=lots\n")
		points, err := r.try()
		if points.WantNone(t, diskIO); err == nil || !strings.Contains(err.Error(), "io.stat") {
			t.Errorf("got the error %v", err)
		}
		points.Want(t, 4096, "headroom.node.used", byType, "memory")

		h.SetFile(dockerGroup(1), "io.stat", ioLine("8:0", 200))
		risen := r.scrapeAfter(10*time.Second).One(t, diskIO, byWay, "write")
		h.SetFile(dockerGroup(1), "io.stat", ioLine("8:0", 50))
		fallen := r.scrapeAfter(10*time.Second).One(t, diskIO, byWay, "write")
		h.SetFile(dockerGroup(1), "io.stat", ioLine("8:0", 60))
		last := r.scrapeAfter(10*time.Second).One(t, diskIO, byWay, "write")
		if risen.Value != 200 || fallen.Value != 200 || last.Value != 210 || !last.Start.Equal(first.Start) {
			t.Errorf("got %+v, %+v, %+v and %+v", first, risen, fallen, last)
		}
	})
}
