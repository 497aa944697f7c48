package worker

import (
	"context"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// registrationInterval bounds the time until a process notices that the expected settings have changed.
	registrationInterval = 2 * time.Second
	registrationTimeout  = 5 * time.Second
)

func (w *Worker) register(ctx context.Context, served []model.Job) error {
	ctx, cancel := context.WithTimeout(ctx, registrationTimeout)
	defer cancel()
	return w.deps.Identity.Register(ctx, served)
}

// renewRegistration keeps the process registered until ctx is done. It logs only the first of consecutive failures.
func (w *Worker) renewRegistration(ctx context.Context, served []model.Job) {
	isFailing := false
	concurrency.Repeat(ctx, registrationInterval, func() {
		err := w.register(ctx, served)
		if !isFailing && shouldLogFailure(ctx, err) {
			w.deps.Log.Warn("cannot register this process's settings", "error", err)
		}
		isFailing = err != nil
	})
}

// unregister subtracts the time that stopping has already taken from its timeout, because Docker allows only 10 s in total.
func (w *Worker) unregister(elapsed time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), max(registrationTimeout-elapsed, time.Second))
	defer cancel()
	_ = w.deps.Identity.Unregister(ctx) // After a failure, the registration expires.
}
