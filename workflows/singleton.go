package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// jobRequest describes one start of a job.
type jobRequest struct {
	job   model.Job
	input any
	// canJoin is set if a run in progress satisfies the request, unless its result is model.JobResult.Limited.
	// Otherwise the request waits for that run to close.
	canJoin bool
	// paused is the initial pause state of the run.
	paused bool
	// verified is filled by a verification, and is recorded with the end of its run.
	verified *[]model.VerifiedPartition
}

// runSingleton calls run if the workflow's ID is the job's ID, which acts as the job's lock. Under any other ID, it
// starts or joins the workflow with the job's ID, forwards signals to it, and returns its result.
// For all jobs except Migrate and Backup, the schema is current when run is called.
func runSingleton[Result any](ctx workflow.Context, request jobRequest, run func(*pauseController) (Result, error)) (result Result, err error) {
	controller, err := newPauseController(ctx, false)
	if err != nil {
		return result, err
	}
	if !isSingleton(ctx, request.job) {
		err = startOrJoinSingleton(ctx, controller, request, &result)
		return result, err
	}
	controller.paused = request.paused
	if request.job == model.JobImport {
		if err := controller.restorePause(ctx, model.SourceID{Job: request.job}); err != nil {
			return result, err
		}
	}
	if request.job != model.JobMigrate && request.job != model.JobBackup {
		// This controller receives no signals, so pausing the job does not pause a migration that other jobs wait for.
		if _, err := ensureSchema(ctx, &pauseController{}); err != nil {
			return result, err
		}
	}
	result, err = recordRun(ctx, request, func() (Result, error) { return run(controller) })
	controller.stored.waitUntilSaved(ctx)
	return result, err
}

func isSingleton(ctx workflow.Context, job model.Job) bool {
	return workflow.GetInfo(ctx).WorkflowExecution.ID == getPrefix(ctx).JobID(job)
}

// validateDryRunID rejects a dry run under the job's ID, because workflows that joined it would treat its plan as a result.
func validateDryRunID(ctx workflow.Context, job model.Job) error {
	if isSingleton(ctx, job) {
		return model.NonRetryableError("a dry run needs a workflow ID other than " + getPrefix(ctx).JobID(job))
	}
	return nil
}

func startOrJoinSingleton(ctx workflow.Context, controller *pauseController, request jobRequest, out any) error {
	id := getPrefix(ctx).JobID(request.job)
	for {
		if err := controller.waitUntilResumed(ctx); err != nil {
			return err
		}
		err := controller.runChild(ctx, id, workflow.GetInfo(ctx).WorkflowType.Name, request.input, out)
		if !isAlreadyRunning(err) {
			return err
		}
		currentRun := startActivity(ctx, newActivityOptions(workflowQueue, "wait for "+id), model.ActivityWaitForWorkflow, id)
		if request.canJoin {
			unregister := controller.registerChild(id)
			var result model.JobResult
			decodeErrorDetails(currentRun.Get(ctx, &result), &result)
			unregister()
			if !result.Limited {
				return currentRun.Get(ctx, out)
			}
		}
		_ = currentRun.Get(ctx, nil) // This request runs next regardless of that run's result.
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}
