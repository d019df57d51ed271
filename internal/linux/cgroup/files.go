package cgroup

import (
	"fmt"
)

// file is one of the interface files that we read.
type file uint8

const (
	v1CPUUsage file = iota
	v1CPUModes
	v1CPUStat
	v1CPUQuota
	v1CPUPeriod
	v1CPUShares
	v1MemoryUsage
	v1MemoryStat
	v1MemoryLimit
	v1MemoryOOM
	v1MemoryPeak
	v1CpusetEffective
	v1Cpuset
	v1MemoryReservation
	v1CpusetExclusive
	v1IOBytes
	v1IOOperations
	v1OwnIOBytes
	v1OwnIOOperations
	v2Events
	v2MemoryReservation
	v2CpusetPartition
	v2CPUStat
	v2CPUMax
	v2CPUWeight
	v2MemoryUsage
	v2MemoryStat
	v2MemoryLimit
	v2MemoryOOM
	v2MemoryPeak
	v2MemorySwap
	v2IOStat
	v2CpusetEffective
	v2Cpuset
	v2CPUPressure
	v2MemoryPressure
	v2IOPressure
	numFiles
)

var files = [numFiles]struct {
	name string
	in   controller
	hold holding
}{
	v1CPUUsage:          {"cpuacct.usage", cpuacct, always},
	v1CPUModes:          {"cpuacct.stat", cpuacct, onSmallHost},
	v1CPUStat:           {"cpu.stat", cpu, always},
	v1CPUQuota:          {"cpu.cfs_quota_us", cpu, never},
	v1CPUPeriod:         {"cpu.cfs_period_us", cpu, never},
	v1CPUShares:         {"cpu.shares", cpu, never},
	v1MemoryUsage:       {"memory.usage_in_bytes", memory, onSmallHost},
	v1MemoryStat:        {"memory.stat", memory, onSmallHost},
	v1MemoryLimit:       {"memory.limit_in_bytes", memory, never},
	v1MemoryOOM:         {"memory.oom_control", memory, never},
	v1MemoryPeak:        {"memory.max_usage_in_bytes", memory, never},
	v1CpusetEffective:   {"cpuset.effective_cpus", cpuset, never},
	v1Cpuset:            {"cpuset.cpus", cpuset, never},
	v1MemoryReservation: {"memory.soft_limit_in_bytes", memory, never},
	v1CpusetExclusive:   {"cpuset.cpu_exclusive", cpuset, never},
	v1IOBytes:           {"blkio.throttle.io_service_bytes_recursive", blkio, onSmallHost},
	v1IOOperations:      {"blkio.throttle.io_serviced_recursive", blkio, onSmallHost},
	v1OwnIOBytes:        {"blkio.throttle.io_service_bytes", blkio, onSmallHost},
	v1OwnIOOperations:   {"blkio.throttle.io_serviced", blkio, onSmallHost},
	v2Events:            {"cgroup.events", unified, never},
	v2MemoryReservation: {"memory.low", unified, never},
	v2CpusetPartition:   {"cpuset.cpus.partition", unified, never},
	v2CPUStat:           {"cpu.stat", unified, always},
	v2CPUMax:            {"cpu.max", unified, never},
	v2CPUWeight:         {"cpu.weight", unified, never},
	v2MemoryUsage:       {"memory.current", unified, always},
	v2MemoryStat:        {"memory.stat", unified, onSmallHost},
	v2MemoryLimit:       {"memory.max", unified, never},
	v2MemoryOOM:         {"memory.events", unified, never},
	v2MemoryPeak:        {"memory.peak", unified, never},
	v2MemorySwap:        {"memory.swap.current", unified, onSmallHost},
	v2IOStat:            {"io.stat", unified, onSmallHost},
	v2CpusetEffective:   {"cpuset.cpus.effective", unified, never},
	v2Cpuset:            {"cpuset.cpus", unified, never},
	v2CPUPressure:       {"cpu.pressure", unified, always},
	v2MemoryPressure:    {"memory.pressure", unified, onSmallHost},
	v2IOPressure:        {"io.pressure", unified, onSmallHost},
}

// maxFileSize is many times the size of memory.stat, and leaves room for I/O on 400 devices.
const maxFileSize = 64 << 10

var errFileTooLarge = fmt.Errorf("larger than %d bytes", maxFileSize-1)
