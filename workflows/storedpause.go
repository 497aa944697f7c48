package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

const (
	storedPauseChangeID = "stored-pause"
	// pauseSaveTimeout prevents an unavailable cluster from delaying the confirmation of a pause, or a cancellation.
	pauseSaveTimeout = 5 * time.Second
)

// storedPause copies a workflow's pause state to the cluster, where it outlasts the workflow and Temporal's database.
// The zero value stores nothing.
type storedPause struct {
	source model.SourceID
	// isEarlierRun is set if the run was started by a release that did not store pauses.
	isEarlierRun bool
	// unsaved is the latest state until it is stored. isDelayed is set once that has taken pauseSaveTimeout.
	unsaved   *model.PauseState
	isDelayed bool
}

// restorePause pauses the workflow if the cluster holds a pause of source, and stores every later change.
// Call it before the workflow first blocks, and call waitUntilSaved before the workflow returns.
func (p *pauseController) restorePause(ctx workflow.Context, source model.SourceID) error {
	p.stored.source = source
	p.stored.isEarlierRun = workflow.GetVersion(ctx, storedPauseChangeID, workflow.DefaultVersion, 1) == workflow.DefaultVersion
	if p.stored.isEarlierRun || workflow.GetInfo(ctx).ContinuedExecutionRunID != "" && !p.paused {
		return nil
	}
	isStored, err := executeActivity[bool](ctx, newActivityOptions(workflowQueue, "load the pause state"), model.ActivityLoadPause, source)
	switch {
	case err != nil || p.signalCount > 0:
	case isStored:
		p.paused = true
	case p.paused:
		p.savePause(ctx)
	}
	return err
}

// savePause stores the current state in the background, so that a pause takes effect while the cluster is unavailable.
func (p *pauseController) savePause(ctx workflow.Context) {
	stored := &p.stored
	if stored.source.Job == "" {
		return
	}
	// A change ID's version is fixed for the whole run, so each signal of an earlier run needs its own.
	changeID := fmt.Sprintf("%s-%d", storedPauseChangeID, p.signalCount)
	if stored.isEarlierRun && workflow.GetVersion(ctx, changeID, workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return
	}
	isSaving := stored.unsaved != nil
	stored.unsaved = &model.PauseState{Source: stored.source, Paused: p.paused, ChangedAt: workflow.Now(ctx).UTC()}
	if !isSaving {
		saveCtx, _ := workflow.NewDisconnectedContext(ctx)
		workflow.Go(saveCtx, stored.saveLatestState)
	}
}

func (s *storedPause) saveLatestState(ctx workflow.Context) {
	for s.unsaved != nil {
		state, options := s.unsaved, newActivityOptions(workflowQueue, "save the pause state")
		options.RetryPolicy.NonRetryableErrorTypes = nil
		if !s.isDelayed {
			options.ScheduleToCloseTimeout = pauseSaveTimeout
		}
		err := startActivity(ctx, options, model.ActivitySavePause, state).Get(ctx, nil)
		s.isDelayed = err != nil
		if err == nil && s.unsaved == state {
			s.unsaved = nil
		}
	}
}

// isSaving reports whether a state is unsaved, but not for longer than pauseSaveTimeout.
func (s *storedPause) isSaving() bool { return s.unsaved != nil && !s.isDelayed }

// waitUntilSaved also waits in a cancelled workflow, for at most pauseSaveTimeout per state.
func (s *storedPause) waitUntilSaved(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return !s.isSaving() }) // ctx cannot be cancelled.
}
