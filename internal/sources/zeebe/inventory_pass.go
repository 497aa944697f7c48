package zeebe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	// A pass is repeated after passCostFactor times its duration, within these bounds, and a full pass also waits
	// passIntervalPerIndex for each index that is not recent. That limits their share of the cluster's time without
	// delaying the detection of a change in a small source.
	minPassInterval      = 2 * time.Second
	maxPassInterval      = 100 * time.Second
	passIntervalPerIndex = 200 * time.Millisecond
	passCostFactor       = 200
	// maxListingAge is how long a new index can stay unnoticed by a batch, and by the probe of a source with few indices.
	maxListingAge = time.Second
	// maxBreakdownRecords bounds the records that one request aggregates.
	maxBreakdownRecords = 20_000_000
)

// inventoryCache shares one Inventory among all partitions of a process, so that its cost does not depend on their number.
type inventoryCache struct {
	latest  atomic.Pointer[Inventory]
	listing atomic.Pointer[indexListing]
	// passLock guards the due times, and is held during a pass.
	passLock                   *semaphore.Weighted
	recentPassDue, fullPassDue time.Time
}

type indexListing struct {
	names    map[record.ValueType][]string
	listedAt time.Time
}

// listIndices returns the indices behind each alias in chronological order, from a listing that is at most maxAge old.
func (s *Source) listIndices(ctx context.Context, maxAge time.Duration) (map[record.ValueType][]string, error) {
	if listing := s.inventory.listing.Load(); listing != nil && time.Since(listing.listedAt) < maxAge {
		return listing.names, nil
	}
	listing := &indexListing{names: map[record.ValueType][]string{}, listedAt: time.Now()}
	if err := s.checkPrivileges(ctx); err != nil {
		return nil, err
	}
	// An alias does not exist before its first record, and a pattern that matches nothing is not an error.
	var patterns []string
	for _, valueType := range record.ValueTypes {
		patterns = append(patterns, s.Prefix+"*-"+string(valueType))
	}
	aliases, err := s.client.ResolveAliases(ctx, patterns)
	if err != nil {
		return nil, fmt.Errorf("list the source indices: %w", err)
	}
	for _, valueType := range record.ValueTypes {
		listing.names[valueType] = slices.SortedFunc(slices.Values(aliases[s.Alias(valueType)]), compareByDate)
	}
	// A concurrent call may have stored a newer listing, on which an inventory is based.
	for {
		stored := s.inventory.listing.Load()
		if stored != nil && stored.listedAt.After(listing.listedAt) || s.inventory.listing.CompareAndSwap(stored, listing) {
			return listing.names, nil
		}
	}
}

// Ping returns an error if the source's indices cannot be listed.
func (s *Source) Ping(ctx context.Context) error {
	_, err := s.listIndices(ctx, 0)
	return err
}

// getInventory returns the shared inventory, after running the pass that is due, if any. It runs a full pass if the
// last one began before notBefore.
func (s *Source) getInventory(ctx context.Context, notBefore time.Time) (*Inventory, error) {
	cache := &s.inventory
	if err := cache.passLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer cache.passLock.Release(1)
	previous, start := cache.latest.Load(), time.Now()
	isFull := previous.fullPassStart.Before(notBefore) || previous.CheckSearchable() != nil || !start.Before(cache.fullPassDue)
	if !isFull && start.Before(cache.recentPassDue) {
		return previous, nil
	}
	inventory, err := s.countIndices(ctx, previous, isFull, nil)
	if err != nil {
		return nil, err
	}
	interval := max(passCostFactor*time.Since(start), minPassInterval)
	if isFull {
		fullInterval := max(interval, passIntervalPerIndex*time.Duration(inventory.countOldIndices()))
		cache.fullPassDue, interval = time.Now().Add(min(fullInterval, maxPassInterval)), minPassInterval
	}
	cache.recentPassDue = time.Now().Add(min(interval, maxPassInterval))
	cache.latest.Store(inventory)
	return inventory, nil
}

// TakeInventory counts every source index now. An index whose total equals what cursors have consumed from it is not
// broken down by partition, so the cost does not depend on the number of imported records.
func (s *Source) TakeInventory(ctx context.Context, cursors []Cursor) (*Inventory, error) {
	consumed := map[string]map[int]recordTotals{}
	for _, cursor := range cursors {
		for _, index := range cursor.Indices {
			if read, _ := index.sumSpans(); read > 0 {
				if consumed[index.Name] == nil {
					consumed[index.Name] = map[int]recordTotals{}
				}
				consumed[index.Name][cursor.Partition] = recordTotals{read, index.NewestTimestamp}
			}
		}
	}
	return s.countIndices(ctx, s.inventory.latest.Load(), true, consumed)
}

