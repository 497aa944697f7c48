package tasklistcopy

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// stage is a phase of the copy. Its values are persisted.
type stage int

const (
	stageCopyDocuments     stage = 0
	stageReplayRecords     stage = 1
	stageDeleteDrafts      stage = 2
	stageCompleteInstances stage = 3
	stageFinished          stage = 4
)

// checkpoint is the position at which a copy resumes.
type checkpoint struct {
	Stage stage `json:"stage"`
	// Index is being read, or has been read completely if IndexDone is set.
	Index      string `json:"index,omitempty"`
	Superseded bool   `json:"superseded,omitzero"`
	IndexDone  bool   `json:"drained,omitzero"`
	// Partition is the lowest partition that has records left to replay.
	Partition int `json:"partition,omitzero"`
	// After is JSON: the sort value of the last document or, in stageReplayRecords, the replayed positions.
	After    string `json:"after,omitempty"`
	PageSize int    `json:"width,omitzero"`
}

// copyBatch is the work between two checkpoints. start.Stage selects which of page, records, drafts and instanceIDs it has.
type copyBatch struct {
	copier     *Copier
	run        *runState
	start, end checkpoint
	// indices is the latest listing of Tasklist's indices, which is passed on from batch to batch.
	indices []tasklist.Index

	page        *page
	records     batch.Batch
	drafts      store.DocumentPage[projection.Variable]
	instanceIDs []string

	sizeBytes    int
	indexDeleted bool
	writeCounts  model.Counts
}

// Fetch reads the next batch of the copy that Begin started.
func (c *Copier) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	b := &copyBatch{copier: c, run: &runState{}}
	if previous, ok := request.Previous.(*copyBatch); ok {
		b.run, b.start, b.indices = previous.run, previous.end, previous.indices
	} else {
		if _, err := c.store.State.Load(ctx, stateID, b.run); err != nil {
			return nil, err
		}
		if b.run.Prefix == "" {
			return nil, model.NonRetryableError("no copy from Tasklist has been started: start the workflow Migrate with the field `from`")
		}
		b.start = b.run.Checkpoint
	}
	b.end = b.start
	return b, request.WithSlot(ctx, func() error {
		switch b.start.Stage {
		case stageCopyDocuments:
			return b.readTasklistPage(ctx)
		case stageReplayRecords:
			return b.readRecords(ctx)
		case stageDeleteDrafts:
			return b.readDrafts(ctx)
		case stageCompleteInstances:
			return b.readUnfinishedInstances(ctx)
		default:
			return nil
		}
	})
}

// readTasklistPage reads no documents in the batch that ends the stage. The batch loop prefetches only one batch,
// so all documents are written before the next stage reads.
func (b *copyBatch) readTasklistPage(ctx context.Context) error {
	source := b.copier.tasklist.WithPrefix(b.run.Prefix)
	if b.end.Index == "" || b.end.IndexDone {
		if err := b.advanceToNextIndex(ctx, source); err != nil || b.end.Stage != stageCopyDocuments {
			return err
		}
	}
	result, err := source.ReadPage(ctx, b.end.Index, b.end.After, b.end.PageSize)
	if err != nil {
		return err
	}
	b.end.After, b.end.PageSize, b.end.IndexDone = result.After, result.NextPageSize, result.After == ""
	b.indexDeleted = result.IndexDeleted
	b.sizeBytes = 2 * result.SizeBytes // The page holds the hits and their decoded form.
	index, _ := tasklist.ParseIndex(b.run.Prefix, b.end.Index)
	index.Superseded = b.end.Superseded
	b.page, err = b.copier.decodePage(ctx, b.run, index, result.Hits)
	return err
}

