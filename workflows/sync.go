package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

// Sync updates all layers from OSDU concurrently. A failed layer does not affect the others.
func Sync(ctx workflow.Context, input model.SyncInput) (model.JobResult, error) {
	return runSingleton(ctx, jobRequest{job: model.JobSync, input: input, canJoin: input.IsDefault()}, func(controller *pauseController) (model.JobResult, error) {
		layers, err := executeActivity[[]string](ctx, newSyncOptions(ctx, "list the layers"), model.ActivityListLayers, input.Layers)
		if err != nil {
			return model.JobResult{}, err
		}
		inputs := make([]model.LoopInput, len(layers))
		for i, name := range layers {
			inputs[i] = model.LoopInput{Layer: name, SourceOptions: model.SourceOptions{Full: input.Full, AllowMassDeletion: input.AllowMassDeletion}}
		}
		result, err := runChildLoops(ctx, controller, model.JobSync, model.WorkflowSyncLayer, inputs)
		if err != nil {
			return result, err
		}
		result.Limited = len(input.Layers) > 0
		return finalizeJob(ctx, result)
	})
}

// SyncLayer syncs one layer. If it fails with a non-retryable error, the error's details contain its model.LoopState.
func SyncLayer(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	controller, err := newPauseController(ctx, input.State.Paused)
	if err != nil {
		return input.State, err
	}
	state, err := runLayerSync(ctx, controller, input)
	if !hasErrorType(err, model.ErrorTypeNonRetryable) {
		return state, err
	}
	failure := model.LayerFailure{Layer: input.Layer, Reason: jobs.DescribeFailure(err)}
	_ = controller.executeWrite(ctx, newSyncOptions(ctx, "record the failure"), nil, model.ActivityRecordSyncFailure, failure) // err takes precedence.
	return state, temporal.NewNonRetryableApplicationError(failure.Reason, model.ErrorTypeNonRetryable, nil, state)
}

// runLayerSync stores model.SyncPlan.Run as the checkpoint, so that BeginSync is not repeated after continue-as-new.
func runLayerSync(ctx workflow.Context, controller *pauseController, input model.LoopInput) (model.LoopState, error) {
	layer := model.LayerInput{Layer: input.Layer, SourceOptions: input.SourceOptions}
	for {
		if input.State.Checkpoint == "" {
			var plan model.SyncPlan
			options := newSyncOptions(ctx, "layer "+input.Layer+": count the records and split them into ranges")
			if err := controller.executeWrite(ctx, options, &plan, model.ActivityBeginSync, layer); err != nil {
				return input.State, err
			}
			input.State.Checkpoint = plan.Run
		}
		loop := batchLoop{controller: controller, job: model.JobSync, input: input}
		state, err := loop.run(ctx)
		if err != nil {
			return state, err
		}
		var result model.SyncResult
		options := newSyncOptions(ctx, "layer "+input.Layer+": reconcile the IDs and publish")
		if err := controller.executeWrite(ctx, options, &result, model.ActivityFinishSync, layer); err != nil {
			return state, err
		}
		state.Totals.Add(result.Counts)
		if !result.Outdated {
			return state, nil
		}
		input.State = model.LoopState{Totals: state.Totals}
	}
}

func newSyncOptions(ctx workflow.Context, summary string) workflow.ActivityOptions {
	return newActivityOptions(getPrefix(ctx).JobID(model.JobSync), summary)
}