// countIndices returns previous updated with the totals of all indices, or of only the recent ones. It breaks an
// index down by partition only if its totals differ from both previous and expected.
func (s *Source) countIndices(ctx context.Context, previous *Inventory, isFull bool, expected map[string]map[int]recordTotals) (*Inventory, error) {
	next := &Inventory{indices: map[record.ValueType][]SourceIndex{}, fullPassStart: previous.fullPassStart}
	listingAge := maxListingAge
	if isFull {
		next.fullPassStart, listingAge = time.Now(), 0
	}
	listing, err := s.listIndices(ctx, listingAge)
	if err != nil {
		return nil, err
	}
	var selected []*SourceIndex
	for valueType, names := range listing {
		recent := previous.selectRecent(valueType, names, recentIndexCount)
		indices := make([]SourceIndex, len(names))
		for i, name := range names {
			indices[i], _ = previous.find(valueType, name)
			indices[i].Name = name
			if isFull || slices.Contains(recent, name) {
				selected = append(selected, &indices[i])
			}
		}
		next.indices[valueType] = indices
	}
	var changed []*SourceIndex
	err = s.searchIndices(ctx, selected, nil, func(index *SourceIndex, totals recordTotals, _ *elastic.SearchResult) error {
		if index.partitions != nil && index.totals == totals {
			return nil
		}
		if !previous.fullPassStart.IsZero() {
			index.changedAt = time.Now()
		}
		index.totals = totals
		if totals.Count == 0 {
			index.partitions, index.positions = map[int]recordTotals{}, map[int]positionRange{}
		} else if sumTotals(expected[index.Name]) == totals {
			index.partitions, index.positions = maps.Clone(expected[index.Name]), nil
		} else {
			changed = append(changed, index)
		}
		return nil
	})
	if err == nil {
		err = s.breakDownByPartition(ctx, changed)
	}
	if err != nil {
		return nil, fmt.Errorf("count the source indices: %w", err)
	}
	for valueType, indices := range next.indices {
		next.indices[valueType] = slices.DeleteFunc(indices, func(index SourceIndex) bool { return elastic.IsIndexMissing(index.Err) })
	}
	next.generation = previous.generation
	if !slices.EqualFunc(next.All(), previous.All(), SourceIndex.hasSameState) {
		next.generation++
	}
	return next, nil
}

func (i SourceIndex) hasSameState(other SourceIndex) bool {
	return i.Name == other.Name && i.Closed == other.Closed && i.isSearchable() == other.isSearchable() && i.totals == other.totals
}

func sumTotals(parts map[int]recordTotals) (sum recordTotals) {
	for _, part := range parts {
		sum = recordTotals{sum.Count + part.Count, max(sum.NewestTimestamp, part.NewestTimestamp)}
	}
	return sum
}

func (s *Source) breakDownByPartition(ctx context.Context, indices []*SourceIndex) error {
	byPartition := map[string]elastic.Aggregation{"partitions": {
		Terms: &elastic.TermsAggregation{Field: "partitionId", Size: maxPartitions}, Nested: extentAggregation,
	}}
	for len(indices) > 0 {
		count, recordCount := 1, indices[0].totals.Count
		for ; count < len(indices) && recordCount < maxBreakdownRecords; count++ {
			recordCount += indices[count].totals.Count
		}
		for _, index := range indices[:count] {
			index.totals = recordTotals{} // If the index has become unavailable, the next pass must repeat the search.
		}
		err := s.searchIndices(ctx, indices[:count], byPartition, func(index *SourceIndex, _ recordTotals, result *elastic.SearchResult) error {
			var aggregations struct {
				Partitions bucketList[int] `json:"partitions"`
			}
			err := result.DecodeAggregations(&aggregations)
			index.partitions, index.positions = map[int]recordTotals{}, map[int]positionRange{}
			for _, bucket := range aggregations.Partitions.Buckets {
				index.partitions[bucket.Key] = bucket.getTotals()
				index.positions[bucket.Key] = positionRange{int64(bucket.FirstPosition.Value), int64(bucket.LastPosition.Value)}
			}
			index.totals = sumTotals(index.partitions)
			return err
		})
		if err != nil {
			return err
		}
		indices = indices[count:]
	}
	return nil
}

// searchIndices counts each index in one request, sets its availability, and calls use for the available ones.
// With nil aggregations it finds the newest timestamp, which like the count needs no pass over the records.
func (s *Source) searchIndices(
	ctx context.Context, indices []*SourceIndex, aggregations map[string]elastic.Aggregation,
	use func(*SourceIndex, recordTotals, *elastic.SearchResult) error,
) error {
	searches := make([]elastic.Search, len(indices))
	for i, index := range indices {
		searches[i] = s.newTotalsSearch(index.Name)
		if aggregations != nil {
			searches[i].Aggregations = aggregations
		}
	}
	results, failures, err := s.client.MultiSearchEach(ctx, searches)
	if err != nil {
		return err
	}
	for i, index := range indices {
		index.Closed, index.Err = elastic.HasType(failures[i], "index_closed_exception"), nil
		switch failure := failures[i]; {
		case index.Closed:
		case elastic.IsIndexMissing(failure) || elastic.IsShardUnavailable(failure):
			index.Err = failure
		case failure != nil:
			return failure
		default:
			totals, err := decodeTotals(results[i])
			if err := cmp.Or(err, use(index, totals, results[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Source) newTotalsSearch(indices ...string) elastic.Search {
	search := s.newIndexSearch(elastic.MatchAll(), indices...)
	search.IgnoreMissing, search.TrackTotalHits, search.Aggregations = false, true, newestTimestampAggregation
	return search
}

func decodeTotals(result *elastic.SearchResult) (recordTotals, error) {
	totals := bucket[string]{Count: result.Hits.Total.Value}
	err := result.DecodeAggregations(&totals)
	return totals.getTotals(), err
}
