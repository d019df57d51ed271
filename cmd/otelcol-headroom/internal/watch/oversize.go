package watch

import (
	"errors"
	"io"
	"net/http"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// countOversize counts a request of metrics that passed the receiver's limit, of which the receiver tells only the sender.
func (g *gate) countOversize() {
	g.board.Drop(g.name, vitals.Oversize, 1)
	if g.said.First(string(vitals.Oversize)) {
		g.log.Warn("A report is refused for its size", zap.String("remedy",
			"raise this receiver's max_recv_msg_size_mib for gRPC or max_request_body_size for HTTP, or set containers.sums_only on the largest hosts"))
	}
}

// limitedBody notes whether a request's body was cut off at the server's limit, before or after decompression.
type limitedBody struct {
	io.ReadCloser
	cutOff bool
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && errors.As(err, new(*http.MaxBytesError)) {
		b.cutOff = true
	}
	return n, err
}

// watchSize counts the requests of metrics that next could not read whole.
func (g *gate) watchSize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, watched := &limitedBody{ReadCloser: r.Body}, *r
		watched.Body = body
		next.ServeHTTP(w, &watched)
		if body.cutOff && r.URL.Path == g.metricsPath {
			g.countOversize()
		}
	})
}
