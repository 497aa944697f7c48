package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// A command that fails with gateway.ErrNotDelivered is retried, with linear back-off, while the user waits.
	maxDeliveryAttempts   = 4
	deliveryRetryInterval = 100 * time.Millisecond
	// sendTimeout is the time after OperationCommand.SentAt at which the request to the gateway is cancelled.
	sendTimeout = 22 * time.Second
	// deliveryTimeout is the time after OperationCommand.SentAt by which Zeebe has processed the command or never will.
	// It is sendTimeout, plus the gateway's own timeout of 15 s, plus an allowance for clock skew.
	deliveryTimeout      = time.Minute
	defaultSourceTimeout = 2 * time.Second
)

// Executor is the state machine of an operation, which docs/api.md shows as a diagram. The operations of one task
// must not run concurrently.
type Executor struct {
	Repository Repository
	Tasks      *query.Reader
	Projector  projection.Projector
	Gateway    *gateway.Client
	Source     *zeebe.Source
	// Budget is the memory budget that operations share with requests. It may be nil.
	Budget *memory.Budget
	// Log may be nil.
	Log *slog.Logger
	// IsSourceOptional makes the imported task decide an assignee check if Source cannot be read.
	IsSourceOptional bool
	// SourceTimeout limits each read of the source without which an operation can continue. It defaults to 2 s.
	SourceTimeout time.Duration
	// Now is the clock that is compared with the timestamps of Zeebe's records. It defaults to time.Now.
	Now func() time.Time
}

// command is the part of an operation that depends on its type. Its methods may change the operation, which the
// Executor stores. A *Failure ends the operation, and any other error makes Temporal call Execute again.
type command interface {
	// prepare validates the operation, and sets its Command.FieldVersion and whatever else the other methods need.
	prepare(ctx context.Context) error
	// send sends the command once, and returns the error of gateway.Client.
	send(ctx context.Context) error
	// reconcile determines from the exported records what became of a command that may have been sent.
	reconcile(ctx context.Context) (resolution, error)
	// storeEffects makes an applied command visible before its records are imported. It is idempotent.
	storeEffects(ctx context.Context) error
	// confirm stores what the record of a finished operation adds to it. It returns false while that record is absent.
	confirm(ctx context.Context) (isConfirmed bool, err error)
}

// resolution is the result of command.reconcile.
type resolution int

const (
	// resolutionWait means that only further records can decide the outcome.
	resolutionWait resolution = iota
	// resolutionResend means that sending again can neither run a listener twice nor overwrite a newer change.
	resolutionResend
	resolutionApplied
)

// loadCommand returns nil if the target of operation no longer exists.
func (e *Executor) loadCommand(ctx context.Context, operation *projection.Operation) (command, error) {
	switch base := (instanceCommand{executor: e, operation: operation}); operation.Type {
	case projection.OperationStartInstance:
		return &startCommand{base}, nil
	case projection.OperationCancelInstance:
		return &cancelCommand{base}, nil
	case projection.OperationSetVariables:
		return &variablesCommand{base}, nil
	case projection.OperationUpdateJobRetries:
		return &retriesCommand{base}, nil
	case projection.OperationResolveIncident:
		return &resolveCommand{base}, nil
	}
	if operation.Stage() == projection.OperationQueued {
		// A bulk action changes job-based tasks outside their workflows: see bulkBatch.reassignTasks.
		// A batch that locks the task later finds this operation, and does not write the task.
		if err := e.Repository.store.State.WaitForTaskLocks(ctx, operation.TaskID); err != nil {
			return nil, err
		}
	}
	task, err := e.Tasks.GetDocument[projection.Task](ctx, projection.KindTask, operation.TaskID)
	if err != nil || task == nil {
		return nil, err
	}
	return &taskCommand{executor: e, operation: operation, task: task}, nil
}

