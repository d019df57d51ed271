package host_test

import (
	"encoding/base64"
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
	"sync/atomic"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func serve(t *testing.T, h http.HandlerFunc) (url string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(code int, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, text, code) }
}

// exportTo is the flag with which the metrics, and the endings, go only to one exporter.
func exportTo(kind, endpoint, settings string) string {
	return fmt.Sprintf("--set=exporters={%s: {endpoint: %q, %s}}\nservice: {pipelines: {metrics: {exporters: [%[1]s]}}}", kind, endpoint, settings)
}

func TestDoctorRunsBesideACollectorAndLeavesItsQueueAlone(t *testing.T) {
	t.Parallel()
	gateway := harness.Start(t, harness.Options{Args: []string{"--set=service.pipelines.metrics.receivers=[otlp]"}})
	queue := t.TempDir()
	args := []string{
		exportTo("otlp_grpc", gateway.GRPCAddr, "tls: {insecure: true}, sending_queue: {storage: file_storage}"),
		"--set=extensions.file_storage.directory=" + queue, "--set=service.extensions=[health_check, file_storage]",
	}
	gateway.WaitReady(t)
	doctor(t, args...).want(0, "ok otlp_grpc sends metrics to "+gateway.GRPCAddr, "ok otlp_grpc sends logs")
	if files, err := os.ReadDir(queue); err != nil || len(files) > 0 {
		t.Errorf("the queue's folder has %v, %v", files, err)
	}

	running := harness.Start(t, harness.Options{Args: args})
	running.WaitReady(t)
	for name, addr := range map[string]string{"PROMETHEUS": running.PrometheusAddr, "STATUS": running.StatusAddr, "OTLP_GRPC": running.GRPCAddr, "OTLP_HTTP": running.HTTPAddr, "HEALTH": running.HealthAddr} {
		_, port, _ := net.SplitHostPort(addr)
		args = append(args, "HEADROOM_"+name+"_PORT="+port)
	}
	doctor(t, args...).want(0, "ok otlp_grpc sends metrics").wantNo("^ log .*port")
	running.Stop(t)
}

func TestDoctorSendsAnEmptyRequestWithTheRealSettings(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if requests.Add(1); r.Method != http.MethodPost || len(body) > 0 || r.Header.Get("X-Tenant") != "physics" || r.Header.Get("Authorization") != "Bearer opensesame" {
			t.Errorf("got %s with %v and %q", r.Method, r.Header, body)
		}
		if r.URL.Path != "/otlp/v1/metrics" {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	harness.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	args := []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL + "/otlp", "OTEL_EXPORTER_OTLP_HEADERS=x-tenant=physics", "OTEL_EXPORTER_OTLP_CERTIFICATE=" + authority,
		"--set=exporters.otlp_http={compression: none, auth: {authenticator: bearertokenauth}}", "--set=extensions.bearertokenauth.token=opensesame",
	}
	doctor(t, args...).want(1, "failing otlp_http sends metrics .* cause: .*bearertokenauth is not in service::extensions")
	doctor(t, append(args, "--set=service.extensions=[bearertokenauth]")...).want(0,
		"ok otlp_http sends metrics to "+server.URL+"/otlp/v1/metrics", "unavailable otlp_http sends logs .*404.* remedy: the backend takes no logs")
	if n := requests.Load(); n != 2 {
		t.Errorf("got %d requests, not one for each signal", n)
	}
}

