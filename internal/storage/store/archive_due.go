package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// This file selects the live instances that are due for archiving.

// DueFilter selects the live instances of Partitions that are due for archiving: they ended by EndedBy, every stream is
// imported up to their end position, and they have no pending operation.
type DueFilter struct {
	Partitions []int
	// EndedBy is a date math expression.
	EndedBy string
	// Refresh makes all imported documents of the selected instances searchable first.
	Refresh bool
}

// buildDueQueries returns disjoint queries that together match the due instances. It returns one query for one partition.
func (s *ArchiveStore) buildDueQueries(ctx context.Context, filter DueFilter) (queries []elastic.Query, err error) {
	hasEnded := elastic.And(
		isInstance,
		elastic.Terms("state", projection.StateCompleted, projection.StateCanceled),
		elastic.Range("endDate", elastic.Bounds{LTE: filter.EndedBy}),
	)
	// The positions are read before the refresh, which then covers every document up to them.
	importedThrough, err := s.loadImportedPositions(ctx, filter)
	if err != nil {
		return nil, err
	}
	if filter.Refresh {
		if err := s.Refresh(ctx, s.liveAlias); err != nil {
			return nil, err
		}
	}
	partitions := filter.Partitions
	if len(partitions) > 1 {
		latestEnds, err := s.aggregateMaxByPartition(ctx, s.liveAlias, hasEnded, "endDate", partitions)
		if err != nil {
			return nil, err
		}
		partitions = slices.Sorted(maps.Keys(latestEnds))
	}
	busyInstanceIDs, err := s.ListInstancesWithPendingOperations(ctx)
	for chunk := range slices.Chunk(partitions, maxPartitionsPerQuery) {
		var isImported []elastic.Query
		for _, partition := range chunk {
			// The negation also matches instances that were copied from Tasklist, which have no endPosition.
			isAhead := elastic.Range("endPosition", elastic.Bounds{GT: importedThrough[partition]})
			isImported = append(isImported, elastic.And(elastic.Term("partitionId", partition), elastic.Not(isAhead)))
		}
		queries = append(queries, elastic.And(hasEnded, elastic.Or(isImported...), elastic.Not(belongsToInstances(busyInstanceIDs))))
	}
	return queries, err
}

// loadImportedPositions returns PartitionCursors.ImportedThrough by partition, in one request. For several partitions
// it is a search, whose result is rounded above 2^53 and is therefore used only for reports.
func (s *ArchiveStore) loadImportedPositions(ctx context.Context, filter DueFilter) (map[int]int64, error) {
	if len(filter.Partitions) == 1 {
		cursors, err := s.cursors.Load(ctx, filter.Partitions[0])
		if elastic.IsIndexMissing(err) {
			err = nil
		}
		return map[int]int64{filter.Partitions[0]: cursors.ImportedThrough()}, err
	}
	if filter.Refresh {
		if err := s.Refresh(ctx, s.cursors.alias); err != nil {
			return nil, err
		}
	}
	return s.aggregateMaxByPartition(ctx, s.cursors.alias, elastic.MatchAll(), "importedThrough", filter.Partitions)
}

// aggregateMaxByPartition returns the maximum of field for each of partitions that has a match of query in alias.
func (s *ArchiveStore) aggregateMaxByPartition(ctx context.Context, alias string, query elastic.Query, field string, partitions []int) (map[int]int64, error) {
	result, err := s.aggregate[bucketList[struct {
		Partition int `json:"key"`
		Max       struct {
			Value float64 `json:"value"`
		} `json:"max"`
	}]](ctx, alias, elastic.And(query, elastic.Terms("partitionId", partitions...)), elastic.Aggregation{
		Terms:  &elastic.TermsAggregation{Field: "partitionId", Size: max(len(partitions), 1)},
		Nested: map[string]elastic.Aggregation{"max": {Max: &elastic.Field{Field: field}}},
	})
	maxByPartition := map[int]int64{}
	for _, bucket := range result.Buckets {
		maxByPartition[bucket.Partition] = int64(bucket.Max.Value)
	}
	return maxByPartition, err
}

// FilterEndedPartitions returns those of partitions that have a searchable live instance which ended by endedBy, a date
// math expression.
func (s *ArchiveStore) FilterEndedPartitions(ctx context.Context, partitions []int, endedBy string) ([]int, error) {
	latestEnds, err := s.aggregateMaxByPartition(ctx, s.liveAlias, elastic.And(isInstance, elastic.Range("endDate", elastic.Bounds{LTE: endedBy})), "endDate", partitions)
	return slices.Sorted(maps.Keys(latestEnds)), err
}

