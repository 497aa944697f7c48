package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

// eventsPerChild is an upper bound on the history events that starting one child adds.
const eventsPerChild = 6

// Import discovers the source's partitions, including new ones, and keeps an ImportPartition running for each.
func Import(ctx workflow.Context, input model.ImportInput) (model.JobResult, error) {
	return runSingleton(ctx, jobRequest{job: model.JobImport, input: input, canJoin: true, paused: input.Paused}, func(controller *pauseController) (model.JobResult, error) {
		if input.UntilCaughtUp {
			return importBacklog(ctx, controller, input.Partitions)
		}
		return model.JobResult{}, (&continuousImport{controller: controller, input: input}).run(ctx)
	})
}

// ImportPartition imports one partition.
func ImportPartition(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	return runLoopWorkflow(ctx, batchLoop{job: model.JobImport, input: input})
}

func findPartitions(ctx workflow.Context, input model.PartitionsInput) workflow.Future {
	return startActivity(ctx, newActivityOptions(getPrefix(ctx).JobID(model.JobImport), "find new partitions"), model.ActivityFindPartitions, input)
}

func importBacklog(ctx workflow.Context, controller *pauseController, partitions []int) (model.JobResult, error) {
	limited := len(partitions) > 0
	if !limited {
		if err := findPartitions(ctx, model.PartitionsInput{}).Get(ctx, &partitions); err != nil {
			return model.JobResult{}, err
		}
	}
	inputs := newPartitionInputs(model.MergePartitions(partitions), model.SourceOptions{DefersRefresh: true})
	result, err := runChildLoops(ctx, controller, model.JobImport, model.WorkflowImportPartition, inputs)
	if err != nil {
		return result, err
	}
	result.Limited = limited
	return finalizeJob(ctx, result)
}

// continuousImport is the state of an Import that runs until it is cancelled or terminated.
type continuousImport struct {
	controller *pauseController
	input      model.ImportInput
	// supervised partitions have a child. skipped partitions were found after model.MaxPartitions was reached.
	supervised, skipped []int
	// While draining is set, each child that closes appends its state to drained instead of restarting.
	draining bool
	drained  []model.LoopInput
}

func (c *continuousImport) run(ctx workflow.Context) error {
	if err := validateChildCount(model.JobImport, len(c.input.Partitions)); err != nil {
		return err
	}
	for _, child := range c.input.PartitionStates {
		c.applyMissedSignals(&child, 0)
		c.superviseChild(ctx, child)
	}
	c.addPartitions(ctx, c.input.Partitions)
	for !c.shouldContinueAsNew(ctx) {
		var discovery workflow.Future
		if len(c.input.Partitions) == 0 {
			discovery = findPartitions(ctx, model.PartitionsInput{Known: slices.Concat(c.supervised, c.skipped), Wait: true})
		}
		isDiscovered := func() bool { return discovery != nil && discovery.IsReady() }
		if err := workflow.Await(ctx, func() bool { return isDiscovered() || c.shouldContinueAsNew(ctx) }); err != nil {
			return err
		}
		if isDiscovered() {
			var partitions []int
			if err := discovery.Get(ctx, &partitions); err != nil {
				return err
			}
			c.addPartitions(ctx, partitions)
		}
	}
	return c.continueAsNew(ctx)
}

// shouldContinueAsNew ignores the events that starting the children takes, because the next run would need them too.
func (c *continuousImport) shouldContinueAsNew(ctx workflow.Context) bool {
	return isHistoryLong(ctx) && workflow.GetInfo(ctx).GetCurrentHistoryLength() > eventsPerChild*len(c.supervised)
}

// applyMissedSignals copies the parent's pause state to child if a signal has arrived since the count was signalCount.
func (c *continuousImport) applyMissedSignals(child *model.LoopInput, signalCount int) {
	if c.controller.signalCount != signalCount {
		child.State.Paused = c.controller.paused
	}
}

func (c *continuousImport) addPartitions(ctx workflow.Context, partitions []int) {
	for _, child := range newPartitionInputs(partitions, model.SourceOptions{Follow: true}) {
		child.State.Paused = c.controller.paused
		c.superviseChild(ctx, child)
	}
}

// superviseChild starts a partition's child and restarts it whenever it closes.
// Partitions beyond model.MaxPartitions are logged and skipped; running children are not affected.
func (c *continuousImport) superviseChild(ctx workflow.Context, child model.LoopInput) {
	if slices.Contains(c.supervised, child.Partition) {
		return
	}
	if err := validateChildCount(model.JobImport, len(c.supervised)+1); err != nil {
		workflow.GetLogger(ctx).Warn("skipping a partition", "partition", child.Partition, "reason", err.Error())
		c.skipped = append(c.skipped, child.Partition)
		return
	}
	c.supervised = append(c.supervised, child.Partition)
	signalCount := c.controller.signalCount
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			// The child loads the stored state, which must not be an outdated pause.
			_ = workflow.Await(ctx, func() bool { return c.controller.paused || c.controller.stored.unsaved == nil })
			c.applyMissedSignals(&child, signalCount)
			if c.draining || ctx.Err() != nil {
				break
			}
			var state model.LoopState
			err := c.controller.runChild(ctx, getPrefix(ctx).SourceWorkflowID(child.SourceID(model.JobImport)), model.WorkflowImportPartition, child, &state)
			if err == nil {
				child.State = state
			} else if ctx.Err() == nil {
				workflow.GetLogger(ctx).Warn("restarting a partition's import", "partition", child.Partition, "reason", jobs.DescribeFailure(err))
				child.State.Paused = c.controller.paused
			}
			signalCount = c.controller.signalCount
			if !c.draining {
				_ = workflow.Sleep(ctx, childRestartDelay) // The loop condition handles cancellation.
			}
		}
		c.drained = append(c.drained, child)
	})
}

// continueAsNew drains the children and passes their states to the next run. They cannot stay running,
// because cancelling or terminating the next run would not stop the children of this one.
func (c *continuousImport) continueAsNew(ctx workflow.Context) error {
	if err := c.controller.drainSignals(ctx); err != nil {
		return err
	}
	c.draining = true
	signalCount := c.controller.signalCount
	c.controller.forwardSignal(ctx, model.SignalDrain)
	if err := workflow.Await(ctx, func() bool { return len(c.drained) == len(c.supervised) }); err != nil {
		return err
	}
	if err := c.controller.drainSignals(ctx); err != nil {
		return err
	}
	for i := range c.drained {
		c.applyMissedSignals(&c.drained[i], signalCount)
	}
	c.input.Paused, c.input.PartitionStates = c.controller.paused, c.drained
	return workflow.NewContinueAsNewError(ctx, model.WorkflowImport, c.input)
}
