// Package operations changes tasks and process instances. A Service accepts requests, an Executor runs each one in a
// TaskOperation workflow, and a Repository stores its state. Variable values are stored in the cluster, never in Temporal.
package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// overdueAge exceeds model.OperationTimeout, so that a running workflow aborts its own operation first.
	overdueAge       = model.OperationTimeout + 2*time.Minute
	overdueBatchSize = 500
)

// Repository stores operations. An operation's stage only advances, and of two writers at the same stage the first wins.
type Repository struct {
	store    *store.Store
	reader   *query.Reader
	batchers batchers
}

// NewRepository returns a Repository that writes to target and reads through reader.
func NewRepository(target *store.Store, reader *query.Reader) Repository {
	r := Repository{store: target, reader: reader}
	r.batchers = newBatchers(r)
	return r
}

func (r Repository) getOperation(ctx context.Context, id string) (*projection.Operation, error) {
	operation, err := r.reader.GetDocument[projection.Operation](ctx, projection.KindOperation, id)
	if err == nil && operation == nil {
		err = model.NonRetryableError(fmt.Sprintf("operation %.40q does not exist: only the web app may start this workflow", id))
	}
	return operation, err
}

// compareAndSet stores next if the stored operation is still at expectedStage, and returns the resulting operation.
// It writes to the live index, because an instance with a pending operation is not archived.
func (r Repository) compareAndSet(ctx context.Context, expectedStage projection.OperationStage, next *projection.Operation) (*projection.Operation, error) {
	source, err := encodeOperation(*next, r.store.Exclusion)
	if err != nil {
		return nil, err
	}
	write := store.Write{Alias: r.store.Aliases.Live(), ID: next.StoredID(), Source: source, IsNew: next.Stage() == projection.OperationQueued}
	result, err := r.batchers.operationWrites.Submit(ctx, operationWrite{write, next.ProcessInstanceID, expectedStage})
	return cmp.Or(result.conflicting, next), errors.Join(err, result.erasureErr)
}

// refreshLiveIndex makes all writes that preceded the call searchable.
func (r Repository) refreshLiveIndex(ctx context.Context) error {
	_, err := r.batchers.refreshes.Submit(ctx, struct{}{})
	return err
}

// finish stores outcome unless the operation's stage has changed, and makes the operation and its effects searchable.
func (r Repository) finish(ctx context.Context, operation *projection.Operation, outcome model.Outcome, detail string) (*projection.Operation, error) {
	stored, err := r.compareAndSet(ctx, operation.Stage(), newFinishedOperation(operation, outcome, detail))
	if err != nil {
		return nil, err
	}
	return stored, r.refreshLiveIndex(ctx)
}

func newFinishedOperation(operation *projection.Operation, outcome model.Outcome, detail string) *projection.Operation {
	finished := *operation
	finished.State, finished.Outcome, finished.Detail = projection.StateFailed, string(outcome), detail
	finished.EndDate, finished.Command = new(now()), nil
	if outcome == model.OutcomeApplied {
		finished.State = projection.StateCompleted
	}
	finished.AwaitsRecord = finished.Positions.Baseline > 0 && (outcome == model.OutcomeApplied || outcome == model.OutcomeDenied)
	return &finished
}

// Abort finishes an operation that no executor is running any more. It is idempotent.
func (r Repository) Abort(ctx context.Context, id string) (model.OperationResult, error) {
	operation, err := r.getOperation(ctx, id)
	for err == nil && operation.Stage() != projection.OperationFinished {
		if operation.Stage() == projection.OperationQueued {
			operation, err = r.finish(ctx, operation, model.OutcomeNotSent, "The operation timed out before the command was sent")
		} else {
			operation, err = r.finish(ctx, operation, model.OutcomeUnknown, "No response was received from Zeebe. The imported records will show whether the command was applied")
		}
	}
	return toResult(operation, err)
}

// AbortOverdue aborts the operations whose workflow never started, was terminated, or was lost with Temporal's database.
func (r Repository) AbortOverdue(ctx context.Context) error {
	ids, err := r.reader.FindPendingOperations(ctx, time.Now().Add(-overdueAge), overdueBatchSize)
	if err != nil {
		return fmt.Errorf("find overdue operations: %w", err)
	}
	for _, id := range ids {
		if _, err := r.Abort(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// checkBroker fails while the operation's partition has a broker conflict. The gateway may then belong to a broker in
// which the operation's key names another entity.
func (r Repository) checkBroker(ctx context.Context, operation *projection.Operation) error {
	hasConflict, err := r.batchers.conflictChecks.Submit(ctx, operation.PartitionID)
	switch {
	case err != nil || !hasConflict:
		return err
	case operation.Stage() == projection.OperationQueued:
		return &Failure{model.OutcomeNotSent, "Nothing was changed: Zeebe was recreated or restored, and an operator must resolve that first"}
	}
	return fmt.Errorf("the outcome of operation %s cannot be determined, because partition %d has a broker conflict", operation.ID, operation.PartitionID)
}

// putDocuments merges documents into the index, live or archive, that contains their process instance.
func (r Repository) putDocuments(ctx context.Context, documents []projection.Document) error {
	_, err := r.batchers.documentWrites.Submit(ctx, documents)
	return err
}

func toResult(operation *projection.Operation, err error) (model.OperationResult, error) {
	if err != nil {
		return model.OperationResult{}, err
	}
	return model.OperationResult{Outcome: model.Outcome(operation.Outcome)}, nil
}

func now() projection.Instant { return projection.Instant(time.Now().UnixMilli()) }
