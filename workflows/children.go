package workflows

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

const (
	childRestartDelay = 2 * time.Second
	// maxLayers is half of Temporal's limits on the pending children and pending signals of one workflow.
	maxLayers = 1000
)

func validateChildCount(job model.Job, count int) error {
	limit, unit := model.MaxPartitions, "partitions"
	if job == model.JobSync {
		limit, unit = maxLayers, "layers"
	}
	if count <= limit {
		return nil
	}
	return model.NonRetryableError(fmt.Sprintf("job %s has %d %s, and the limit is %d: each is a child workflow, and Temporal limits their number", job, count, unit, limit))
}

func isAlreadyRunning(err error) bool {
	_, ok := errors.AsType[*temporal.ChildWorkflowExecutionAlreadyStartedError](err)
	return ok
}

// runChildLoops runs one child per input concurrently and waits for all of them. A failed child does not affect the others.
func runChildLoops(ctx workflow.Context, controller *pauseController, job model.Job, childType string, inputs []model.LoopInput) (model.JobResult, error) {
	if err := validateChildCount(job, len(inputs)); err != nil {
		return model.JobResult{}, err
	}
	parts := make([]model.PartResult, len(inputs))
	children := workflow.NewWaitGroup(ctx)
	for i, input := range inputs {
		children.Go(ctx, func(ctx workflow.Context) {
			parts[i] = runChildLoop(ctx, controller, input.SourceID(job), childType, input)
			controller.status.Totals.Add(parts[i].Totals)
		})
	}
	children.Wait(ctx)
	return model.JobResult{Totals: controller.status.Totals, Parts: parts}, ctx.Err()
}

func runChildLoop(ctx workflow.Context, controller *pauseController, source model.SourceID, childType string, input model.LoopInput) model.PartResult {
	for {
		var state model.LoopState
		input.State.Paused = controller.paused
		err := controller.runChild(ctx, getPrefix(ctx).SourceWorkflowID(source), childType, input, &state)
		if err == nil {
			return model.PartResult{Source: source, Totals: state.Totals}
		}
		// The child of a recently terminated parent may still be closing.
		if !isAlreadyRunning(err) || workflow.Sleep(ctx, childRestartDelay) != nil {
			decodeErrorDetails(err, &state)
			return model.PartResult{Source: source, Totals: state.Totals, Error: jobs.DescribeFailure(err)}
		}
	}
}

// finalizeJob refreshes the indices, and fails with model.ErrorTypeJobFailed if any part of result failed.
func finalizeJob(ctx workflow.Context, result model.JobResult) (model.JobResult, error) {
	if err := startActivity(ctx, newActivityOptions(workflowQueue, "refresh the indices"), model.ActivityRefresh).Get(ctx, nil); err != nil {
		return result, err
	}
	var failures []string
	for i, part := range result.Parts {
		result.Parts[i].Totals.Differences = nil // result.Totals lists them.
		if part.Error != "" {
			failures = append(failures, part.Error)
		}
	}
	if len(failures) > 0 {
		return result, temporal.NewNonRetryableApplicationError(strings.Join(failures, "\n"), model.ErrorTypeJobFailed, nil, result)
	}
	return result, nil
}

func newPartitionInputs(partitions []int, options model.SourceOptions) []model.LoopInput {
	inputs := make([]model.LoopInput, len(partitions))
	for i, partition := range partitions {
		inputs[i] = model.LoopInput{Partition: partition, SourceOptions: options}
	}
	return inputs
}

func listImportedPartitions(ctx workflow.Context) ([]int, error) {
	return executeActivity[[]int](ctx, newActivityOptions(workflowQueue, "list the imported partitions"), model.ActivityListImportedPartitions)
}
