// Package workflows contains Tidemark's Temporal workflows, one file per job. They are deterministic, and
// derive the installation's prefix from the name of their task queue.
//
// A change to the order of a workflow's commands requires workflow.GetVersion: the histories in testdata must still replay.
package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// Registry is a worker or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}

// Register registers every workflow under its type name. The worker must also use Interceptors.
func Register(registry Registry) {
	registerWorkflow(registry, model.WorkflowImport, Import)
	registerWorkflow(registry, model.WorkflowImportPartition, ImportPartition)
	registerWorkflow(registry, model.WorkflowArchive, Archive)
	registerWorkflow(registry, model.WorkflowArchivePartition, ArchivePartition)
	registerWorkflow(registry, model.WorkflowMigrate, Migrate)
	registerWorkflow(registry, model.WorkflowTasklistCopy, TasklistCopy)
	registerWorkflow(registry, model.WorkflowBackfill, Backfill)
	registerWorkflow(registry, model.WorkflowSync, Sync)
	registerWorkflow(registry, model.WorkflowSyncLayer, SyncLayer)
	registerWorkflow(registry, model.WorkflowVerify, Verify)
	registerWorkflow(registry, model.WorkflowVerifyPartition, VerifyPartition)
	registerWorkflow(registry, model.WorkflowRetryRejected, RetryRejected)
	registerWorkflow(registry, model.WorkflowTaskOperation, TaskOperation)
	registerWorkflow(registry, model.WorkflowBulkAction, BulkAction)
	registerWorkflow(registry, model.WorkflowBackup, Backup)
	registerWorkflow(registry, model.WorkflowErase, Erase)
}

const (
	// maxHistoryLength is the event count above which a long-running workflow continues as new.
	maxHistoryLength = 2000
	// heartbeatTimeout is the time after which a dead worker's activity is retried.
	heartbeatTimeout = 12 * time.Second
	// noTimeout is effectively unlimited. Heartbeats and request timeouts bound an attempt instead.
	noTimeout = 365 * 24 * time.Hour
	// maxRetryInterval must be less than batch.evictionAge (5s), or a full cache evicts the batch between retries.
	maxRetryInterval = 4 * time.Second
	// workflowQueue selects the workflow's task queue, which every worker polls.
	workflowQueue = ""
)

func getPrefix(ctx workflow.Context) model.Prefix {
	return model.Prefix(workflow.GetInfo(ctx).TaskQueueName)
}

func isHistoryLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > maxHistoryLength || info.GetContinueAsNewSuggested()
}

// newActivityOptions returns options that retry an activity indefinitely, unless it returns a model.NonRetryableError.
func newActivityOptions(queue, summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue:           queue,
		Summary:             summary,
		StartToCloseTimeout: noTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:        100 * time.Millisecond,
			MaximumInterval:        maxRetryInterval,
			NonRetryableErrorTypes: []string{model.ErrorTypeNonRetryable},
		},
	}
}

func startActivity(ctx workflow.Context, options workflow.ActivityOptions, activityType string, arguments ...any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activityType, arguments...)
}

func executeActivity[Result any](ctx workflow.Context, options workflow.ActivityOptions, activityType string, arguments ...any) (result Result, err error) {
	err = startActivity(ctx, options, activityType, arguments...).Get(ctx, &result)
	return result, err
}

// attemptLocalActivity makes one attempt on the workflow's worker, which needs no request to Temporal. The history records an error.
func attemptLocalActivity[Result any](ctx workflow.Context, timeout time.Duration, summary, activityType string, input any) (result Result, err error) {
	options := workflow.LocalActivityOptions{StartToCloseTimeout: timeout, Summary: summary, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}}
	err = workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, options), activityType, input).Get(ctx, &result)
	return result, err
}

func hasErrorType(err error, errorType string) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == errorType
}

// decodeErrorDetails decodes the details of an application error or a cancellation into out. If err has none, out is unchanged.
func decodeErrorDetails(err error, out any) {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failure.Details(out)
	} else if cancellation, ok := errors.AsType[*temporal.CanceledError](err); ok {
		_ = cancellation.Details(out)
	}
}
