package operations

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	bulkBatchSize = 500
	// At most maxParallelOperations workflows of one bulk action run at a time. Its progress is saved after every
	// operationsPerSave of them.
	maxParallelOperations, operationsPerSave = 8, 32
)

// bulkBatch contains the next unprocessed targets of an action. The ids of its operations derive from the action and the
// target, so a repeated batch finds the operations of an earlier attempt instead of creating others.
type bulkBatch struct {
	repository Repository
	action     *store.BulkAction
	items      []*bulkItem
}

// bulkItem is processed once its target has an outcome.
type bulkItem struct {
	target store.BulkTarget
	// targetID is the id of the task or incident, and operationID that of its operation.
	targetID, operationID string
	// stored is the operation, if an earlier attempt has created it.
	stored *projection.Operation
	// operation is set if the item must run in a workflow of its own, whose id is workflowID.
	operation  *projection.Operation
	workflowID string
}

// setOutcome records the outcome of operation. That of a pending operation is unknown.
func (item *bulkItem) setOutcome(operation *projection.Operation) {
	_, err := resolveOutcome(operation)
	if failure, isFailure := errors.AsType[*Failure](err); isFailure {
		item.setFailure(failure, operation.ProcessInstanceID)
	} else {
		item.target.Outcome = model.OutcomeApplied
	}
}

func (item *bulkItem) setFailure(failure *Failure, instanceID string) {
	item.target.Outcome, item.target.Detail, item.target.ProcessInstanceID = failure.Outcome, fmt.Sprintf("%.300s", failure.Detail), instanceID
}

// loadBatch returns a batch without items if the action actionID has ended.
func (b BulkActions) loadBatch(ctx context.Context, actionID string) (*bulkBatch, error) {
	action, err := b.Repository.store.State.GetBulkAction(ctx, actionID)
	if err != nil {
		return nil, err
	}
	if action == nil {
		return nil, model.NonRetryableError(fmt.Sprintf("bulk action %.40q does not exist: only the web app may start this workflow", actionID))
	}
	batch := &bulkBatch{repository: b.Repository, action: action}
	targets, err := b.Repository.store.State.LoadBulkTargets(ctx, actionID)
	for _, target := range targets {
		if target.Outcome == "" && action.Result == "" && len(batch.items) < bulkBatchSize {
			id := strconv.FormatInt(target.Key, 10)
			batch.items = append(batch.items, &bulkItem{target: target, targetID: id, operationID: actionID + "-" + id})
		}
	}
	return batch, err
}

func (b *bulkBatch) listIDs() (targetIDs, operationIDs []string) {
	for _, item := range b.items {
		targetIDs, operationIDs = append(targetIDs, item.targetID), append(operationIDs, item.operationID)
	}
	return targetIDs, operationIDs
}

func (b *bulkBatch) loadStoredOperations(ctx context.Context) error {
	_, ids := b.listIDs()
	stored, err := b.repository.reader.GetLiveDocuments[projection.Operation](ctx, projection.KindOperation, ids)
	for _, item := range b.items {
		item.stored = stored[item.operationID]
	}
	return err
}

func (b *bulkBatch) canAccess(header projection.Header) bool {
	return access.Principal{Tenants: b.action.Tenants, AllTenants: b.action.AllTenants}.CanAccessTenant(header.TenantID)
}

// newOperation returns a queued operation in the instance of target.
func (b *bulkBatch) newOperation(id string, operationType projection.OperationType, target projection.Header) *projection.Operation {
	target.Kind, target.ID, target.Key = projection.KindOperation, id, 0
	return &projection.Operation{
		Header: target, Type: operationType, User: b.action.User, StartDate: now(), State: projection.StatePending,
		Parameters: projection.OperationParameters{BulkActionID: b.action.ID}, Command: &projection.OperationCommand{},
	}
}

// saveOutcomes also saves after ctx is cancelled, so that a paused action reports what it has changed.
func (b *bulkBatch) saveOutcomes(ctx context.Context, result model.RunResult) (model.BulkProgress, error) {
	var processed []store.BulkTarget
	for _, item := range b.items {
		if item.target.Outcome != "" {
			processed = append(processed, item.target)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), submitTimeout)
	defer cancel()
	return b.repository.store.State.SaveBulkOutcomes(ctx, b.action.ID, processed, result)
}

// RunBatch processes the next targets of a bulk action, and returns the action's progress. It is idempotent.
func (b BulkActions) RunBatch(ctx context.Context, input model.BulkActionInput) (model.BulkProgress, error) {
	batch, err := b.loadBatch(ctx, input.ActionID)
	switch {
	case err != nil:
	case batch.action.Result != "":
		err = model.NonRetryableError(fmt.Sprintf("bulk action %s has already ended", input.ActionID))
	case len(batch.items) == 0:
	case batch.action.Type == store.BulkReassignTasks:
		err = batch.reassignTasks(ctx, b.Jobs.Prefix)
	default:
		err = batch.planRetries(ctx, b.Jobs.Prefix)
	}
	if err != nil {
		return model.BulkProgress{}, err
	}
	progress, err := batch.saveOutcomes(ctx, "")
	withWorkflow := slices.DeleteFunc(slices.Clone(batch.items), func(item *bulkItem) bool { return item.operation == nil })
	for chunk := range slices.Chunk(withWorkflow, operationsPerSave) {
		if err != nil {
			break
		}
		runErr := concurrency.ForEach(len(chunk), maxParallelOperations, func(i int) error { return b.runItem(ctx, chunk[i]) })
		progress, err = batch.saveOutcomes(ctx, "")
		err = errors.Join(runErr, err)
	}
	if err == nil && slices.ContainsFunc(batch.items, func(item *bulkItem) bool { return item.target.Outcome == "" }) {
		err = errors.New("a task of the batch has another operation in progress")
	}
	return progress, err
}

// runItem starts no item after ctx is cancelled, and waits for one that it has started for at most submitTimeout.
// After an error, the next attempt of the batch continues the item.
func (b BulkActions) runItem(ctx context.Context, item *bulkItem) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), submitTimeout)
	defer cancel()
	finished, err := b.runOperation(ctx, item.workflowID, item.operation)
	if err != nil {
		// The error is not wrapped: an operation that was erased meanwhile must not fail the whole action.
		return fmt.Errorf("operation %s: %s", item.operationID, err.Error())
	}
	item.setOutcome(finished)
	return nil
}

// runOperation stores operation unless it exists, and returns it once it is finished.
func (b BulkActions) runOperation(ctx context.Context, workflowID string, operation *projection.Operation) (*projection.Operation, error) {
	operation.StartDate = now()
	stored, err := b.Repository.compareAndSet(ctx, stageAbsent, operation)
	if err != nil || stored.Stage() == projection.OperationFinished {
		return stored, err
	}
	if _, err := b.Jobs.RunOperation(ctx, workflowID, string(stored.Type), model.OperationInput{OperationID: stored.ID}); err != nil {
		return nil, err
	}
	return b.Repository.getOperation(ctx, stored.ID)
}

// Finish ends a bulk action. It first records the operations of an interrupted batch, which have no saved outcome yet.
func (b BulkActions) Finish(ctx context.Context, end model.BulkActionEnd) (model.BulkProgress, error) {
	batch, err := b.loadBatch(ctx, end.ActionID)
	if err == nil {
		err = batch.loadStoredOperations(ctx)
	}
	if err != nil {
		return model.BulkProgress{}, err
	}
	for _, item := range batch.items {
		if item.stored != nil {
			item.setOutcome(item.stored)
		}
	}
	return batch.saveOutcomes(ctx, end.Result)
}
