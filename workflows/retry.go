package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// RetryRejected reprocesses every rejected record, and deletes the rejections of those that are now stored. Its totals
// count those as Written and the others as Rejected. Callers pass no input: only continue-as-new uses it.
func RetryRejected(ctx workflow.Context, input model.LoopInput) (model.JobResult, error) {
	return runSingleton(ctx, jobRequest{job: model.JobRetry, input: input, paused: input.State.Paused}, func(controller *pauseController) (model.JobResult, error) {
		loop := batchLoop{controller: controller, job: model.JobRetry, input: input}
		state, err := loop.run(ctx)
		if err != nil {
			return model.JobResult{}, err
		}
		return finalizeJob(ctx, model.JobResult{Totals: state.Totals})
	})
}