func TestDoctorTellsABackendsFaultsApart(t *testing.T) {
	t.Parallel()
	guarded := harness.Start(t, harness.Options{Args: []string{
		"--set=extensions.bearertokenauth.token=opensesame", "--set=service.extensions=[bearertokenauth]", "--set=service.pipelines.metrics.receivers=[otlp]",
		"--set=receivers.otlp.protocols={grpc: {auth: {authenticator: bearertokenauth}}, http: {auth: {authenticator: bearertokenauth}}}",
	}})
	untrusted := httptest.NewUnstartedServer(answer(http.StatusOK, ""))
	untrusted.EnableHTTP2, untrusted.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { silent.Close() })
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another server was followed") })
	redirect := func(code int) string { return serve(t, http.RedirectHandler(elsewhere, code).ServeHTTP) }
	page := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Please log in") })
	guarded.WaitReady(t)

	const overHTTP, overGRPC = "otlp_http", "otlp_grpc"
	for _, c := range []struct{ kind, endpoint, want string }{
		{overHTTP, "http://" + guarded.HTTPAddr, "401 Unauthorized.* remedy: .*headers"},
		{overGRPC, "http://" + guarded.GRPCAddr, "Unauthenticated.* remedy: .*headers"},
		{overHTTP, serve(t, answer(404, "turn the receiver on"+hostileName)), `404 Not Found: turn the receiver onevil\\u001b.* remedy: .*path`},
		{overHTTP, serve(t, answer(503, "")), "503 Service Unavailable"},
		{overHTTP, "http://" + guarded.GRPCAddr, "remedy: check the protocol"},
		{overGRPC, "http://" + guarded.HTTPAddr, "remedy: check the protocol"},
		{overHTTP, "https://" + guarded.HTTPAddr, "remedy: the backend does not use TLS"},
		{overGRPC, guarded.GRPCAddr, "remedy: the backend does not use TLS"},
		{overHTTP, untrusted.URL, "unknown authority.* remedy: .*ca_file"},
		{overGRPC, untrusted.URL, "unknown authority.* remedy: .*ca_file"},
		{overHTTP, "http://" + harness.FreeAddr(t), "connection refused remedy: nothing listens"},
		{overGRPC, "http://" + harness.FreeAddr(t), "connection refused.* remedy: nothing listens"},
		{overHTTP, page, "200 OK: a web page"},
		{overHTTP, redirect(http.StatusFound), "302 Found: to " + elsewhere + ".* drops the data"},
	} {
		doctor(t, exportTo(c.kind, c.endpoint, fmt.Sprintf("tls: {insecure: %v}", strings.HasPrefix(c.endpoint, "http:"))), "OTEL_LOGS_EXPORTER=none").want(1, "failing "+c.kind+" sends metrics .* cause: .*"+c.want, "1 check is failing")
	}
	for _, kind := range []string{overHTTP, overGRPC, "otlphttp", "otlp"} {
		doctor(t, exportTo(kind, "http://"+silent.Addr().String(), "timeout: 1h, tls: {insecure: true}"), "--timeout=300ms").want(1, "failing "+kind+" sends metrics .* cause: no answer within 300ms")
	}
	doctor(t, exportTo(overHTTP, redirect(http.StatusPermanentRedirect), "")).want(0, "unavailable otlp_http sends metrics .*308")
	doctor(t, exportTo(overGRPC, "http://"+guarded.GRPCAddr, "tls: {insecure: true}, headers: {authorization: Bearer opensesame}")).want(0, "ok otlp_grpc sends metrics")
	doctor(t, exportTo(overHTTP, page, "tls: {ca_file: /no/such.pem}")).want(1, "cause: .*/no/such.pem.* remedy: the collector would not start")
}

func TestDoctorPrintsNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2"
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintln("refused", r.RequestURI, r.Header["Authorization"], r.Header["X-Key"]), http.StatusUnauthorized)
	})
	tokenFile := filepath.Join(t.TempDir(), "token")
	harness.Must(t, os.WriteFile(tokenFile, []byte(secret+"\n"), 0o600))
	with := func(name, settings string) []string {
		return []string{exportTo("otlp_http", echo, "auth: {authenticator: "+name+"}"), "--set=extensions." + name + "=" + settings, "--set=service.extensions=[" + name + "]"}
	}
	host, closed := echo[len("http://"):], harness.FreeAddr(t)
	for _, args := range [][]string{
		{"OTEL_EXPORTER_OTLP_ENDPOINT=" + echo, "OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20" + secret},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=http://me:" + secret + "@" + host},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + secret + "@" + closed},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=" + echo + "/receiver/" + secret},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=" + echo + "/v1/metrics?key=" + secret},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=http://" + closed + "/v1/metrics?key=" + secret},
		{exportTo("otlp_http", echo, "headers: [{name: x-key, value: "+secret+"}]")},
		{exportTo("otlp_http", echo, "headers: "+secret)},
		{exportTo("otlp_http", "http://me:"+secret+"@"+host+"/%zz", "")},
		{exportTo("otlp_http", "http://me:"+secret+"/#@"+host, "")},
		{exportTo("otlp_http", echo, "proxy_url: 'http://me:"+secret+"@"+closed+"'")},
		{"--set=exporters.otlp_http.headers.x-key=" + secret + ": {"},
		{"--set=exporters.otlp_http.headers.x-key " + secret},
		with("bearertokenauth", "{filename: "+tokenFile+"}"),
		with("basicauth", "{client_auth: {username: me, password: "+secret+"}}"),
	} {
		doctor(t, args...).want(1).wantNo("hunter2", base64.StdEncoding.EncodeToString([]byte("me:"+secret)))
	}
}

func TestDoctorTriesRemoteWriteAndLeavesItsLogAlone(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Authorization") != "Bearer opensesame" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if string(body) == "\x00" && r.Header.Get("Content-Encoding") == "snappy" { // no bytes, compressed
			writes.Add(1)
		}
	}) + "/api/v1/write"
	dir := t.TempDir()
	const kind, auth = "prometheus_remote_write", "auth: {authenticator: bearertokenauth}"
	for _, settings := range []string{"endpoint: " + url + ", " + auth, "http: {endpoint: " + url + ", compression: snappy, " + auth + "}"} {
		doctor(t, "--set=exporters."+kind+"={wal: {directory: "+dir+"}, "+settings+"}", "--set=service.pipelines.metrics.exporters=["+kind+"]",
			"--set=extensions.bearertokenauth.token=opensesame", "--set=service.extensions=[bearertokenauth]").want(0, "ok "+kind+" sends metrics to "+url)
	}
	doctor(t, exportTo(kind, url, "")).want(1, "failing "+kind+" .* cause: .*401")
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 || writes.Load() != 2 {
		t.Errorf("got %d empty writes, and in the log's folder %v, %v", writes.Load(), files, err)
	}
}

func TestDoctorFailsABackendWithNoLogsOnlyIfItWasSetForThem(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/metrics" {
			http.NotFound(w, r)
		}
	})
	doctor(t, otlpVariables("METRICS_HEADERS=a=b ENDPOINT="+url)...).want(0, "unavailable otlp_http/endings .* the backend takes no logs")
	doctor(t, otlpVariables("LOGS_ENDPOINT="+url+"/v1/logs")...).want(1, "failing otlp_http/endings .*404")
}

func TestDoctorNamesTheSettingThatIsAtFault(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { silent.Close() })
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		with := func(vars string) checkup {
			return doctor(t, otlpVariables(vars+" PROTOCOL="+protocol+" ENDPOINT=http://"+silent.Addr().String())...)
		}
		with("TIMEOUT=200").want(1, "remedy: .*OTEL_EXPORTER_OTLP_TIMEOUT").wantNo("--timeout")
		for _, header := range []string{"x(key=a", "x-key=a%0Ab"} {
			with("HEADERS="+header).want(1, "remedy: a header's name or value .*OTEL_EXPORTER_OTLP_HEADERS").wantNo("check the protocol")
		}
	}
	guarded := serve(t, answer(http.StatusUnauthorized, ""))
	doctor(t, otlpVariables("ENDPOINT="+guarded)...).want(1, "401.* remedy: .*OTEL_EXPORTER_OTLP_HEADERS")
	for _, kind := range []string{"prometheus_remote_write", "otlp_http/durable"} {
		doctor(t, exportTo(kind, guarded, "")).want(1, "401.* remedy: .*headers or auth").wantNo("OTEL_EXPORTER_OTLP_HEADERS")
	}
}