// DueInstances is a page of due instances, in ascending order of their end times.
type DueInstances struct {
	IDs      []string
	EndTimes []time.Time
	// Checkpoint selects the next page. It is empty if the page is.
	Checkpoint string
}

// ListDue returns up to limit due instances of one partition after checkpoint, which is empty for the first page.
func (s *ArchiveStore) ListDue(ctx context.Context, filter DueFilter, checkpoint string, limit int) (page DueInstances, err error) {
	queries, err := s.buildDueQueries(ctx, filter)
	if err != nil {
		return page, err
	}
	search := elastic.Search{
		Indices: []string{s.liveAlias}, Query: elastic.Or(queries...), Size: limit, StoredFields: "_none_",
		Sort: []elastic.Sort{elastic.Ascending("endDate"), elastic.Ascending("id")},
	}
	if checkpoint != "" {
		if err := jsoncodec.Unmarshal([]byte(checkpoint), &search.SearchAfter); err != nil {
			return page, model.NonRetryableError("invalid archive checkpoint")
		}
	}
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return page, fmt.Errorf("search for due instances: %w", err)
	}
	hits := result.Hits.Hits
	if len(hits) == 0 {
		return page, nil
	}
	for _, hit := range hits {
		var endMillis int64
		var id string
		if err := errors.Join(jsoncodec.Unmarshal(hit.Sort[0], &endMillis), jsoncodec.Unmarshal(hit.Sort[1], &id)); err != nil {
			return page, fmt.Errorf("decode the sort values of a due instance: %w", err)
		}
		page.IDs, page.EndTimes = append(page.IDs, id), append(page.EndTimes, time.UnixMilli(endMillis).UTC())
	}
	lastSortValues, err := jsoncodec.Marshal(hits[len(hits)-1].Sort)
	page.Checkpoint = string(lastSortValues)
	return page, err
}

// CountDue returns the number of due instances and the earliest of their end times.
func (s *ArchiveStore) CountDue(ctx context.Context, filter DueFilter) (count int64, earliestEnd time.Time, err error) {
	queries, err := s.buildDueQueries(ctx, filter)
	if err != nil {
		return 0, time.Time{}, err
	}
	for _, query := range queries {
		result, err := s.aggregate[struct {
			Count    int64      `json:"doc_count"`
			Earliest dateMetric `json:"earliest"`
		}](ctx, s.liveAlias, query, elastic.Aggregation{
			Filter: new(elastic.MatchAll()), Nested: map[string]elastic.Aggregation{"earliest": {Min: endDate}},
		})
		if err != nil {
			return 0, time.Time{}, err
		}
		if earliest := result.Earliest.toTime(); result.Count > 0 && (count == 0 || earliest.Before(earliestEnd)) {
			earliestEnd = earliest
		}
		count += result.Count
	}
	return count, earliestEnd, nil
}

// PeriodCount is the number of instances that ended in one calendar period.
type PeriodCount struct {
	StartMillis int64 `json:"key"`
	Count       int64 `json:"doc_count"`
}

// CountDueByPeriod counts the due instances of each non-empty period of calendarInterval, such as "1d".
func (s *ArchiveStore) CountDueByPeriod(ctx context.Context, filter DueFilter, calendarInterval string) ([]PeriodCount, error) {
	queries, err := s.buildDueQueries(ctx, filter)
	if err != nil {
		return nil, err
	}
	type dateHistogram struct {
		Field    string `json:"field"`
		Interval string `json:"calendar_interval"`
		MinCount int    `json:"min_doc_count"`
	}
	countByStart := map[int64]int64{}
	for _, query := range queries {
		result, err := s.aggregate[bucketList[PeriodCount]](ctx, s.liveAlias, query, map[string]dateHistogram{"date_histogram": {"endDate", calendarInterval, 1}})
		if err != nil {
			return nil, err
		}
		for _, period := range result.Buckets {
			countByStart[period.StartMillis] += period.Count
		}
	}
	var periods []PeriodCount
	for _, start := range slices.Sorted(maps.Keys(countByStart)) {
		periods = append(periods, PeriodCount{start, countByStart[start]})
	}
	return periods, nil
}
