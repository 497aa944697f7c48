package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// Migrate applies the pending schema steps, adds missing parts of the current schema, and then copies the Tasklist
// or Tidemark installation input.From. If a run is in progress, a start with input.From waits for it to close, and any other start
// waits only until the schema is current.
func Migrate(ctx workflow.Context, input model.MigrateInput) (result model.MigrateResult, err error) {
	if input.DryRun {
		if err := validateDryRunID(ctx, model.JobMigrate); err != nil {
			return result, err
		}
		result.MigrationPlan, err = planMigration(ctx)
		if err == nil && input.From != "" {
			result.TasklistCopy, err = countTasklistDocuments(ctx, input.From)
		}
		return result, err
	}
	if input.From == "" && !isSingleton(ctx, model.JobMigrate) {
		controller, err := newPauseController(ctx, false)
		if err != nil {
			return result, err
		}
		return ensureSchema(ctx, controller)
	}
	return runSingleton(ctx, jobRequest{job: model.JobMigrate, input: input}, func(controller *pauseController) (result model.MigrateResult, err error) {
		if input.From != "" {
			// A mistyped prefix fails before any index is created.
			if _, err := countTasklistDocuments(ctx, input.From); err != nil {
				return result, err
			}
		}
		result.MigrationPlan, err = migrateSchema(ctx, controller)
		if err == nil && input.From != "" {
			result.TasklistCopy, err = copyFromTasklist(ctx, controller, input.From)
		}
		return result, err
	})
}

// TasklistCopy copies the documents of a Tasklist or Tidemark installation. Only Migrate starts it.
func TasklistCopy(ctx workflow.Context, input model.LoopInput) (model.LoopState, error) {
	return runLoopWorkflow(ctx, batchLoop{job: model.JobTasklistCopy, input: input})
}

func planMigration(ctx workflow.Context) (model.MigrationPlan, error) {
	return executeActivity[model.MigrationPlan](ctx, newActivityOptions(workflowQueue, "compare the cluster with the schema"), model.ActivityPlanMigration)
}

func migrateSchema(ctx workflow.Context, controller *pauseController) (model.MigrationPlan, error) {
	plan, err := planMigration(ctx)
	if err != nil || plan.IsCurrent() {
		return plan, err
	}
	for i, step := range plan.Steps {
		options := newActivityOptions(workflowQueue, fmt.Sprintf("step %d: %s", step.Number, step.Summary))
		if err := controller.executeWrite(ctx, options, &plan.Steps[i], model.ActivityApplyMigrationStep, step); err != nil {
			return plan, err
		}
	}
	err = controller.executeWrite(ctx, newActivityOptions(workflowQueue, "add missing aliases and fields"), nil, model.ActivityRepairSchema)
	// No history of the first release has a step after version 1, so this needs no workflow.GetVersion.
	if err == nil && plan.StoredVersion == 1 && len(plan.Steps) > 0 {
		err = startBackfill(ctx)
	}
	return plan, err
}

func countTasklistDocuments(ctx workflow.Context, tasklistPrefix string) (model.TasklistCopyResult, error) {
	options := newActivityOptions(getPrefix(ctx).JobID(model.JobTasklistCopy), "count the documents to copy")
	return executeActivity[model.TasklistCopyResult](ctx, options, model.ActivityCountTasklistDocuments, tasklistPrefix)
}

func copyFromTasklist(ctx workflow.Context, controller *pauseController, tasklistPrefix string) (result model.TasklistCopyResult, err error) {
	queue := getPrefix(ctx).JobID(model.JobTasklistCopy)
	if err := controller.executeWrite(ctx, newActivityOptions(queue, "begin the copy"), nil, model.ActivityBeginTasklistCopy, tasklistPrefix); err != nil {
		return result, err
	}
	copied, err := runChildLoops(ctx, controller, model.JobTasklistCopy, model.WorkflowTasklistCopy, []model.LoopInput{{}})
	if err != nil {
		return result, err
	}
	if reason := copied.Parts[0].Error; reason != "" {
		return result, model.NonRetryableError(reason)
	}
	err = controller.executeWrite(ctx, newActivityOptions(queue, "finish the copy"), &result, model.ActivityFinishTasklistCopy)
	return result, err
}

// ensureSchema starts a migration, or waits for the schema steps of the one in progress but not for its copy from Tasklist.
func ensureSchema(ctx workflow.Context, controller *pauseController) (result model.MigrateResult, err error) {
	id := getPrefix(ctx).JobID(model.JobMigrate)
	result.MigrationPlan, err = planMigration(ctx)
	isCurrent := result.IsCurrent()
	for err == nil && !isCurrent {
		if err := controller.waitUntilResumed(ctx); err != nil {
			return result, err
		}
		err = controller.runChild(ctx, id, model.WorkflowMigrate, model.MigrateInput{}, &result)
		if !isAlreadyRunning(err) {
			return result, err
		}
		unregister := controller.registerChild(id)
		isCurrent, err = executeActivity[bool](ctx, newActivityOptions(workflowQueue, "wait for "+id), model.ActivityWaitForSchema)
		unregister()
	}
	return result, err
}
