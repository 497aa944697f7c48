package activities

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/jobs/rebuild"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/model"
)

// PartitionPollInterval is the interval between searches for new partitions.
const PartitionPollInterval = 2 * time.Second

// DefineImport returns the activity that finds the source's partitions that are not in its input's Known list.
// If there are none, it waits for one if Wait is set, and fails otherwise.
func DefineImport(source *zeebe.Source, guard *identity.Guard, log *slog.Logger) Definitions {
	var warning sync.Once
	findPartitions := func(ctx context.Context, input model.PartitionsInput) (partitions []int, err error) {
		start := time.Now()
		err = concurrency.Poll(ctx, PartitionPollInterval, func() (done bool, err error) {
			partitions, err = source.FindPartitions(ctx, input.Known)
			switch {
			case err != nil || len(partitions) > 0:
				return true, err
			case !input.Wait:
				return true, model.NonRetryableError(source.EmptySourceMessage())
			case activity.GetInfo(ctx).Attempt > 1:
				return true, nil // Completing the activity clears the previous attempt's failure from Temporal's description.
			case len(input.Known) == 0:
				warning.Do(func() { log.Warn("waiting for the first record", "reason", source.EmptySourceMessage()) })
				// This node's source may be the wrong one, so an empty result lets another node search.
				return time.Since(start) >= PartitionPollInterval && guard.HasOtherProcess(model.JobImport), nil
			}
			return false, nil
		})
		return partitions, err
	}
	return Definitions{model.ActivityFindPartitions: {findPartitions, ReadHeartbeatInterval}}
}

// DefineArchive returns the archiver's activities other than the batch steps.
func DefineArchive(job *archiver.Archiver, guard *identity.Guard, log *slog.Logger) Definitions {
	deleteExpiredIndices := func(ctx context.Context) (model.RetentionResult, error) {
		if err := guard.Check(ctx, model.JobArchive); err != nil {
			return model.RetentionResult{}, err
		}
		result, err := job.DeleteExpiredIndices(ctx)
		for _, index := range result.ExpiredIndices {
			log.Info("deleted an expired index", "index", index, "retention", job.Retention)
		}
		return result, err
	}
	return Definitions{
		model.ActivitySelectPartitions:     {job.SelectPartitions, ReadHeartbeatInterval},
		model.ActivityPlanArchive:          {job.PlanRun, ReadHeartbeatInterval},
		model.ActivityDeleteExpiredIndices: {deleteExpiredIndices, WriteHeartbeatInterval},
	}
}

// DefineBackup returns the activities of the Backup workflow. A workflow's input overrides the name of configured.
func DefineBackup(configured backup.Repository) Definitions {
	selectRepository := func(input model.BackupInput) backup.Repository {
		repository := configured
		repository.Name = cmp.Or(input.Repository, configured.Name)
		return repository
	}
	planBackup := func(ctx context.Context, input model.BackupInput) (model.BackupResult, error) {
		repository := selectRepository(input)
		input.Repository = repository.Name
		return model.BackupResult{BackupInput: input, Snapshots: repository.SnapshotNames(input.BackupID)}, repository.ValidateNewBackup(ctx, input.BackupID)
	}
	createSnapshot := func(ctx context.Context, input model.SnapshotInput) error {
		return selectRepository(input.BackupInput).CreateSnapshot(ctx, input.BackupID, input.Part)
	}
	releaseLock := func(ctx context.Context, input model.BackupInput) error {
		return configured.ReleaseArchiveLock(ctx, input.BackupID)
	}
	return Definitions{
		model.ActivityPlanBackup:         {planBackup, ReadHeartbeatInterval},
		model.ActivityCreateSnapshot:     {createSnapshot, WriteHeartbeatInterval},
		model.ActivityReleaseArchiveLock: {releaseLock, ReadHeartbeatInterval},
	}
}

// DefineTasklistCopy returns the activities that precede and follow the batches of a copy from Tasklist or Tidemark.
func DefineTasklistCopy(copier *rebuild.Copier) Definitions {
	return Definitions{
		model.ActivityCountTasklistDocuments: {copier.CountDocuments, ReadHeartbeatInterval},
		model.ActivityBeginTasklistCopy:      {copier.Begin, WriteHeartbeatInterval},
		model.ActivityFinishTasklistCopy:     {copier.Finish, WriteHeartbeatInterval},
	}
}

// DefineSync returns the activities that precede and follow the batches of a sync.
func DefineSync(syncer *layersync.Syncer) Definitions {
	return Definitions{
		model.ActivityListLayers:        {syncer.SelectLayers, ReadHeartbeatInterval},
		model.ActivityBeginSync:         {addLayerToError(syncer.Begin), WriteHeartbeatInterval},
		model.ActivityFinishSync:        {addLayerToError(syncer.Finish), WriteHeartbeatInterval},
		model.ActivityRecordSyncFailure: {syncer.RecordFailure, WriteHeartbeatInterval},
	}
}

func addLayerToError[Result any](run func(context.Context, model.LayerInput) (Result, error)) any {
	return func(ctx context.Context, input model.LayerInput) (Result, error) {
		result, err := run(ctx, input)
		if err != nil {
			err = fmt.Errorf("layer %s: %w", input.Layer, err)
		}
		return result, err
	}
}
