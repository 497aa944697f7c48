// Package erasure deletes process instances permanently. A tombstone is stored first, which keeps every writer from storing
// the instance again, and stays pending until the instance's data is deleted. The pending tombstones are the work queue.
package erasure

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	batchSize = 5000
	// lockDuration exceeds deletionTimeout by a margin for abandoned requests and clock skew. A deletion that times out
	// is retried, and continues with the remaining documents.
	deletionTimeout = 4 * time.Minute
	lockDuration    = deletionTimeout + 30*time.Second
)

// Eraser is the batch.Source of the workflow Erase. It is safe for concurrent use.
type Eraser struct {
	Store *store.Store
}

// Begin stores pending tombstones for the call trees of input.Instances or, with input.Reapply, for all erased instances.
func (e *Eraser) Begin(ctx context.Context, input model.EraseInput) error {
	if len(input.Instances) > 0 {
		plan, err := e.PlanInstances(ctx, input.Instances)
		if err == nil {
			err = e.RecordPlan(ctx, plan, input.Force)
		}
		if err != nil {
			return err
		}
	}
	if input.Reapply {
		return e.Store.Erasures.ReopenTombstones(ctx)
	}
	return nil
}

// erasureBatch is a page of the instances with pending tombstones.
type erasureBatch struct {
	eraser      *Eraser
	instanceIDs []string
	// listedAt is a time at which the tombstones were searchable.
	listedAt time.Time
	// treeIDs are instanceIDs and the other instances of their call trees. Write sets them.
	treeIDs      []string
	deletedCount int64
}

// Fetch implements batch.Source. It lists the pending tombstones after request.Checkpoint.
func (e *Eraser) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	instanceIDs, err := e.Store.Erasures.ListPending(ctx, request.Checkpoint, batchSize)
	return &erasureBatch{eraser: e, instanceIDs: instanceIDs, listedAt: time.Now()}, err
}

func (b *erasureBatch) Metadata() model.BatchMetadata {
	metadata := model.BatchMetadata{Records: int64(len(b.instanceIDs)), CaughtUp: len(b.instanceIDs) < batchSize, Empty: len(b.instanceIDs) == 0}
	if !metadata.Empty {
		metadata.Checkpoint = b.instanceIDs[len(b.instanceIDs)-1]
		metadata.Range = "instances " + b.instanceIDs[0] + " to " + metadata.Checkpoint
	}
	return metadata
}

func (b *erasureBatch) SizeBytes() int {
	const bytesPerInstance = 100
	return len(b.instanceIDs) * bytesPerInstance
}

func (*erasureBatch) Transform(context.Context) (model.Counts, error) { return model.Counts{}, nil }

// Write waits for the writes that have missed the tombstones. Those may have extended a call tree, so it repeats that
// until every instance of the trees has had its tombstone for long enough, and then deletes their data.
func (b *erasureBatch) Write(ctx context.Context) (_ model.Counts, err error) {
	erasures := b.eraser.Store.Erasures
	if b.treeIDs == nil {
		b.treeIDs = b.instanceIDs
	}
	for addedCount := 1; addedCount > 0; {
		if err := concurrency.Sleep(ctx, erasures.WriteWindow-time.Since(b.listedAt)); err != nil {
			return model.Counts{}, err
		}
		var treeIDs []string
		treeIDs, addedCount, err = erasures.ExtendToCallTrees(ctx, b.treeIDs)
		if err != nil || addedCount > 0 {
			b.listedAt = time.Now()
		}
		if err != nil {
			return model.Counts{}, err
		}
		b.treeIDs = treeIDs
	}
	deletedCount, err := b.eraser.deleteUnderLock(ctx, func(ctx context.Context) (int64, error) { return erasures.DeleteInstances(ctx, b.treeIDs) })
	b.deletedCount += deletedCount
	return model.Counts{Deleted: b.deletedCount}, err
}

func (b *erasureBatch) Save(ctx context.Context) (model.Counts, error) {
	return model.Counts{}, b.eraser.Store.Erasures.CompleteTombstones(ctx, b.treeIDs)
}

// ErasePending does the work of the workflow Erase in this process, for a job that has added tombstones or restored data.
func (e *Eraser) ErasePending(ctx context.Context) error {
	instanceIDs, err := e.Store.Erasures.ListPending(ctx, "", math.MaxInt)
	if err != nil {
		return err
	}
	listedAt := time.Now()
	for chunk := range slices.Chunk(instanceIDs, batchSize) {
		next := &erasureBatch{eraser: e, instanceIDs: chunk, listedAt: listedAt}
		if _, err := next.Write(ctx); err != nil {
			return err
		}
		if _, err := next.Save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// DeleteExcludedVariables is store.ErasureStore.DeleteExcludedVariables under the archive lock.
func (e *Eraser) DeleteExcludedVariables(ctx context.Context) (int64, error) {
	if e.Store.Exclusion.IsEmpty() {
		return 0, nil
	}
	return e.deleteUnderLock(ctx, e.Store.Erasures.DeleteExcludedVariables)
}

// deleteUnderLock suspends the archiver, which would otherwise copy a document that it read before the deletion.
func (e *Eraser) deleteUnderLock(ctx context.Context, deleteData func(context.Context) (int64, error)) (int64, error) {
	owner := "erase-" + strings.ToLower(rand.Text()[:6])
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), archiver.ReleaseTimeout)
		defer cancel()
		_ = archiver.ReleaseLock(ctx, e.Store, owner) // After a failure, the lock expires.
	}()
	ctx, cancel := context.WithTimeout(ctx, deletionTimeout)
	defer cancel()
	if err := archiver.AcquireLock(ctx, e.Store, owner, lockDuration); err != nil {
		return 0, fmt.Errorf("lock the archive: %w", err)
	}
	return deleteData(ctx)
}
