package batch

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// maxCacheBytes is the size at which fetches block. Each slot can exceed it by one batch.
	maxCacheBytes = 56 << 20
	// maxBatchCount is the number of batches at which fetches block. A step sends frequent heartbeats while it waits for
	// a slot, so the small batches of hundreds of partitions would overload Temporal.
	maxBatchCount = 32
	// An idle batch is evicted after evictionAge if the cache is full, and after maxIdleTime in any case.
	evictionAge          = 5 * time.Second
	maxIdleTime          = 5 * time.Minute
	capacityPollInterval = 20 * time.Millisecond
)

// ErrLost means that the batch cannot be completed and the loop must fetch again.
// No records are lost, because the batch has not advanced the source's position.
var ErrLost = errors.New("the batch is no longer cached on this worker, or another writer has changed its position")

// Cache holds the batches of a group of sources that share a concurrency limit. It is safe for concurrent use.
type Cache struct {
	// slots is acquired for one step at a time. It is granted in FIFO order, so no source starves.
	slots *semaphore.Weighted
	// fetchQueue admits fetches in FIFO order while the cache is full.
	fetchQueue *semaphore.Weighted

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	batch     Batch
	sizeBytes int
	// previousID identifies the preceding batch. A prefetched batch is not evicted while that one is in use.
	previousID string
	// stepLock prevents a retried step from overlapping an attempt that Temporal has timed out.
	stepLock *semaphore.Weighted
	refCount int
	lastUsed time.Time
	// hasFailed reports that the batch's last step failed.
	hasFailed atomic.Bool
}

// NewCache returns a cache that runs at most slotCount steps concurrently.
func NewCache(slotCount int) *Cache {
	return &Cache{slots: semaphore.NewWeighted(int64(slotCount)), fetchQueue: semaphore.NewWeighted(1), entries: map[string]*entry{}}
}

// Fetch fetches a batch from source and caches it under the returned ID. An empty batch is not cached.
func (c *Cache) Fetch(ctx context.Context, source Source, input model.FetchInput) (id string, metadata model.BatchMetadata, err error) {
	request := Request{FetchInput: input, WithSlot: c.withFetchSlot}
	c.mu.Lock()
	if previous := c.entries[input.PreviousBatchID]; previous != nil {
		request.Previous = previous.batch
	}
	c.evictIdle(maxIdleTime)
	c.mu.Unlock()

	fetched, err := source.Fetch(ctx, request)
	if err != nil {
		return "", metadata, err
	}
	metadata = fetched.Metadata()
	if metadata.Empty {
		return "", metadata, nil
	}
	id = rand.Text()[:12]
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[id] = &entry{batch: fetched, sizeBytes: fetched.SizeBytes(), previousID: input.PreviousBatchID, stepLock: semaphore.NewWeighted(1), lastUsed: time.Now()}
	return id, metadata, nil
}

func (c *Cache) withFetchSlot(ctx context.Context, read func() error) error {
	if err := c.acquireFetchSlot(ctx); err != nil {
		return err
	}
	defer c.slots.Release(1)
	return read()
}

// acquireFetchSlot acquires a slot when the cache has capacity for another batch.
func (c *Cache) acquireFetchSlot(ctx context.Context) error {
	if err := c.fetchQueue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.fetchQueue.Release(1)
	return concurrency.Poll(ctx, capacityPollInterval, func() (bool, error) {
		if err := c.slots.Acquire(ctx, 1); err != nil || c.checkCapacity() {
			return true, err
		}
		c.slots.Release(1) // The steps that free memory need the slot.
		return false, nil
	})
}

// checkCapacity reports whether the cache is below maxCacheBytes and maxBatchCount. If it is not, idle batches are evicted.
func (c *Cache) checkCapacity() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	totalBytes, batchCount := 0, 0
	for _, entry := range c.entries {
		totalBytes += entry.sizeBytes
		// Failing sources must not take the whole count from the healthy ones.
		if !entry.isFailing() && !c.entries[entry.previousID].isFailing() {
			batchCount++
		}
	}
	hasCapacity := totalBytes < maxCacheBytes && batchCount < maxBatchCount
	if !hasCapacity {
		c.evictIdle(evictionAge)
	}
	return hasCapacity
}

func (c *Cache) evictIdle(age time.Duration) {
	for id, entry := range c.entries {
		if entry.isIdleFor(age) && c.entries[entry.previousID].isIdleFor(age) {
			delete(c.entries, id)
		}
	}
}

func (e *entry) isFailing() bool { return e != nil && e.hasFailed.Load() }

func (e *entry) isIdleFor(age time.Duration) bool {
	return e == nil || e.refCount == 0 && time.Since(e.lastUsed) > age
}

// RunStep runs step on the batch with the given ID when a slot is free. It returns ErrLost if the batch is not cached.
func (c *Cache) RunStep(ctx context.Context, id string, step func(Batch, context.Context) (model.Counts, error)) (model.Counts, error) {
	cached := c.addReference(id, 1)
	if cached == nil {
		return model.Counts{}, ErrLost
	}
	defer c.addReference(id, -1)
	for _, lock := range []*semaphore.Weighted{cached.stepLock, c.slots} {
		if err := lock.Acquire(ctx, 1); err != nil {
			return model.Counts{}, err
		}
		defer lock.Release(1)
	}
	counts, err := step(cached.batch, ctx)
	cached.hasFailed.Store(err != nil)
	return counts, err
}

// WaitForStep returns when no step is running on the batch with the given ID. It needs no slot.
func (c *Cache) WaitForStep(ctx context.Context, id string) error {
	cached := c.addReference(id, 1)
	if cached == nil {
		return nil
	}
	defer c.addReference(id, -1)
	if err := cached.stepLock.Acquire(ctx, 1); err != nil {
		return err
	}
	cached.stepLock.Release(1)
	return nil
}

func (c *Cache) addReference(id string, delta int) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.entries[id]
	if cached != nil {
		cached.refCount += delta
		cached.lastUsed = time.Now()
	}
	return cached
}

// Remove frees a completed batch, and resets the idle time of the batch that was prefetched after it.
func (c *Cache) Remove(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, id)
	for _, entry := range c.entries {
		if entry.previousID == id {
			entry.lastUsed = time.Now()
		}
	}
}
