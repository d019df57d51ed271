package lookup

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

const partitionRefresh = 10 * time.Second

// partitionWatch follows the file that names the host's partition.
type partitionWatch struct {
	path   string
	latest atomic.Pointer[partitionReading]
}

type partitionReading struct {
	name string // the last good one
	err  error
}

func (p *partitionWatch) follow(ctx context.Context) {
	for {
		select {
		case <-time.After(partitionRefresh):
			p.read()
		case <-ctx.Done():
			return
		}
	}
}

func (p *partitionWatch) read() {
	name, err := readPartition(p.path)
	if last := p.latest.Load(); err != nil && last != nil {
		name = last.name
	}
	p.latest.Store(&partitionReading{name, err})
}

func (p *partitionWatch) health() Health {
	return Health{Source: "partition_file", Err: p.latest.Load().err, Remedy: "write the partition's name, on one line, to partition_file"}
}

func readPartition(path string) (string, error) {
	data, err := readFile(path)
	if err != nil {
		return "", err
	}
	name := strings.TrimSpace(string(data))
	if name == "" || name != cleanText(name) || strings.Contains(name, "\n") {
		return "", fmt.Errorf("read %s: want a partition's name on one line, of at most %d bytes", path, maxText)
	}
	return name, nil
}
