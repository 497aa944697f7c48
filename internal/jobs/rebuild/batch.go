package rebuild

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// copyBatch is one page of one index.
type copyBatch struct {
	target     *store.Store
	scanner    *store.Scanner
	runID      string
	isRepeat   bool
	start, end checkpoint

	index       store.ScannedIndex
	page        store.ScanPage
	documents   *documentPage
	writeCounts model.Counts
}

// Fetch reads the next batch of the copy that Begin started.
func (c *Copier) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	b := &copyBatch{target: c.Store}
	if previous, ok := request.Previous.(*copyBatch); ok {
		b.scanner, b.runID, b.isRepeat, b.start = previous.scanner, previous.runID, previous.isRepeat, previous.end
	} else {
		var run runState
		if _, err := c.Store.State.Load(ctx, stateID, &run); err != nil {
			return nil, err
		}
		if run.Prefix == "" {
			return c.Tasklist.Fetch(ctx, request)
		}
		b.scanner, b.runID, b.isRepeat, b.start = c.Store.NewScanner(run.Prefix), run.ID, run.IsRepeat, run.Checkpoint
	}
	b.end = b.start
	if len(b.start.Pending) == 0 {
		return b, nil
	}
	return b, request.WithSlot(ctx, func() error { return b.readPage(ctx) })
}

func (b *copyBatch) readPage(ctx context.Context) (err error) {
	b.index = b.start.Pending[0]
	if b.page, err = b.scanner.ReadPage(ctx, b.index.Name, b.start.After); err != nil {
		return err
	}
	b.end = checkpoint{BatchNumber: b.start.BatchNumber + 1, Pending: b.start.Pending, After: b.page.After}
	if b.page.After != "" {
		return nil
	}
	b.end.Pending = b.start.Pending[1:]
	if b.index.Role != store.RoleLive {
		return nil
	}
	// The source's archiver may have moved unread documents to dated indices that it created during the scan.
	current, _, err := b.scanner.ListIndices(ctx)
	created := slices.DeleteFunc(current, func(index store.ScannedIndex) bool { return slices.Contains(b.start.Pending, index) })
	b.end.Pending = slices.Concat(created, b.end.Pending)
	return err
}

func (b *copyBatch) Metadata() model.BatchMetadata {
	return model.BatchMetadata{Range: b.index.Name, Records: int64(len(b.page.Hits)), CaughtUp: len(b.end.Pending) == 0, Empty: len(b.start.Pending) == 0}
}

// SizeBytes covers the hits and their encoded documents.
func (b *copyBatch) SizeBytes() int { return 2 * b.page.SizeBytes }

func (b *copyBatch) Transform(context.Context) (counts model.Counts, err error) {
	if b.index.Role == store.RoleRejected {
		return counts, nil
	}
	if b.documents, err = decodeDocuments(b.index.Name, b.page.Hits, !b.isRepeat); err != nil {
		return counts, err
	}
	return model.Counts{Documents: int64(len(b.documents.encoded.Headers))}, nil
}

func (b *copyBatch) Write(ctx context.Context) (model.Counts, error) {
	if b.index.Role == store.RoleRejected {
		return model.Counts{}, b.copyRejections(ctx)
	}
	changedCount, rejections, err := b.documents.write(ctx, b.target)
	if err != nil {
		return model.Counts{}, err
	}
	err = b.target.Rejections.Add(ctx, rejections)
	b.writeCounts = model.Counts{Written: changedCount, Rejected: store.CountUndismissed(rejections)}
	return b.writeCounts, err
}

// copyRejections preserves rejected records, which their source may have deleted. A sync reads its own again.
func (b *copyBatch) copyRejections(ctx context.Context) error {
	rejections, err := store.DecodeRejections(b.page.Hits)
	if err != nil {
		return model.NonRetryableError(b.index.Name + ": " + err.Error())
	}
	return b.target.Rejections.Add(ctx, slices.DeleteFunc(rejections, func(rejection store.Rejection) bool {
		return rejection.Job == model.JobSync && !rejection.IsDismissed()
	}))
}

// Save stores the checkpoint and the counts in one write, so that a retry counts nothing twice.
func (b *copyBatch) Save(ctx context.Context) (model.Counts, error) {
	return model.Counts{}, b.target.State.Update(ctx, stateID, func(run *runState) error {
		if run.ID == b.runID && run.Checkpoint.BatchNumber == b.end.BatchNumber && run.Checkpoint.After == b.end.After && slices.Equal(run.Checkpoint.Pending, b.end.Pending) {
			return nil // An earlier attempt has saved it.
		}
		if run.ID != b.runID || run.Checkpoint.BatchNumber != b.start.BatchNumber {
			return batch.ErrLost
		}
		run.Checkpoint = b.end
		run.Result.Changed += b.writeCounts.Written
		result := run.Result.EnsureIndex(b.index.Name)
		result.Documents += int64(len(b.page.Hits))
		result.Rejected += b.writeCounts.Rejected
		result.Deleted = b.page.IsIndexDeleted
		return nil
	})
}
