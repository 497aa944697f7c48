package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// Backup snapshots the installation's indices, cursors first, while it holds the archive lock. It waits for a backup
// in progress. It does not migrate the schema, so it can save the data that an upgrade is about to change.
func Backup(ctx workflow.Context, input model.BackupInput) (model.BackupResult, error) {
	return runSingleton(ctx, jobRequest{job: model.JobBackup, input: input}, func(controller *pauseController) (model.BackupResult, error) {
		input.BackupID = cmp.Or(input.BackupID, workflow.Now(ctx).Unix())
		plan, err := executeActivity[model.BackupResult](ctx, newActivityOptions(workflowQueue, "validate the repository and the ID"), model.ActivityPlanBackup, input)
		if err != nil {
			return plan, err
		}
		for i, snapshot := range plan.Snapshots {
			part := model.SnapshotInput{BackupInput: plan.BackupInput, Part: i + 1}
			err = controller.executeWrite(ctx, newActivityOptions(workflowQueue, "create "+snapshot), nil, model.ActivityCreateSnapshot, part)
			if err != nil {
				break
			}
		}
		cleanupCtx, _ := workflow.NewDisconnectedContext(ctx)
		release := startActivity(cleanupCtx, newActivityOptions(workflowQueue, "release the archive lock"), model.ActivityReleaseArchiveLock, plan.BackupInput)
		return plan, cmp.Or(err, release.Get(cleanupCtx, nil))
	})
}
