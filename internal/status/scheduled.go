package status

import (
	"context"
	"errors"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/model"
)

func (b *reportBuilder) readArchive(ctx context.Context) {
	if !b.usesZeebe() {
		return
	}
	report := &Archive{}
	runConcurrently(ctx,
		func(ctx context.Context) { report.ScheduledJob = b.readScheduledJob(ctx, model.JobArchive) },
		func(ctx context.Context) {
			b.queryService(ctx, &b.report.Target, func(ctx context.Context) error { return b.readArchiveBacklog(ctx, report) })
		})
	b.report.Archive = report
}

func (b *reportBuilder) readArchiveBacklog(ctx context.Context, report *Archive) error {
	partitions, err := b.reader.Store.Cursors.ListPartitions(ctx)
	if err != nil {
		return err
	}
	if report.Locks, err = archiver.ListLocks(ctx, b.reader.Store); err != nil {
		return err
	}
	backlog, err := b.reader.Archiver.GetBacklog(ctx, partitions...)
	if permanent, isPermanent := errors.AsType[model.NonRetryableError](err); isPermanent {
		b.addProblem(ProblemStalled, "%s", permanent)
		return nil
	}
	if err == nil {
		report.Backlog = &ArchiveBacklog{Instances: backlog.InstanceCount, Seconds: int64(backlog.Age.Seconds())}
	}
	return err
}

func (b *reportBuilder) readSync(ctx context.Context) {
	report := &Sync{}
	runConcurrently(ctx,
		func(ctx context.Context) { report.ScheduledJob = b.readScheduledJob(ctx, model.JobSync) },
		func(ctx context.Context) {
			b.queryService(ctx, &b.report.Target, func(ctx context.Context) (err error) {
				report.Layers, err = layersync.ReadStates(ctx, b.reader.Store, b.reader.Config.OSDU.Kinds)
				return err
			})
			report.IgniteTables = b.readIgniteTables(ctx, report.Layers)
		})
	if b.reader.Config.OSDU.IsConfigured() || report.Schedule != nil {
		b.report.Sync = report
	}
}

func (b *reportBuilder) readVerify(ctx context.Context) {
	if job := b.readScheduledJob(ctx, model.JobVerify); b.usesZeebe() || job.Schedule != nil {
		b.report.Verify = &Verify{ScheduledJob: job}
	}
}

func (b *reportBuilder) readScheduledJob(ctx context.Context, job model.Job) ScheduledJob {
	run := b.describeWorkflow(ctx, b.reader.Jobs.Prefix.JobID(job))
	scheduled := ScheduledJob{JobState: b.getStateWithChildren(ctx, run), LastRun: run.closeTime}
	var starting string
	if b.reader.Jobs.Temporal != nil {
		isKnown := b.queryService(ctx, &b.report.Temporal, func(ctx context.Context) (err error) {
			scheduled.Schedule, starting, err = b.describeSchedule(ctx, job)
			return err
		})
		if _, isEnabled := jobs.ListSchedules(b.reader.Config)[job]; !isKnown {
			scheduled.JobState = JobState{State: StateUnknown}
		} else if isEnabled && scheduled.Schedule == nil {
			b.addProblem(ProblemScheduleMissing, "the Schedule %s does not exist, so no %s is started: start `tidemark run`, which creates it", b.reader.Jobs.Prefix.JobID(job), job)
		}
	}
	if scheduled.State == model.StateStopped && scheduled.Schedule != nil {
		scheduled.State = model.StateIdle
		if scheduled.Schedule.Paused {
			scheduled.State = model.StatePaused
		} else if starting != "" {
			// The Schedule's own workflow starts the job's, which requires a worker.
			if starter := b.describeWorkflow(ctx, starting); starter.State == model.StateStalled {
				scheduled.JobState = starter.JobState
			}
		}
	}
	if scheduled.State == model.StateStalled {
		b.addProblem(ProblemStalled, "the %s is stalled: %s", job, scheduled.LastError)
	}
	return scheduled
}

// describeSchedule also returns the id of the Schedule's run in progress, if there is one.
func (b *reportBuilder) describeSchedule(ctx context.Context, job model.Job) (schedule *Schedule, running string, err error) {
	description, err := b.reader.Jobs.DescribeSchedule(ctx, job)
	if jobs.IsNotFound(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	schedule = &Schedule{Paused: description.Schedule.State.Paused, Note: description.Schedule.State.Note}
	if next := description.Info.NextActionTimes; len(next) > 0 && !schedule.Paused {
		schedule.NextRun = next[0].UTC()
	}
	if runs := description.Info.RunningWorkflows; len(runs) > 0 {
		running = runs[0].WorkflowID
	}
	return schedule, running, nil
}
