package operations

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// firstRetriesCheckMinor is the first Zeebe 8 whose patch releases all reject resolving the incident of a job without retries.
const firstRetriesCheckMinor = 6

var (
	errStartUnknown = &Failure{model.OutcomeUnknown, "No response was received from Zeebe, so the instance may have been started. Search for it before you start another"}
	errTargetEnded  = &Failure{model.OutcomeNotFound, "Nothing was changed: Zeebe's records show that the target ended before the command was applied"}
)

// instanceCommand is the part that all commands on a process instance share. Only the import stores their effects.
type instanceCommand struct {
	executor  *Executor
	operation *projection.Operation
}

func (c *instanceCommand) storeEffects(context.Context) error { return nil }

func (c *instanceCommand) confirm(context.Context) (bool, error) { return true, nil }

func (c *instanceCommand) getTargetKey() int64 { return c.operation.Parameters.TargetKey }

// setBaseline stores the position of the partition's newest record of valueType, or 0 if the source is unavailable.
func (c *instanceCommand) setBaseline(ctx context.Context, valueType record.ValueType) error {
	ctx, cancel := c.executor.withSourceTimeout(ctx)
	defer cancel()
	newest, _ := c.executor.Source.FindNewestTaskEvent(ctx, valueType, c.operation.PartitionID)
	c.operation.Command.FieldVersion = projection.FieldVersion{Position: newest.Position, Revision: 1}
	return nil
}

// mayFollowCommand is false for a record that is known to precede the command.
func (c *instanceCommand) mayFollowCommand(event record.Envelope) bool {
	if baseline := c.operation.Command.FieldVersion.Position; baseline > 0 {
		return event.Position > baseline
	}
	return event.Timestamp >= c.operation.StartDate.Time().UnixMilli()
}

// isExportComplete reports whether the source has every record of valueType that the command can have caused.
func (c *instanceCommand) isExportComplete(ctx context.Context, valueType record.ValueType) (bool, error) {
	deadline := c.operation.Command.SentAt.Time().Add(deliveryTimeout)
	if !c.executor.getTime().After(deadline) {
		return false, nil
	}
	newest, err := c.executor.Source.FindNewestTaskEvent(ctx, valueType, c.operation.PartitionID)
	return newest.Timestamp > deadline.UnixMilli(), err
}

// findTargetEvent returns the first event of the command's target that has one of intents, or nil.
func (c *instanceCommand) findTargetEvent(ctx context.Context, valueType record.ValueType, intents ...string) (*zeebe.TaskEvent, error) {
	events, err := c.executor.Source.ListTaskEvents(ctx, valueType, c.getTargetKey(), 0)
	if index := slices.IndexFunc(events, func(event zeebe.TaskEvent) bool { return slices.Contains(intents, event.Intent) }); index >= 0 {
		return &events[index], nil
	}
	return nil, err
}

// startCommand is sent at most once, because no record identifies the request that created an instance.
type startCommand struct{ instanceCommand }

func (c *startCommand) prepare(context.Context) error {
	c.operation.Command.FieldVersion = projection.FieldVersion{Revision: 1}
	return nil
}

func (c *startCommand) send(ctx context.Context) error {
	reference := &c.operation.Parameters.Definition
	requested := gateway.Definition{Key: reference.Key, BpmnProcessID: reference.BpmnProcessID, Version: reference.Version, TenantID: c.operation.TenantID}
	key, definition, err := c.executor.Gateway.CreateInstance(ctx, requested, toGatewayVariables(c.operation.Command.Variables))
	if errors.Is(err, gateway.ErrOutcomeUnknown) {
		return errStartUnknown
	}
	if err != nil {
		return err
	}
	*reference = projection.DefinitionReference{Key: definition.Key, BpmnProcessID: definition.BpmnProcessID, Version: definition.Version}
	c.operation.ProcessInstanceID, c.operation.PartitionID = strconv.FormatInt(key, 10), decodePartitionID(key)
	c.operation.TenantID = cmp.Or(definition.TenantID, projection.DefaultTenant)
	return nil
}

func (c *startCommand) reconcile(context.Context) (resolution, error) {
	if c.executor.getTime().Sub(c.operation.Command.SentAt.Time()) < sendTimeout {
		return resolutionWait, nil // The attempt that sent the command may still receive the response.
	}
	return resolutionWait, errStartUnknown
}

// cancelCommand may be resent, because Zeebe terminates an instance at most once.
type cancelCommand struct{ instanceCommand }

func (c *cancelCommand) prepare(ctx context.Context) error {
	return c.setBaseline(ctx, record.ProcessInstance)
}

func (c *cancelCommand) send(ctx context.Context) error {
	return c.executor.Gateway.CancelInstance(ctx, c.getTargetKey())
}