// Execute advances the stored operation of input, and returns an error while it is not finished. Call it again after an error.
func (e *Executor) Execute(ctx context.Context, input model.OperationInput) (model.OperationResult, error) {
	// Only the steps before the command is sent use budgetCtx, so that no later step waits for memory.
	budgetCtx, release, err := e.Budget.Admit(ctx)
	defer release()
	if err != nil {
		return model.OperationResult{}, err
	}
	operation, err := e.Repository.getOperation(budgetCtx, input.OperationID)
	if err == nil && operation.Command != nil {
		err = decryptVariables(operation.Command, input.VariableKey)
	}
	if err == nil && operation.Command != nil {
		err = reserveCopies(budgetCtx, operation.Command.Variables)
	}
	if err != nil {
		return model.OperationResult{}, err
	}
	if operation.Stage() == projection.OperationFinished {
		return toResult(operation, e.Repository.refreshLiveIndex(ctx))
	}
	command, err := e.loadCommand(ctx, operation)
	switch {
	case err != nil:
		return model.OperationResult{}, err
	case command == nil || time.Since(operation.StartDate.Time()) > model.OperationTimeout:
		return e.Repository.Abort(ctx, operation.ID)
	case operation.Stage() == projection.OperationQueued:
		err = e.sendFirst(budgetCtx, operation, command)
	default:
		err = e.resolveUnknownOutcome(ctx, operation, command)
	}
	outcome, detail := model.OutcomeApplied, ""
	if failure, isFailure := errors.AsType[*Failure](err); isFailure {
		outcome, detail, err = failure.Outcome, failure.Detail, nil
	} else if err == nil {
		err = command.storeEffects(ctx)
	}
	if err != nil {
		return model.OperationResult{}, err
	}
	finished, err := e.Repository.finish(ctx, operation, outcome, detail)
	if err == nil && finished.AwaitsRecord {
		e.confirmIfExported(ctx, finished)
	}
	return toResult(finished, err)
}

// sendFirst returns nil if Zeebe applied the command, a *Failure if it did not, and any other error if that is unknown.
func (e *Executor) sendFirst(ctx context.Context, operation *projection.Operation, command command) error {
	if err := e.Repository.checkBroker(ctx, operation); err != nil {
		return err
	}
	// An error must leave operation at the stage that is stored.
	queued := *operation.Command
	err := command.prepare(ctx)
	if err == nil {
		err = reserveCopies(ctx, operation.Command.Snapshot)
	}
	if err != nil {
		*operation.Command = queued
		return rejectIfTooLarge(err)
	}
	err = e.storeAndSend(memory.Detach(ctx), projection.OperationQueued, operation, command)
	if rejection, isRejected := errors.AsType[*gateway.RejectionError](err); isRejected {
		return classifyRejection(operation, rejection)
	}
	if errors.Is(err, gateway.ErrNotDelivered) {
		failure := newNotSentFailure(ctx, e.Log, operation, "the command did not reach Zeebe", err)
		if operation.Type == projection.OperationResolveIncident && operation.Parameters.Retries > 0 {
			failure.Detail = "The job was given one retry, but the incident's resolution did not reach Zeebe"
		}
		return failure
	}
	return err
}

// resolveUnknownOutcome has the results of sendFirst, for a command that may have been applied.
func (e *Executor) resolveUnknownOutcome(ctx context.Context, operation *projection.Operation, command command) error {
	if err := e.Repository.checkBroker(ctx, operation); err != nil {
		return err
	}
	resolution, err := command.reconcile(ctx)
	switch {
	case err != nil || resolution == resolutionApplied:
		return err
	case resolution == resolutionWait:
		return fmt.Errorf("operation %s: %w; waiting for exported records", operation.ID, gateway.ErrOutcomeUnknown)
	}
	err = e.storeAndSend(ctx, projection.OperationStarted, operation, command)
	rejection, isRejected := errors.AsType[*gateway.RejectionError](err)
	switch {
	case !isRejected:
		return err
	case operation.Type == projection.OperationResolveIncident && rejection.Reason == gateway.ReasonInvalidState:
		// The incident still exists, so the earlier attempt has not resolved it.
	case rejection.Reason == gateway.ReasonNotFound, rejection.Reason == gateway.ReasonInvalidState, rejection.Reason == gateway.ReasonForbidden:
		// These depend on Zeebe's state, so the earlier attempt may have succeeded, or even have caused the rejection.
		return fmt.Errorf("operation %s: the resent command was rejected with %s; waiting for exported records", operation.ID, rejection.Reason)
	}
	return classifyRejection(operation, rejection)
}

