// Package host reads what a Linux host has and uses as a whole, from procfs and sysfs.
package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Stats is one reading of a host.
type Stats struct {
	// At is when CPUTime was read.
	At time.Time
	// CPUs is the number of online logical CPUs.
	CPUs measure.Opt[int]
	// CPUTime is the busy time of all CPUs: not idle, I/O wait or steal.
	CPUTime measure.Opt[measure.Seconds]
	Booted  measure.Opt[time.Time]

	// WorkingSet is memory in use less inactive page cache, as for a container.
	Memory, WorkingSet measure.Opt[measure.Bytes]
	// HugePages is the pool of huge pages, used or not, and ZFSCache the size of ZFS's ARC. WorkingSet includes both.
	HugePages, ZFSCache measure.Bytes
	// Swap is the size of all swap space.
	Swap     measure.Opt[measure.Bytes]
	OOMKills measure.Opt[uint64]
}

const ticksPerSecond = 100 // USER_HZ, on every architecture that Go supports

// Read reads the host whose root directory is root. After an error, the result holds all that the other files gave.
func Read(root string) (Stats, error) {
	var s Stats
	var errs []error
	for _, f := range []struct {
		name     string
		parse    func(*Stats, []byte) error
		optional bool
	}{
		{"proc/stat", (*Stats).parseStat, false},
		{"sys/devices/system/cpu/online", (*Stats).parseOnline, true},
		{"proc/meminfo", (*Stats).parseMeminfo, false},
		{"proc/spl/kstat/zfs/arcstats", (*Stats).parseARC, true},
		{"proc/vmstat", (*Stats).parseVmstat, true},
	} {
		path := filepath.Join(root, f.name)
		b, err := hostfs.ReadFile(path, hostfs.MaxProcFile)
		if s.At.IsZero() {
			s.At = time.Now()
		}
		if err == nil {
			if err = f.parse(&s, b); err != nil {
				err = fmt.Errorf("read %s: %w", path, err)
			}
		}
		if !f.optional || !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return s, errors.Join(errs...)
}

// Name returns the host's name. Under another root it prefers etc/hostname,
// because in a container the kernel answers with the container's name.
func Name(root string) string {
	if root != "/" {
		b, _ := hostfs.ReadFile(hostfs.Path(root, "etc/hostname"), hostfs.MaxProcFile)
		for line := range strings.Lines(string(b)) {
			if name := strings.TrimSpace(line); name != "" && name[0] != '#' {
				return strings.ToValidUTF8(name, "?")
			}
		}
	}
	name, _ := os.Hostname()
	return name
}

// parseStat reads proc/stat, which has a "cpuN" line for each online CPU. Guest time is already in user time.
//
//	cpu  user nice system idle iowait irq softirq steal guest guest_nice
func (s *Stats) parseStat(b []byte) error {
	if n := bytes.Count(b, []byte("\ncpu")); n > 0 {
		s.CPUs = measure.Some(n)
	}
	if sec, err := kernfile.Keyed(b, "btime"); err == nil && sec < 1<<33 {
		s.Booted = measure.Some(time.Unix(int64(sec), 0))
	}
	line, _ := kernfile.Line(b, "cpu")
	columns := bytes.Fields(line)
	if len(columns) < 7 {
		return kernfile.Malformed("a cpu line of seven or more numbers", line)
	}
	var ticks measure.Seconds
	for _, i := range []int{0, 1, 2, 5, 6} {
		n, err := kernfile.Uint(columns[i])
		if err != nil {
			return fmt.Errorf("cpu: %w", err)
		}
		ticks += measure.Seconds(n)
	}
	s.CPUTime = measure.Some(ticks / ticksPerSecond)
	return nil
}

func (s *Stats) parseOnline(b []byte) error {
	n, err := kernfile.CountCPUs(b)
	if err != nil || n == 0 {
		return kernfile.Malformed("a CPU list", b)
	}
	s.CPUs = measure.Some(n)
	return nil
}

func (s *Stats) parseMeminfo(b []byte) error {
	size := func(key string) (measure.Bytes, error) {
		line, ok := kernfile.Line(b, key+":")
		if !ok {
			return 0, fmt.Errorf("%s: %w", key, kernfile.ErrNoKey)
		}
		kib, err := kernfile.Uint(bytes.TrimSuffix(bytes.TrimSpace(line), []byte("kB")))
		if err != nil || kib >= 1<<52 {
			return 0, kernfile.Malformed(key+" in kB", line)
		}
		return measure.Bytes(kib << 10), nil
	}
	total, err := size("MemTotal")
	if err != nil {
		return err
	}
	s.Memory = measure.Some(total)
	if swap, err := size("SwapTotal"); err == nil {
		s.Swap = measure.Some(swap)
	}
	// Hugetlb, which covers every page size, came with Linux 4.16.
	if s.HugePages, err = size("Hugetlb"); errors.Is(err, kernfile.ErrNoKey) {
		pages, _ := kernfile.Keyed(b, "HugePages_Total:")
		pageSize, _ := size("Hugepagesize")
		s.HugePages = measure.Bytes(min(float64(pages)*float64(pageSize), float64(total)))
	} else if err != nil {
		return err
	}
	free, err1 := size("MemFree")
	inactive, err2 := size("Inactive(file)")
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	s.WorkingSet = measure.Some(total - min(free+inactive, total))
	return nil
}

func (s *Stats) parseVmstat(b []byte) error {
	n, there, err := kernfile.KeyedIfThere(b, "oom_kill") // it came with Linux 4.13
	if there {
		s.OOMKills = measure.Some(n)
	}
	return err
}

// parseARC reads lines of a name, a type and a value, such as "size 4 1073741824".
func (s *Stats) parseARC(b []byte) error {
	line, _ := kernfile.Line(b, "size")
	_, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte{' '})
	n, err := kernfile.Uint(value)
	if err != nil {
		s.WorkingSet = measure.Opt[measure.Bytes]{} // an unknown part of it is cache
		return fmt.Errorf("size: %w", err)
	}
	s.ZFSCache = measure.Bytes(n)
	return nil
}

// UnderLXCFS reports whether the host is a system container whose proc/stat comes from lxcfs. That gives it
// its own size, but as a rule passes on the whole machine's CPU time and huge pages. ZFS's cache is the machine's too.
func UnderLXCFS(root string) bool {
	// Whoever reads the cgroups reports a mountinfo that is unusable.
	mounts, _ := hostfs.Mounts(filepath.Join(root, "proc/self/mountinfo"), "fuse.lxcfs")
	return slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool {
		return m.Mountpoint == "/proc/stat" && !bindsProc(root) || m.Mountpoint == filepath.Join(root, "proc/stat")
	})
}

// bindsProc reports whether root has a live procfs, whose mountinfo is then ours, and not that of a copied host.
func bindsProc(root string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(filepath.Join(root, "proc"), &stat) == nil && stat.Type == unix.PROC_SUPER_MAGIC
}

// InFirstPIDNamespace reports whether this process is in the PID namespace that shows all others. It is unknown for a copied host.
func InFirstPIDNamespace(procDir string) measure.Opt[bool] {
	const first = "pid:[4026531836]" // PROC_PID_INIT_INO
	if link, err := os.Readlink(filepath.Join(procDir, "self/ns/pid")); err == nil {
		return measure.Some(link == first)
	}
	return measure.Opt[bool]{}
}
