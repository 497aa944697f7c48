package zeebe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	// The probe runs every activeProbeInterval for activePeriod after it last found a record, and otherwise every idleProbeInterval.
	activeProbeInterval = 100 * time.Millisecond
	idleProbeInterval   = 400 * time.Millisecond
	activePeriod        = 10 * time.Second
	// maxProbedPartitions keeps one query below the cluster's default limit of 1,024 clauses.
	maxProbedPartitions = 250
)

// probe polls the source for all waiting partitions. While the source is idle, that costs one cached count of the
// recent indices, whatever the number of partitions.
type probe struct {
	mu           sync.Mutex
	waiters      map[*waiter]struct{}
	running      bool
	lastWakeTime time.Time
}

type waiter struct {
	cursors []Cursor
	wake    chan struct{}
	// The cursors were last found current for these totals of the recent indices, and for this inventory.
	totals    recordTotals
	inventory *Inventory
}

// WaitForRecords waits until the source may differ from one of the partition's cursors, or for timeout, and reports
// whether it may differ. It also returns true if the probe fails; the next ReadBatch reports that error.
func (s *Source) WaitForRecords(ctx context.Context, progress Progress, timeout time.Duration) (hasChanged bool, err error) {
	self := &waiter{cursors: progress.Cursors, wake: make(chan struct{})}
	s.probe.mu.Lock()
	if !s.probe.running {
		s.probe.running, s.probe.waiters = true, map[*waiter]struct{}{}
		go s.runProbe(context.WithoutCancel(ctx))
	}
	s.probe.waiters[self] = struct{}{}
	s.probe.mu.Unlock()

	select {
	case <-self.wake:
		hasChanged = true
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	s.probe.mu.Lock()
	delete(s.probe.waiters, self)
	s.probe.mu.Unlock()
	return hasChanged, ctx.Err()
}

// runProbe polls until there are no waiters.
func (s *Source) runProbe(ctx context.Context) {
	for concurrency.Sleep(ctx, s.probe.getInterval()) == nil {
		waiters := s.probe.listWaiters()
		if len(waiters) == 0 {
			return
		}
		changed, err := s.findChangedPartitions(ctx, waiters)
		s.probe.mu.Lock()
		for _, waiter := range waiters {
			if err != nil || changed[waiter.cursors[0].Partition] {
				close(waiter.wake)
				delete(s.probe.waiters, waiter)
				s.probe.lastWakeTime = time.Now()
			}
		}
		s.probe.mu.Unlock()
	}
}

func (p *probe) getInterval() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastWakeTime) < activePeriod {
		return activeProbeInterval
	}
	return idleProbeInterval
}

// listWaiters marks the probe as stopped if there are no waiters.
func (p *probe) listWaiters() []*waiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = len(p.waiters) > 0
	return slices.Collect(maps.Keys(p.waiters))
}

// findChangedPartitions returns the partitions whose cursors differ from the inventory, or precede a record in a recent index.
func (s *Source) findChangedPartitions(ctx context.Context, waiters []*waiter) (map[int]bool, error) {
	inventory, err := s.getInventory(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	recent, totals, err := s.countRecentIndices(ctx, inventory)
	if err != nil {
		return nil, err
	}
	changed := map[int]bool{}
	var unchecked []*waiter
	for _, waiter := range waiters {
		if !inventory.hasSameCounts(waiter.inventory) && slices.ContainsFunc(waiter.cursors, func(c Cursor) bool { return c.isStale(inventory) }) {
			changed[waiter.cursors[0].Partition] = true
		} else if waiter.totals != totals {
			unchecked = append(unchecked, waiter)
		}
		waiter.totals, waiter.inventory = totals, inventory
	}
	var searches []elastic.Search
	for chunk := range slices.Chunk(unchecked, maxProbedPartitions) {
		for i, valueType := range record.ValueTypes {
			afterCursor := make([]elastic.Query, len(chunk))
			for j, waiter := range chunk {
				afterCursor[j] = matchPositions(waiter.cursors[i].Partition, waiter.cursors[i].Position, 0)
			}
			if len(recent[valueType]) > 0 {
				search := s.newIndexSearch(elastic.Or(afterCursor...), recent[valueType]...)
				search.Aggregations = partitionAggregation
				searches = append(searches, search)
			}
		}
	}
	results, err := s.client.MultiSearch(ctx, searches)
	for _, result := range results {
		partitions, err := decodePartitions(result)
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			changed[partition] = true
		}
	}
	return changed, err
}

// countRecentIndices returns the last index of each value type and those that have changed, and the totals over all of
// them. The inventory's passes find the first change of any other index.
func (s *Source) countRecentIndices(ctx context.Context, inventory *Inventory) (recent map[record.ValueType][]string, totals recordTotals, err error) {
	listingAge := maxListingAge
	if inventory.countOldIndices() > 0 {
		listingAge = maxPassInterval // The cost of a listing grows with the indices, so only the inventory's passes renew it.
	}
	listing, err := s.listIndices(ctx, listingAge)
	if err != nil {
		return nil, totals, err
	}
	recent, search := map[record.ValueType][]string{}, s.newTotalsSearch()
	for _, valueType := range record.ValueTypes {
		recent[valueType] = inventory.selectRecent(valueType, listing[valueType], 1)
		search.Indices = append(search.Indices, recent[valueType]...)
	}
	if len(search.Indices) == 0 {
		return recent, totals, nil
	}
	search.IgnoreMissing = true
	// A multi-search has the index names in its body, where their length is not limited.
	results, err := s.client.MultiSearch(ctx, []elastic.Search{search})
	if err == nil {
		totals, err = decodeTotals(results[0])
	}
	return recent, totals, err
}
