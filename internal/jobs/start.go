package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/model"
)

// operationStartTimeout bounds an operation's wait for Temporal and for earlier operations on the same task.
const operationStartTimeout = 10 * time.Second

// ErrTargetBusy means that RunOperation timed out while it waited for an earlier operation.
var ErrTargetBusy = errors.New("another operation on this task or instance is still in progress")

// StartImport starts the Import workflow unless it is already running, and reports whether it did.
func (c Client) StartImport(ctx context.Context, input model.ImportInput) (started bool, err error) {
	return c.startIfAbsent(ctx, c.Prefix.JobID(model.JobImport), model.WorkflowImport, input)
}

// StartRetry starts the RetryRejected workflow unless it is already running, and reports whether it did.
func (c Client) StartRetry(ctx context.Context) (started bool, err error) {
	return c.startIfAbsent(ctx, c.Prefix.JobID(model.JobRetry), model.WorkflowRetryRejected, model.LoopInput{})
}

// StartBackfill starts the Backfill workflow unless it is already running, and reports whether it did.
func (c Client) StartBackfill(ctx context.Context) (started bool, err error) {
	return c.startIfAbsent(ctx, c.Prefix.JobID(model.JobBackfill), model.WorkflowBackfill, model.LoopInput{})
}

// StartBackup starts a Backup workflow unless one with input.BackupID is already running, and reports whether it did.
func (c Client) StartBackup(ctx context.Context, input model.BackupInput) (started bool, err error) {
	return c.startIfAbsent(ctx, c.Prefix.BackupWorkflowID(input.BackupID), model.WorkflowBackup, input)
}

// RunArchive runs the job to completion, or joins the run in progress. When ctx is done, a run that this call
// started is cancelled and a joined run continues. The other Run methods for jobs behave in the same way.
func (c Client) RunArchive(ctx context.Context, input model.ArchiveInput) (model.ArchiveResult, error) {
	return c.runJob[model.ArchiveResult](ctx, model.JobArchive, model.WorkflowArchive, input)
}

// RunMigrate runs the Migrate workflow to completion.
func (c Client) RunMigrate(ctx context.Context, input model.MigrateInput) (model.MigrateResult, error) {
	return c.runJob[model.MigrateResult](ctx, model.JobMigrate, model.WorkflowMigrate, input)
}

// RunSync runs the Sync workflow to completion. If some layers fail, it returns both a result and an error.
func (c Client) RunSync(ctx context.Context, input model.SyncInput) (model.JobResult, error) {
	return c.runJob[model.JobResult](ctx, model.JobSync, model.WorkflowSync, input)
}

// RunVerify runs the Verify workflow to completion.
func (c Client) RunVerify(ctx context.Context, input model.VerifyInput) (model.JobResult, error) {
	return c.runJob[model.JobResult](ctx, model.JobVerify, model.WorkflowVerify, input)
}

// RunRetry runs the RetryRejected workflow to completion.
func (c Client) RunRetry(ctx context.Context) (model.JobResult, error) {
	return c.runJob[model.JobResult](ctx, model.JobRetry, model.WorkflowRetryRejected, model.LoopInput{})
}

// RunErase runs the Erase workflow to completion.
func (c Client) RunErase(ctx context.Context, input model.EraseInput) (model.JobResult, error) {
	return c.runJob[model.JobResult](ctx, model.JobErase, model.WorkflowErase, input)
}

// RunOperation runs a TaskOperation workflow to completion; summary labels it in Temporal's UI.
// Operations with the same workflowID are serialized.
func (c Client) RunOperation(ctx context.Context, workflowID, summary string, input model.OperationInput) (result model.OperationResult, err error) {
	startCtx, cancel := context.WithTimeout(ctx, operationStartTimeout)
	defer cancel()
	options := c.newStartOptions(workflowID)
	options.StaticSummary, options.EnableEagerStart, input.TriesLocally = summary, true, true
	for {
		run, err := c.Temporal.ExecuteWorkflow(startCtx, options, model.WorkflowTaskOperation, input)
		if err == nil {
			err = run.Get(ctx, &result)
			return result, err
		}
		if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return result, fmt.Errorf("reach Temporal: %w", err)
		}
		_ = c.Temporal.GetWorkflow(startCtx, options.ID, "").Get(startCtx, nil) // The earlier operation's result is irrelevant.
		if startCtx.Err() != nil {
			return result, ErrTargetBusy
		}
	}
}

// runJob starts workflowType under a unique ID. That workflow starts or joins the job's singleton workflow.
func (c Client) runJob[Result any](ctx context.Context, job model.Job, workflowType string, input any) (result Result, err error) {
	workflowID := c.Prefix.JobID(job) + "-command-" + strings.ToLower(rand.Text()[:8])
	if _, err := c.startIfAbsent(ctx, workflowID, workflowType, input); err != nil {
		return result, err
	}
	err = c.WaitOrCancel(ctx, workflowID, &result)
	return result, err
}

func (c Client) startIfAbsent(ctx context.Context, workflowID, workflowType string, input any) (started bool, err error) {
	_, err = c.Temporal.ExecuteWorkflow(ctx, c.newStartOptions(workflowID), workflowType, input)
	if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, fmt.Errorf("start workflow %s: %w", workflowID, err)
	}
	return err == nil, nil
}

func (c Client) newStartOptions(workflowID string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                                       workflowID,
		TaskQueue:                                string(c.Prefix),
		WorkflowIDConflictPolicy:                 enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}
}
