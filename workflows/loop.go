package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// maxChainLength is the number of consecutive batches that one worker fetches before any node may fetch the next.
	maxChainLength = 16
	// workerTimeout bounds a step's wait for the worker that caches its batch.
	workerTimeout = 8 * time.Second
	// pauseRefreshTimeout prevents an unavailable cluster from delaying a pause.
	pauseRefreshTimeout = 2 * time.Second
	// maxLocalRecords is the size of the largest batch whose steps are tried as local activities.
	maxLocalRecords = 2000
	// localStepTimeout bounds the time for which a local activity delays the workflow's signals and queries.
	localStepTimeout   = 1500 * time.Millisecond
	localStepsChangeID = "local-steps"
)

// batchLoop runs the batches of one source through FetchBatch, Transform, BulkWrite and SavePosition.
type batchLoop struct {
	controller *pauseController
	job        model.Job
	input      model.LoopInput
	// If nodeTimeout is not 0 and no node starts a fetch within it, the loop fails with nodeTimeoutHint.
	nodeTimeout     time.Duration
	nodeTimeoutHint string

	source model.SourceID
	// isFirstFetch is set until a fetch succeeds after a start, a pause or a lost batch.
	isFirstFetch bool
	caughtUp     bool
	// hasLocalStepFailed disables local activities for the rest of the run. Usually, another worker caches the batches.
	hasLocalStepFailed bool
}

// runLoopWorkflow is the body of a workflow that only runs loop.
func runLoopWorkflow(ctx workflow.Context, loop batchLoop) (state model.LoopState, err error) {
	loop.controller, err = newPauseController(ctx, loop.input.State.Paused)
	if err != nil {
		return loop.input.State, err
	}
	loop.controller.canDrain = loop.input.Follow
	if loop.job == model.JobImport || loop.job == model.JobBackfill {
		if err := loop.controller.restorePause(ctx, loop.input.SourceID(loop.job)); err != nil {
			return loop.input.State, err
		}
	}
	state, err = loop.run(ctx)
	loop.controller.stored.waitUntilSaved(ctx)
	return state, err
}

// run returns when the source has caught up, unless input.Follow is set, or when the workflow is drained.
// When the history is long, it continues the workflow as new with a model.LoopInput.
func (l *batchLoop) run(ctx workflow.Context) (model.LoopState, error) {
	controller := l.controller
	controller.status.Totals = l.input.State.Totals
	l.source, l.isFirstFetch = l.input.SourceID(l.job), true
	shouldExit := func() bool { return controller.drainRequested || isHistoryLong(ctx) }
	for {
		if err := workflow.Await(ctx, func() bool { return !controller.paused || shouldExit() }); err != nil {
			return l.getState(), err
		}
		if shouldExit() {
			if err := controller.drainSignals(ctx); err != nil || controller.drainRequested {
				return l.getState(), err
			}
			l.input.State = l.getState()
			return l.input.State, workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, l.input)
		}
		interrupted, err := controller.runInterruptible(ctx, func(workCtx workflow.Context) error {
			err := l.runChain(workCtx)
			if controller.paused && !l.caughtUp {
				refreshBeforePause(ctx)
			}
			return err
		})
		switch {
		case interrupted || hasErrorType(err, model.ErrorTypeBatchLost) || temporal.IsTimeoutError(err):
			l.isFirstFetch, l.caughtUp = true, false
		case err != nil || l.caughtUp && !l.input.Follow:
			return l.getState(), err
		}
	}
}

func (l *batchLoop) getState() model.LoopState {
	return model.LoopState{Paused: l.controller.paused, Checkpoint: l.input.State.Checkpoint, Totals: l.controller.status.Totals}
}

// runChain processes consecutive batches on one worker, and prefetches each while the previous one is written.
func (l *batchLoop) runChain(ctx workflow.Context) error {
	status := &l.controller.status
	status.State = model.StateRunning
	if l.caughtUp {
		status.State = model.StateIdle
	}
	next := l.startFetch(ctx, model.FetchResult{BatchMetadata: model.BatchMetadata{Checkpoint: l.input.State.Checkpoint}})
	for length := 1; next != nil; length++ {
		var batch model.FetchResult
		err := next.Get(ctx, &batch)
		if length == 1 && temporal.IsTimeoutError(err) {
			return model.NonRetryableError(fmt.Sprintf("no node started %s within %v: %s", l.source, l.nodeTimeout, l.nodeTimeoutHint))
		}
		if err != nil {
			return err
		}
		l.isFirstFetch, l.caughtUp, next = false, false, nil
		if !batch.Empty {
			status.State = model.StateRunning
			if !batch.CaughtUp && length < maxChainLength {
				next = l.startFetch(ctx, batch)
			}
			if err := l.processBatch(ctx, batch); err != nil {
				return err
			}
		}
		l.caughtUp, l.input.State.Checkpoint = batch.CaughtUp, cmp.Or(batch.Checkpoint, l.input.State.Checkpoint)
	}
	return nil
}

