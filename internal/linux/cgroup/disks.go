package cgroup

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Disks returns the I/O of g and its descendants on each device that the kernel has counted any on, at every
// layer of a stack. The result is valid until the next call, and unknown if there is no controller.
func (r *Reader) Disks(g *Group, want Want) (measure.Opt[[]block.Use], error) {
	r.problems, r.disks = r.problems[:0], r.disks[:0]
	known := true
	if !r.tree.mounts.has(blkio) {
		known = r.parseFile(g, v2IOStat, r.parseIOStat)
	} else {
		if want.DiskBytes {
			known = r.readBlkio(g, v1IOBytes, v1OwnIOBytes, 0)
		}
		if want.DiskOperations && known {
			known = r.readBlkio(g, v1IOOperations, v1OwnIOOperations, 2)
		}
	}
	if !known {
		return measure.Opt[[]block.Use]{}, errors.Join(r.problems...)
	}
	// v1 can list a disk on which it counts nothing, so its zeros are no measurement.
	return measure.Some(slices.DeleteFunc(r.disks, func(use block.Use) bool {
		return use.BytesRead.Or(0)|use.BytesWritten.Or(0)|use.Reads.Or(0)|use.Writes.Or(0) == 0
	})), nil
}

func (r *Reader) parseFile(g *Group, f file, parse func([]byte) error) (ok bool) {
	b, o := r.read(g, f)
	if o != found {
		return false
	}
	if err := parse(b); err != nil {
		r.fail(g, f, err)
		return false
	}
	return true
}

// readBlkio fills in two of each device's counters, from first on. Older kernels have only the file without descendants.
func (r *Reader) readBlkio(g *Group, recursive, own file, first int) (ok bool) {
	parse := func(b []byte) error { return r.parseBlkio(b, first) }
	return r.parseFile(g, recursive, parse) || len(r.problems) == 0 && len(g.Children) == 0 && r.parseFile(g, own, parse)
}

// parseIOStat goes by words, not lines: Linux 5.15 leaves out the line end after a device that has no figures.
//
//	8:0 rbytes=4096 wbytes=0 rios=1 wios=0 dbytes=0 dios=0
func (r *Reader) parseIOStat(b []byte) error {
	var use *block.Use
	for word, rest := kernfile.Word(b); len(word) > 0; word, rest = kernfile.Word(rest) {
		key, value, isPair := bytes.Cut(word, []byte{'='})
		if !isPair || use == nil {
			device, err := parseDevice(word)
			if err != nil {
				return err
			}
			use = r.useOf(device)
		} else if i := slices.Index([]string{"rbytes", "wbytes", "rios", "wios"}, string(key)); i >= 0 {
			n, err := kernfile.Uint(value)
			if err != nil {
				return err
			}
			*use.Counters()[i] = measure.Some(n)
		}
	}
	return nil
}

// parseBlkio takes the lines "8:0 Read 4096" and "8:0 Write 0". The last line has a total and no device.
func (r *Reader) parseBlkio(b []byte, first int) error {
	for line := range bytes.Lines(b) {
		number, rest := kernfile.Word(line)
		if string(number) == "Total" || len(number) == 0 {
			continue
		}
		device, err := parseDevice(number)
		operation, value := kernfile.Word(rest)
		n, valueErr := kernfile.Uint(value)
		if err != nil || valueErr != nil {
			return kernfile.Malformed("a device, an operation and a number", bytes.TrimSpace(line))
		}
		if i := slices.Index([]string{"Read", "Write"}, string(operation)); i >= 0 {
			*r.useOf(device).Counters()[first+i] = measure.Some(n)
		}
	}
	return nil
}

func (r *Reader) useOf(device block.Number) *block.Use {
	for i := len(r.disks) - 1; i >= 0; i-- {
		if r.disks[i].Device == device {
			return &r.disks[i]
		}
	}
	r.disks = append(r.disks, block.Use{Device: device})
	return &r.disks[len(r.disks)-1]
}

func parseDevice(b []byte) (block.Number, error) {
	first, second, _ := bytes.Cut(b, []byte{':'})
	major, err1 := kernfile.Uint(first)
	minor, err2 := kernfile.Uint(second)
	if err1 != nil || err2 != nil || max(major, minor) > math.MaxUint32 {
		return block.Number{}, kernfile.Malformed("a device's MAJOR:MINOR", b)
	}
	return block.Number{Major: uint32(major), Minor: uint32(minor)}, nil
}
