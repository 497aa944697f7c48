package operations

import (
	"context"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// exportTimeout exceeds the 5 s for which Zeebe's exporter may buffer records.
	exportTimeout      = 8 * time.Second
	exportPollInterval = 100 * time.Millisecond
)

var (
	errChangeNotExported  = &Failure{model.OutcomeNotSent, "Nothing was changed: Zeebe has not exported this task's last change yet. Try again shortly"}
	errAssigneeNotChecked = &Failure{model.OutcomeNotSent, "Nothing was changed: the task's assignee could not be checked, because Zeebe's exported records could not be read"}
)

// taskCommand assigns, unassigns, updates or completes a task.
type taskCommand struct {
	executor  *Executor
	operation *projection.Operation
	// task is the imported task, merged with events.
	task *projection.Task
	// events are the task's exported events that readEvents found last.
	events []zeebe.TaskEvent
}

func (c *taskCommand) isNative() bool {
	return c.task.Implementation == projection.ImplementationNative
}

func (c *taskCommand) isCompletion() bool { return c.operation.Type == projection.OperationComplete }

func (c *taskCommand) isUpdate() bool { return c.operation.Type == projection.OperationUpdate }

// isLocal reports whether Zeebe has no part in the operation. It cannot change the assignee or the attributes of a job.
func (c *taskCommand) isLocal() bool { return !c.isNative() && !c.isCompletion() }

func (c *taskCommand) getValueType() record.ValueType {
	if c.isNative() {
		return record.UserTask
	}
	return record.Job
}

// readEvents reads the task's events from the source and merges them into c.task, so that import lag affects no decision.
func (c *taskCommand) readEvents(ctx context.Context, variablesAfter int64) (err error) {
	c.events, err = c.executor.Source.ListTaskEvents(ctx, c.getValueType(), c.task.Key, variablesAfter)
	for _, event := range c.events {
		// The import reports an invalid record.
		_ = c.executor.Projector.Project(c.getValueType(), event.Source, func(document projection.Document, _ bool) {
			if exported, isTask := document.(*projection.Task); isTask {
				projection.Merge(exported, c.task)
			}
		})
	}
	return err
}

// readEventsBeforeSend fails only if the operation depends on the current assignee, which Zeebe does not check.
func (c *taskCommand) readEventsBeforeSend(ctx context.Context) error {
	command := c.operation.Command
	if c.executor.IsSourceOptional || !command.RequireAssignee && command.ExpectedAssignee == "" {
		ctx, cancel := c.executor.withSourceTimeout(ctx)
		defer cancel()
		_ = c.readEvents(ctx, 0)
		return nil
	}
	ctx, cancel := context.WithTimeout(memory.Detach(ctx), max(c.executor.SourceTimeout, exportTimeout))
	defer cancel()
	if c.readEvents(ctx, 0) != nil {
		return errAssigneeNotChecked
	}
	return nil
}

func (c *taskCommand) prepare(ctx context.Context) error {
	if c.isNative() {
		if err := c.waitForExportedChange(ctx); err != nil {
			return err
		}
	}
	if failure := validateOperation(c.operation, c.task); failure != nil {
		return failure
	}
	if failure := c.validatePrioritySupport(ctx); failure != nil {
		return failure
	}
	// The version's position separates the records that preceded the command from those that it may have caused.
	version := raiseAbove(c.task.FieldVersions.NextLocalVersion(), projection.FieldVersion{Position: c.findLastEventPosition()})
	c.operation.Command.FieldVersion = version
	if !c.isLocal() {
		c.operation.Positions.Baseline = version.Position
	}
	if !c.isCompletion() {
		return nil
	}
	var err error
	c.operation.Command.Snapshot, err = c.readProvisionalSnapshot(ctx)
	return err
}

// validatePrioritySupport rejects a priority that Zeebe would accept and ignore.
func (c *taskCommand) validatePrioritySupport(ctx context.Context) *Failure {
	if !c.isUpdate() || c.isLocal() || c.operation.Parameters.Changes.Priority == nil {
		return nil
	}
	ctx, cancel := c.executor.withSourceTimeout(ctx)
	defer cancel()
	if newest, err := c.executor.Source.FindNewestTaskEvent(ctx, record.UserTask, c.task.PartitionID); err == nil && isOlderThan(newest.BrokerVersion, firstPriorityMinor) {
		return newInvalidArgument("priority requires Zeebe 8.%d, but the task's partition runs %s", firstPriorityMinor, newest.BrokerVersion)
	}
	return nil
}

