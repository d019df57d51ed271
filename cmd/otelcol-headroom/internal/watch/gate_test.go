package watch

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

func TestGRPCRequestsWaitForAsLongAsTheirSenders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := vitals.ToShow(t.Context())
		g := grpcGate{newGate("otlp", board, zap.NewNop())}
		// begin returns how long a request waited, and its end.
		begin := func(timeout time.Duration) (time.Duration, func()) {
			ctx, cancel := context.WithTimeout(g.TagRPC(t.Context(), &stats.RPCTagInfo{}), timeout)
			defer cancel()
			began := time.Now()
			g.HandleRPC(ctx, &stats.Begin{BeginTime: began})
			return time.Since(began), func() { g.HandleRPC(ctx, &stats.End{}) }
		}
		for range 3 * atOnce {
			waited, end := begin(time.Hour)
			assert.Zero(t, waited, "each has ended before the next")
			end()
		}
		for range atOnce {
			begin(time.Hour)
		}
		waited, _ := begin(time.Hour)
		assert.Equal(t, lease, waited)

		for range 30 * atOnce {
			go begin(time.Hour)
		}
		synctest.Wait()
		begin(time.Millisecond)
		assert.Empty(t, board.Drops())
		_, end := begin(5 * time.Second)
		end()
		time.Sleep(time.Minute)
		if drops := board.Drops(); assert.Len(t, drops, 1) {
			assert.Equal(t, 1, drops[0].Points)
		}
		assert.True(t, board.Memory.IsOverrun())
		time.Sleep(10 * time.Minute)
		assert.Zero(t, board.Memory.Level())
	})
}

func TestABackendsWantOfResourcesIsNotAnOversizeReport(t *testing.T) {
	board := vitals.ToShow(t.Context())
	g := grpcGate{newGate("otlp", board, zap.NewNop())}
	ctx := g.TagRPC(t.Context(), &stats.RPCTagInfo{FullMethodName: exportMetrics})
	for _, event := range []stats.RPCStats{&stats.Begin{}, &stats.InPayload{}, &stats.End{Error: status.Error(codes.ResourceExhausted, "quota")}} {
		g.HandleRPC(ctx, event)
	}
	assert.Empty(t, board.Drops())
}
