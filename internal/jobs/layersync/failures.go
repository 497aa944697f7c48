package layersync

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	defaultRetryTimeout = 5 * time.Minute
	// startRetryTimeout applies before any progress can be lost, so that a wrong URL is reported early.
	startRetryTimeout = 20 * time.Second
	// minFailureCount prevents one or two slow requests from exhausting the retry timeout.
	minFailureCount = 3
)

// sourceError marks an error from OSDU. Unlike an error from the target cluster, it is not retried indefinitely.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// failureTracker counts a layer's consecutive failures of OSDU and Ignite on this worker.
type failureTracker struct {
	mu    sync.Mutex
	count int
	since time.Time
}

func (f *failureTracker) reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count = 0
}

// classifyError records the result of an attempt. It converts err to a model.NonRetryableError if err is permanent,
// or if OSDU or Ignite has been failing for retryTimeout.
func (f *failureTracker) classifyError(err error, retryTimeout time.Duration) error {
	_, isSourceError := errors.AsType[sourceError](err)
	tableError, isTableError := errors.AsType[*ignite.Error](err)
	switch {
	case err == nil:
		f.reset()
		return nil
	case !isSourceError && !isTableError || errors.Is(err, context.Canceled):
		return classifyStoreError(err)
	case isSourceError && osdu.IsPermanent(err), isTableError && tableError.IsPermanent():
		return model.NonRetryableError(err.Error())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count == 0 {
		f.since = time.Now()
	}
	f.count++
	if elapsed := time.Since(f.since); f.count >= minFailureCount && elapsed >= retryTimeout {
		f.count = 0
		return model.NonRetryableError(fmt.Sprintf("%v; requests have failed for %v; the next sync resumes at this position", err, elapsed.Round(time.Second)))
	}
	return err
}

// classifyRunError is classifyError, except that an outage of Ignite is retried indefinitely, like one of the cluster.
func (f *failureTracker) classifyRunError(err error, retryTimeout time.Duration) error {
	if tableError, isTableError := errors.AsType[*ignite.Error](err); isTableError && tableError.IsOutage() {
		f.reset()
		return err
	}
	return f.classifyError(err, retryTimeout)
}

// classifyBeginError retries an outage of Ignite indefinitely only if the layer's last successful sync used the same
// address. Any other address may be wrong, which must be reported within retryTimeout.
func (t *target) classifyBeginError(ctx context.Context, err error, retryTimeout time.Duration) error {
	if t.table != nil {
		if state, loadErr := loadState(ctx, t.store, t.layer.Name); loadErr == nil && state.IgniteAddress == t.igniteAddress {
			return t.failures.classifyRunError(err, retryTimeout)
		}
	}
	return t.failures.classifyError(err, retryTimeout)
}

func classifyStoreError(err error) error {
	if store.IsIndexMissing(err) {
		return model.NonRetryableError("an index was deleted during the sync: the next sync recreates it")
	}
	return err
}
