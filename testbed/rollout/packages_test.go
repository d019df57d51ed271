//go:build rollout

package rollout

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	version        = "v1.2.0-rc.1"
	packageVersion = "1.2.0~rc.1"
)

// makePackages returns a shell in a directory of new packages.
func makePackages(t *testing.T, version string, env ...string) shell {
	t.Helper()
	dist := t.TempDir()
	checkout(append(env, "DIST="+dist)...).run(t, "make", "package", "VERSION="+version)
	return shell{dir: dist}
}

func TestPackages(t *testing.T) {
	dist := makePackages(t, version)
	if sums := dist.run(t, "sha256sum", "-c", "SHA256SUMS"); strings.Count(sums, ": OK") != 9 {
		t.Errorf("want three formats of three builds, got:\n%s", sums)
	}
	machines := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
	for _, build := range []struct {
		name, arch, other string
		static            bool
	}{
		{"otelcol-headroom", runtime.GOARCH, "otelcol-headroom-static", false},
		{"otelcol-headroom-static", "amd64", "otelcol-headroom", true},
		{"otelcol-headroom-static", "arm64", "otelcol-headroom", true},
	} {
		t.Run(build.name+"-"+build.arch, func(t *testing.T) {
			file := build.name + "_" + packageVersion + "_linux_" + build.arch
			deb := dist.run(t, "dpkg-deb", "--field", file+".deb") + "\n"
			contains(t, deb, "Package: "+build.name+"\n", "Version: "+packageVersion+"\n", "Architecture: "+build.arch, "Conflicts: "+build.other+"\n")
			rpm := dist.run(t, "rpm", "-qp", "--qf", "%{NAME} %{VERSION} %{ARCH} against %{CONFLICTS}\n[%{REQUIRENEVRS}\n]", file+".rpm")
			contains(t, rpm, build.name+" "+packageVersion+" "+machines[build.arch]+" against "+build.other+"\n")
			if strings.Contains(deb, "libc6 (>= 2.") == build.static || strings.Contains(rpm, "glibc >= 2.") == build.static {
				t.Errorf("just the gpu build must depend on glibc:\n%s\n%s", deb, rpm)
			}
			contains(t, dist.run(t, "rpm", "-qpc", file+".rpm"), "/etc/otelcol-headroom/config.yaml", "/etc/otelcol-headroom/environment")
			contains(t, dist.run(t, "rpm", "-qplv", file+".rpm"), "-rw-------", "-rwxr-xr-x")

			// All three formats hold the same files.
			dist.run(t, "tar", "-xzf", file+".tar.gz")
			fromDeb, fromRPM := t.TempDir(), t.TempDir()
			dist.run(t, "dpkg-deb", "-x", file+".deb", fromDeb)
			dist.run(t, "bash", "-c", `set -o pipefail; rpm2cpio "$0" | cpio -id --no-absolute-filenames -D "$1"`, file+".rpm", fromRPM)
			dist.run(t, "diff", "-r", file, fromDeb)
			dist.run(t, "diff", "-r", file, fromRPM)

			command := []string{filepath.Join(dist.dir, file, "usr/bin/otelcol-headroom")}
			if isStatic(t, command[0]) != build.static {
				t.Errorf("want static to be %v", build.static)
			}
			if build.arch != runtime.GOARCH {
				emulator, err := exec.LookPath("qemu-" + machines[build.arch])
				harness.Must(t, err)
				command = slices.Insert(command, 0, emulator)
			}
			contains(t, dist.run(t, command[0], append(command[1:], "--version")...), "version "+version)
			wantsToServe(t, harness.Start(t, harness.Options{Binary: command[0], Args: command[1:]}), "headroom_node_capacity{")
		})
	}
}

func isStatic(t *testing.T, path string) bool {
	t.Helper()
	file, err := elf.Open(path)
	harness.Must(t, err)
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

func wantsToServe(t *testing.T, c *harness.Collector, text string) {
	t.Helper()
	c.WaitReady(t)
	harness.Eventually(t, text, func() bool { return strings.Contains(c.Prometheus(), text) })
}

func TestVersionsSortAsReleasesDo(t *testing.T) {
	sh, before := checkout(), "0"
	for _, next := range [][2]string{
		{"fff0000", "1000"}, {"0001111", "2000"}, {"0001111-dirty", "2000"}, {"devel", "3000"},
		{"v0.1.0-rc.2", "0"}, {"v0.1.0-rc.2-3-gabc1234", "0"}, {"v0.1.0-rc.10", "0"},
		{"v0.1.0", "0"}, {"v0.1.0-9-gfff0000", "0"}, {"v0.1.0-10-g0001111", "0"}, {"v0.1.0-10-g0001111-dirty", "0"},
		{"0.1.1", "0"}, {"v0.1.1-dirty", "0"}, {"v0.10.0", "0"}, {"v0.10.0+site.1", "0"},
	} {
		after := sh.run(t, "deploy/packaging/version.sh", next[0], next[1])
		sh.run(t, "dpkg", "--validate-version", after)
		sh.run(t, "dpkg", "--compare-versions", before, "lt", after)
		if order := sh.run(t, "rpm", "--eval", `%{lua: print(rpm.vercmp("`+before+`", "`+after+`"))}`); order != "-1" {
			t.Errorf("rpm does not put %s before %s", before, after)
		}
		before = after
	}
}

func TestPackageRefusesWrongSettings(t *testing.T) {
	checkout("BUILDS=gpu static-mips").refuses(t, "unknown build 'static-mips'", "make", "package")
	checkout().refuses(t, "VERSION may hold only", "make", "package", "VERSION=release/1")
}
