package importer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// maxIdleWait ends an idle wait with an empty batch, which costs six history events.
	maxIdleWait = 10 * time.Minute
	// cursorReloadInterval is how soon an idle import notices that its cursors were restored, reset or acknowledged.
	cursorReloadInterval = time.Minute
)

// batchChain is a sequence of batches in which each continues from its predecessor, which may not be saved yet.
type batchChain struct {
	mu         sync.Mutex
	saved      store.PartitionCursors
	savedCount int
}

// NewImportSource returns the import's source of batches.
func (i *Importer) NewImportSource() batch.Source { return importSource{i} }

type importSource struct{ importer *Importer }

type importBatch struct {
	recordBatch
	chain *batchChain
	// index is the number of batches before this one in its chain.
	index        int
	needsRefresh bool
	// isContinuous is false in a one-off import.
	isContinuous bool
}

func (s importSource) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	partition := request.Source.Partition
	next := &importBatch{isContinuous: request.Follow}
	var progress zeebe.Progress
	if previous, ok := request.Previous.(*importBatch); ok {
		next.chain, next.index, progress = previous.chain, previous.index+1, previous.read.Next
	}
	startTime, needsRead := time.Now(), true
	for {
		if next.index == 0 {
			saved, err := s.importer.Store.Cursors.Load(ctx, partition)
			if err != nil {
				return nil, err
			}
			if next.chain == nil || !saved.HasSameVersions(next.chain.saved) {
				next.chain, progress, needsRead = &batchChain{saved: saved}, zeebe.NewProgress(partition, saved.Streams), true
			}
		}
		read := &zeebe.Batch{Next: progress, CaughtUp: true}
		if needsRead {
			err := request.WithSlot(ctx, func() (err error) {
				read, err = s.importer.Source.ReadBatch(ctx, progress, !request.Follow)
				return err
			})
			if err != nil {
				return nil, s.importer.recordConflict(ctx, partition, err)
			}
		}
		progress = read.Next
		waitTime := s.getWaitTime(request.FetchInput, progress, time.Since(startTime))
		if read.Advanced || waitTime == 0 {
			read.CaughtUp = read.CaughtUp && (request.Follow || waitTime == 0)
			next.recordBatch, next.needsRefresh = s.importer.newRecordBatch(partition, read), read.CaughtUp && (!request.DefersRefresh || next.index > 0)
			return next, nil
		}
		hasChanged, err := s.importer.Source.WaitForRecords(ctx, progress, waitTime)
		if err != nil {
			return nil, err
		}
		needsRead = hasChanged || waitTime < cursorReloadInterval
	}
}

// recordConflict stores err in the partition's cursors if it is a broker conflict, so that it still stalls the
// partition after its evidence has left the source. It returns the error to report.
func (i *Importer) recordConflict(ctx context.Context, partition int, err error) error {
	conflict, ok := errors.AsType[*zeebe.BrokerConflict](err)
	if !ok {
		return err
	}
	if err := i.Store.Cursors.Update(ctx, partition, func(cursors []zeebe.Cursor) { cursors[0].Conflict = *conflict }); err != nil {
		return errors.Join(conflict, err)
	}
	return model.NonRetryableError(conflict.Error())
}

// getWaitTime returns how long to wait for records before the next read, or 0 if the fetch should not wait.
// A one-off import waits only for a new gap, until that would be reported.
func (s importSource) getWaitTime(input model.FetchInput, progress zeebe.Progress, waited time.Duration) time.Duration {
	hasGapYoungerThan := func(age time.Duration) bool {
		return slices.ContainsFunc(progress.Cursors, func(c zeebe.Cursor) bool { return c.HasGapYoungerThan(age, s.importer.Source.Now()) })
	}
	switch {
	case !input.Follow && hasGapYoungerThan(zeebe.GapGracePeriod):
		return zeebe.RecentGapInterval
	case !input.Follow || !input.Wait || waited >= maxIdleWait:
		return 0
	case hasGapYoungerThan(zeebe.RecentGapAge):
		return zeebe.RecentGapInterval
	}
	return cursorReloadInterval
}

func (b *importBatch) Write(ctx context.Context) (model.Counts, error) {
	archived, err := b.archiveDueInstances(ctx)
	if err != nil {
		return model.Counts{}, err
	}
	counts, err := b.writeDocuments(ctx, b.documents)
	counts.Add(archived)
	if err == nil && b.needsRefresh {
		err = b.importer.Store.Documents.RefreshWrittenIndices(ctx, b.documents)
	}
	return counts, err
}

func (b *importBatch) Save(ctx context.Context) (model.Counts, error) {
	b.chain.mu.Lock()
	defer b.chain.mu.Unlock()
	if b.index > b.chain.savedCount {
		return model.Counts{}, batch.ErrLost
	}
	if b.index == b.chain.savedCount {
		saved, err := b.importer.Store.Cursors.Save(ctx, b.chain.saved, b.read.Next.Cursors)
		if errors.Is(err, store.ErrVersionConflict) {
			return model.Counts{}, batch.ErrLost
		} else if err != nil {
			return model.Counts{}, err
		}
		b.chain.saved, b.chain.savedCount = saved, b.index+1
		b.releaseRecords()
	}
	return model.Counts{}, nil
}
