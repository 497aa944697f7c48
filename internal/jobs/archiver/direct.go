package archiver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// Direct archives the due instances of the import's backlog before their documents are stored, which saves a write, a read
// and a deletion for each document. It creates only the process-instance documents in the dated indices. The import then
// routes the others there, as it does late records. An instance that it omits is imported and moved as usual.
type Direct struct {
	Archiver *Archiver
	// IsEnabled reports whether this process runs the archiver's Schedule, with the installation's settings.
	IsEnabled func() bool
}

// ArchiveInstances archives those instances of batch that are due and have no stored document, unless the archiver is paused
// or locked. It returns their number, and is idempotent.
func (d *Direct) ArchiveInstances(ctx context.Context, batch store.ImportBatch) (archivedCount int64, err error) {
	if !d.IsEnabled() {
		return 0, nil
	}
	storage := d.Archiver.Store
	endedBy, err := d.findDueTime(ctx, batch)
	if err != nil || endedBy.IsZero() {
		return 0, err
	}
	if err := storage.MarkIncompleteIndices(ctx, batch); err != nil {
		return 0, err
	}
	instances, err := d.findUnarchivedInstances(ctx, batch)
	if err != nil {
		return 0, err
	}
	// Retention could delete the index of an expired instance while this batch is written to it.
	expiredBy, err := d.Archiver.findRetentionCutoff(ctx)
	if err != nil {
		return 0, err
	}
	maps.DeleteFunc(instances, func(_ string, instance *projection.ProcessInstance) bool {
		return instance.EndDate == nil || instance.EndDate.Time().After(endedBy) || !instance.EndDate.Time().After(expiredBy)
	})
	if err := d.omitLiveInstances(ctx, instances); err != nil || len(instances) == 0 {
		return 0, err
	}
	err = runUnlessLocked(ctx, storage, func(deadline time.Time) (err error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		archivedCount, err = d.createInstances(ctx, instances, batch)
		return err
	})
	if errors.Is(err, store.ErrLeaseConflict) {
		return 0, nil
	}
	return archivedCount, err
}

// findDueTime returns the time by which a due instance has ended, or the zero time if no instance of batch can be archived.
func (d *Direct) findDueTime(ctx context.Context, batch store.ImportBatch) (time.Time, error) {
	storage := d.Archiver.Store
	endedBy, err := storage.Archive.EvaluateDateMath(ctx, d.Archiver.formatNowMinus(d.Archiver.WaitPeriod))
	if err != nil || batch.Documents.OldestTimestamp.After(endedBy) {
		return time.Time{}, err
	}
	lockOwners, err := ListLocks(ctx, storage)
	if store.IsDataMissing(err) {
		return time.Time{}, nil // The import does not depend on the meta index.
	}
	if err != nil || len(lockOwners) > 0 {
		return time.Time{}, err
	}
	isPaused, err := d.isPaused(ctx, batch.Partition)
	if err != nil || isPaused {
		return time.Time{}, err
	}
	return endedBy, nil
}

func (d *Direct) isPaused(ctx context.Context, partition int) (bool, error) {
	return d.Archiver.Store.State.IsPaused(ctx, model.SourceID{Job: model.JobArchive, Partition: partition})
}

// findUnarchivedInstances returns, by ID, the instances of batch that have ended and are in no dated index.
func (d *Direct) findUnarchivedInstances(ctx context.Context, batch store.ImportBatch) (map[string]*projection.ProcessInstance, error) {
	instanceIDs := batch.Documents.ListInstanceIDs()
	archived, err := d.Archiver.Store.Documents.FindArchivedSince(ctx, instanceIDs, batch.Documents.OldestTimestamp)
	if err != nil {
		return nil, err
	}
	inBatch, err := batch.Documents.DecodeInstances()
	if err != nil {
		return nil, err
	}
	instances := map[string]*projection.ProcessInstance{}
	var unfinishedIDs []string
	for _, id := range instanceIDs {
		switch instance := inBatch[id]; {
		case archived[id] != "":
		case instance != nil && instance.IsFinished():
			instances[id] = instance
		default:
			unfinishedIDs = append(unfinishedIDs, id)
		}
	}
	ended, err := batch.FindEnded(ctx, unfinishedIDs)
	for _, instance := range ended {
		if known := cmp.Or(instances[instance.ID], inBatch[instance.ID]); known != nil {
			projection.Merge(known, instance)
		}
		instances[instance.ID] = instance
	}
	return instances, err
}

// omitLiveInstances deletes the instances that have a live document, such as a pending operation or the task of an earlier
// batch. Their documents would otherwise be in two indices.
func (d *Direct) omitLiveInstances(ctx context.Context, instances map[string]*projection.ProcessInstance) error {
	if len(instances) == 0 {
		return nil
	}
	storage := d.Archiver.Store
	if err := storage.Archive.Refresh(ctx, storage.Aliases.Live()); err != nil {
		return err
	}
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(instances)), store.InstanceIDPageSize) {
		liveIDs, err := storage.Archive.FilterLiveInstances(ctx, chunk)
		if err != nil {
			return err
		}
		for _, id := range liveIDs {
			delete(instances, id)
		}
	}
	return nil
}

// createInstances writes to one dated index after another, starting with the one that receives the most instances, until
// roundStartWindow has elapsed or the archiver is paused. It skips an unwritable index, which the archiver's own run reports.
func (d *Direct) createInstances(ctx context.Context, instances map[string]*projection.ProcessInstance, batch store.ImportBatch) (createdCount int64, err error) {
	instancesByDay := map[time.Time][]*projection.ProcessInstance{}
	for _, instance := range instances {
		day, _ := d.Archiver.Rollover.getPeriod(instance.EndDate.Time())
		instancesByDay[day] = append(instancesByDay[day], instance)
	}
	days := slices.SortedFunc(maps.Keys(instancesByDay), func(a, b time.Time) int { return len(instancesByDay[b]) - len(instancesByDay[a]) })
	windowEnd := time.Now().Add(roundStartWindow)
	for _, day := range days {
		if time.Now().After(windowEnd) {
			break
		}
		isPaused, err := d.isPaused(ctx, batch.Partition)
		if err != nil || isPaused {
			return createdCount, err
		}
		count, err := d.Archiver.Store.CreateArchivedInstances(ctx, day, instancesByDay[day], batch.Documents)
		createdCount += count
		if err != nil && !errors.Is(err, store.ErrArchiveUnwritable) {
			return createdCount, err
		}
	}
	return createdCount, ctx.Err()
}
