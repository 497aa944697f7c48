package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// notStartedNote distinguishes a Schedule that was created paused from one that an operator paused.
	// Existing Schedules are compared with this text, so it must not change.
	notStartedNote = "Created paused by `tidemark worker`. `tidemark run` or `tidemark resume` starts it."
	pausedNote     = "Paused by an operator."
	// catchUpWindow skips the runs that were missed during a Temporal outage. The next run does their work.
	catchUpWindow = time.Minute
)

// verifyCron starts the daily verification, in UTC.
const verifyCron = "17 3 * * *"

// scheduledWorkflows has the workflow type and the input that each Schedule starts.
var scheduledWorkflows = map[model.Job]struct {
	name  string
	input any
}{
	model.JobArchive: {model.WorkflowArchive, model.ArchiveInput{}},
	model.JobSync:    {model.WorkflowSync, model.SyncInput{}},
	// Consecutive runs overlap by a day, so one missed run leaves no record unverified.
	model.JobVerify: {model.WorkflowVerify, model.VerifyInput{LastDays: 2}},
}

// ListSchedules returns the cron expression of each enabled job that has a Schedule.
func ListSchedules(settings *config.Config) map[model.Job]string {
	schedules := map[model.Job]string{}
	if settings.ImporterEnabled {
		schedules[model.JobVerify] = verifyCron
	}
	if settings.ArchiverEnabled {
		schedules[model.JobArchive] = settings.Archiver.Cron
	}
	if settings.OSDU.IsConfigured() {
		schedules[model.JobSync] = settings.OSDU.Cron
	}
	return schedules
}

// EnsureSchedule creates the Schedule of a job that ListSchedules returns, or updates its cron expression.
// A new Schedule is paused unless start is set. A Schedule that an operator paused stays paused, even if Temporal has lost it.
func (c Client) EnsureSchedule(ctx context.Context, job model.Job, cron string, start bool) error {
	id := c.Prefix.JobID(job)
	wasPaused, err := c.State.IsPaused(ctx, model.SourceID{Job: job})
	if err != nil {
		return err
	}
	spec := client.ScheduleSpec{CronExpressions: []string{cron}}
	options := client.ScheduleOptions{
		ID: id, Spec: spec, CatchupWindow: catchUpWindow, Paused: wasPaused || !start,
		Action: &client.ScheduleWorkflowAction{
			ID: id + "-scheduled", Workflow: scheduledWorkflows[job].name, Args: []any{scheduledWorkflows[job].input}, TaskQueue: string(c.Prefix),
		},
	}
	if wasPaused {
		options.Note = pausedNote
	} else if !start {
		options.Note = notStartedNote
	}
	_, err = c.Temporal.ScheduleClient().Create(ctx, options)
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		err = c.getSchedule(ctx, job).Update(ctx, client.ScheduleUpdateOptions{
			DoUpdate: func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
				schedule := input.Description.Schedule
				schedule.Spec = &spec
				if start && schedule.State.Note == notStartedNote {
					schedule.State.Paused, schedule.State.Note = options.Paused, options.Note
				}
				return &client.ScheduleUpdate{Schedule: &schedule}, nil
			},
		})
	}
	if err != nil {
		return fmt.Errorf("create or update Schedule %s: %w", id, err)
	}
	return nil
}

// SaveSchedulePause copies a Schedule's pause state to the cluster, because Temporal's own tools can change it.
// If there is no Schedule, the error satisfies IsNotFound.
func (c Client) SaveSchedulePause(ctx context.Context, job model.Job) error {
	description, err := c.DescribeSchedule(ctx, job)
	if err != nil || description.Schedule.State.Note == notStartedNote {
		return err
	}
	return c.saveSchedulePause(ctx, job, description.Schedule.State.Paused)
}

func (c Client) saveSchedulePause(ctx context.Context, job model.Job, paused bool) error {
	source := model.SourceID{Job: job}
	wasPaused, err := c.State.IsPaused(ctx, source)
	if err != nil || wasPaused == paused {
		return err
	}
	return c.State.SavePause(ctx, model.PauseState{Source: source, Paused: paused})
}

// DescribeSchedule describes a job's Schedule. If there is none, the error satisfies IsNotFound.
func (c Client) DescribeSchedule(ctx context.Context, job model.Job) (*client.ScheduleDescription, error) {
	return c.getSchedule(ctx, job).Describe(ctx)
}

func (c Client) setSchedulePaused(ctx context.Context, job model.Job, paused bool) error {
	if paused {
		return c.getSchedule(ctx, job).Pause(ctx, client.SchedulePauseOptions{Note: pausedNote})
	}
	return c.getSchedule(ctx, job).Unpause(ctx, client.ScheduleUnpauseOptions{Note: "Resumed by an operator."})
}

func (c Client) getSchedule(ctx context.Context, job model.Job) client.ScheduleHandle {
	return c.Temporal.ScheduleClient().GetHandle(ctx, c.Prefix.JobID(job))
}