// waitForExportedChange reads the task's events. Before an assignment or update it waits for the record of the previous
// one: the new values need a higher FieldVersion than that record, whose import would otherwise restore the previous values.
func (c *taskCommand) waitForExportedChange(ctx context.Context) error {
	hasLocalChange := func() bool {
		return c.task.FieldVersions.Assignee.Revision > 0 || c.task.FieldVersions.Attributes.Revision > 0
	}
	if err := c.readEventsBeforeSend(ctx); err != nil || c.isCompletion() || !hasLocalChange() || validateOperation(c.operation, c.task) != nil {
		return err
	}
	history, err := c.executor.Tasks.ListOperations(ctx, c.task)
	if err != nil {
		return err
	}
	var changedAt projection.Instant
	for _, earlier := range history {
		if earlier.State == projection.StateCompleted {
			changedAt = max(changedAt, *earlier.EndDate)
		}
	}
	// A record that is still absent after zeebe.LateRecordTimeout is lost, and must not block the task indefinitely.
	for hasLocalChange() && time.Since(changedAt.Time()) < zeebe.LateRecordTimeout {
		if time.Since(c.operation.StartDate.Time()) > exportTimeout {
			return errChangeNotExported
		}
		if err := concurrency.Sleep(ctx, exportPollInterval); err != nil {
			return err
		}
		stored, err := c.executor.Tasks.GetDocument[projection.Task](ctx, projection.KindTask, c.task.ID)
		if err != nil || stored == nil {
			return err
		}
		projection.Merge(stored, c.task)
		if err := c.readEventsBeforeSend(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *taskCommand) send(ctx context.Context) error {
	client, key, variables := c.executor.Gateway, c.task.Key, toGatewayVariables(c.operation.Command.Variables)
	switch {
	case c.isLocal():
		return nil
	case !c.isNative():
		return client.CompleteJob(ctx, key, variables)
	case c.isCompletion():
		return client.CompleteUserTask(ctx, key, variables)
	case c.isUpdate():
		return client.UpdateUserTask(ctx, key, gateway.Changeset(*c.operation.Parameters.Changes))
	case c.operation.Type == projection.OperationAssign:
		return client.Assign(ctx, key, c.operation.Assignee, c.operation.Command.Override)
	}
	return client.Unassign(ctx, key)
}

// storeEffects writes the command's changes with a FieldVersion above all earlier records and below the command's own record.
func (c *taskCommand) storeEffects(ctx context.Context) error {
	version, changed := c.operation.Command.FieldVersion, *c.task
	documents := []projection.Document{&changed}
	switch {
	case c.isCompletion():
		drafts, err := c.executor.Tasks.SelectDrafts(ctx, c.task.ID, query.VariableSelection{})
		if err != nil {
			return err
		}
		documents = append(documents, diffDrafts(c.executor.Projector, c.task, drafts, nil)...)
		documents = append(documents, c.newSnapshotDocuments(c.operation.Command.Snapshot, version.Position, revisionProvisional)...)
		documents = append(documents, c.newSnapshotDocuments(c.operation.Command.Variables, version.Position, revisionSubmitted)...)
		if !changed.IsFinished() {
			changed.State, changed.CompletionTime, changed.FieldVersions.Lifecycle = projection.StateCompleted, new(now()), version
		}
	case c.isUpdate():
		if version.Compare(changed.FieldVersions.Attributes) > 0 {
			changed.TaskAttributes, changed.FieldVersions.Attributes = c.operation.Parameters.Changes.ApplyTo(changed.TaskAttributes), version
		}
	case version.Compare(changed.FieldVersions.Assignee) > 0:
		changed.Assignee, changed.FieldVersions.Assignee = nil, version
		if c.operation.Type == projection.OperationAssign {
			changed.Assignee = &c.operation.Assignee
		}
	}
	return c.executor.Repository.putDocuments(ctx, documents)
}
