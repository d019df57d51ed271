package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// smiScript stands in for nvidia-smi. It answers each field from the file of that name beside it.
const smiScript = `#!/bin/sh
cd "${0%/*}" && [ "$2 $3" = "--format=csv,noheader,nounits --id=0" ] || exit 2
[ "${1%%=*}" != --query-compute-apps ] || exec cat apps
IFS=, line=
for field in ${1#*=}; do
	value='[N/A]'
	[ ! -f "$field" ] || read -r value <"$field"
	line="$line${line:+, }$value"
done
echo "$line"
`

func gcc(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("gcc", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// runTrial runs the real collector and the real gpu-load against stand-ins. skew is added to
// nvidia-smi's utilization. With any, it also tells of a failed row remap, and the card is not on the bus.
func runTrial(t *testing.T, g *gputest.GPU, skew int) (string, error) {
	dir, cgroups := t.TempDir(), harness.NewCgroups(t)
	const version = "535.54.03"
	sys := gputest.NewSysfs(t, t.TempDir())
	container := "docker/" + harness.NewID()
	cgroups.Make(container)
	gcc(t, "-Wall", "-Werror", "-o", filepath.Join(dir, "gpu-load"), "../load/load.c", "-ldl", "-Wl,-rpath,"+dir)
	gcc(t, "-shared", "-fPIC", "-o", filepath.Join(dir, "libcuda.so.1"), "testdata/cuda.c")
	answer := func(field string, value any) {
		harness.Must(t, os.WriteFile(filepath.Join(dir, field), fmt.Appendln(nil, value), 0o700))
	}
	answer("nvidia-smi", smiScript)
	for field, value := range map[string]any{
		"uuid": g.UUID, "pci.bus_id": g.BusID, "remapped_rows.pending": "No", "remapped_rows.failure": "No",
		"index": 0, "name": g.Name, "driver_version": version,
		"memory.used": 0, "memory.total": 16376, "power.draw": "21.50", "enforced.power.limit": "320.00",
		"temperature.gpu": 41, "clocks.sm": 210, "clocks.mem": 405,
	} {
		answer(field, value)
	}
	if skew != 0 {
		answer("remapped_rows.failure", "Yes")
	} else {
		sys.Plug("0000:1a:00.0", "0x10de", "0x2704", "0x030000", "nvidia")
	}
	driver := gputest.Build(t, &gputest.Host{GPUs: []*gputest.GPU{g}, Version: version})
	// show makes the driver and nvidia-smi tell of the processes that run now.
	show := func() {
		var percent uint32
		var apps []string
		g.Values[gputest.MemoryUsed] = 0
		for _, p := range g.Processes {
			percent, apps = percent+p.Load[0].Percent, append(apps, fmt.Sprint(p.PID, ", ", p.Memory/gputest.MiB))
			g.Values[gputest.MemoryUsed] += p.Memory
		}
		g.Load = gputest.Steady(percent)
		if instance := g.Instances[0]; instance != nil {
			instance.Processes = g.Processes
		} else {
			answer("utilization.gpu", int(percent)+skew)
		}
		driver.Update()
		answer("memory.used", g.Values[gputest.MemoryUsed]/gputest.MiB)
		if _, known := g.Values[gputest.MemoryTotal]; !known {
			answer("memory.used", "[N/A]")
			answer("memory.total", "[N/A]")
		}
		answer("apps", strings.Join(apps, "\n"))
	}
	show()
	var out strings.Builder
	err := (&trial{
		collector: harness.Binary(t), library: driver.Library, smi: nvidiaSMI(filepath.Join(dir, "nvidia-smi")),
		interval: 500 * time.Millisecond, cgroups: []string{"/.*/" + container}, root: sys.Root, out: &out,
		load: func(ctx context.Context, uuid string, percent, mebibytes int) (int, func(), error) {
			pid, stop, err := loader(filepath.Join(dir, "gpu-load")).start(ctx, uuid, percent, mebibytes)
			if err != nil {
				return 0, nil, err
			}
			cgroups.Join(container, pid)
			const contextMebibytes = 368
			g.Processes = append(g.Processes, gputest.Process{PID: pid, Memory: uint64(mebibytes+contextMebibytes) * gputest.MiB, Lists: gputest.Compute, Load: gputest.Steady(uint32(percent))})
			show()
			return pid, func() {
				stop()
				g.Processes = slices.DeleteFunc(g.Processes, func(p gputest.Process) bool { return p.PID == pid })
				show()
			}, nil
		},
	}).run(t.Context())
	t.Logf("\n%s", &out)
	return out.String(), err
}

func TestAgreement(t *testing.T) {
	t.Parallel()
	g := gputest.GeForce(0)
	delete(g.Values, gputest.Millijoules)
	g.Faults["nvmlDeviceGetProcessUtilization"] = gputest.NotFound
	out, err := runTrial(t, g, 0)
	// Five of identity and health, eight in each phase, three more in each of the two with load, and nine on the made-up host.
	if err != nil || !strings.Contains(out, "44 agree, 0 disagree, 9 not checked") {
		t.Errorf("error: %v", err)
	}
}

func TestDisagreement(t *testing.T) {
	t.Parallel()
	g := gputest.GeForce(0) // whose energy stands still while it draws power
	delete(g.Values, gputest.Temperature)
	delete(g.Values, gputest.MemoryTotal) // as on a GB10, which is no disagreement
	out, err := runTrial(t, g, 20)
	if err == nil || err.Error() != "11 readings disagree" {
		t.Errorf("error: %v", err)
	}
	for _, line := range []string{`utilization.gpu +0.5 +0.7 ± 0.1`, `temperature.gpu +absent +41 ± 3`, `energy a second +0 +21.5 ± 10`} {
		if !regexp.MustCompile(`load 50% +` + line + ` +FAIL`).MatchString(out) {
			t.Errorf("no line matches %q", line)
		}
	}
	if !regexp.MustCompile(`on the PCI bus +false +true +FAIL\n.*hw.status +ok +failed +FAIL`).MatchString(out) {
		t.Error("the bus and the failed remap were not missed")
	}
	if !regexp.MustCompile(`by HAMi +not checked: nvidia-smi does not give the card's memory`).MatchString(out) {
		t.Error("a share of unknown memory was checked")
	}
}

func TestAgreementUnderMIG(t *testing.T) {
	t.Parallel()
	g := gputest.GeForce(0)
	g.Name = "NVIDIA H100 80GB HBM3"
	delete(g.Values, gputest.Millijoules)
	g.Slice(0, 3, 40)
	g.Slice(1, 3, 40)
	out, err := runTrial(t, g, 0)
	if err != nil || !regexp.MustCompile(`Slurm's half of a device +0.204 +0.204 ± 0.001 +ok`).MatchString(out) { // of 3/7, less the pod's 5%
		t.Errorf("error: %v", err)
	}
}
