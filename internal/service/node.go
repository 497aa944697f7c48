package service

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/server"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/status/metrics"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	importRestartInterval = 2 * time.Second
	backfillCheckInterval = 30 * time.Second
	// scheduleCheckInterval bounds the time until a Schedule is recreated after Temporal has lost its database,
	// and until a pause from Temporal's own tools is stored.
	scheduleCheckInterval = 3 * time.Second
	// pauseCopyTimeout bounds one attempt to copy the import's pause states to the cluster.
	pauseCopyTimeout = time.Minute
	// reportMaxAge is how long a status report is cached for scrapes and pages.
	reportMaxAge = 3 * time.Second
)

// Node is a long-running process: it serves HTTP, and keeps the import and the Schedules running.
type Node struct {
	Server *server.Server

	deps       *Dependencies
	exporter   *metrics.Exporter
	connection Connection
}

// ListEnabledJobs returns the jobs that a node with these settings serves.
func ListEnabledJobs(settings *config.Config) []model.Job {
	enabled := []model.Job{model.JobMigrate, model.JobErase}
	if settings.ImporterEnabled {
		enabled = append(enabled, model.JobImport, model.JobVerify)
	}
	if settings.ArchiverEnabled {
		enabled = append(enabled, model.JobArchive)
	}
	if settings.WebappEnabled {
		enabled = append(enabled, model.JobOperations)
	}
	if settings.OSDU.IsConfigured() {
		enabled = append(enabled, model.JobSync)
	}
	if settings.ImporterEnabled || settings.OSDU.IsConfigured() {
		enabled = append(enabled, model.JobRetry)
	}
	return enabled
}

// NewStatusReader returns a reader of the installation's status. connection may have failed.
func NewStatusReader(deps *Dependencies, connection Connection) *status.Reader {
	return &status.Reader{
		Config: deps.Config, Store: deps.Store, Archiver: deps.Archiver, Source: deps.Source, Identity: deps.Identity, Ignite: deps.Ignite,
		Jobs: connection.Jobs, Temporal: status.Service{Address: connection.Address},
	}
}

// Start makes the node ready, and supervises its jobs in the background until ctx is done. A worker must be running.
// Unless startJobs is set, no workflow is started and new Schedules are paused.
func (n *Node) Start(ctx context.Context, connection Connection, startJobs bool) error {
	n.connection = connection
	reports := &status.Cache{ReadReport: NewStatusReader(n.deps, connection).ReadReport, MaxAge: reportMaxAge}
	n.exporter.RegisterStatus(reports)
	if startJobs {
		if err := n.migrateIfNeeded(ctx); err != nil {
			return err
		}
		go n.superviseBackfill(ctx)
	}
	n.deps.isNodeStarted.Store(true)
	// The worker could not register before the first migration. It reports a persistent error itself.
	_ = n.deps.Identity.Register(ctx, ListEnabledJobs(n.deps.Config))
	go n.saveImportPauses(ctx)
	for job, cron := range jobs.ListSchedules(n.deps.Config) {
		if err := connection.Jobs.EnsureSchedule(ctx, job, cron, startJobs); err != nil {
			return err
		}
		go n.superviseSchedule(ctx, job, cron, startJobs)
	}
	if startJobs && n.deps.Config.ImporterEnabled {
		go n.superviseImport(ctx)
	}
	if err := n.mountRoutes(ctx, reports); err != nil {
		return err
	}
	n.deps.Log.Info("started", "url", n.Server.URL, "taskQueue", connection.Jobs.Prefix, "jobs", ListEnabledJobs(n.deps.Config),
		"temporal", connection.Address, "temporalUI", connection.UIURL)
	return nil
}

// migrateIfNeeded does not wait for a Migrate workflow that is only copying from Tasklist.
func (n *Node) migrateIfNeeded(ctx context.Context) error {
	plan, err := n.deps.Store.Schema.Plan(ctx)
	if err != nil || plan.IsCurrent() {
		return err
	}
	n.deps.Log.Info("migrating the schema", "from", plan.StoredVersion, "to", plan.TargetVersion)
	_, err = n.connection.Jobs.RunMigrate(ctx, model.MigrateInput{})
	return err
}

// superviseBackfill keeps the backfill running until it is complete. The workflow that Migrate started is lost with the
// temporary Temporal server of `tidemark migrate`.
func (n *Node) superviseBackfill(ctx context.Context) {
	_ = concurrency.Poll(ctx, backfillCheckInterval, func() (bool, error) { // The only error is ctx.Err().
		state, err := n.deps.Store.State.LoadBackfill(ctx)
		if state.IsPending {
			_, err = n.connection.Jobs.StartBackfill(ctx)
		}
		if err != nil && ctx.Err() == nil {
			n.deps.Log.Warn("cannot check the backfill of variable search terms", "error", err)
		}
		return err == nil && !state.IsPending, nil
	})
}

// superviseImport starts the import, and restarts it whenever it closes, unless an operator stopped it.
func (n *Node) superviseImport(ctx context.Context) {
	client := n.connection.Jobs
	id := client.Prefix.JobID(model.JobImport)
	_ = concurrency.Poll(ctx, importRestartInterval, func() (bool, error) { // The only error is ctx.Err().
		_, err := client.StartImport(ctx, model.ImportInput{})
		if err == nil {
			err = client.WaitForResult(ctx, id, nil)
		}
		if err == nil || ctx.Err() != nil {
			return false, nil
		}
		if (temporal.IsCanceledError(err) || temporal.IsTerminatedError(err)) && !client.GetLatestImportInput(ctx).UntilCaughtUp {
			n.deps.Log.Warn("an operator has stopped the import: start the workflow Import, or restart this service", "workflow", id)
			return true, nil
		}
		n.deps.Log.Warn("restarting the import", "reason", jobs.DescribeFailure(err))
		return false, nil
	})
}

// saveImportPauses stores the pauses that an earlier release kept only in Temporal. It retries until it succeeds.
func (n *Node) saveImportPauses(ctx context.Context) {
	_ = concurrency.Poll(ctx, importRestartInterval, func() (bool, error) { // The only error is ctx.Err().
		attemptCtx, cancel := context.WithTimeout(ctx, pauseCopyTimeout)
		defer cancel()
		err := n.connection.Jobs.SaveImportPauses(attemptCtx)
		if err != nil && !store.IsIndexMissing(err) && ctx.Err() == nil {
			n.deps.Log.Warn("cannot store the import's pause state", "error", err)
		}
		return err == nil, nil
	})
}

// checkSchedule stores the pause state of a job's Schedule, or recreates the Schedule if it is missing.
func (n *Node) checkSchedule(ctx context.Context, job model.Job, cron string, start bool) error {
	err := n.connection.Jobs.SaveSchedulePause(ctx, job)
	if jobs.IsNotFound(err) {
		err = n.connection.Jobs.EnsureSchedule(ctx, job, cron, start)
	}
	if job == model.JobArchive {
		n.deps.canArchiveDirectly.Store(start && err == nil)
	}
	return err
}

// superviseSchedule repeats checkSchedule. It logs only the first of consecutive failures.
func (n *Node) superviseSchedule(ctx context.Context, job model.Job, cron string, start bool) {
	isFailing := false
	check := func() {
		err := n.checkSchedule(ctx, job, cron, start)
		if err != nil && !isFailing && ctx.Err() == nil {
			n.deps.Log.Warn("cannot check the Schedule", "job", job, "error", err)
		}
		isFailing = err != nil
	}
	check()
	concurrency.Repeat(ctx, scheduleCheckInterval, check)
}
