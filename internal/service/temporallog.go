package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/model"
)

// temporalLogger adapts the log of Temporal's SDK, which reports expected events, such as a pause, as errors.
type temporalLogger struct {
	log           *slog.Logger
	isNodeStarted *atomic.Bool
}

// Debug and Info discard their records, which may contain the results of activities.
func (temporalLogger) Debug(string, ...any) {}
func (temporalLogger) Info(string, ...any)  {}

func (l temporalLogger) Warn(message string, attributes ...any) {
	l.write(slog.LevelWarn, message, attributes)
}

func (l temporalLogger) Error(message string, attributes ...any) {
	l.write(slog.LevelError, message, attributes)
}

func (l temporalLogger) write(level slog.Level, message string, attributes []any) {
	err, attempt := findAttribute[error](attributes, "Error"), findAttribute[int32](attributes, "Attempt")
	// A command prints the failure that ends it. An activity with a second attempt is one that its workflow retries.
	if isCancellation(err) || isWorkerStopping(err) || !l.isNodeStarted.Load() && attempt == 1 && isNonRetryable(err) {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, message, attributes...)
}

// findAttribute returns the value that follows key in attributes, or the zero value.
func findAttribute[T any](attributes []any, key string) (value T) {
	if i := slices.Index(attributes, any(key)); i >= 0 && i+1 < len(attributes) {
		value, _ = attributes[i+1].(T)
	}
	return value
}

// isCancellation reports whether err means that the workflow no longer needs the activity.
// The server does not find an activity whose workflow has been closed.
func isCancellation(err error) bool {
	_, isCanceled := errors.AsType[*serviceerror.Canceled](err)
	_, isClosed := errors.AsType[*serviceerror.NotFound](err)
	return isCanceled || isClosed || errors.Is(err, context.Canceled) || temporal.IsCanceledError(err)
}

// isWorkerStopping reports whether err ended a poll because the worker was stopped. The SDK does not export this error.
func isWorkerStopping(err error) bool { return err != nil && err.Error() == "worker stopping" }

func isNonRetryable(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && (failure.NonRetryable() || failure.Type() == model.ErrorTypeNonRetryable)
}