// advanceToNextIndex lists the indices again at the end of each index group, because Tasklist's archiver creates
// dated indices. One that it creates after the listing holds only documents that were read from the main index.
func (b *copyBatch) advanceToNextIndex(ctx context.Context, source tasklist.Source) (err error) {
	last, hasLast := tasklist.ParseIndex(b.run.Prefix, b.end.Index)
	isUnread := func(index tasklist.Index) bool {
		return index.Table != tasklist.Positions && (!hasLast || index.Compare(last) > 0)
	}
	i := slices.IndexFunc(b.indices, isUnread)
	if i < 0 || b.indices[i].Group() != last.Group() {
		if b.indices, err = source.ListIndices(ctx); err != nil {
			return err
		}
		i = slices.IndexFunc(b.indices, isUnread)
	}
	if i < 0 {
		b.end = checkpoint{Stage: stageReplayRecords}
		return nil
	}
	next := b.indices[i]
	b.end = checkpoint{Index: next.Name, Superseded: next.Superseded}
	if next.Table == last.Table {
		b.end.PageSize = b.start.PageSize
	}
	if next.Group() == last.Group() {
		return nil
	}
	if err := next.CheckOpen(); err != nil {
		return err
	}
	return source.Refresh(ctx, next.Table)
}

func (b *copyBatch) Metadata() model.BatchMetadata {
	metadata := model.BatchMetadata{CaughtUp: b.end.Stage == stageFinished, Empty: b.start.Stage == stageFinished}
	switch {
	case b.page != nil:
		metadata.Range, metadata.Records = b.page.index.Name, int64(len(b.page.hits))
	case b.start.Stage == stageReplayRecords:
		metadata.Range = "Zeebe records up to Tasklist's cursors"
	case b.start.Stage == stageDeleteDrafts:
		metadata.Range = "drafts that Tasklist has deleted"
	default:
		metadata.Range = "process instances that Tasklist does not store"
	}
	return metadata
}

func (b *copyBatch) SizeBytes() int { return b.sizeBytes }

func (b *copyBatch) Transform(ctx context.Context) (model.Counts, error) {
	switch {
	case b.records != nil:
		return b.records.Transform(ctx)
	case b.page != nil:
		if b.page.index.Table == tasklist.Instances && b.start.After == "" {
			// The conversion searches the documents that the previous batches have written.
			if err := b.copier.store.Refresh(ctx); err != nil {
				return model.Counts{}, err
			}
		}
		if err := b.page.convert(ctx); err != nil {
			return model.Counts{}, err
		}
		return model.Counts{Documents: int64(len(b.page.encoded.Headers))}, nil
	}
	return model.Counts{}, nil
}

func (b *copyBatch) Write(ctx context.Context) (counts model.Counts, err error) {
	switch {
	case b.page != nil:
		var rejections []store.Rejection
		counts.Written, rejections, err = b.page.write(ctx)
		if err == nil {
			err = b.copier.store.Rejections.Add(ctx, rejections)
			counts.Rejected = store.CountUndismissed(rejections)
		}
	case b.records != nil:
		counts, err = b.records.Write(ctx)
	case b.start.Stage == stageDeleteDrafts:
		counts.Deleted, err = b.copier.deleteStaleDrafts(ctx, b.run, b.drafts)
	case b.start.Stage == stageCompleteInstances:
		counts.Written, err = b.completeInstances(ctx)
	}
	b.writeCounts = counts
	return counts, err
}

// completeInstances reloads the state, because b.run lacks the instance keys that the previous batches have saved.
func (b *copyBatch) completeInstances(ctx context.Context) (changedCount int64, err error) {
	var run runState
	if _, err := b.copier.store.State.Load(ctx, stateID, &run); err != nil {
		return 0, err
	}
	if run.ID != b.run.ID {
		return 0, batch.ErrLost
	}
	return b.copier.completeInstances(ctx, &run, b.instanceIDs)
}

// Save stores the checkpoint and the counts in one write, so that a retry counts nothing twice.
func (b *copyBatch) Save(ctx context.Context) (model.Counts, error) {
	return model.Counts{}, b.copier.store.State.Update(ctx, stateID, func(run *runState) error {
		if run.ID == b.run.ID && run.Checkpoint == b.end {
			return nil // An earlier attempt has saved it.
		}
		if run.ID != b.run.ID || run.Checkpoint != b.start {
			return batch.ErrLost
		}
		run.Checkpoint = b.end
		run.Result.Changed += b.writeCounts.Written + b.writeCounts.Deleted
		if b.page != nil {
			run.InstanceKeys = run.InstanceKeys.merge(b.page.instanceKeys)
			result := run.Result.EnsureIndex(b.page.index.Name)
			result.Documents += int64(len(b.page.hits))
			result.Rejected += b.writeCounts.Rejected
			result.Deleted = b.indexDeleted
		}
		return nil
	})
}
