package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

// maxLastDays is a century. It keeps the start of the range within the years that JSON can represent.
const maxLastDays = 36500

// Verify re-reads the imported records, and lists the documents that are missing or different. It deletes nothing.
func Verify(ctx workflow.Context, input model.VerifyInput) (model.JobResult, error) {
	switch {
	case input.Partition < 0:
		return model.JobResult{}, model.NonRetryableError(fmt.Sprintf("partition is %d, but partitions are numbered from 1", input.Partition))
	case input.LastDays < 0 || input.LastDays > maxLastDays:
		return model.JobResult{}, model.NonRetryableError(fmt.Sprintf("lastDays is %d, but must be from 1 to %d", input.LastDays, maxLastDays))
	case input.LastDays > 0 && !input.Since.IsZero():
		return model.JobResult{}, model.NonRetryableError("since and lastDays are mutually exclusive")
	case input.Since.After(workflow.Now(ctx)):
		return model.JobResult{}, model.NonRetryableError("since is in the future, so no record would be compared")
	case input.LastDays > 0:
		input.Since, input.LastDays = workflow.Now(ctx).UTC().AddDate(0, 0, -input.LastDays), 0
	}
	var verified []model.VerifiedPartition
	return runSingleton(ctx, jobRequest{job: model.JobVerify, input: input, verified: &verified}, func(controller *pauseController) (model.JobResult, error) {
		partitions, err := selectVerifyPartitions(ctx, input.Partition)
		if err != nil {
			return model.JobResult{}, err
		}
		inputs := newPartitionInputs(partitions, model.SourceOptions{Repair: input.Repair, Since: input.Since})
		result, err := runChildLoops(ctx, controller, model.JobVerify, model.WorkflowVerifyPartition, inputs)
		verified = listVerifiedPartitions(input, result.Parts)
		if err != nil {
			return result, err
		}
		return finalizeJob(ctx, result)
	})
}

// VerifyPartition verifies one partition. If it fails or is cancelled, the error's details contain its model.LoopState.
func VerifyPartition(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	state, err := runLoopWorkflow(ctx, batchLoop{job: model.JobVerify, input: input})
	switch {
	case err == nil || workflow.IsContinueAsNewError(err):
		return state, err
	case temporal.IsCanceledError(err):
		return state, temporal.NewCanceledError(state)
	}
	return state, temporal.NewNonRetryableApplicationError(jobs.DescribeFailure(err), model.ErrorTypeNonRetryable, nil, state)
}

func selectVerifyPartitions(ctx workflow.Context, selected int) ([]int, error) {
	imported, err := listImportedPartitions(ctx)
	if err != nil || selected == 0 {
		return imported, err
	}
	if !slices.Contains(imported, selected) {
		return nil, model.NonRetryableError(fmt.Sprintf("partition %d has not been imported", selected))
	}
	return []int{selected}, nil
}

func listVerifiedPartitions(input model.VerifyInput, parts []model.PartResult) []model.VerifiedPartition {
	verified := make([]model.VerifiedPartition, len(parts))
	for i, part := range parts {
		verified[i] = model.VerifiedPartition{Partition: part.Source.Partition, Since: input.Since, Incomplete: part.Error != ""}
		if !input.Repair || part.Totals.Rejected > 0 {
			verified[i].Differences = part.Totals.CountDifferences()
		}
	}
	return verified
}
