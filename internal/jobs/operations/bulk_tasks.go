package operations

import (
	"context"
	"errors"
	"slices"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

var errChangedAfterInterruption = &Failure{model.OutcomeUnknown, "The bulk action was interrupted, and the task's assignee has changed since"}

// reassignTasks assigns the job-based tasks of the batch with a few bulk requests, and plans a workflow for each other task.
//
// A single operation is stored first, then waits for the task's lock, and then reads the task. The batch locks its tasks
// first, then searches for stored operations, and then reads the tasks. At least one therefore detects the other.
func (b *bulkBatch) reassignTasks(ctx context.Context, prefix model.Prefix) error {
	taskIDs, operationIDs := b.listIDs()
	reader := b.repository.reader
	return b.repository.store.State.WithTasksLocked(ctx, taskIDs, func(ctx context.Context) error {
		busyIDs, err := reader.FindBusyTasks(ctx, taskIDs, operationIDs)
		if err != nil {
			return err
		}
		tasks, err := reader.GetLiveDocuments[projection.Task](ctx, projection.KindTask, taskIDs)
		if err == nil {
			err = b.loadStoredOperations(ctx)
		}
		if err != nil {
			return err
		}
		plan := assignmentPlan{batch: b, prefix: prefix, hasBrokerConflict: map[int]bool{}}
		for _, item := range b.items {
			_, isBusy := slices.BinarySearch(busyIDs, item.targetID)
			if err := plan.addItem(ctx, item, tasks[item.targetID], isBusy); err != nil {
				return err
			}
		}
		return plan.write(ctx)
	})
}

// assignmentPlan collects the documents of the assignments that need no workflow.
type assignmentPlan struct {
	batch  *bulkBatch
	prefix model.Prefix
	// hasBrokerConflict has an entry for each partition that was checked.
	hasBrokerConflict map[int]bool
	// The documents are written in this order, so that no assignment lacks its operation.
	started, tasks, finished []projection.Document
}

// addItem takes a nil task if the live index does not have it.
func (p *assignmentPlan) addItem(ctx context.Context, item *bulkItem, task *projection.Task, isBusy bool) error {
	stored := item.stored
	// Only an Executor sets SentAt.
	isInterrupted := stored != nil && stored.Stage() == projection.OperationStarted && stored.Command.SentAt == 0
	switch {
	case stored != nil && stored.Stage() == projection.OperationFinished:
		item.setOutcome(stored)
		return nil
	case task == nil || !p.batch.canAccess(task.Header):
		item.setFailure(newNotFound("open task "+item.targetID), "")
		return nil
	case isInterrupted:
		if !isBusy {
			p.resumeAssignment(item, task)
		}
		return nil
	case stored == nil && task.IsFinished():
		item.setFailure(errNotActive, task.ProcessInstanceID)
		return nil
	}
	operation := p.batch.newOperation(item.operationID, projection.OperationAssign, task.Header)
	operation.TaskID, operation.Assignee = task.ID, p.batch.action.Assignee
	operation.Command.ExpectedAssignee, operation.Command.Override = item.target.ExpectedAssignee, item.target.ExpectedAssignee != ""
	hasConflict, err := p.checkPartition(ctx, operation)
	if err != nil {
		return err
	}
	if stored != nil || isBusy || hasConflict || task.Implementation == projection.ImplementationNative {
		item.workflowID, item.operation = p.prefix.TaskWorkflowID(task.ID), operation
	} else if failure := validateOperation(operation, task); failure != nil {
		item.setFailure(failure, task.ProcessInstanceID)
	} else {
		p.addAssignment(item, operation, task)
	}
	return nil
}

func (p *assignmentPlan) checkPartition(ctx context.Context, operation *projection.Operation) (hasConflict bool, err error) {
	hasConflict, isChecked := p.hasBrokerConflict[operation.PartitionID]
	if !isChecked {
		err = p.batch.repository.checkBroker(ctx, operation)
		_, hasConflict = errors.AsType[*Failure](err)
		if hasConflict {
			err = nil
		}
		p.hasBrokerConflict[operation.PartitionID] = hasConflict
	}
	return hasConflict, err
}

// resumeAssignment continues an operation whose batch was interrupted. Its lock has expired, so the task may have changed.
func (p *assignmentPlan) resumeAssignment(item *bulkItem, task *projection.Task) {
	operation := item.stored
	switch order := task.FieldVersions.Assignee.Compare(operation.Command.FieldVersion); {
	case order > 0:
		p.addOutcome(item, operation, errChangedAfterInterruption)
	case order == 0 && task.Assignee != nil && *task.Assignee == operation.Assignee:
		p.addOutcome(item, operation, nil)
	default:
		if failure := validateOperation(operation, task); failure != nil {
			p.addOutcome(item, operation, failure)
		} else {
			p.addAssignment(item, operation, task)
		}
	}
}

func (p *assignmentPlan) addAssignment(item *bulkItem, operation *projection.Operation, task *projection.Task) {
	version := task.FieldVersions.NextLocalVersion()
	operation.Command.FieldVersion, task.Assignee, task.FieldVersions.Assignee = version, &operation.Assignee, version
	p.started, p.tasks = append(p.started, operation), append(p.tasks, task)
	p.addOutcome(item, operation, nil)
}

// addOutcome takes a nil failure for an applied operation.
func (p *assignmentPlan) addOutcome(item *bulkItem, operation *projection.Operation, failure *Failure) {
	if failure == nil {
		failure = &Failure{Outcome: model.OutcomeApplied}
	}
	finished := newFinishedOperation(operation, failure.Outcome, failure.Detail)
	p.finished = append(p.finished, finished)
	item.setOutcome(finished)
}

// write does not use putDocuments, whose shared requests may continue after ctx is done and the tasks' lease has expired.
func (p *assignmentPlan) write(ctx context.Context) error {
	for _, documents := range [][]projection.Document{p.started, p.tasks, p.finished} {
		if len(documents) == 0 {
			continue
		}
		if err := p.batch.repository.writeDocuments(ctx, documents); err != nil {
			return err
		}
	}
	return p.batch.repository.refreshLiveIndex(ctx)
}
