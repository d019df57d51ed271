//go:build runtimes

// Package runtimes tests the real collector beside real container runtimes.
// The tests reconfigure the machine they run on, so run.sh runs them in a guest.
package runtimes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	mib = 1 << 20

	// image holds busybox, and links to a /usr that can be mounted in.
	image    = "localhost/bb:1"
	imageDir = "/opt/bb"
	imageTar = "/opt/bb.tar"

	// Scripts for a container. Each first takes 16 MiB that cannot be reclaimed.
	idle = "dd if=/dev/zero of=/dev/shm/$$-$RANDOM bs=1M count=16; exec sleep 9999"
	burn = "dd if=/dev/zero of=/dev/shm/$$-$RANDOM bs=1M count=16; while :; do :; done"
)

// Without IPv6, a new interface sends nothing of its own.
const prepareGuest = `
sysctl -q net.ipv6.conf.default.disable_ipv6=1 net.core.devconf_inherit_init_net=1
ip link add d0 type dummy; ip addr add 192.0.2.1/24 dev d0; ip link set d0 up
mkdir -p ` + imageDir + `/{bin,tmp}; cd ` + imageDir + `
cp /usr/bin/busybox bin/
for applet in sh dd sleep; do ln -s busybox bin/$applet; done
ln -s usr/lib lib; ln -s usr/lib64 lib64
tar -cf ` + imageTar + ` .`

func TestMain(m *testing.M) {
	if self, _ := os.Executable(); self != "/payload/tests" {
		fmt.Println("these tests run only in their guest: use make test-runtimes")
		os.Exit(1)
	}
	if _, err := shell(prepareGuest); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	harness.Patience = 10 * time.Minute // software emulation, perhaps on a busy host
	m.Run()
}

func shell(script string) (string, error) {
	const asAlice = `alice() { (cd /tmp; setpriv --reuid 1000 --regid 1000 --init-groups \
		env -i GOMAXPROCS=1 PATH=/usr/bin HOME=/home/alice USER=alice XDG_RUNTIME_DIR=/run/user/1000 "$@"); }` + "\n"
	cmd := exec.Command("bash", "-ec", asAlice+script)
	cmd.Env = append(os.Environ(), "IMAGE="+image, "IDLE="+idle, "BURN="+burn)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// sh runs a script, in which "alice COMMAND" runs a command as that user.
func sh(t *testing.T, script string) string {
	t.Helper()
	begun := time.Now()
	out, err := shell(script)
	harness.Must(t, err)
	if took := time.Since(begun); took > 5*time.Second {
		t.Logf("%.0f s for %.60q", took.Seconds(), script)
	}
	return out
}

func onV1() bool { return !succeeds("test -e /sys/fs/cgroup/cgroup.controllers")() }

// atEnd runs a script when the test ends, after showing the given units' logs if it failed.
func atEnd(t *testing.T, script string, units ...string) {
	t.Cleanup(func() {
		for _, unit := range units {
			if t.Failed() {
				t.Log(sh(t, "journalctl -n 25 -o cat -u "+unit+" | cut -c1-300"))
			}
		}
		sh(t, script)
	})
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	t.Log("waiting for", what)
	for deadline := time.Now().Add(harness.Patience); !done(); time.Sleep(3 * time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func succeeds(script string) func() bool {
	return func() bool {
		_, err := shell(script)
		return err == nil
	}
}

func writeFile(t *testing.T, path, contents string) {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(contents), 0o644))
}
