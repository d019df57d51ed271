package host_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var usualPorts = map[string]int{"PROMETHEUS": 9464, "STATUS": 9465, "OTLP_GRPC": 4317, "OTLP_HTTP": 4318, "HEALTH": 13133}

// island is a network namespace, in which a test has the usual ports to itself.
type island struct {
	*harness.Network
	t *testing.T
}

func newIsland(t *testing.T) island {
	i := island{harness.NewNetwork(t), t}
	i.Inside(func() {
		loopback, err := netlink.LinkByName("lo")
		harness.Must(t, err)
		harness.Must(t, netlink.LinkSetUp(loopback))
	})
	return i
}

// start runs the binary with no port variable but those in settings, such as "STATUS=off HEALTH=80".
func (i island) start(settings string, opts harness.Options) (c *harness.Collector) {
	for name := range usualPorts {
		opts.Env = append(opts.Env, "HEADROOM_"+name+"_PORT=")
	}
	for setting := range strings.FieldsSeq(settings) {
		opts.Env = append(opts.Env, "HEADROOM_"+strings.Replace(setting, "=", "_PORT=", 1))
	}
	opts.Env = append(opts.Env, twoContainers(i.t)...)
	i.Inside(func() { c = harness.Start(i.t, opts) })
	return c
}

// take listens on a port, as another program would.
func (i island) take(port int) (socket io.Closer) {
	i.Inside(func() {
		var err error
		socket, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		harness.Must(i.t, err)
	})
	i.t.Cleanup(func() { socket.Close() })
	return socket
}

// wantListening checks the kernel's list of the open ports in a collector's namespace.
func wantListening(t *testing.T, c *harness.Collector, want ...int) {
	t.Helper()
	c.WaitReady(t)
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", c.PID()))
	harness.Must(t, err)
	var got []int
	for _, m := range regexp.MustCompile(`:(\w{4}) 0+:0000 0A `).FindAllStringSubmatch(string(table), -1) {
		port, err := strconv.ParseInt(m[1], 16, 32)
		harness.Must(t, err)
		got = append(got, int(port))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the open ports are %v, want %v", got, want)
	}
}

func wantLogged(t *testing.T, c *harness.Collector, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(c.Log(), text) {
			t.Errorf("the log does not say %q", text)
		}
	}
}

func wantRefused(t *testing.T, c *harness.Collector, texts ...string) {
	t.Helper()
	if code := c.Wait(t); code != 1 {
		t.Errorf("it exited with %d", code)
	}
	wantLogged(t, c, texts...)
}

func wantAccepted(t *testing.T, c *harness.Collector) {
	t.Helper()
	if code := c.Wait(t); code != 0 {
		t.Errorf("it exited with %d", code)
	}
}

func TestListenersTurnOff(t *testing.T) {
	const allOff = "PROMETHEUS=off STATUS=off OTLP_GRPC=off OTLP_HTTP=off HEALTH=off"
	gateway := harness.Checkout("deploy/kubernetes/base/gateway-config.yaml")
	const tuned = `yaml:{receivers: {otlp: {protocols: {grpc: {max_recv_msg_size_mib: 8}, http: }}}, exporters: {debug: {}}, service: {extensions: [health_check],
  pipelines: {metrics: {exporters: [status, prometheus_lite, debug]}, traces: {receivers: [otlp], exporters: [debug]}, logs: {receivers: [otlp], exporters: [status]}}}}`
	for _, tc := range []struct {
		settings, addition string
		want               []int
	}{
		{"PROMETHEUS=off", "", []int{4317, 4318, 9465, 13133}},
		{"STATUS=OFF", "", []int{4317, 4318, 9464, 13133}},
		{"HEALTH=Off", "", []int{4317, 4318, 9464, 9465}},
		{"OTLP_GRPC=off", "", []int{4318, 9464, 9465, 13133}},
		{"OTLP_GRPC=off OTLP_HTTP=off", "", []int{9464, 9465, 13133}},
		{allOff, "", nil},
		{"OTLP_HTTP=off STATUS=off", gateway, []int{4317, 9464, 13133}},
		{allOff, gateway, nil},
		{allOff, tuned, nil},
		{allOff, "yaml:exporters::status::endpoint: localhost:7000", []int{7000}},
	} {
		t.Run(tc.settings, func(t *testing.T) {
			t.Parallel()
			i, args := newIsland(t), []string{"--config=builtin:default"}
			if tc.addition != "" {
				args = append(args, "--config="+tc.addition)
			}
			wantAccepted(t, i.start(tc.settings, harness.Options{Args: append(args, "validate")}))
			c := i.start(tc.settings, harness.Options{Args: args})
			wantListening(t, c, tc.want...)
			c.Stop(t)
		})
	}
}

func TestAVariableThatIsNoPortFailsValidation(t *testing.T) {
	t.Parallel()
	values := map[string]string{"PROMETHEUS": "none", "STATUS": "65536", "OTLP_GRPC": "localhost:4317", "OTLP_HTTP": "-1", "HEALTH": "8o"}
	var env, want []string
	for name, value := range values {
		env, want = append(env, "HEADROOM_"+name+"_PORT="+value), append(want, "HEADROOM_"+name+"_PORT must be", strconv.Quote(value))
	}
	wantRefused(t, harness.Start(t, harness.Options{Args: []string{"validate"}, Env: env}), want...)
	wantRefused(t, harness.Start(t, harness.Options{Args: []string{"validate"}, Env: []string{"HEADROOM_BIND_HOST=localhost:80"}}), "HEADROOM_BIND_HOST must be")
}

