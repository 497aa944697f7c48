package batch_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/model"
)

// fakeBatch is a batch of a given size, and also the source that returns it.
type fakeBatch struct {
	batch.Batch
	sizeBytes int
	previous  batch.Batch
}

func (b *fakeBatch) SizeBytes() int { return b.sizeBytes }
func (b *fakeBatch) Metadata() model.BatchMetadata {
	return model.BatchMetadata{Empty: b.sizeBytes == 0}
}

func (b *fakeBatch) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	b.previous = request.Previous
	return b, request.WithSlot(ctx, func() error { return nil })
}

func fetchBatch(t *testing.T, cache *batch.Cache, source *fakeBatch, previousID string) string {
	id, _, err := cache.Fetch(t.Context(), source, model.FetchInput{PreviousBatchID: previousID})
	assert.NoError(t, err)
	return id
}

func runStep(t *testing.T, cache *batch.Cache, id string, work func()) error {
	_, err := cache.RunStep(t.Context(), id, func(batch.Batch, context.Context) (model.Counts, error) {
		work()
		return model.Counts{}, nil
	})
	return err
}

func sleepOneSecond() { time.Sleep(time.Second) }

func TestRunStep_LimitsConcurrencyAndSerializesOneBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(3)
		measureSteps := func(ids ...string) time.Duration {
			started := time.Now()
			var steps sync.WaitGroup
			for _, id := range ids {
				steps.Go(func() { assert.NoError(t, runStep(t, cache, id, sleepOneSecond)) })
			}
			steps.Wait()
			return time.Since(started)
		}
		var ids []string
		for range 4 {
			ids = append(ids, fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, ""))
		}
		assert.Equal(t, time.Second, measureSteps(ids[:3]...))
		assert.Equal(t, 2*time.Second, measureSteps(ids...))
		assert.Equal(t, 3*time.Second, measureSteps(ids[0], ids[0], ids[0]))
	})
}

func TestWaitForStep_ReturnsWhenTheStepHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, start := batch.NewCache(1), time.Now()
		id := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "")
		go func() { assert.NoError(t, runStep(t, cache, id, sleepOneSecond)) }()
		synctest.Wait()

		require.NoError(t, cache.WaitForStep(t.Context(), "removed"))
		assert.Zero(t, time.Since(start))
		require.NoError(t, cache.WaitForStep(t.Context(), id))
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestRunStep_GrantsSlotsInFIFOOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(1)
		var order []byte
		var sources sync.WaitGroup
		ids := []string{fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, ""), fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, ""), fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "")}
		for i, id := range ids {
			sources.Go(func() {
				for range 3 {
					assert.NoError(t, runStep(t, cache, id, func() { order = append(order, "abc"[i]); sleepOneSecond() }))
				}
			})
			synctest.Wait()
		}
		sources.Wait()
		assert.Equal(t, "abcabcabc", string(order))
	})
}

func TestRunStep_RemovedOrIdleBatchIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(1)
		first, second, empty := &fakeBatch{sizeBytes: 1}, &fakeBatch{sizeBytes: 1}, &fakeBatch{}
		removedID := fetchBatch(t, cache, first, "")
		idleID := fetchBatch(t, cache, second, removedID)
		assert.Same(t, first, second.previous)

		cache.Remove(removedID)
		assert.ErrorIs(t, runStep(t, cache, removedID, sleepOneSecond), batch.ErrLost)
		assert.Empty(t, fetchBatch(t, cache, empty, removedID))
		assert.Nil(t, empty.previous)

		require.NoError(t, runStep(t, cache, idleID, sleepOneSecond))
		time.Sleep(time.Hour)
		fetchBatch(t, cache, empty, "")
		assert.ErrorIs(t, runStep(t, cache, idleID, sleepOneSecond), batch.ErrLost)
	})
}

func TestCache_FullCacheBlocksFetchesButNotSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(1)
		largeID := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1 << 30}, "")
		var fetched atomic.Bool
		go func() { fetched.Store(fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "") != "") }()
		for range 10 {
			sleepOneSecond()
			require.NoError(t, runStep(t, cache, largeID, sleepOneSecond))
		}
		assert.False(t, fetched.Load())
		cache.Remove(largeID)
		sleepOneSecond()
		assert.True(t, fetched.Load())

		idleID := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1 << 30}, "")
		assert.NotEmpty(t, fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, ""))
		assert.ErrorIs(t, runStep(t, cache, idleID, sleepOneSecond), batch.ErrLost)
	})
}

func TestCache_KeepsPrefetchedBatchWhilePreviousIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(2)
		currentID := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "")
		prefetchedID := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1 << 30}, currentID)
		go fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "")
		require.NoError(t, runStep(t, cache, currentID, func() { time.Sleep(time.Minute) }))
		cache.Remove(currentID)
		sleepOneSecond()
		assert.NoError(t, runStep(t, cache, prefetchedID, sleepOneSecond))
		cache.Remove(prefetchedID)
		sleepOneSecond()
	})
}

func TestCache_ManySourcesOnOneSlotProgressEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sourceCount, batchCount = 24, 6
		cache := batch.NewCache(1)
		var done [sourceCount]atomic.Int64
		var loops sync.WaitGroup
		for i := range sourceCount {
			loops.Go(func() {
				next := make(chan string, 1)
				next <- fetchBatch(t, cache, &fakeBatch{sizeBytes: 8 << 20}, "")
				for n := range batchCount {
					id := <-next
					if n < batchCount-1 {
						go func() { next <- fetchBatch(t, cache, &fakeBatch{sizeBytes: 8 << 20}, id) }()
					}
					for range 3 {
						assert.NoError(t, runStep(t, cache, id, sleepOneSecond))
					}
					cache.Remove(id)
					done[i].Add(1)
				}
				for other := range done {
					assert.GreaterOrEqual(t, done[other].Load(), int64(batchCount/2), "source %d is starved", other)
				}
			})
		}
		loops.Wait()
	})
}

func TestFetch_BlocksAtTheBatchCountLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := batch.NewCache(1)
		ids := make(chan string, 100)
		for range cap(ids) {
			go func() { ids <- fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "") }()
			synctest.Wait()
		}
		time.Sleep(time.Second)
		assert.Len(t, ids, 32)
		for range cap(ids) {
			cache.Remove(<-ids)
		}
	})
}

func TestFetch_FailingBatchesDoNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, start := batch.NewCache(1), time.Now()
		for range 100 {
			id := fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, "")
			fetchBatch(t, cache, &fakeBatch{sizeBytes: 1}, id)
			_, err := cache.RunStep(t.Context(), id, func(batch.Batch, context.Context) (model.Counts, error) { return model.Counts{}, assert.AnError })
			require.ErrorIs(t, err, assert.AnError)
		}
		assert.Zero(t, time.Since(start))
	})
}
