package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// localAttemptTimeout plus model.OperationTimeout must be less than the age at which an operation is aborted as overdue.
const localAttemptTimeout = time.Minute

// TaskOperation executes a stored operation on a task or a process instance. Its activity is retried
// while the outcome is unknown. A rejected operation is a result, not a workflow failure.
func TaskOperation(ctx workflow.Context, input model.OperationInput) (model.OperationResult, error) {
	if input.TriesLocally {
		// The result has no outcome if the attempt failed, or if this worker does not execute operations.
		result, _ := attemptLocalActivity[model.OperationResult](ctx, localAttemptTimeout, "", model.ActivityTryOperation, input)
		if result.Outcome != "" {
			return result, nil
		}
	}
	options := newActivityOptions(getPrefix(ctx).JobID(model.JobOperations), "send the command and store its effects")
	options.ScheduleToCloseTimeout, options.StartToCloseTimeout = model.OperationTimeout, model.OperationTimeout
	options.RetryPolicy.MaximumInterval = 2 * time.Second
	options.WaitForCancellation = true
	result, err := executeActivity[model.OperationResult](ctx, options, model.ActivityExecuteOperation, input)
	if err == nil {
		return result, nil
	}
	cleanupCtx, _ := workflow.NewDisconnectedContext(ctx)
	return executeActivity[model.OperationResult](cleanupCtx, newActivityOptions(workflowQueue, "abort the operation"), model.ActivityAbortOperation, input)
}
