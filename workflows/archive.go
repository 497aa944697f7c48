package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// archiverTimeout bounds a partition's wait for a node that archives it, because an open run blocks the next run of all partitions.
const archiverTimeout = 20 * time.Second

// Archive moves the instances that are due to dated indices, and then applies the retention period.
// If a run is in progress, a start with input.Partitions waits for it and any other start joins it. A dry run does neither.
func Archive(ctx workflow.Context, input model.ArchiveInput) (model.ArchiveResult, error) {
	if input.DryRun {
		return planArchive(ctx, input)
	}
	request := jobRequest{job: model.JobArchive, input: input, canJoin: len(input.Partitions) == 0}
	return runSingleton(ctx, request, func(controller *pauseController) (result model.ArchiveResult, err error) {
		partitions, err := selectArchivePartitions(ctx, input)
		if err != nil {
			return result, err
		}
		if len(input.Partitions) == 0 {
			if partitions, err = omitIdlePartitions(ctx, partitions); err != nil {
				return result, err
			}
		}
		result.JobResult, err = runChildLoops(ctx, controller, model.JobArchive, model.WorkflowArchivePartition, newPartitionInputs(partitions, model.SourceOptions{}))
		if err != nil {
			return result, err
		}
		options := newActivityOptions(getPrefix(ctx).JobID(model.JobArchive), "delete expired indices")
		if err := controller.executeWrite(ctx, options, &result.RetentionResult, model.ActivityDeleteExpiredIndices); err != nil {
			return result, err
		}
		result.Limited = len(input.Partitions) > 0
		result.JobResult, err = finalizeJob(ctx, result.JobResult)
		return result, err
	})
}

// maxUnfilteredPartitions is the number of partitions up to which a run visits all of them.
const maxUnfilteredPartitions = 32

// omitIdlePartitions avoids a child workflow for each of many partitions that have nothing to archive.
func omitIdlePartitions(ctx workflow.Context, partitions []int) ([]int, error) {
	if len(partitions) <= maxUnfilteredPartitions || workflow.GetVersion(ctx, "omit-idle-partitions", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return partitions, nil
	}
	options := newActivityOptions(getPrefix(ctx).JobID(model.JobArchive), "select the partitions to archive")
	return executeActivity[[]int](ctx, options, model.ActivitySelectPartitions, partitions)
}

// ArchivePartition archives one partition.
func ArchivePartition(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	return runLoopWorkflow(ctx, batchLoop{
		job: model.JobArchive, input: input, nodeTimeout: archiverTimeout, nodeTimeoutHint: "check archiverEnabled and clusterNode on each node",
	})
}

func planArchive(ctx workflow.Context, input model.ArchiveInput) (model.ArchiveResult, error) {
	if err := validateDryRunID(ctx, model.JobArchive); err != nil {
		return model.ArchiveResult{}, err
	}
	partitions, err := selectArchivePartitions(ctx, input)
	if err != nil {
		return model.ArchiveResult{}, err
	}
	options := newActivityOptions(getPrefix(ctx).JobID(model.JobArchive), "list what would be archived and deleted")
	return executeActivity[model.ArchiveResult](ctx, options, model.ActivityPlanArchive, partitions)
}

func selectArchivePartitions(ctx workflow.Context, input model.ArchiveInput) ([]int, error) {
	if len(input.Partitions) == 0 {
		return listImportedPartitions(ctx)
	}
	if slices.Min(input.Partitions) < 1 {
		return nil, model.NonRetryableError("partitions are numbered from 1")
	}
	return model.MergePartitions(input.Partitions), nil
}
