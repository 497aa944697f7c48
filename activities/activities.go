// Package activities defines the activities that workflows call. It adds heartbeats and error classification
// to the work of the internal packages. Every activity is idempotent.
package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/model"
)

// Temporal delivers an activity's cancellation only in response to a heartbeat.
const (
	// WriteHeartbeatInterval is for activities that must stop soon after a pause.
	WriteHeartbeatInterval = 400 * time.Millisecond
	// ReadHeartbeatInterval is for activities that a pause need not interrupt. They may block for hours.
	ReadHeartbeatInterval = 5 * time.Second
)

var errWorkerStopping = errors.New("the worker is stopping")

// Definition is the implementation of an activity.
type Definition struct {
	Func              any
	HeartbeatInterval time.Duration
}

// Definitions maps activity type names to their implementations.
type Definitions map[string]Definition

// Register registers every activity under its type name. The worker must also use d.NewInterceptor.
func (d Definitions) Register(registry worker.ActivityRegistry) {
	for name, definition := range d {
		registry.RegisterActivityWithOptions(definition.Func, activity.RegisterOptions{Name: name})
	}
}

// NewInterceptor returns an interceptor that sends heartbeats while an activity of d runs,
// cancels the activity when the worker stops, and classifies its error.
func (d Definitions) NewInterceptor() interceptor.WorkerInterceptor {
	return &heartbeatInterceptor{definitions: d}
}

type heartbeatInterceptor struct {
	interceptor.WorkerInterceptorBase
	definitions Definitions
}

func (h *heartbeatInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &heartbeatInbound{interceptor.ActivityInboundInterceptorBase{Next: next}, h.definitions}
}

type heartbeatInbound struct {
	interceptor.ActivityInboundInterceptorBase
	definitions Definitions
}

func (h *heartbeatInbound) ExecuteActivity(ctx context.Context, input *interceptor.ExecuteActivityInput) (any, error) {
	workCtx, cancel := context.WithCancelCause(ctx)
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	defer cancel(nil)
	heartbeats.Go(func() {
		cancel(sendHeartbeats(ctx, h.definitions[activity.GetInfo(ctx).ActivityType.Name].HeartbeatInterval, workCtx.Done()))
	})
	result, err := h.Next.ExecuteActivity(workCtx, input)
	switch {
	case err == nil:
		return result, nil
	case errors.Is(context.Cause(workCtx), errWorkerStopping):
		return nil, newBenignError(errWorkerStopping)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, classifyError(err)
}

// sendHeartbeats runs until done is closed or the worker stops. In the second case it returns errWorkerStopping.
func sendHeartbeats(ctx context.Context, interval time.Duration, done <-chan struct{}) error {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ticks:
			activity.RecordHeartbeat(ctx)
		case <-activity.GetWorkerStopChannel(ctx):
			return errWorkerStopping
		case <-done:
			return nil
		}
	}
}

// classifyError converts err to an application error with the type that the workflows' retry policies match.
func classifyError(err error) error {
	if _, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return err
	}
	if errors.Is(err, batch.ErrLost) {
		return newBenignError(err)
	}
	if _, ok := errors.AsType[model.NonRetryableError](err); ok {
		return temporal.NewApplicationError(err.Error(), model.ErrorTypeNonRetryable)
	}
	return temporal.NewApplicationError(err.Error(), "Failed")
}

// newBenignError returns a failure that is not logged. The batch loop fetches again after it, and other callers retry.
func newBenignError(err error) error {
	return temporal.NewApplicationErrorWithOptions(err.Error(), model.ErrorTypeBatchLost,
		temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}
