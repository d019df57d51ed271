package gpu

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/linux/proc"
)

// clockTick is the unit of times in /proc/PID/stat (USER_HZ).
const clockTick = 10 * time.Millisecond

// ProcFS is the host's /proc.
type ProcFS string

// read returns nothing for a file that cannot be read, as when its process has ended.
func (p ProcFS) read(elem ...string) string {
	data, _ := hostfs.ReadFile(filepath.Join(string(p), filepath.Join(elem...)), hostfs.MaxProcFile)
	return string(data)
}

// value returns the words after key on the line that it begins.
func (p ProcFS) value(file, key string) []string {
	for line := range strings.Lines(p.read(file)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			return strings.Fields(rest)
		}
	}
	return nil
}

// OutsideHostPIDNamespace is true only on evidence, which a recorded tree does not hold.
func (p ProcFS) OutsideHostPIDNamespace() bool {
	if first, ok := host.InFirstPIDNamespace(string(p)).Get(); ok {
		return !first
	}
	return len(p.value("self/status", "NSpid:")) > 1
}

// ShowsHostPIDs is false on evidence that this /proc numbers processes otherwise than the kernel does.
// It can be true from outside the host's PID namespace, if the host's /proc is mounted.
func (p ProcFS) ShowsHostPIDs() bool {
	if !p.OutsideHostPIDNamespace() {
		return true
	}
	// NSpid has our PID in each namespace from that of this /proc down. Only the first one has the kernel's threads.
	return len(p.value("self/status", "NSpid:")) > 1 && (p.read("1/comm") == "" || p.read("2/comm") == "kthreadd\n")
}

// bootTime is up to a second early, as the kernel cuts off the fraction. It is zero if unknown.
func (p ProcFS) bootTime() time.Time {
	if words := p.value("stat", "btime "); len(words) == 1 {
		if seconds, err := strconv.ParseInt(words[0], 10, 64); err == nil && seconds > 0 {
			return time.Unix(seconds, 0)
		}
	}
	return time.Time{}
}

// processID tells apart the processes that have had one PID.
type processID struct {
	pid     int
	started time.Duration // after boot; 0 if unknown
}

type process struct {
	processID
	cgroups []string
}

// process reports false if the PID is gone, hidden, or was reused while it was being read.
func (p ProcFS) process(pid int) (process, bool) {
	dir := strconv.Itoa(pid)
	started := parseStartTime(p.read(dir, "stat"))
	cgroups := proc.Dir(p).Cgroups(pid)
	if len(cgroups) == 0 || started != parseStartTime(p.read(dir, "stat")) {
		return process{processID: processID{pid: pid}}, false
	}
	return process{processID{pid, started}, cgroups}, true
}

// parseStartTime takes field 22 of /proc/PID/stat. Field 2, the command, can hold anything.
func parseStartTime(stat string) time.Duration {
	const index = 22 - 3
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= index {
		return 0
	}
	ticks, err := strconv.ParseUint(fields[index], 10, 39)
	if err != nil {
		return 0
	}
	return time.Duration(ticks) * clockTick
}
