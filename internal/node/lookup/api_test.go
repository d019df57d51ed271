package lookup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

func TestHTTPSourcesThatMisbehave(t *testing.T) {
	sources := map[string]func(api) func(context.Context, []subject) error{
		"engine names":  func(a api) func(context.Context, []subject) error { return engine{api: a}.askNames },
		"engine grants": func(a api) func(context.Context, []subject) error { return engine{api: a}.askGrants },
		"kubelet":       func(a api) func(context.Context, []subject) error { return kubelet{api: a}.ask },
		"node manager":  func(a api) func(context.Context, []subject) error { return nodeManager{a}.ask },
	}
	body := func(text string) func(http.ResponseWriter, *http.Request, func()) {
		return func(w http.ResponseWriter, _ *http.Request, _ func()) { _, _ = io.WriteString(w, text) }
	}
	faults := []struct {
		name, want string
		serve      func(w http.ResponseWriter, r *http.Request, giveUp func())
	}{
		{"down", "no such file", nil},
		{"forbidden", "403 Forbidden", func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(http.StatusForbidden) }},
		{"redirect", "307 Temporary Redirect", func(w http.ResponseWriter, r *http.Request, _ func()) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}},
		{"slow", "context canceled", func(w http.ResponseWriter, r *http.Request, giveUp func()) {
			_, _ = io.WriteString(w, "[")
			w.(http.Flusher).Flush()
			giveUp()
			<-r.Context().Done()
		}},
		{"endless", "limit of 64 MiB", func(w http.ResponseWriter, _ *http.Request, _ func()) {
			for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		}},
		{"not JSON", "invalid character", body("<html>")},
		{"cut short", "unexpected end", body(`{"items":[{`)},
		{"another service", "get ", body(`{}`)},
	}
	for name, source := range sources {
		for _, fault := range faults {
			t.Run(name+"/"+fault.name, func(t *testing.T) {
				ctx, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				socket := serveUnix(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault.serve(w, r, giveUp) }))
				if fault.serve == nil {
					must(t, os.Remove(socket))
				}
				subjects := about(hexID("a"))
				wantError(t, source(newSocketAPI(socket))(ctx, subjects), fault.want)
				check(t, "answer", subjects[0].answer, nil)
			})
		}
	}
}

func TestTokenIsReadEachTimeAndSentOnlyToATrustedServer(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	file := writeTree(t, nil).path("token")
	trusting := newAPI(Endpoint{URL: server.URL + "/", TokenFile: file, TLS: &tls.Config{RootCAs: roots}})

	_, err := trusting.get(t.Context(), "/")
	wantError(t, err, file)
	for _, token := range []string{"first", "rotated"} {
		must(t, os.WriteFile(file, []byte(token+"\n"), 0o600))
		got, err := trusting.get(t.Context(), "/")
		must(t, err)
		check(t, "header", string(got), "Bearer "+token)
	}
	_, err = newAPI(Endpoint{URL: server.URL, TokenFile: file}).get(t.Context(), "/")
	wantError(t, err, "certificate")
}