func (c *cancelCommand) reconcile(ctx context.Context) (resolution, error) {
	end, err := c.findTargetEvent(ctx, record.ProcessInstance, "ELEMENT_TERMINATING", "ELEMENT_TERMINATED", "ELEMENT_COMPLETED")
	switch {
	case err != nil:
		return resolutionWait, err
	case end == nil:
		return resolutionResend, nil
	case end.Intent != "ELEMENT_COMPLETED" && c.mayFollowCommand(end.Envelope):
		return resolutionApplied, nil
	}
	return resolutionWait, errTargetEnded
}

// resolveCommand may be resent, because an incident that recurs has a new key.
type resolveCommand struct{ instanceCommand }

func (c *resolveCommand) prepare(ctx context.Context) error {
	return c.setBaseline(ctx, record.Incident)
}

// send updates the job's retries after a rejection if it can, because only Zeebe knows whether someone has just raised them.
func (c *resolveCommand) send(ctx context.Context) error {
	client := c.executor.Gateway
	if c.operation.Command.ExhaustedJobKey == 0 {
		return client.ResolveIncident(ctx, c.getTargetKey())
	}
	if !c.mayResolveWithoutRetries(ctx) {
		err := client.ResolveIncident(ctx, c.getTargetKey())
		rejection, isRejected := errors.AsType[*gateway.RejectionError](err)
		if !isRejected || rejection.Reason != gateway.ReasonInvalidState {
			return err
		}
	}
	if err := c.updateJobRetries(ctx); err != nil {
		return err
	}
	return client.ResolveIncident(ctx, c.getTargetKey())
}

// mayResolveWithoutRetries reports whether the job's records show no retries, and the broker may not check that. It would
// then write no record of the job, whose task would remain failed. The result is false if the source is unavailable.
func (c *resolveCommand) mayResolveWithoutRetries(ctx context.Context) bool {
	ctx, cancel := c.executor.withSourceTimeout(ctx)
	defer cancel()
	newest, err := c.executor.Source.FindNewestTaskEvent(ctx, record.Job, c.operation.PartitionID)
	if err != nil || !isOlderThan(newest.BrokerVersion, firstRetriesCheckMinor) {
		return false
	}
	events, err := c.executor.Source.ListTaskEvents(ctx, record.Job, c.operation.Command.ExhaustedJobKey, 0)
	return err == nil && (len(events) == 0 || events[len(events)-1].Value.Retries <= 0)
}

// updateJobRetries stores the update before it sends it, so that the audit trail has it even if this attempt is interrupted.
func (c *resolveCommand) updateJobRetries(ctx context.Context) error {
	parameters := &c.operation.Parameters
	previousRetries := parameters.Retries
	parameters.Retries = 1
	if err := c.executor.storeAttempt(ctx, projection.OperationStarted, c.operation); err != nil {
		return err
	}
	err := c.executor.Gateway.UpdateJobRetries(ctx, c.operation.Command.ExhaustedJobKey, parameters.Retries)
	if err != nil && !errors.Is(err, gateway.ErrOutcomeUnknown) {
		parameters.Retries = previousRetries // The update had no effect.
	}
	return err
}

func (c *resolveCommand) reconcile(ctx context.Context) (resolution, error) {
	end, err := c.findTargetEvent(ctx, record.Incident, "RESOLVED")
	switch {
	case err != nil:
		return resolutionWait, err
	case end == nil:
		return resolutionResend, nil
	case c.mayFollowCommand(end.Envelope):
		return resolutionApplied, nil
	}
	return resolutionWait, errTargetEnded
}

// retriesCommand is never resent, because that would restore the retries that a worker has consumed since.
type retriesCommand struct{ instanceCommand }

func (c *retriesCommand) prepare(ctx context.Context) error { return c.setBaseline(ctx, record.Job) }

func (c *retriesCommand) send(ctx context.Context) error {
	return c.executor.Gateway.UpdateJobRetries(ctx, c.getTargetKey(), c.operation.Parameters.Retries)
}

func (c *retriesCommand) reconcile(ctx context.Context) (resolution, error) {
	isComplete, err := c.isExportComplete(ctx, record.Job)
	if err != nil {
		return resolutionWait, err
	}
	events, err := c.executor.Source.ListTaskEvents(ctx, record.Job, c.getTargetKey(), 0)
	for _, event := range events {
		switch {
		case event.Intent == "RETRIES_UPDATED" && event.Value.Retries == c.operation.Parameters.Retries && c.mayFollowCommand(event.Envelope):
			return resolutionApplied, nil
		case event.Intent == "COMPLETED", event.Intent == "CANCELED":
			return resolutionWait, errTargetEnded
		}
	}
	if err == nil && isComplete {
		err = errNotProcessed
	}
	return resolutionWait, err
}
