package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// smiScript stands in for nvidia-smi. It answers each field from the file of that name beside it.
const smiScript = `#!/bin/sh
cd "${0%/*}" && [ "$2 $3" = "--format=csv,noheader,nounits --id=0" ] || exit 2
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

// runTrial runs the real collector and the real gpu-load against stand-ins. skew is added to nvidia-smi's utilization.
func runTrial(t *testing.T, g *gputest.GPU, skew int) (string, error) {
	dir, cgroups := t.TempDir(), harness.NewCgroups(t)
	container := "docker/" + harness.NewID()
	cgroups.Make(container)
	gcc(t, "-Wall", "-Werror", "-o", filepath.Join(dir, "gpu-load"), "../load/load.c", "-ldl", "-Wl,-rpath,"+dir)
	gcc(t, "-shared", "-fPIC", "-o", filepath.Join(dir, "libcuda.so.1"), "testdata/cuda.c")
	answer := func(field string, value any) {
		harness.Must(t, os.WriteFile(filepath.Join(dir, field), fmt.Appendln(nil, value), 0o700))
	}
	answer("nvidia-smi", smiScript)
	for field, value := range map[string]any{
		"uuid": g.UUID, "index": 0, "name": "NVIDIA GeForce RTX 4080", "driver_version": "580.95.05", "utilization.gpu": skew,
		"memory.used": 0, "memory.total": 16376, "power.draw": "21.50", "enforced.power.limit": "320.00",
		"temperature.gpu": 41, "clocks.sm": 210, "clocks.mem": 405,
	} {
		answer(field, value)
	}
	driver := gputest.Build(t, &gputest.Host{GPUs: []*gputest.GPU{g}})
	var out strings.Builder
	err := (&trial{
		collector: harness.Binary(t), library: driver.Library, smi: nvidiaSMI(filepath.Join(dir, "nvidia-smi")),
		interval: 500 * time.Millisecond, cgroups: []string{"/.*/" + container}, out: &out,
		load: func(ctx context.Context, uuid string, percent int) (int, func(), error) {
			pid, stop, err := loader(filepath.Join(dir, "gpu-load")).start(ctx, uuid, percent)
			if err != nil {
				return 0, nil, err
			}
			cgroups.Join(container, pid)
			g.Load, g.Values[gputest.MemoryUsed] = gputest.Steady(uint32(percent)), 900*gputest.MiB
			g.Processes = []gputest.Process{{PID: pid, Memory: 880 * gputest.MiB, Lists: gputest.Compute, Load: g.Load}}
			driver.Update()
			answer("utilization.gpu", percent+skew)
			answer("memory.used", 900)
			answer("pid", pid)
			answer("used_memory", 880)
			return pid, stop, nil
		},
	}).run(t.Context())
	t.Logf("\n%s", &out)
	return out.String(), err
}

func TestAgreement(t *testing.T) {
	t.Parallel()
	g := gputest.GeForce(0)
	delete(g.Values, gputest.Millijoules)
	out, err := runTrial(t, g, 0)
	// Three of identity, eight in each phase, and three more in each of the two with load.
	if err != nil || !strings.Contains(out, "33 agree, 0 disagree, 9 not checked") {
		t.Errorf("error: %v", err)
	}
}

func TestDisagreement(t *testing.T) {
	t.Parallel()
	g := gputest.GeForce(0) // whose energy stands still while it draws power
	delete(g.Values, gputest.Temperature)
	out, err := runTrial(t, g, 20)
	if err == nil || err.Error() != "9 readings disagree" {
		t.Errorf("error: %v", err)
	}
	for _, line := range []string{`utilization.gpu +0.5 +0.7 ± 0.1`, `temperature.gpu +absent +41 ± 3`, `energy a second +0 +21.5 ± 10`} {
		if !regexp.MustCompile(`load 50% +` + line + ` +FAIL`).MatchString(out) {
			t.Errorf("no line matches %q", line)
		}
	}
}
