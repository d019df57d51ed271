// Package kube runs a real Kubernetes control plane on loopback, with no kubelet.
package kube

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// Cached returns a path among the programs that tests fetch or build once.
func Cached(t testing.TB, elem ...string) string {
	dir, err := os.UserCacheDir()
	harness.Must(t, err)
	return filepath.Join(dir, "headroom", filepath.Join(elem...))
}

// Run returns what a program prints, or ends the test.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// Tool returns a program from conda-forge, which it fetches once.
func Tool(t testing.TB, name string) string {
	t.Helper()
	const release = "1.34"
	dir := Cached(t, "kubernetes-"+release)
	if _, err := os.Stat(filepath.Join(dir, "bin", name)); err != nil {
		Run(t, exec.Command("micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge", "kubernetes-server="+release, "kubernetes-client="+release, "etcd"))
	}
	return filepath.Join(dir, "bin", name)
}

// MakeCertificate writes tls.key and a self-signed tls.crt for an IP address.
func MakeCertificate(t testing.TB, dir, ip string) {
	t.Helper()
	Run(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", filepath.Join(dir, "tls.key"), "-out", filepath.Join(dir, "tls.crt"),
		"-subj", "/CN=test", "-addext", "subjectAltName=IP:"+ip))
}

// Cluster is an etcd and an API server. Its programs end with the test.
type Cluster struct {
	// Server is the API server's host:port. Kubeconfig is an administrator's, and Certificate is every server's.
	Server, Kubeconfig, Certificate string

	t               testing.TB
	dir, token      string
	etcdURL, peer   string
	etcd, apiServer *harness.Collector
}

// Start returns a cluster once it is ready.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir(), Server: harness.FreeAddr(t), etcdURL: "http://" + harness.FreeAddr(t), peer: "http://" + harness.FreeAddr(t)}
	MakeCertificate(t, c.dir, "127.0.0.1")
	c.Certificate, c.token = c.Path("tls.crt"), Run(t, exec.Command("openssl", "rand", "-hex", "16"))
	c.Write("tokens", c.token+",admin,1,system:masters\n")
	c.Kubeconfig = c.KubeconfigFor("admin", fmt.Sprintf("{token: %q}", c.token))
	c.startEtcd()
	c.StartAPIServer()
	return c
}

// Path returns that of a file in the cluster's folder.
func (c *Cluster) Path(name string) string { return filepath.Join(c.dir, name) }

// Write replaces a file in the cluster's folder, and returns its path.
func (c *Cluster) Write(name, text string) string {
	harness.Must(c.t, os.WriteFile(c.Path(name+".new"), []byte(text), 0o600))
	harness.Must(c.t, os.Rename(c.Path(name+".new"), c.Path(name)))
	return c.Path(name)
}

// KubeconfigFor writes a kubeconfig with a user's credentials, a YAML flow mapping.
func (c *Cluster) KubeconfigFor(name, user string) string {
	return c.Write(name+".kubeconfig", `
clusters: [{name: test, cluster: {server: "https://`+c.Server+`", certificate-authority: tls.crt}}]
users: [{name: user, user: `+user+`}]
contexts: [{name: test, context: {cluster: test, user: user, namespace: headroom}}]
current-context: test
`)
}

// Env is the variables with which kubectl reaches the cluster.
func (c *Cluster) Env() []string {
	return []string{"KUBECONFIG=" + c.Kubeconfig, "KUBECACHEDIR=" + c.Path("cache")}
}

func (c *Cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(Tool(c.t, "kubectl"), args...)
	cmd.Dir, cmd.Env = harness.Checkout(), append(os.Environ(), c.Env()...)
	return cmd
}

// Kubectl runs it at the top of the checkout.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	return Run(c.t, c.command(args...))
}

// Create makes objects, each in YAML.
func (c *Cluster) Create(objects ...string) {
	c.t.Helper()
	harness.Must(c.t, c.TryCreate(objects...))
}

// TryCreate is Create for objects that may be refused.
func (c *Cluster) TryCreate(objects ...string) error {
	cmd := c.command("create", "--validate=false", "-f", "-")
	cmd.Stdin = strings.NewReader("---\n" + strings.Join(objects, "\n---\n"))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl create: %w\n%s", err, out)
	}
	return nil
}

func (c *Cluster) start(name string, args ...string) *harness.Collector {
	return harness.Start(c.t, harness.Options{Binary: Tool(c.t, name), Args: args})
}

func (c *Cluster) kill(p *harness.Collector) {
	p.Signal(syscall.SIGKILL)
	p.Wait(c.t)
}

func (c *Cluster) startEtcd() {
	c.etcd = c.start("etcd", "--data-dir="+c.Path("etcd"), "--unsafe-no-fsync", "--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+c.peer, "--initial-advertise-peer-urls="+c.peer, "--initial-cluster=default="+c.peer)
}

func (c *Cluster) servingFlags(addr string) []string {
	_, port, _ := net.SplitHostPort(addr)
	return []string{"--bind-address=127.0.0.1", "--secure-port=" + port, "--tls-cert-file=" + c.Certificate, "--tls-private-key-file=" + c.Path("tls.key")}
}

// StartAPIServer returns once it is ready.
func (c *Cluster) StartAPIServer() {
	c.apiServer = c.start("kube-apiserver", append(c.servingFlags(c.Server), "--etcd-servers="+c.etcdURL, "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24", "--authorization-mode=RBAC", "--allow-privileged",
		"--token-auth-file="+c.Path("tokens"), "--disable-admission-plugins=TaintNodesByCondition", "--service-account-issuer=https://"+c.Server,
		"--service-account-key-file="+c.Path("tls.key"), "--service-account-signing-key-file="+c.Path("tls.key"))...)
	harness.Eventually(c.t, "the API server", func() bool { return c.command("get", "--raw=/readyz").Run() == nil })
}

// KillAPIServer gives it no time to end its watches.
func (c *Cluster) KillAPIServer() { c.kill(c.apiServer) }

// SignalAPIServer can stop it and let it go on.
func (c *Cluster) SignalAPIServer(sig os.Signal) { c.apiServer.Signal(sig) }

// Wipe starts over with an empty etcd, whose versions are lower, as they are after a restore.
func (c *Cluster) Wipe() {
	c.KillAPIServer()
	c.kill(c.etcd)
	harness.Must(c.t, os.RemoveAll(c.Path("etcd")))
	c.startEtcd()
	c.StartAPIServer()
}

// StartControllers runs some of the controller manager's, such as "daemonset,deployment".
func (c *Cluster) StartControllers(names string) {
	c.start("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--controllers="+names)
}

// StartScheduler serves its metrics at addr, host:port, and returns the function that kills it.
func (c *Cluster) StartScheduler(addr string, flags ...string) (kill func()) {
	p := c.start("kube-scheduler", append(append(c.servingFlags(addr), "--kubeconfig="+c.Kubeconfig, "--authentication-kubeconfig="+c.Kubeconfig,
		"--authorization-kubeconfig="+c.Kubeconfig, "--authentication-skip-lookup"), flags...)...)
	harness.Eventually(c.t, "the scheduler", func() bool { return c.command("--server=https://"+addr, "get", "--raw=/readyz").Run() == nil })
	return func() { c.kill(p) }
}
