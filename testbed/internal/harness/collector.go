// Package harness runs the real collector binary for tests, with an OTLP sink
// to see what it sends and real cgroups for it to find.
package harness

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience is how long anything is waited for. Only a failing test takes it. A TestMain may raise it.
var Patience = 90 * time.Second

// Checkout returns a path in the repository.
func Checkout(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "../../.."}, elem...)...)
}

// Binary returns the collector under test: $HEADROOM_BINARY, or what `make build` wrote.
func Binary(t testing.TB) string {
	t.Helper()
	path := os.Getenv("HEADROOM_BINARY")
	if path == "" {
		path = Checkout("bin/otelcol-headroom")
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make build` first: %v", err)
	}
	return path
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Get returns the body at a URL, or "" unless the answer is 200.
func Get(url string) string {
	resp, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

// Options say how to start a collector. With none, it runs its built-in configuration on free ports.
type Options struct {
	// Config is a whole configuration, in YAML.
	Config    string
	Args, Env []string
	// Binary replaces the collector under test.
	Binary string
	// Endings has Scrape send those too.
	Endings bool
	// Prepare may alter the command before it starts.
	Prepare func(*exec.Cmd)
}

// Collector is a running collector. It is stopped when the test ends, and its log is shown if the test failed.
type Collector struct {
	// The addresses, host:port, that the built-in configuration listens on.
	PrometheusAddr, StatusAddr, GRPCAddr, HTTPAddr, HealthAddr string

	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	ready   time.Time // when WaitReady returned
}

// Start starts a collector, without waiting for it to be ready.
func Start(t testing.TB, opts Options) *Collector {
	t.Helper()
	c := &Collector{logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	if opts.Binary == "" {
		opts.Binary = Binary(t)
	}
	if opts.Config != "" {
		opts.Args = append([]string{"--config=yaml:" + opts.Config}, opts.Args...)
	}
	c.cmd = exec.Command(opts.Binary, opts.Args...)
	c.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OTEL_") || strings.HasPrefix(v, "HEADROOM_") })
	listeners := map[string]*string{
		"PROMETHEUS": &c.PrometheusAddr, "STATUS": &c.StatusAddr, "OTLP_GRPC": &c.GRPCAddr, "OTLP_HTTP": &c.HTTPAddr, "HEALTH": &c.HealthAddr,
	}
	for name, addr := range listeners {
		*addr = FreeAddr(t)
		_, port, _ := net.SplitHostPort(*addr)
		c.cmd.Env = append(c.cmd.Env, "HEADROOM_"+name+"_PORT="+port)
	}
	c.cmd.Env = append(c.cmd.Env, opts.Env...)
	log, err := os.Create(c.logPath)
	Must(t, err)
	defer log.Close()
	c.cmd.Stdout, c.cmd.Stderr = log, log
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if opts.Prepare != nil {
		opts.Prepare(c.cmd)
	}
	Must(t, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait() // the result stays in ProcessState
		close(c.exited)
	}()
	t.Cleanup(func() {
		c.Signal(syscall.SIGKILL)
		<-c.exited
		if log := c.Log(); t.Failed() {
			t.Logf("the collector's log ends:\n%s", log[max(len(log)-8000, 0):])
		}
	})
	return c
}

// Scrape starts a collector that sends one receiver's batches to a new Sink.
// settings is the receiver's configuration, in YAML and not indented.
func Scrape(t testing.TB, receiver, settings string, opts Options) (*Collector, *Sink) {
	t.Helper()
	sink := NewSink(t)
	opts.Config = fmt.Sprintf(`
receivers:
  %[1]s:
    %[2]s
exporters:
  otlp_http: {endpoint: %[3]q, compression: none, sending_queue: {enabled: false}, timeout: 60s}
service:
  pipelines: {metrics: {receivers: [%[1]s], exporters: [otlp_http]}}
  telemetry: {metrics: {level: none}, logs: {disable_stacktrace: true, disable_zap_resource: true}}
`, receiver, strings.ReplaceAll(settings, "\n", "\n    "), sink.URL)
	if opts.Endings {
		opts.Args = append(opts.Args, fmt.Sprintf("--set=service.pipelines.logs={receivers: [%s], exporters: [otlp_http]}", receiver))
	}
	c := Start(t, opts)
	sink.senderExited = c.exited
	return c, sink
}

// PID returns the process id.
func (c *Collector) PID() int { return c.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (c *Collector) Signal(sig os.Signal) {
	// A collector logs that it is ready before it handles these, and nothing tells when it does. Until then they kill it.
	if sig == syscall.SIGTERM || sig == syscall.SIGHUP {
		time.Sleep(time.Until(c.ready.Add(time.Second)))
	}
	_ = c.cmd.Process.Signal(sig)
}

// Wait returns the exit code once the process has ended.
func (c *Collector) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-c.exited:
	case <-time.After(Patience):
		t.Fatal("the collector did not exit")
	}
	return c.cmd.ProcessState.ExitCode()
}

// Stop asks the collector to shut down, and checks that it does so cleanly.
func (c *Collector) Stop(t testing.TB) {
	t.Helper()
	c.Signal(syscall.SIGTERM)
	if code := c.Wait(t); code != 0 {
		t.Errorf("the collector exited with %d", code)
	}
}

// Log returns all that the collector has printed.
func (c *Collector) Log() string {
	b, _ := os.ReadFile(c.logPath)
	return string(b)
}

// WaitLog waits for a text to be logged.
func (c *Collector) WaitLog(t testing.TB, text string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%q in the log", text), func() bool {
		select {
		case <-c.exited:
			if !strings.Contains(c.Log(), text) {
				t.Fatalf("the collector exited without logging %q", text)
			}
		default:
		}
		return strings.Contains(c.Log(), text)
	})
}

// WaitReady waits until every component has started.
func (c *Collector) WaitReady(t testing.TB) {
	t.Helper()
	c.WaitLog(t, "Everything is ready")
	c.ready = time.Now()
}

// Prometheus returns the built-in configuration's /metrics, or "" if it is not being served.
func (c *Collector) Prometheus() string { return Get("http://" + c.PrometheusAddr + "/metrics") }
