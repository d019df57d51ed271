package yarnreceiver

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
)

// guarded serves the active ResourceManager to the requests that pass.
func guarded(t *testing.T, pass func(*http.Request) bool) *httptest.Server {
	replies := yarntest.Serve(t, active(t))
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pass(r) {
			replies.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestSimpleAuth(t *testing.T) {
	s := guarded(t, func(r *http.Request) bool { return r.URL.Query().Get("user.name") == "a&doAs=b c" })
	s.Start()
	assert.Empty(t, newRig(t, "", s.URL).fail("401 Unauthorized", "check the user"))
	wantActive(t, newRig(t, "user: a&doAs=b c", s.URL).scrape())
}

func TestHeadersAndAGatewaysPath(t *testing.T) {
	s := guarded(t, func(r *http.Request) bool {
		return r.Header.Get("X-Token") == "t" && (r.URL.Path == "/gateway/yarn/jmx" || strings.HasPrefix(r.URL.Path, "/gateway/yarn/ws/"))
	})
	s.Start()
	wantActive(t, newRig(t, "headers: {X-Token: t}", s.URL+"/gateway/yarn/").scrape())
}

func TestTLS(t *testing.T) {
	s := guarded(t, func(*http.Request) bool { return true })
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile := write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	keyFile := write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	assert.Empty(t, newRig(t, "", s.URL).fail("failed to verify certificate"))
	assert.Empty(t, newRig(t, "tls: {ca_file: "+certFile+"}", s.URL).fail("no active ResourceManager"))
	wantActive(t, newRig(t, fmt.Sprintf("tls: {ca_file: %[1]s, cert_file: %[1]s, key_file: %s}", certFile, keyFile), s.URL).scrape())
}

// bearer is an auth extension.
type bearer struct {
	component.StartFunc
	component.ShutdownFunc
	next http.RoundTripper
}

func (bearer) RoundTripper(next http.RoundTripper) (http.RoundTripper, error) {
	return bearer{next: next}, nil
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer t")
	return b.next.RoundTrip(r)
}

func TestAnAuthExtension(t *testing.T) {
	s := guarded(t, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer t" })
	s.Start()
	cfg := configFor(t, "auth: {authenticator: bearer}", s.URL)
	_, err := startRig(t, cfg, extensions{})
	require.ErrorContains(t, err, "bearer")
	r, err := startRig(t, cfg, extensions{component.MustNewID("bearer"): bearer{}})
	require.NoError(t, err)
	wantActive(t, r.scrape())
}

// kerberosFiles returns a keytab for me@TEST, and a krb5.conf whose KDC accepts connections and says nothing.
// A login that succeeds needs a real KDC: testbed/yarn has one.
func kerberosFiles(t *testing.T) (keys []byte, conf string, kdc net.Listener) {
	table := keytab.New()
	require.NoError(t, table.AddEntry("me", "TEST", "secret", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	keys, err := table.Marshal()
	require.NoError(t, err)
	kdc, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { kdc.Close() })
	return keys, write(t, fmt.Appendf(nil, "[libdefaults]\ndefault_realm = TEST\nudp_preference_limit = 1\n[realms]\nTEST = {\nkdc = %s\n}\n", kdc.Addr())), kdc
}

func kerberos(principal, keytab, conf string) string {
	return fmt.Sprintf("kerberos: {principal: %s, keytab: %s, config_file: %s}", principal, keytab, conf)
}

func TestWrongKerberosFilesAreRefusedAtStart(t *testing.T) {
	keys, conf, _ := kerberosFiles(t)
	good, cut := write(t, keys), write(t, keys[:len(keys)-8])
	for settings, want := range map[string]string{
		kerberos("me", "/no/such", conf):     "kerberos::keytab: open /no/such: no such file or directory",
		kerberos("me", conf, conf):           "kerberos::keytab: " + conf + " is not a valid keytab",
		kerberos("me", cut, conf):            "kerberos::keytab: " + cut + " is not a valid keytab",
		kerberos("you", good, conf):          "kerberos::principal: " + good + " has no key for you@TEST",
		kerberos("me@ELSEWHERE", good, conf): "kerberos::principal: " + good + " has no key for me@ELSEWHERE",
	} {
		_, err := startRig(t, configFor(t, settings, "http://localhost:8088"), nil)
		assert.EqualError(t, err, want)
	}
	_, err := startRig(t, configFor(t, kerberos("me", good, "/no/such"), "http://localhost:8088"), nil)
	assert.ErrorContains(t, err, "kerberos::config_file /no/such")
}

func TestKrb5ConfMayHaveSettingsThatAreNotUsed(t *testing.T) {
	keys, _, _ := kerberosFiles(t)
	conf := write(t, []byte(`includedir /etc/krb5.conf.d/
[libdefaults]
    default_realm = TEST
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    ticket_lifetime = 24h
    renew_lifetime = 7d
    default_ccache_name = KEYRING:persistent:%{uid}
    fcc-mit-ticketflags = true
[realms]
    TEST = {
        kdc = localhost
        auth_to_local = RULE:[1:$1@$0](.*@TEST)s/@.*//
        v4_instance_convert = {
            a = b
        }
    }
`))
	_, err := startRig(t, configFor(t, kerberos("me", write(t, keys), conf), "http://localhost:8088"), nil)
	assert.NoError(t, err)
}

func TestASilentKDCCostsOnlyTheTimeout(t *testing.T) {
	keys, conf, kdc := kerberosFiles(t)
	s := guarded(t, func(*http.Request) bool { t.Error("asked without a ticket"); return false })
	s.Start()
	r := newRig(t, "timeout: 300ms\n"+kerberos("me", write(t, keys), conf), s.URL)
	assert.Empty(t, r.fail("no full reply within the timeout"))
	require.NoError(t, kdc.Close())
}
