package jobs

import (
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/model"
)

// StartBulkAction starts the workflow of the stored bulk action actionID, unless it is already running.
func (c Client) StartBulkAction(ctx context.Context, actionID string) error {
	_, err := c.startIfAbsent(ctx, c.Prefix.BulkActionWorkflowID(actionID), model.WorkflowBulkAction, model.BulkActionInput{ActionID: actionID})
	return err
}

// SetBulkActionPaused is SetPaused for a bulk action. It returns ErrNotRunning if the action has no open workflow.
func (c Client) SetBulkActionPaused(ctx context.Context, actionID string, paused bool) error {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	id, signal := c.Prefix.BulkActionWorkflowID(actionID), selectSignal(paused)
	err := c.Temporal.SignalWorkflow(ctx, id, "", signal, nil)
	if IsNotFound(err) {
		return fmt.Errorf("%w under workflow ID %s", ErrNotRunning, id)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", signal, id, err)
	}
	return c.waitForPauseState(ctx, id, paused)
}

// CancelBulkAction returns once the workflow of actionID is closed, or does not exist.
func (c Client) CancelBulkAction(ctx context.Context, actionID string) error {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	id := c.Prefix.BulkActionWorkflowID(actionID)
	if err := c.Temporal.CancelWorkflow(ctx, id, ""); err != nil && !IsNotFound(err) {
		return fmt.Errorf("cancel %s: %w", id, err)
	}
	_ = c.WaitForResult(ctx, id, nil) // The expected result is a cancellation error.
	return ctx.Err()
}
