package watch

import (
	"context"
	"sync"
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

// Each report takes half a second, so the gate passes 32 a second.
func TestContainersGiveWayBeforeAnyReportIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		reports       int
		every, length time.Duration
		behind        bool
	}{
		"hosts in step, whose last waits 8 s": {8 * 32, 10 * time.Second, time.Minute, false},
		"a line that stands, of under 5 s":    {33, time.Second, 2 * time.Minute, false},
		"a quarter too many":                  {40, time.Second, 30 * time.Second, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			board := vitals.ToShow(t.Context())
			g := newGate("otlp", board, zap.NewNop())
			var sending sync.WaitGroup
			for range c.length / c.every {
				for range c.reports {
					sending.Go(func() {
						if leave := g.enter(t.Context()); assert.NotNil(t, leave, name) {
							time.Sleep(time.Second / 2)
							leave()
						}
					})
				}
				time.Sleep(c.every)
			}
			sending.Wait()
			assert.Equal(t, c.behind, board.Memory.IsOverrun(), name)
			assert.Empty(t, board.Drops(), name)
		})
	}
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
