package controller

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

// The manager, the controller and its queue are real. They watch no object, and so never call an API server.
func TestInARunningManager(t *testing.T) {
	log.SetLogger(logr.Discard())
	synctest.Test(t, func(t *testing.T) {
		mgr, err := manager.New(&rest.Config{Host: "127.0.0.1:0"}, manager.Options{
			Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		})
		if err != nil {
			t.Fatal(err)
		}
		keys := source.Func(func(_ context.Context, q queue) error {
			for _, name := range []string{"good", "conflict", "panic", "slow1", "slow2", "slow3"} {
				q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
			}
			return nil
		})
		reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			switch request.Name {
			case "good":
			case "conflict":
				return reconcile.Result{}, reconcile.TerminalError(apierrors.NewConflict(schema.GroupResource{}, request.Name, errors.New("changed")))
			case "panic":
				panic(request.Name)
			default:
				<-ctx.Done()
			}
			return reconcile.Result{}, nil
		})
		provider, reader := readertest.New(t)
		m, err := Complete(builder.ControllerManagedBy(mgr).WatchesRawSource(keys), "jobs", controller.Options{MaxConcurrentReconciles: 2}, reconciler,
			dispatcher.WithMeterProvider(provider), dispatcher.WithSamplesPerMinute(0))
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		expectAfterAMinute := func(want readertest.Values) {
			t.Helper()
			time.Sleep(time.Minute)
			if diff := cmp.Diff(want, reader.Values().Under("headroom.dispatcher.")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		}
		expectAfterAMinute(readertest.Values{"workers jobs": 0, "workers.busy jobs": 0, "worker.time jobs": 0, "oldest_event.age jobs": 0})

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- mgr.Start(ctx) }()
		// The third slow key waits, as does the one that panicked, to be tried again.
		expectAfterAMinute(readertest.Values{
			"workers jobs": 2, "workers.busy jobs": 2, "worker.time jobs": 120, "busy.time jobs reconcile": 120, "oldest_event.age jobs": 60,
			"events jobs reconcile": 3, "failures Conflict jobs reconcile": 1, "failures panic jobs reconcile": 1, "queue.size jobs": 2,
		})
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}
