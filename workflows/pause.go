package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// pauseController handles a workflow's signals and status query, and forwards pause and resume to its children.
type pauseController struct {
	paused, drainRequested bool
	// canDrain is set if a parent restarts this workflow. Any other workflow would report unfinished work as complete.
	canDrain bool
	stored   storedPause
	// signalCount counts the pause and resume signals that this run has received.
	signalCount int
	// status is the result of the status query, except for its state during a pause.
	status model.JobStatus

	signals workflow.ReceiveChannel
	// forwarding is set while a signal is being delivered to the children.
	forwarding bool
	// startingChildCount counts the children that are requested but cannot receive signals yet.
	startingChildCount int
	// cancelWork is set while runInterruptible is running.
	cancelWork workflow.CancelFunc
}

func newPauseController(ctx workflow.Context, paused bool) (*pauseController, error) {
	p := &pauseController{paused: paused, status: model.JobStatus{State: model.StateRunning}}
	p.signals = workflow.GetSignalChannelWithOptions(ctx, orderedSignalChannel, workflow.SignalChannelOptions{Description: "Internal. Sending it has no effect."})
	// These channels are never read. Requesting them lists the signals in Temporal's UI.
	workflow.GetSignalChannelWithOptions(ctx, model.SignalPause, workflow.SignalChannelOptions{Description: "Stop writing. No payload."})
	workflow.GetSignalChannelWithOptions(ctx, model.SignalResume, workflow.SignalChannelOptions{Description: "Resume writing. No payload."})
	workflow.Go(ctx, p.receiveSignals)
	return p, workflow.SetQueryHandler(ctx, model.QueryStatus, p.getStatus)
}

func (p *pauseController) getStatus() (model.JobStatus, error) {
	status := p.status
	if p.signals.Len() > 0 || p.stored.isSaving() || p.paused && (p.forwarding || p.cancelWork != nil) {
		status.State = model.StatePausing
	} else if p.paused {
		status.State = model.StatePaused
	}
	return status, nil
}

func (p *pauseController) receiveSignals(ctx workflow.Context) {
	for {
		var signal string
		p.signals.Receive(ctx, &signal)
		switch {
		case signal != model.SignalDrain:
			p.paused = signal == model.SignalPause
			p.signalCount++
			p.savePause(ctx)
		case p.canDrain:
			p.drainRequested = true
		default:
			continue
		}
		if p.cancelWork != nil && signal != model.SignalResume {
			p.cancelWork()
		}
		if signal != model.SignalDrain {
			p.forwardSignal(ctx, signal)
		}
	}
}

// forwardSignal returns when every child has received signal, because Temporal may reorder concurrent signals.
func (p *pauseController) forwardSignal(ctx workflow.Context, signal string) {
	p.forwarding = true
	defer func() { p.forwarding = false }()
	if err := workflow.Await(ctx, func() bool { return p.startingChildCount == 0 }); err != nil {
		return
	}
	var deliveries []workflow.Future
	for _, childID := range p.status.Children {
		deliveries = append(deliveries, workflow.SignalExternalWorkflow(ctx, childID, "", signal, nil))
	}
	for _, delivery := range deliveries {
		_ = delivery.Get(ctx, nil) // A closed child needs no signal.
	}
}

// drainSignals waits until no signal is unread, unsaved or being forwarded. Continue-as-new would lose such a signal.
func (p *pauseController) drainSignals(ctx workflow.Context) error {
	return workflow.Await(ctx, func() bool { return p.signals.Len() == 0 && !p.forwarding && p.stored.unsaved == nil })
}

func (p *pauseController) waitUntilResumed(ctx workflow.Context) error {
	return workflow.Await(ctx, func() bool { return !p.paused })
}

// runInterruptible runs work with a context that a pause or drain signal cancels, and reports whether that happened.
// The status query reports model.StatePaused only after work has returned.
func (p *pauseController) runInterruptible(ctx workflow.Context, work func(workflow.Context) error) (interrupted bool, err error) {
	workCtx, cancel := workflow.WithCancel(ctx)
	p.cancelWork = cancel
	err = work(workCtx)
	// Temporal does not retry an activity that fails during its cancellation, so any error may be caused by the signal.
	interrupted = err != nil && ctx.Err() == nil && workCtx.Err() != nil
	p.cancelWork = nil
	cancel()
	if interrupted {
		return true, nil
	}
	return false, err
}

// executeWrite runs an activity that must not run during a pause, and repeats it after a pause has interrupted it.
// It decodes the result into out unless out is nil.
func (p *pauseController) executeWrite(ctx workflow.Context, options workflow.ActivityOptions, out any, activityType string, arguments ...any) error {
	options.WaitForCancellation = true
	for {
		if err := p.waitUntilResumed(ctx); err != nil {
			return err
		}
		interrupted, err := p.runInterruptible(ctx, func(workCtx workflow.Context) error {
			return startActivity(workCtx, options, activityType, arguments...).Get(ctx, out)
		})
		if !interrupted {
			return err
		}
	}
}

// runChild runs a child workflow to completion and forwards signals to it. Cancelling or terminating the parent stops it.
func (p *pauseController) runChild(ctx workflow.Context, workflowID, workflowType string, input, out any) error {
	options := workflow.ChildWorkflowOptions{WorkflowID: workflowID, WaitForCancellation: true}
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), workflowType, input)
	p.startingChildCount++
	err := child.GetChildWorkflowExecution().Get(ctx, nil)
	p.startingChildCount--
	if err != nil {
		return err
	}
	unregister := p.registerChild(workflowID)
	defer unregister()
	return child.Get(ctx, out)
}

// registerChild forwards signals to workflowID until unregister is called.
func (p *pauseController) registerChild(workflowID string) (unregister func()) {
	p.status.Children = append(p.status.Children, workflowID)
	return func() {
		p.status.Children = slices.DeleteFunc(slices.Clone(p.status.Children), func(id string) bool { return id == workflowID })
	}
}
