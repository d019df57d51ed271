package doctor

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

var witnessID = component.MustNewID("doctor")

// witness is a middleware that sees an HTTP backend's reply. An exporter would drop a refusal's text, follow
// a redirect to any server, and take a login page for a success.
type witness struct {
	component.StartFunc
	component.ShutdownFunc
	next http.RoundTripper
}

func (witness) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
		return witness{next: next}, nil
	}, nil
}

// replyError is a reply that does not say that the request was taken.
type replyError struct {
	code int
	text string
}

func (e replyError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", e.code, http.StatusText(e.code), e.text), ": ")
}

// keepsBody reports whether a redirect has the same request sent again. The others turn it into a GET.
func keepsBody(code int) bool {
	return code == http.StatusTemporaryRedirect || code == http.StatusPermanentRedirect
}

func (w witness) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	location, noLocation := resp.Location()
	redirects := resp.StatusCode/100 == 3 && noLocation == nil
	if resp.StatusCode/100 == 2 && kind != "text/html" || redirects && keepsBody(resp.StatusCode) && location.Host == req.URL.Host {
		return resp, nil
	}
	defer resp.Body.Close()
	refusal := replyError{code: resp.StatusCode}
	body, err := hostfs.ReadAll(resp.Body, 64<<10)
	var message status.Status
	switch {
	case redirects:
		refusal.text = "to " + location.String()
	case kind == "text/html":
		refusal.text = "a web page"
	case err != nil: // a part of the text could end in a part of a secret, which would not be hidden
	case kind == "application/x-protobuf" && proto.Unmarshal(body, &message) == nil:
		refusal.text = message.GetMessage()
	case kind == "text/plain" || kind == "application/json":
		refusal.text = strings.TrimSpace(string(body))
	}
	return nil, refusal
}
