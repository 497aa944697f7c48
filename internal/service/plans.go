package service

import (
	"context"

	"github.com/tidemark-project/tidemark/model"
)

// PlanMigration returns what a migration by this binary would do. It does not use Temporal: there, a node of another
// release could compute the plan, and this process's worker could apply a pending migration.
func PlanMigration(ctx context.Context, deps *Dependencies, from string) (result model.MigrateResult, err error) {
	result.MigrationPlan, err = deps.Store.Schema.Plan(ctx)
	if err == nil && from != "" {
		result.TasklistCopy, err = deps.Copier.CountDocuments(ctx, from)
	}
	return result, err
}

// PlanArchive returns what an archive run on this node would do. It does not use Temporal: there, another node could
// plan with its own settings, and this node's worker could apply a trial retention period for a scheduled run.
func PlanArchive(ctx context.Context, deps *Dependencies) (model.ArchiveResult, error) {
	imported, err := deps.Store.Cursors.RefreshAndListPartitions(ctx)
	if err != nil {
		return model.ArchiveResult{}, err
	}
	// Retention covers every partition, but instances are moved only for the owned ones.
	plan, err := deps.Archiver.PlanRun(ctx, imported)
	owned := SelectOwnedPartitions(deps.Config.Node, imported)
	if err != nil || len(owned) == len(imported) {
		return plan, err
	}
	ownedPlan, err := deps.Archiver.PlanRun(ctx, owned)
	plan.Planned = ownedPlan.Planned
	return plan, err
}
