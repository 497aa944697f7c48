package activities

import (
	"context"
	"encoding/json/jsontext"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const schemaPollInterval = 500 * time.Millisecond

// Common implements the activities that every worker serves, regardless of its jobs.
type Common struct {
	Store      *store.Store
	Operations operations.Repository
	Jobs       jobs.Client
}

// Definitions returns the activities of c.
func (c *Common) Definitions() Definitions {
	return Definitions{
		model.ActivityRefresh:                {c.Store.Refresh, ReadHeartbeatInterval},
		model.ActivityListImportedPartitions: {c.Store.Cursors.RefreshAndListPartitions, ReadHeartbeatInterval},
		model.ActivityRecordRun:              {c.recordRun, ReadHeartbeatInterval},
		model.ActivityLoadPause:              {c.Store.State.IsPaused, ReadHeartbeatInterval},
		model.ActivitySavePause:              {c.Store.State.SavePause, ReadHeartbeatInterval},
		model.ActivityWaitForWorkflow:        {c.waitForWorkflow, ReadHeartbeatInterval},
		model.ActivityPlanMigration:          {c.Store.Schema.Plan, ReadHeartbeatInterval},
		model.ActivityApplyMigrationStep:     {c.applyMigrationStep, WriteHeartbeatInterval},
		model.ActivityRepairSchema:           {c.Store.Schema.Repair, WriteHeartbeatInterval},
		model.ActivityWaitForSchema:          {c.waitForSchema, ReadHeartbeatInterval},
		model.ActivityAbortOperation:         {c.abortOperation, ReadHeartbeatInterval},
	}
}

// waitForWorkflow returns the result or the failure of another workflow.
func (c *Common) waitForWorkflow(ctx context.Context, workflowID string) (jsontext.Value, error) {
	result := jsontext.Value("{}")
	if err := c.Jobs.WaitForResult(ctx, workflowID, &result); err != nil {
		return nil, temporal.NewNonRetryableApplicationError(jobs.DescribeFailure(err), model.ErrorTypeJobFailed, nil, result)
	}
	return result, nil
}

func (c *Common) applyMigrationStep(ctx context.Context, step model.MigrationStep) (model.MigrationStep, error) {
	return c.Store.Schema.ApplyStep(ctx, step.Number)
}

// waitForSchema waits until the schema is current or no migration is running, and reports whether it is current.
func (c *Common) waitForSchema(ctx context.Context) (bool, error) {
	var plan model.MigrationPlan
	err := concurrency.Poll(ctx, schemaPollInterval, func() (bool, error) {
		running, err := c.Jobs.IsRunning(ctx, c.Jobs.Prefix.JobID(model.JobMigrate))
		if err == nil {
			plan, err = c.Store.Schema.Plan(ctx)
		}
		return plan.IsCurrent() || !running, err
	})
	return plan.IsCurrent(), err
}

// abortOperation ends an operation whose outcome could not be determined, so that its instance can be archived.
func (c *Common) abortOperation(ctx context.Context, input model.OperationInput) (model.OperationResult, error) {
	return c.Operations.Abort(ctx, input.OperationID)
}

// recordRun writes nothing unless the indices are Tidemark's. Only Migrate and Backup run before that has been checked.
func (c *Common) recordRun(ctx context.Context, event model.RunEvent) error {
	if event.Run.Job == model.JobMigrate || event.Run.Job == model.JobBackup {
		if plan, err := c.Store.Schema.Plan(ctx); err != nil || plan.StoredVersion == 0 {
			return err
		}
	}
	return c.Store.State.SaveRunEvent(ctx, event)
}
