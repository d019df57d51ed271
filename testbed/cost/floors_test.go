//go:build cost

package cost_test

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/opencontainers/cgroups"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"golang.org/x/sys/unix"
)

// kernelFile is a file that is held open, or if fd is negative, opened for each read.
type kernelFile struct {
	path string
	fd   int
}

func (f kernelFile) read(buf []byte) (content []byte, err error) {
	if f.fd < 0 {
		if f.fd, err = unix.Open(f.path, unix.O_RDONLY, 0); err != nil {
			return nil, fmt.Errorf("open %s: %w", f.path, err)
		}
		defer unix.Close(f.fd)
	}
	n, err := unix.Pread(f.fd, buf, 0)
	return buf[:max(n, 0)], err
}

// openFiles is this process's limit, which every side inherits.
func openFiles() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it never fails
	return int(limit.Cur)
}

// preads reads, and does not parse, the files behind the metrics that are set against cAdvisor's.
// It holds open as many as the limit allows, but never a net/dev, which would keep its namespace alive.
func preads(s subject) (pass, error) {
	names := []string{"cpuacct/cpuacct.usage", "cpu/cpu.stat", "unified/cpu.pressure"}
	if cgroups.IsCgroup2UnifiedMode() {
		names = []string{"cpu.stat", "memory.current", "memory.stat", "cpu.pressure"}
	}
	var files, disks, networks []kernelFile
	spare := openFiles() - 64
	var err error
	hold := func(id, name string) kernelFile {
		mount, name := filepath.Split(name)
		f := kernelFile{filepath.Join("/sys/fs/cgroup", mount, s.Parent, id, name), -1}
		if spare--; spare > 0 && err == nil {
			f.fd, err = unix.Open(f.path, unix.O_RDONLY, 0)
		}
		return f
	}
	if withIO() {
		names = append(names, "memory.peak") // the guest has no swap, so memory.swap.current need not be read
	}
	for i, id := range s.IDs {
		for _, name := range names {
			files = append(files, hold(id, name))
		}
		if withIO() {
			disks, networks = append(disks, hold(id, "io.stat")), append(networks, kernelFile{fmt.Sprintf("/proc/%d/net/dev", s.PIDs[i]), -1})
		}
	}
	buf := make([]byte, 8192)
	return func() (seen tally, err error) {
		holding := func(text string, files []kernelFile) (n int) {
			for _, f := range files {
				if content, failed := f.read(buf); failed != nil {
					err = failed
				} else if bytes.Contains(content, []byte(text)) {
					n++
				}
			}
			return n
		}
		seen = tally{Containers: holding("", files) / len(names), Networks: holding("eth0:", networks), Disks: holding("wbytes=", disks)}
		return seen, err
	}, err
}

// copyBatch copies a batch of the receiver's into fresh pdata and encodes it. It reads and works out nothing, and every
// slice is made at its final size, so it costs what the shape of the batch does.
func copyBatch(metrics map[string]any) func(subject) (pass, error) {
	return func(s subject) (pass, error) {
		scrape, stop, err := startReceiver(s, metrics)
		if err != nil {
			return nil, err
		}
		ready := scrape() // the second, which has rates
		return func() (tally, error) {
			fresh := pmetric.NewMetrics()
			ready.CopyTo(fresh)
			return encode(fresh)
		}, stop()
	}
}
