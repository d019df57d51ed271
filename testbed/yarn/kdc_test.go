//go:build yarn

package yarn

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const realm = "HEADROOM.TEST"

// kdc is an MIT KDC on loopback, with a realm of its own.
type kdc struct {
	t         *testing.T
	dir, conf string
}

func startKDC(t *testing.T) *kdc {
	k := &kdc{t: t, dir: t.TempDir()}
	address := "127.0.0.1:" + freePort(t)
	k.conf = writeFile(t, filepath.Join(k.dir, "krb5.conf"), fmt.Sprintf(`[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
  }
`, realm, address))
	writeFile(t, filepath.Join(k.dir, "kdc.conf"), fmt.Sprintf(`[realms]
  %[1]s = {
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
    default_principal_flags = +preauth
  }
[logging]
  default = STDERR
`, realm, address, k.dir))
	k.run("kdb5_util", "create", "-s", "-P", "throwaway")

	server := start(t, k.command("krb5kdc", "-n"))
	eventually(t, func() string {
		server.mustBeRunning(t)
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err.Error()
		}
		harness.Must(t, conn.Close())
		return ""
	})
	return k
}

func (k *kdc) add(principal string) { k.run("kadmin.local", "add_principal", "-randkey", principal) }

// export gives a principal new keys, which voids any exported before, and returns the keytab's path.
func (k *kdc) export(principal, file string) string {
	path := filepath.Join(k.dir, file)
	k.run("kadmin.local", "ktadd", "-k", path, principal)
	return path
}

func (k *kdc) run(name string, args ...string) {
	if out, err := k.command(name, args...).CombinedOutput(); err != nil {
		k.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

func (k *kdc) command(name string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		name = "/usr/sbin/" + name // often only on root's PATH
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = k.dir
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.conf, "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}
