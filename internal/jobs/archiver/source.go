package archiver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const maxBatchInstances = 8000

// dueBatch contains the IDs of due instances, not their documents. Write both copies and deletes the documents, page by
// page, so that a pause between two steps leaves no document in two indices.
type dueBatch struct {
	archiver  *Archiver
	partition int
	metadata  model.BatchMetadata
	instances store.DueInstances
	move      *move
}

// Fetch implements batch.Source. It returns the due instances of one partition in the order of their end times.
func (a *Archiver) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	next := &dueBatch{archiver: a, partition: request.Source.Partition}
	lockOwners, err := ListLocks(ctx, a.Store)
	if err != nil || len(lockOwners) > 0 {
		next.metadata = model.BatchMetadata{CaughtUp: true, Empty: true}
		return next, err
	}
	err = request.WithSlot(ctx, func() (err error) {
		filter := store.DueFilter{Partitions: []int{next.partition}, EndedBy: a.formatNowMinus(a.WaitPeriod), Refresh: true}
		next.instances, err = a.Store.Archive.ListDue(ctx, filter, request.Checkpoint, maxBatchInstances)
		return err
	})
	// A batch without instances is not marked Empty, because Save must still sweep.
	endTimes := next.instances.EndTimes
	next.metadata = model.BatchMetadata{
		Range: "no instances", Records: int64(len(endTimes)), Checkpoint: next.instances.Checkpoint, CaughtUp: len(endTimes) < maxBatchInstances,
	}
	if len(endTimes) > 0 {
		next.metadata.Range = "instances that ended " + endTimes[0].Format(time.RFC3339) + " to " + endTimes[len(endTimes)-1].Format(time.RFC3339)
	}
	return next, err
}

func (b *dueBatch) Metadata() model.BatchMetadata { return b.metadata }

func (b *dueBatch) SizeBytes() int {
	const bytesPerInstance = 100
	return len(b.instances.IDs) * bytesPerInstance
}

// Transform assigns each instance to a dated index. An instance that is already in the archive keeps its index.
// An instance whose dated index is deleted or unreadable stays in the live index until an operator resolves that.
func (b *dueBatch) Transform(ctx context.Context) (model.Counts, error) {
	storage := b.archiver.Store
	if err := storage.Archive.RefreshAfterOpenMove(ctx, b.partition); err != nil {
		return model.Counts{}, err
	}
	aliasByInstance, err := b.findArchived(ctx, b.instances.IDs)
	if err != nil {
		return model.Counts{}, err
	}
	for i, id := range b.instances.IDs {
		start, _ := b.archiver.Rollover.getPeriod(b.instances.EndTimes[i])
		aliasByInstance[id] = cmp.Or(aliasByInstance[id], storage.Aliases.ForArchiveDay(start))
	}
	isUnwritable, err := storage.Indices.FindUnwritableArchives(ctx, slices.Collect(maps.Values(aliasByInstance)))
	if err != nil {
		return model.Counts{}, err
	}
	var instanceIDs []string
	latestEndByAlias := map[string]time.Time{}
	for i, id := range b.instances.IDs {
		if alias := aliasByInstance[id]; !isUnwritable[alias] {
			instanceIDs, latestEndByAlias[alias] = append(instanceIDs, id), b.instances.EndTimes[i]
		}
	}
	b.move, err = planMove(ctx, storage, instanceIDs, aliasByInstance)
	if err != nil {
		return model.Counts{}, err
	}
	b.move.latestEndByAlias = latestEndByAlias
	return model.Counts{Documents: b.move.plannedDocuments}, nil
}

// findArchived maps those of instanceIDs, which belong to the batch, that are in a dated index to its alias.
func (b *dueBatch) findArchived(ctx context.Context, instanceIDs []string) (map[string]string, error) {
	if len(instanceIDs) == 0 {
		return nil, nil
	}
	return b.archiver.Store.Documents.FindArchivedSince(ctx, instanceIDs, b.instances.EndTimes[0])
}

func (b *dueBatch) Write(ctx context.Context) (model.Counts, error) {
	err := b.runMove(ctx)
	return model.Counts{Archived: b.move.movedInstances.Load(), Written: b.move.movedDocuments.Load()}, err
}

// runMove records the move for as long as documents can be in two indices, so that counts can exclude the duplicates.
func (b *dueBatch) runMove(ctx context.Context) error {
	if len(b.move.latestEndByAlias) == 0 {
		return nil
	}
	archive, latestEnd := b.archiver.Store.Archive, b.instances.EndTimes[len(b.instances.EndTimes)-1]
	if err := archive.BeginMove(ctx, b.partition, latestEnd); err != nil {
		return err
	}
	if err := b.move.run(ctx); err != nil || len(b.move.pendingGroups) > 0 {
		return err
	}
	return archive.EndMove(ctx, b.partition, latestEnd)
}

// Save moves the documents that were written to the live index during Write. The last batch of a run also sweeps.
func (b *dueBatch) Save(ctx context.Context) (counts model.Counts, err error) {
	liveInstanceIDs, err := b.archiver.Store.Archive.FilterLiveInstances(ctx, b.instances.IDs)
	if err != nil {
		return counts, err
	}
	aliasByInstance, err := b.findArchived(ctx, liveInstanceIDs)
	if err != nil {
		return counts, err
	}
	counts.LateDocumentCount, err = b.archiver.moveLateDocuments(ctx, aliasByInstance)
	if err != nil || !b.metadata.CaughtUp {
		return counts, err
	}
	sweptCount, err := b.archiver.sweepPartition(ctx, b.partition)
	counts.LateDocumentCount += sweptCount
	return counts, err
}
