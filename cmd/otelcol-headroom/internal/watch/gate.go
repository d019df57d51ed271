package watch

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

const (
	// atOnce is how many requests are read and worked on together.
	atOnce = 16
	// lease is how long one keeps its place, so that slow senders and a slow exporter cannot shut out the rest.
	lease = time.Second
	// longestWait is OTLP's default timeout, after which the sender has given up.
	longestWait = 10 * time.Second
)

// gate has OTLP requests wait their turn before they are read. A decoded report takes many times its size, and the memory
// limiter sees it only then. So a collector that fell behind would fill with them, and fall further behind for that.
type gate struct {
	component.StartFunc
	component.ShutdownFunc
	name   string
	board  *vitals.Board
	log    *zap.Logger
	places chan struct{}
	line   line
	said   health.Once
	// metricsPath is where the receiver takes metrics over HTTP.
	metricsPath string
}

func newGate(name string, board *vitals.Board, log *zap.Logger) *gate {
	return &gate{name: name, board: board, log: log, places: make(chan struct{}, atOnce)}
}

// enter returns nil if the request has waited too long. A collector that only passes data on has no gate.
func (g *gate) enter(ctx context.Context) (leave func()) {
	if !g.board.Shown() {
		return func() {}
	}
	if !g.await(ctx) {
		return nil
	}
	free := sync.OnceFunc(func() { <-g.places })
	expiry := time.AfterFunc(lease, free)
	return func() { expiry.Stop(); free() }
}

// await takes a place, if one comes free in time.
func (g *gate) await(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	joined := g.line.join()
	defer func() {
		if lagging := g.line.quit(joined); lagging {
			g.fallBehind()
		}
	}()
	select {
	case g.places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *gate) countRefusal() {
	g.board.Drop(g.name, vitals.Busy, 1)
	g.fallBehind()
}

// fallBehind has containers' series give way, which frees CPU for the sums.
func (g *gate) fallBehind() {
	g.board.Memory.Overrun()
	if g.said.First(string(vitals.Busy)) {
		g.log.Warn("Reports arrive faster than this collector can take them", zap.String("remedy", "give it more CPU, or set containers.sums_only on the hosts"))
	}
}

func (g *gate) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		next = g.watchSize(next)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if leave := g.enter(r.Context()); leave != nil {
				defer leave()
				next.ServeHTTP(w, r)
				return
			}
			g.countRefusal()
			_, _ = io.Copy(io.Discard, r.Body) // or the sender might see a broken connection, and not the answer
			http.Error(w, "reports arrive faster than this collector can take them", http.StatusServiceUnavailable)
		}), nil
	}, nil
}

func (g *gate) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{grpc.StatsHandler(grpcGate{g})}, nil
}

// grpcGate is a stats handler, since an interceptor runs only after the request is decoded. Such a handler cannot
// refuse a request, so each waits for as long as its sender does.
type grpcGate struct{ *gate }

// call is one gRPC request.
type call struct {
	leave              func()
	isMetrics, wasRead bool
}

type callKey struct{}

const exportMetrics = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

func (grpcGate) TagRPC(ctx context.Context, info *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, callKey{}, &call{isMetrics: info.FullMethodName == exportMetrics})
}

func (g grpcGate) HandleRPC(ctx context.Context, event stats.RPCStats) {
	c := ctx.Value(callKey{}).(*call)
	switch event := event.(type) {
	case *stats.Begin:
		for waiting := true; waiting; waiting = c.leave == nil && ctx.Err() == nil {
			c.leave = g.enter(ctx)
		}
		// A sender that cancels at once says nothing of our load.
		if c.leave == nil && time.Since(event.BeginTime) > lease {
			g.countRefusal()
		}
	case *stats.InPayload:
		c.wasRead = true
	case *stats.End:
		if c.leave != nil {
			c.leave()
		}
		// Once a request is read, the same code may come from an exporter's backend.
		if c.isMetrics && !c.wasRead && status.Code(event.Error) == codes.ResourceExhausted {
			g.countOversize()
		}
	}
}

func (grpcGate) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (grpcGate) HandleConn(context.Context, stats.ConnStats)                       {}
