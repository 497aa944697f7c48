package operations

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// The minor versions of the first Zeebe 8 with task priorities and with task listeners.
const (
	firstPriorityMinor = 6
	firstListenerMinor = 8
)

var (
	errCompletedByOther = &Failure{model.OutcomeNotActive, "Task is not active: it was completed with other variables"}
	errNotProcessed     = &Failure{model.OutcomeNotSent, "Nothing was changed: Zeebe's records show that it did not apply the command"}
	errSuperseded       = &Failure{model.OutcomeUnknown, "No response was received from Zeebe. The command was not resent, because another client has changed the assignee"}
)

func (c *taskCommand) reconcile(ctx context.Context) (resolution, error) {
	versions := c.task.FieldVersions
	if c.isLocal() || slices.Contains([]projection.FieldVersion{versions.Lifecycle, versions.Assignee, versions.Attributes}, c.operation.Command.FieldVersion) {
		return resolutionApplied, nil // Zeebe has no part in it, or an earlier attempt received Zeebe's response.
	}
	// An operation that an earlier release sent has no Baseline.
	baseline := c.operation.Command.FieldVersion.Position
	c.operation.Positions.Baseline = baseline
	// The newest event is read first, so that the task's events are complete up to it.
	newest, err := c.executor.Source.FindNewestTaskEvent(ctx, c.getValueType(), c.task.PartitionID)
	if err == nil {
		err = c.readEvents(ctx, baseline)
	}
	if err != nil || c.task.IsFinished() && c.findLastEventPosition() < c.task.FieldVersions.Lifecycle.Position {
		return c.reconcileWithImportedTask(ctx)
	}
	own, err := c.findOwnTransitions(ctx)
	if err != nil {
		return resolutionWait, err
	}
	if index := slices.IndexFunc(own, transition.isApplied); index >= 0 {
		c.operation.Positions.Record = own[index].first.Position
		return resolutionApplied, nil
	}
	if len(own) > 0 {
		last := own[len(own)-1]
		if last.last == nil {
			return resolutionWait, nil
		}
		c.operation.Positions.Record = last.first.Position
		return resolutionWait, newDenial(last.last.Value.DeniedReason)
	}
	if completion := c.findCompletionWithoutPayload(); completion != nil {
		return c.reconcileWithVariables(ctx, completion)
	}
	return c.reconcileWithoutRecord(newest)
}

// reconcileWithoutRecord handles a command that either did not arrive or whose records are not exported yet.
func (c *taskCommand) reconcileWithoutRecord(newest zeebe.TaskEvent) (resolution, error) {
	isSuperseded := !c.isCompletion() && !c.isUpdate() && slices.ContainsFunc(listTransitions(c.events), func(t transition) bool {
		return t.isApplied() && !t.isUpdate() && t.last.Position > c.operation.Positions.Baseline
	})
	sentAt, currentTime := c.operation.Command.SentAt.Time(), c.executor.getTime()
	deadline := sentAt.Add(deliveryTimeout)
	switch {
	case c.isCompletion() && c.task.State == projection.StateCompleted:
		return resolutionWait, errCompletedByOther
	case c.task.IsFinished():
		return resolutionWait, errNotActive
	case c.canResend(newest.BrokerVersion):
		return resolutionResend, nil
	case c.operation.Command.SentAt > 0 && currentTime.After(deadline) && newest.Timestamp > deadline.UnixMilli():
		return resolutionWait, errNotProcessed
	case isSuperseded && currentTime.Sub(sentAt) > exportTimeout:
		// The task is not locked any longer for a command whose record, if it exists, is overdue.
		return resolutionWait, errSuperseded
	}
	return resolutionWait, nil
}

// canResend reports whether a second command is harmless, even if the first was applied and more changes followed it.
// Zeebe completes a task at most once, but even a claim could undo an unassignment that is not exported yet.
func (c *taskCommand) canResend(brokerVersion string) bool {
	return c.isCompletion() && validateOperation(c.operation, c.task) == nil && (!c.isNative() || !mayHaveListeners(brokerVersion))
}

// mayHaveListeners is true for an unknown version. The BPMN model is no evidence, because listeners can be configured globally.
func mayHaveListeners(brokerVersion string) bool {
	return !isOlderThan(brokerVersion, firstListenerMinor)
}

// isOlderThan reports whether brokerVersion is known to precede Zeebe 8.<requiredMinor>.
func isOlderThan(brokerVersion string, requiredMinor int) bool {
	var minor int
	_, err := fmt.Sscanf(brokerVersion, "8.%d.", &minor)
	return err == nil && minor < requiredMinor
}

// reconcileWithImportedTask is the fallback for a source that is unavailable, or that has deleted the task's records.
func (c *taskCommand) reconcileWithImportedTask(ctx context.Context) (resolution, error) {
	switch {
	case c.isUpdate():
		if c.task.FieldVersions.Attributes.Position > c.operation.Positions.Baseline && c.operation.Parameters.Changes.IsAppliedTo(c.task.TaskAttributes) {
			return resolutionApplied, nil
		}
		return resolutionWait, nil
	case !c.isCompletion():
		isNewer := c.task.FieldVersions.Assignee.Position > c.operation.Positions.Baseline
		if isNewer && *cmp.Or(c.task.Assignee, new("")) == c.operation.Assignee {
			return resolutionApplied, nil
		}
		return resolutionWait, nil
	case c.task.State == projection.StateCanceled:
		return resolutionWait, errNotActive
	case c.task.State == projection.StateCompleted:
		return c.compareImportedPayload(ctx)
	case c.canResend(""):
		return resolutionResend, nil
	}
	return resolutionWait, nil
}

// compareImportedPayload compares the command's variables with those of the record that completed the task.
func (c *taskCommand) compareImportedPayload(ctx context.Context) (resolution, error) {
	if err := c.executor.Repository.refreshLiveIndex(ctx); err != nil {
		return resolutionWait, err
	}
	variables, err := c.executor.Tasks.ListVariables(ctx, c.task)
	if err != nil {
		return resolutionWait, err
	}
	payload := map[string]string{}
	for name, variable := range variables {
		if variable.FieldVersion == c.task.FieldVersions.Lifecycle {
			payload[name] = variable.FullText()
		}
	}
	isEqual := maps.EqualFunc(payload, omitExcluded(c.operation.Command.Variables, c.executor.Repository.store.Exclusion), isEqualJSON)
	switch {
	case isEqual && len(payload) > 0:
		return resolutionApplied, nil
	case c.executor.getTime().Sub(c.operation.StartDate.Time()) < exportTimeout:
		return resolutionWait, nil // The import can store a task before its variables.
	case isEqual:
		return resolutionApplied, nil
	case len(payload) == 0 && c.mayOmitPayload(""):
		return resolutionWait, errPayloadUnconfirmed
	}
	return resolutionWait, errCompletedByOther
}

// findOwnTransitions returns the transitions in c.events that the operation may have caused, in log order.
func (c *taskCommand) findOwnTransitions(ctx context.Context) ([]transition, error) {
	transitions := listTransitions(c.events)
	if !slices.ContainsFunc(transitions, func(t transition) bool { return t.mayResultFrom(c.operation) }) {
		return nil, nil
	}
	history, err := c.executor.Tasks.ListOperations(ctx, c.task)
	return listOwnTransitions(c.operation, history, transitions), err
}

func (c *taskCommand) findLastEventPosition() int64 {
	if len(c.events) == 0 {
		return 0
	}
	return c.events[len(c.events)-1].Position
}
