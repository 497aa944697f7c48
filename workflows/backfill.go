package workflows

import (
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// Backfill adds search terms to the variables of format 1. It saves its position in the cluster, and ends at once if
// nothing is pending. Callers pass no input: only continue-as-new uses it.
func Backfill(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	return runLoopWorkflow(ctx, batchLoop{job: model.JobBackfill, input: input})
}

// startBackfill does not wait for the backfill, because every other job waits for the migration that starts it.
func startBackfill(ctx workflow.Context) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: getPrefix(ctx).JobID(model.JobBackfill), ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
	})
	err := workflow.ExecuteChildWorkflow(ctx, model.WorkflowBackfill, model.LoopInput{}).GetChildWorkflowExecution().Get(ctx, nil)
	if isAlreadyRunning(err) {
		return nil
	}
	return err
}
