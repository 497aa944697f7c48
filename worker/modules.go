package worker

import (
	"context"
	"maps"

	"github.com/tidemark-project/tidemark/activities"
	"github.com/tidemark-project/tidemark/internal/jobs/backfill"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/jobs/rejections"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// copySlots allows one batch to be fetched while another is written.
	copySlots = 2
	// syncSlots limits the concurrent batch steps of all layers.
	syncSlots = 4
)

// addJob adds the batch source, activities and task queues of a job. model.JobBackup needs none.
func (w *Worker) addJob(job model.Job) error {
	deps := w.deps
	switch job {
	case model.JobImport:
		w.addSource(job, deps.Importer.NewImportSource(), deps.Config.Importer.Threads)
		maps.Copy(w.activities, activities.DefineImport(deps.Source, deps.Identity, deps.Log))
		w.addPartitionQueues(job, w.findImportPartitions)
	case model.JobArchive:
		w.addSource(job, deps.Archiver, deps.Config.Archiver.Threads)
		maps.Copy(w.activities, activities.DefineArchive(deps.Archiver, deps.Identity, deps.Log))
		w.addPartitionQueues(job, func(ctx context.Context, _ []int) ([]int, error) { return deps.Store.Cursors.ListPartitions(ctx) })
	case model.JobMigrate:
		w.addSource(model.JobTasklistCopy, deps.Copier, copySlots)
		w.addSource(model.JobBackfill, backfill.NewSource(deps.Store), 1)
		maps.Copy(w.activities, activities.DefineTasklistCopy(deps.Copier))
	case model.JobSync:
		w.addSource(job, deps.Syncer, syncSlots)
		maps.Copy(w.activities, activities.DefineSync(deps.Syncer))
	case model.JobVerify:
		w.addSource(job, deps.Importer.NewVerifySource(), deps.Config.Importer.Threads)
	case model.JobRetry:
		retriers := map[model.Job]rejections.Retrier{model.JobImport: deps.Importer.RetryRejections, model.JobTasklistCopy: deps.Copier.Retry}
		if deps.Syncer != nil {
			retriers[model.JobSync] = deps.Syncer.Retry
		}
		w.addSource(job, rejections.Source{Store: deps.Store, Retriers: retriers}, 1)
	case model.JobErase:
		w.addSource(job, deps.Eraser, 1)
		maps.Copy(w.activities, activities.DefineErase(deps.Eraser, deps.Backups, deps.Identity))
	case model.JobOperations:
		client, err := gateway.New(deps.Config.Gateway)
		if err != nil {
			return err
		}
		w.executor = w.newExecutor(client)
		maps.Copy(w.activities, activities.DefineOperations(w.executor))
		maps.Copy(w.activities, activities.DefineBulkActions(operations.BulkActions{Repository: deps.Operations, Jobs: w.client}))
		w.addJobQueues(job)
	}
	return nil
}

// addSource polls the job's task queue, and runs at most slotCount of its batch steps concurrently.
func (w *Worker) addSource(job model.Job, source batch.Source, slotCount int) {
	w.batches.Sources[job] = activities.CachedSource{Source: source, Cache: batch.NewCache(slotCount)}
	w.addJobQueues(job)
}

// findImportPartitions returns the source's partitions that are not in known. If known is empty, it adds the imported ones.
func (w *Worker) findImportPartitions(ctx context.Context, known []int) ([]int, error) {
	found, err := w.deps.Source.FindPartitions(ctx, known)
	if err != nil || len(known) > 0 {
		return found, err
	}
	return service.AddImportedPartitions(ctx, w.deps, found)
}
