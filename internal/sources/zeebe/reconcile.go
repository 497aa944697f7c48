package zeebe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// Reconcile compares the cursors of one partition with the source, and updates them: it marks the spans whose count has
// changed as unread, and records closed indices and lost records. It returns a *BrokerConflict if the source holds
// another broker's records.
func (s *Source) Reconcile(ctx context.Context, cursors []Cursor, inventory *Inventory) error {
	return s.reconcile(ctx, Progress{Cursors: cursors}, inventory)
}

// recount is an index whose records up to the cursor must be counted again.
type recount struct {
	cursor *Cursor
	name   string
}

func (s *Source) reconcile(ctx context.Context, progress Progress, inventory *Inventory) error {
	// A conflict that was found before anything was imported has done no harm, so it is evaluated again.
	hasImported := slices.ContainsFunc(progress.Cursors, func(cursor Cursor) bool { return cursor.Position > 0 })
	if conflict := FindConflict(progress.Cursors); conflict != nil && hasImported {
		return conflict
	}
	if err := s.CheckCopiedCursors(ctx, progress.Cursors); err != nil {
		return err
	}
	var recounts []recount
	for i := range progress.Cursors {
		cursor := &progress.Cursors[i]
		cursor.Conflict = BrokerConflict{}
		cursor.applyDeletions(inventory, s.Now())
		for _, index := range inventory.indices[cursor.Type] {
			if cursor.applyIndex(index, progress.isDrained(i), s.Now()) {
				recounts = append(recounts, recount{cursor, index.Name})
			}
		}
	}
	changed, err := s.selectChanged(ctx, recounts)
	if err == nil && len(changed) > 0 {
		err = s.markChangedSpans(ctx, progress.Cursors, changed)
	}
	for i := 0; err == nil && i < len(progress.Cursors); i++ {
		err = s.markFilledGaps(ctx, &progress.Cursors[i])
	}
	return err
}

// suggestsLoss reports whether inventory lacks an index or unread records that the cursor knows of. That may only mean
// that the inventory is older than the cursor.
func (c *Cursor) suggestsLoss(inventory *Inventory) bool {
	return slices.ContainsFunc(c.Indices, func(count IndexCount) bool {
		index, exists := inventory.find(c.Type, count.Name)
		if !exists {
			return !count.Deleted
		}
		return index.isSearchable() && count.countMissing(index.partitions[c.Partition].Count) > count.Missing
	})
}

// isStale reports whether reconciling with inventory would change the cursor.
func (c *Cursor) isStale(inventory *Inventory) bool {
	updated, now := c.clone(), time.Now()
	updated.applyDeletions(inventory, now)
	for _, index := range inventory.indices[c.Type] {
		updated.applyIndex(index, false, now)
	}
	return !updated.Equal(*c)
}

func (i SourceIndex) isSearchable() bool { return !i.Closed && i.Err == nil }

// applyDeletions forgets the indices that were deleted after they had been read, and marks the other deleted ones.
func (c *Cursor) applyDeletions(inventory *Inventory, now time.Time) {
	for i := range c.Indices {
		count := &c.Indices[i]
		if _, exists := inventory.find(c.Type, count.Name); !exists {
			count.Deleted, count.Unavailable, count.Spans, count.Reconciled = true, false, nil, recordTotals{}
			count.updateMissing(0, now)
		}
	}
	c.Indices = slices.DeleteFunc(c.Indices, func(count IndexCount) bool { return count.Deleted && count.MissingSince == 0 })
}

// applyIndex updates the cursor's count of index, and reports whether its spans must be recounted.
// isDrained says that no record followed the cursor after the index was counted.
func (c *Cursor) applyIndex(index SourceIndex, isDrained bool, now time.Time) (needsRecount bool) {
	totals, count := index.partitions[c.Partition], c.findIndex(index.Name)
	if index.Err != nil || count == nil && totals.Count == 0 && index.partitions != nil {
		return false
	}
	if count == nil {
		count = c.ensureIndex(index.Name)
		count.Uncounted = index.partitions == nil
	}
	count.Deleted = false
	if index.Closed {
		// A closed index cannot be re-read. Its unread spans differ again, and are marked again, once it is open.
		for i, span := range count.Spans {
			if span.Unread {
				count.Spans[i] = Span{Through: span.Through}
			}
		}
		count.Unavailable, count.Reconciled = true, recordTotals{}
		count.updateMissing(max(totals.Count, count.Counted-count.Missing), now)
		return false
	}
	count.Uncounted = false
	count.updateMissing(totals.Count, now)
	switch read, _ := count.sumSpans(); {
	case count.findUnreadSpan() >= 0:
	case count.matches(totals), count.Reconciled == totals && (!isDrained || read >= totals.Count):
		count.Unavailable = false
	default:
		count.Reconciled = totals
		return c.Position > 0
	}
	return false
}

