// Package controller measures a controller-runtime reconciler. It is a module of
// its own, so that nobody inherits controller-runtime from it: copy this file.
package controller

import (
	"context"
	"errors"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Complete takes the place of b.Named(name).WithOptions(settings).Complete(r).
func Complete(b *builder.Builder, name string, settings controller.Options, r reconcile.Reconciler, options ...dispatcher.Option) (*dispatcher.Monitor, error) {
	settings.MaxConcurrentReconciles = max(1, settings.MaxConcurrentReconciles) // or the manager might choose another number
	var started atomic.Pointer[queue]
	m, err := dispatcher.New(name, append(options,
		dispatcher.WithErrorType(func(err error) string { return string(apierrors.ReasonForError(err)) }),
		dispatcher.WithQueueSize(func() int {
			if q := started.Load(); q != nil {
				return (*q).Len()
			}
			return -1 // unknown
		}),
	)...)
	if err != nil {
		return nil, err
	}

	// A source is handed the controller's queue once this replica leads, or sooner with
	// EnableWarmup. Until then the replica is on standby, with no workers.
	onStart := source.Func(func(_ context.Context, q queue) error {
		started.Store(&q)
		return m.SetWorkers(settings.MaxConcurrentReconciles)
	})
	if err = m.SetWorkers(0); err == nil {
		err = b.Named(name).WithOptions(settings).WatchesRawSource(onStart).Complete(measured(m, r))
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func measured(m *dispatcher.Monitor, r reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
		work := m.Begin("reconcile")
		err = panicked{} // unless Reconcile returns: the controller recovers, and goes on
		defer func() { work.EndWithError(err) }()
		return r.Reconcile(ctx, request)
	}
}

type panicked struct{}

func (panicked) Error() string     { return "the reconciler panicked" }
func (panicked) ErrorType() string { return "panic" }