// startFetch requests the batch after previous. If previous has no queue, any node that serves the source may fetch it.
func (l *batchLoop) startFetch(ctx workflow.Context, previous model.FetchResult) workflow.Future {
	options := l.newStepOptions(ctx, previous.Queue, l.source.String())
	if previous.Range != "" {
		options.Summary += fmt.Sprintf(": after %.250s", previous.Range)
	}
	return startActivity(ctx, options, model.ActivityFetchBatch, model.FetchInput{
		Source: l.source, SourceOptions: l.input.SourceOptions,
		PreviousBatchID: previous.BatchID, Checkpoint: previous.Checkpoint, First: l.isFirstFetch, Wait: l.caughtUp,
	})
}

func (l *batchLoop) processBatch(ctx workflow.Context, batch model.FetchResult) error {
	transformed, err := l.runStep(ctx, batch, model.ActivityTransform, humanize.FormatCount(batch.Records, "record"))
	if err != nil {
		return err
	}
	written, err := l.runStep(ctx, batch, model.ActivityBulkWrite, humanize.FormatCount(transformed.Documents, "document"))
	if err != nil {
		return err
	}
	// These counts are added even if SavePosition fails, because a repeated batch finds its documents up to date.
	status := &l.controller.status
	status.Totals.Add(written)
	saved, err := l.runStep(ctx, batch, model.ActivitySavePosition, fmt.Sprintf("%d written, %d rejected", written.Written, written.Rejected))
	if err != nil {
		return err
	}
	for _, counts := range []model.Counts{{Batches: 1, Records: batch.Records}, transformed, saved} {
		status.Totals.Add(counts)
	}
	status.LastBatch, status.LastProgress = batch.Range, workflow.Now(ctx)
	return nil
}

// runStep runs the activity activityType on a cached batch.
func (l *batchLoop) runStep(ctx workflow.Context, batch model.FetchResult, activityType, detail string) (model.Counts, error) {
	input, summary := model.StepInput{Source: l.source, BatchID: batch.BatchID}, fmt.Sprintf("%s: %s, %.250s", l.source, detail, batch.Range)
	if ctx.Err() == nil && l.prefersLocalSteps(ctx, batch) {
		counts, err := attemptLocalActivity[model.Counts](ctx, localStepTimeout, summary, activityType, input)
		if err == nil {
			return counts, nil
		}
		l.hasLocalStepFailed = true
		if temporal.IsTimeoutError(err) {
			if err := l.waitForTimedOutStep(ctx, batch.Queue, summary, input); err != nil {
				return model.Counts{}, err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return model.Counts{}, err
	}
	options := l.newStepOptions(ctx, batch.Queue, summary)
	options.WaitForCancellation = true
	return executeActivity[model.Counts](ctx, options, activityType, input)
}

// waitForTimedOutStep waits for a local activity that Temporal has abandoned, because its bulk request may still be in
// flight. It ignores the cancellation of ctx, so that a pause is not confirmed before that request has ended.
func (l *batchLoop) waitForTimedOutStep(ctx workflow.Context, workerQueue, summary string, input model.StepInput) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return startActivity(ctx, l.newStepOptions(ctx, workerQueue, summary), model.ActivityWaitForStep, input).Get(ctx, nil)
}

// prefersLocalSteps reports whether batch is a small one of a loop that has caught up. Regular activities would then cost
// Temporal more than the batch costs the cluster.
func (l *batchLoop) prefersLocalSteps(ctx workflow.Context, batch model.FetchResult) bool {
	isSmall := l.input.Follow && batch.CaughtUp && batch.Records <= maxLocalRecords
	return isSmall && !l.hasLocalStepFailed && workflow.GetVersion(ctx, localStepsChangeID, workflow.DefaultVersion, 1) == 1
}

// newStepOptions retries a step until it succeeds or its batch is lost.
// Timeouts on workerQueue are not retried, because no other worker polls it.
func (l *batchLoop) newStepOptions(ctx workflow.Context, workerQueue, summary string) workflow.ActivityOptions {
	options := newActivityOptions(cmp.Or(workerQueue, getPrefix(ctx).SourceQueue(l.source)), summary)
	nonRetryable := []string{model.ErrorTypeBatchLost}
	if !l.input.Follow {
		// With Follow, the step is retried instead: the loop is reported as stalled, and continues when the cause is fixed.
		nonRetryable = append(nonRetryable, model.ErrorTypeNonRetryable)
	}
	options.ScheduleToStartTimeout = l.nodeTimeout
	if workerQueue != "" {
		options.ScheduleToStartTimeout = workerTimeout
		nonRetryable = append(nonRetryable, "TemporalTimeout:Heartbeat")
	}
	options.RetryPolicy.NonRetryableErrorTypes = nonRetryable
	return options
}

// refreshBeforePause prevents documents that were written before a pause from becoming searchable after it.
func refreshBeforePause(ctx workflow.Context) {
	options := newActivityOptions(workflowQueue, "refresh the indices before pausing")
	options.ScheduleToCloseTimeout = pauseRefreshTimeout
	_ = startActivity(ctx, options, model.ActivityRefresh).Get(ctx, nil) // The cluster's periodic refresh is the fallback.
}
