package jobs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// pauseTimeout exceeds the heartbeat timeout of a dead worker's activity.
	pauseTimeout = 30 * time.Second
	// pauseSaveTimeout prevents an unavailable cluster from delaying the pause of a Schedule.
	pauseSaveTimeout     = 5 * time.Second
	maxConcurrentQueries = 8
	pausePollInterval    = 50 * time.Millisecond
)

// ErrNotRunning means that there is neither a workflow nor a Schedule to pause or resume.
var ErrNotRunning = errors.New("nothing is running")

var errPausing = errors.New("the import is handling a signal")

// SetPaused pauses or resumes a job and its Schedule, or one partition or layer of the job.
// It returns when the change has taken effect: after a pause, no write is in flight.
func (c Client) SetPaused(ctx context.Context, target model.SourceID, paused bool) error {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	id, signal := c.Prefix.SourceWorkflowID(target), selectSignal(paused)
	hasSchedule := false
	if target == (model.SourceID{Job: target.Job}) && target.Job != model.JobImport {
		err := c.setSchedulePaused(ctx, target.Job, paused)
		if err != nil && !IsNotFound(err) {
			return fmt.Errorf("%s Schedule %s: %w", signal, id, err)
		}
		hasSchedule = err == nil
	}
	if hasSchedule {
		defer func() {
			ctx, cancel := context.WithTimeout(ctx, pauseSaveTimeout)
			defer cancel()
			_ = c.saveSchedulePause(ctx, target.Job, paused) // The nodes repeat this until it succeeds.
		}()
	}
	err := c.Temporal.SignalWorkflow(ctx, id, "", signal, nil)
	switch {
	case IsNotFound(err) && hasSchedule:
		return nil
	case IsNotFound(err):
		if !paused {
			if cleared, err := c.clearStoredPause(ctx, target); cleared || err != nil {
				return err
			}
		}
		return fmt.Errorf("%w under workflow ID %s", ErrNotRunning, id)
	case err != nil:
		return fmt.Errorf("%s %s: %w", signal, id, err)
	}
	if err := c.waitForPauseState(ctx, id, paused); err != nil {
		return fmt.Errorf("the %s signal is recorded and the next worker will apply it first, but no worker has confirmed it: %w", signal, err)
	}
	return nil
}

func selectSignal(paused bool) string {
	if paused {
		return model.SignalPause
	}
	return model.SignalResume
}

// clearStoredPause resumes a target that has neither a workflow nor a Schedule, and reports whether it was paused.
func (c Client) clearStoredPause(ctx context.Context, target model.SourceID) (cleared bool, err error) {
	if target.Job != model.JobImport && target != (model.SourceID{Job: target.Job}) {
		return false, nil
	}
	found, resumed, err := c.State.FindPause(ctx, target)
	if !found || err != nil {
		return false, err
	}
	if target.Job != model.JobImport && target.Job != model.JobBackfill {
		resumed.ChangedAt = time.Time{} // A Schedule's states have no time.
	}
	return true, c.State.SavePause(ctx, resumed)
}

// SaveImportPauses copies the pause states of a running import to the cluster, unless the import's state is stored.
// The workflows store every change themselves, but not a pause that they received under an earlier release.
func (c Client) SaveImportPauses(ctx context.Context) error {
	job := model.SourceID{Job: model.JobImport}
	pauses, err := c.State.LoadPauses(ctx, job.Job)
	if len(pauses) > 0 || err != nil {
		return err
	}
	id := c.Prefix.JobID(job.Job)
	parent, err := c.QueryStatus(ctx, id)
	if err != nil || parent.State == model.StateStopped {
		return err
	}
	if parent.State == model.StatePausing {
		return errPausing
	}
	err = concurrency.ForEach(len(parent.Children), maxConcurrentQueries, func(i int) error {
		partition, err := strconv.Atoi(strings.TrimPrefix(parent.Children[i], id+"-"))
		if err != nil {
			return fmt.Errorf("workflow %s has the child %s, which is not a partition", id, parent.Children[i])
		}
		child, err := c.QueryStatus(ctx, parent.Children[i])
		switch {
		case err != nil || child.State == model.StateStopped:
			return err
		case child.State == model.StatePausing:
			return errPausing
		}
		if isPaused := child.State == model.StatePaused; isPaused != (parent.State == model.StatePaused) {
			return c.State.SavePauseIfAbsent(ctx, model.SourceID{Job: job.Job, Partition: partition}, isPaused)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.State.SavePauseIfAbsent(ctx, job, parent.State == model.StatePaused)
}

// waitForPauseState waits until a workflow and its descendants have reached the given state or have closed.
func (c Client) waitForPauseState(ctx context.Context, workflowID string, paused bool) error {
	return concurrency.Poll(ctx, pausePollInterval, func() (bool, error) {
		status, err := c.QueryStatus(ctx, workflowID)
		if err != nil || status.State == model.StateStopped {
			return true, err
		}
		if status.State == model.StatePausing || (status.State == model.StatePaused) != paused {
			return false, nil
		}
		for _, childID := range status.Children {
			if err := c.waitForPauseState(ctx, childID, paused); err != nil {
				return true, err
			}
		}
		return true, nil
	})
}
