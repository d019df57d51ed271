package fetch_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/fetch"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestTokenIsReadEachTimeAndSentOnlyToATrustedServer(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	file := pt.WriteTree(t, nil).Path("token")
	trusting := fetch.NewAPI(fetch.Endpoint{URL: server.URL + "/", TokenFile: file, TLS: &tls.Config{RootCAs: roots}})

	_, err := fetch.GetJSON[string](t.Context(), trusting, "/")
	pt.WantError(t, err, file)
	for _, token := range []string{"first", "rotated"} {
		pt.Must(t, os.WriteFile(file, []byte(token+"\n"), 0o600))
		got, err := fetch.GetJSON[string](t.Context(), trusting, "/")
		pt.Must(t, err)
		pt.Check(t, "header", got, "Bearer "+token)
	}
	_, err = fetch.GetJSON[string](t.Context(), fetch.NewAPI(fetch.Endpoint{URL: server.URL, TokenFile: file}), "/")
	pt.WantError(t, err, "certificate")
}
