package operations

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// submitTimeout limits the wait for an operation's workflow. It exceeds the gateway client's timeout for one command.
	submitTimeout  = 25 * time.Second
	outcomeTimeout = 4 * time.Second
)

// Request is a user's request to change a task.
type Request struct {
	Type projection.OperationType
	User string
	// Assignee is the new assignee of an assignment.
	Assignee string
	// Changes is required for an update.
	Changes *projection.TaskChanges
	projection.OperationCommand
}

// Service accepts requests and is safe for concurrent use. The caller must check the user's roles, and that the user
// may access the task.
type Service struct {
	Repository Repository
	Tasks      *query.Reader
	Projector  projection.Projector
	// Source locates the targets of instance commands that are not imported.
	Source *zeebe.Source
	Jobs   jobs.Client
	// Log may be nil.
	Log *slog.Logger

	draftLocks [1021]draftLock
}

// Submit returns nil once the change is applied and searchable, and a *Failure if it failed or its outcome is unknown.
// Cancelling ctx does not stop the operation.
func (s *Service) Submit(ctx context.Context, task *projection.Task, request Request) error {
	operation := &projection.Operation{
		Header: task.Header, TaskID: task.ID, Type: request.Type, User: request.User, Assignee: request.Assignee,
		Parameters: projection.OperationParameters{Changes: request.Changes}, Command: &request.OperationCommand,
	}
	if failure := validateOperation(operation, task); failure != nil {
		return failure
	}
	_, err := s.runOperation(ctx, s.Jobs.Prefix.TaskWorkflowID(task.ID), operation)
	return err
}

// runOperation stores operation as pending, runs it in the workflow workflowID, and returns it if it was applied.
func (s *Service) runOperation(ctx context.Context, workflowID string, operation *projection.Operation) (*projection.Operation, error) {
	return s.runOperationOnce(ctx, workflowID, newID(), operation)
}

// runOperationOnce is runOperation with the operation's id. If a live operation has that id, it waits for its result.
func (s *Service) runOperationOnce(ctx context.Context, workflowID, id string, operation *projection.Operation) (*projection.Operation, error) {
	operation.Kind, operation.ID, operation.Key = projection.KindOperation, id, 0
	operation.StartDate, operation.State = now(), projection.StatePending
	variableKey, err := encryptExcludedVariables(operation.Command, s.Repository.store.Exclusion)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	runCtx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	created, err := s.Repository.compareAndSet(memory.Detach(runCtx), stageAbsent, operation)
	if err != nil {
		return nil, fmt.Errorf("store the operation: %w", err)
	}
	if created != operation {
		return resolveOutcome(s.waitUntilFinished(memory.Detach(runCtx), created))
	}
	// The executor needs this memory to load the variables again.
	operation.Command.Variables = nil
	memory.ReleaseAll(ctx)
	result, runErr := s.Jobs.RunOperation(runCtx, workflowID, string(operation.Type), model.OperationInput{OperationID: operation.ID, VariableKey: variableKey})
	// Only a start's stored operation has a result that its caller needs.
	if result.Outcome == model.OutcomeApplied && operation.Type != projection.OperationStartInstance {
		return newFinishedOperation(operation, result.Outcome, ""), nil
	}

	ctx, cancel = context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	stored, err := s.Repository.getOperation(ctx, operation.ID)
	if err == nil && stored.Stage() == projection.OperationQueued {
		// Finishing the operation prevents a workflow that starts late from sending the command.
		reason := "the operation's workflow did not run"
		if errors.Is(runErr, jobs.ErrTargetBusy) {
			reason = runErr.Error()
		}
		failure := newNotSentFailure(ctx, s.Log, stored, reason, runErr)
		stored, err = s.Repository.finish(memory.Detach(ctx), stored, failure.Outcome, failure.Detail)
	}
	if err != nil {
		return resolveOutcome(operation)
	}
	return resolveOutcome(stored)
}

// waitUntilFinished returns the last state of operation that it has read, which is pending if ctx is done or a read fails.
func (s *Service) waitUntilFinished(ctx context.Context, operation *projection.Operation) *projection.Operation {
	_ = concurrency.Poll(ctx, exportPollInterval, func() (bool, error) {
		stored, err := s.Repository.getOperation(ctx, operation.ID)
		if err == nil {
			operation = stored
		}
		return operation.Stage() == projection.OperationFinished, err
	})
	return operation
}

// stageAbsent is a stage that no stored operation has.
const stageAbsent projection.OperationStage = -1

// resolveOutcome returns operation if it was applied, and otherwise a *Failure.
func resolveOutcome(operation *projection.Operation) (*projection.Operation, error) {
	switch {
	case operation.State == projection.StateCompleted:
		return operation, nil
	case operation.Stage() == projection.OperationFinished:
		return nil, &Failure{model.Outcome(operation.Outcome), operation.Detail}
	case operation.TaskID == "":
		return nil, &Failure{model.OutcomeUnknown, "It is not yet known whether Zeebe applied the command. Check the process instance before you repeat it"}
	}
	return nil, &Failure{model.OutcomeUnknown, "It is not yet known whether Zeebe applied the command. The task's history will show the outcome"}
}

func newID() string { return strings.ToLower(rand.Text()) }