func TestATakenPortThatMattersIsAnErrorThatNamesItsVariable(t *testing.T) {
	t.Parallel()
	i := newIsland(t)
	for _, port := range usualPorts {
		i.take(port)
	}
	c := i.start("OTLP_GRPC=4317", harness.Options{})
	wantRefused(t, c, "HEADROOM_PROMETHEUS_PORT", "HEADROOM_STATUS_PORT", "HEADROOM_HEALTH_PORT", "HEADROOM_OTLP_GRPC_PORT", "address already in use")
	wantRefused(t, i.start("PROMETHEUS=7000 STATUS=7000 HEALTH=off", harness.Options{}), "HEADROOM_PROMETHEUS_PORT and HEADROOM_STATUS_PORT")
	wantRefused(t, i.start("PROMETHEUS=off STATUS=off HEALTH=off", harness.Options{Args: []string{"--set=receivers.otlp.protocols.grpc.endpoint=localhost:4317"}}), "4317: bind")
	for _, command := range []string{"validate", "print-config", "top --interval=100ms"} {
		wantAccepted(t, i.start("OTLP_GRPC=4317", harness.Options{Args: strings.Fields(command)}))
	}
}

func TestATakenOTLPPortIsAWarningThroughAReload(t *testing.T) {
	for _, args := range []string{"", "--feature-gates=service.partialReload", "--set=receivers.otlp.protocols.grpc="} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t)
			other := i.take(4317)
			c := i.start("", harness.Options{Args: strings.Fields(args)})
			c.WaitReady(t)
			wantLogged(t, c, "Not taking OTLP over gRPC", "HEADROOM_OTLP_GRPC_PORT")
			harness.Must(t, other.Close())
			wantListening(t, c, 4318, 9464, 9465, 13133)

			c.Signal(syscall.SIGHUP)
			harness.Eventually(t, "the reload", func() bool {
				return strings.Count(c.Log(), "Everything is ready") == 2 || strings.Contains(c.Log(), "partial receiver reload")
			})
			wantListening(t, c, 4318, 9464, 9465, 13133)
			c.Stop(t)
		})
	}
}

func TestItExportsToAnotherCollectorOnTheUsualPort(t *testing.T) {
	for _, settings := range []string{"", "OTLP_HTTP=off", "OTLP_HTTP=5318"} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t)
			var sink *harness.Sink
			i.Inside(func() { sink = harness.NewSinkAt(t, "127.0.0.1:4318") })
			i.start(settings, harness.Options{Args: []string{often}, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318"}})
			if sink.Next(t).Select("container.cpu.time").Sum() != 33 {
				t.Error("want both containers")
			}
		})
	}
}

func TestDoctorAsksAnotherCollectorOnTheUsualPort(t *testing.T) {
	t.Parallel()
	i := newIsland(t)
	const endpoint, maybe = "OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318", "may be this collector's own receiver"
	run := func(args ...string) (c checkup) {
		cmd := doctorCommand(t, recording.MadeUp(t, 4).Root, append(args, endpoint)...)
		i.Inside(func() { c = examine(t, cmd) })
		return c
	}
	run().want(1, "log .*"+maybe, "failing otlp_http sends metrics .*connection refused")

	hung := i.take(4318)
	run("--timeout=300ms").want(1, "log .*"+maybe+".*HEADROOM_OTLP_HTTP_PORT", "failing otlp_http sends metrics .*no answer").wantNo("Not exporting")
	for _, certain := range []string{"HEADROOM_OTLP_HTTP_PORT=4318", "--set=receivers.otlp.protocols.http.endpoint=localhost:4318"} {
		run(certain).want(0, "log Not exporting", "no pipeline sends to a backend cause: OTEL_EXPORTER_OTLP_ENDPOINT is set").wantNo("set OTEL_EXPORTER_OTLP_ENDPOINT", maybe)
	}
	harness.Must(t, hung.Close())

	i.Inside(func() { harness.NewSinkAt(t, "127.0.0.1:4318") })
	run().want(0, "log .*"+maybe, "ok otlp_http sends metrics")
	validate := i.start("", harness.Options{Args: []string{"validate"}, Env: []string{endpoint}})
	wantAccepted(t, validate)
	wantLogged(t, validate, maybe)
}

func TestItDoesNotExportToItsOwnUsualPort(t *testing.T) {
	t.Parallel()
	c := newIsland(t).start("", harness.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318"}})
	c.WaitReady(t)
	wantLogged(t, c, "Not exporting over OTLP")
}

func TestAListenersEmptyKeyKeepsItOnLocalhostAndNamesTheIgnoredVariables(t *testing.T) {
	t.Parallel()
	site := writeFile(t, "site.yaml", "receivers:\n  otlp:\n    protocols:\n      grpc:\nexporters:\n  status:\n")
	c := newIsland(t).start("STATUS=7000", harness.Options{Args: []string{"--config=builtin:default", "--config=" + site}, Env: []string{"HEADROOM_BIND_HOST=127.0.0.2"}})
	wantListening(t, c, 4317, 4318, 9464, 9465, 13133)
	wantLogged(t, c, "Ignoring HEADROOM_BIND_HOST for OTLP over gRPC", "Ignoring HEADROOM_BIND_HOST and HEADROOM_STATUS_PORT for the status page", "127.0.0.1:4317", "127.0.0.2:4318")
	if n := strings.Count(c.Log(), "Ignoring"); n != 2 {
		t.Errorf("there are %d warnings", n)
	}
}