// selectChanged returns the recounts in which the number of records up to the cursor has changed, or one is newer than
// any that was read. Most only have new records after the cursor, which these counts establish cheaply.
func (s *Source) selectChanged(ctx context.Context, recounts []recount) (changed []recount, err error) {
	var searches []elastic.Search
	for _, r := range recounts {
		consumed := matchPositions(r.cursor.Partition, 0, r.cursor.Position)
		newer := elastic.Range("timestamp", elastic.Bounds{GT: r.cursor.findIndex(r.name).NewestTimestamp})
		searches = append(searches, s.newIndexCount(r.name, consumed), s.newIndexCount(r.name, elastic.And(consumed, newer)))
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return nil, fmt.Errorf("recount the imported records: %w", err)
	}
	for i, r := range recounts {
		if read, _ := r.cursor.findIndex(r.name).sumSpans(); results[2*i].Hits.Total.Value != read || results[2*i+1].Hits.Total.Value > 0 {
			changed = append(changed, r)
		}
	}
	return changed, nil
}

func (s *Source) newIndexCount(index string, query elastic.Query) elastic.Search {
	search := s.newIndexSearch(query, index)
	search.TrackTotalHits = true
	return search
}

// markChangedSpans counts each span of the changed indices, and marks those that differ as unread. It first checks the
// newest records of each index, because re-reading another broker's records would merge them into unrelated documents.
func (s *Source) markChangedSpans(ctx context.Context, cursors []Cursor, changed []recount) error {
	searches := make([]elastic.Search, len(changed))
	for i, r := range changed {
		count := r.cursor.findIndex(r.name)
		if count.getSpanStart(len(count.Spans)) < r.cursor.Position {
			count.Spans = append(count.Spans, Span{Through: r.cursor.Position})
		}
		ranges := make([]elastic.Query, len(count.Spans))
		for j, span := range count.Spans {
			ranges[j] = elastic.Range("position", elastic.Bounds{GT: count.getSpanStart(j), LTE: span.Through})
		}
		searches[i] = s.newIndexCount(r.name, matchPositions(r.cursor.Partition, 0, r.cursor.Position))
		searches[i].Size, searches[i].StoredFields, searches[i].Sort = sampleSize, "_none_", sortForSample("timestamp", "desc")
		searches[i].Aggregations = map[string]elastic.Aggregation{"spans": {Filters: &elastic.Filters{Filters: ranges}}}
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return fmt.Errorf("recount the spans of changed indices: %w", err)
	}
	check := brokerCheck{cursors: cursors}
	for i, r := range changed {
		var aggregations struct {
			Spans bucketList[string] `json:"spans"`
		}
		if err := results[i].DecodeAggregations(&aggregations); err != nil {
			return err
		}
		newest, err := parseSamples(results[i].Hits.Hits, searches[i].Sort)
		if err != nil {
			return err
		}
		count := r.cursor.findIndex(r.name)
		countDiffers := count.applySpanCounts(aggregations.Spans.Buckets)
		check.addRecount(r.cursor, *count, newest, countDiffers)
		if len(newest) > 0 && newest[0].Timestamp > count.NewestTimestamp && count.findUnreadSpan() < 0 {
			count.Spans = []Span{{Through: r.cursor.Position, Count: results[i].Hits.Total.Value, Unread: true}}
		}
		if len(r.cursor.Fingerprints) == 0 && count.Consumed == 0 {
			// The cursor predates the counts, so these records were probably read. Their deletion would not be a loss.
			count.Consumed = results[i].Hits.Total.Value
		}
	}
	return s.checkBroker(ctx, check)
}

// applySpanCounts marks the spans that differ from the source's buckets as unread, and reports whether any differs.
// buckets is empty if the index has just been closed or deleted.
func (c *IndexCount) applySpanCounts(buckets []bucket[string]) (differs bool) {
	if len(buckets) == 0 {
		c.Reconciled = recordTotals{}
	}
	for i, bucket := range buckets {
		if span := &c.Spans[i]; span.Count != bucket.Count {
			span.Count, span.Unread, differs = bucket.Count, bucket.Count > 0, true
		}
	}
	return differs
}
