//go:build browser

package browser_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// TestBehindAProxy asks for a password, which a proxy gives, and serves the page under a path prefix.
func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	c := threeHosts()[0].startAlone(t, time.Second, `--config=yaml:
extensions: {basicauth: {htpasswd: {inline: "viewer:example"}}}
exporters: {status: {auth: {authenticator: basicauth}}}
service: {extensions: [basicauth]}`)
	if harness.Get("http://"+c.StatusAddr) != "" {
		t.Error("the page is served without the password")
	}
	proxy := httptest.NewServer(http.StripPrefix("/headroom", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: c.StatusAddr})
		r.Out.SetBasicAuth("viewer", "example")
	}}))
	t.Cleanup(proxy.Close)

	b := newTab(t)
	run(b, chromedp.Navigate(proxy.URL+"/headroom/"))
	b.await("#busiest li p.name", "checkout-api\npostgres\nredis")
	b.click("footer a")
	b.await("footer a", "Shorter lists")
	b.await("#pause:not([hidden])", "Pause")
	b.focus("#search input")
	b.press("redis" + kb.Enter)
	b.await("#results tbody th", "redis node-1 docker")
	b.click("#results th a")
	b.await(`#usage [data-resource="memory"]`, "Memory | 2 GiB idle | 8 GiB | 6 GiB | 8 GiB")
	b.click("h1 a")
	b.await("#host-count strong", "1")
	b.review("proxy")
}