// storeAndSend stores that the command may have been sent, and then sends it. Of several concurrent attempts that
// start from OperationQueued, only one sends.
func (e *Executor) storeAndSend(ctx context.Context, storedStage projection.OperationStage, operation *projection.Operation, command command) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	operation.Command.SentAt, operation.Command.AttemptID = projection.Instant(e.getTime().UnixMilli()), newID()
	if err := e.storeAttempt(ctx, storedStage, operation); err != nil {
		return err
	}
	err := command.send(ctx)
	for attempt := 1; attempt < maxDeliveryAttempts && errors.Is(err, gateway.ErrNotDelivered); attempt++ {
		if concurrency.Sleep(ctx, deliveryRetryInterval*time.Duration(attempt)) != nil {
			break
		}
		err = command.send(ctx)
	}
	return err
}

// storeAttempt stores operation, and fails if the stored operation is no longer at storedStage.
func (e *Executor) storeAttempt(ctx context.Context, storedStage projection.OperationStage, operation *projection.Operation) error {
	stored, err := e.Repository.compareAndSet(ctx, storedStage, operation)
	if err == nil && stored != operation {
		return fmt.Errorf("operation %s was advanced by another attempt", operation.ID)
	}
	return err
}

// classifyRejection returns the outcome of a command that was rejected and has had no effect.
func classifyRejection(operation *projection.Operation, rejection *gateway.RejectionError) *Failure {
	if reason, isDenied := rejection.ParseDenial(); isDenied {
		return newDenial(reason)
	}
	switch {
	case operation.TaskID == "" && rejection.Reason == gateway.ReasonNotFound:
		return &Failure{model.OutcomeNotFound, rejection.Message}
	case operation.TaskID == "" && rejection.Reason == gateway.ReasonInvalidState:
		return &Failure{model.OutcomeInvalidState, rejection.Message}
	case rejection.IsAlreadyAssigned():
		return errAlreadyAssigned
	case rejection.Reason == gateway.ReasonNotFound:
		return errNotActive
	case rejection.Reason == gateway.ReasonForbidden:
		return &Failure{model.OutcomeForbidden, "Tidemark's Zeebe account is not authorized for this command: " + rejection.Message}
	}
	return &Failure{model.OutcomeRejected, fmt.Sprintf("Zeebe rejected the command with %s: %s", rejection.Reason, rejection.Message)}
}

// newNotSentFailure only logs cause, because it names internal addresses, and every user of the task sees the failure.
func newNotSentFailure(ctx context.Context, log *slog.Logger, operation *projection.Operation, reason string, cause error) *Failure {
	if log != nil {
		log.WarnContext(ctx, "an operation was not sent", "operation", operation.ID, "error", cause)
	}
	return &Failure{model.OutcomeNotSent, "Nothing was changed: " + reason}
}

func newDenial(reason string) *Failure {
	return &Failure{model.OutcomeDenied, fmt.Sprintf("A task listener denied the change: %.1000s", cmp.Or(reason, "it gave no reason"))}
}

func (e *Executor) getTime() time.Time {
	if e.Now == nil {
		return time.Now()
	}
	return e.Now()
}

func (e *Executor) withSourceTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(memory.Detach(ctx), cmp.Or(e.SourceTimeout, defaultSourceTimeout))
}
