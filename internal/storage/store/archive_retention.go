package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// This file has the searches that decide what retention deletes.

// ListOperationsWithoutInstance returns the deletions of a page of the operations that have no process instance and
// ended by endedBy, a date math expression.
func (s *ArchiveStore) ListOperationsWithoutInstance(ctx context.Context, endedBy string) (deletions []Deletion, err error) {
	result, err := s.client.Search(ctx, elastic.Search{
		Indices: []string{s.liveAlias}, IgnoreMissing: true, Size: archiveBulkSize, Sort: elastic.IndexOrder(), Source: false,
		Query: elastic.And(elastic.Term("kind", projection.KindOperation), elastic.Not(elastic.Exists("processInstanceId")),
			elastic.Range("endDate", elastic.Bounds{LTE: endedBy})),
	})
	if err != nil {
		return nil, fmt.Errorf("search for expired operations: %w", err)
	}
	for _, hit := range result.Hits.Hits {
		deletions = append(deletions, Deletion{ID: hit.ID})
	}
	return deletions, nil
}

// FindLatestEnd returns the latest end time of the instances in the dated index name, or the zero time if it has none
// or does not exist. For an unreadable index it returns an upper bound.
func (s *ArchiveStore) FindLatestEnd(ctx context.Context, name string) (time.Time, error) {
	response, err := s.client.Search(ctx, elastic.Search{
		Indices: []string{name}, Query: isInstance, Aggregations: map[string]elastic.Aggregation{"latest": {Max: endDate}},
	})
	var aggregations map[string]dateMetric
	switch {
	case IsUnreadable(err):
		return getLongestPeriodEnd(name), nil
	case elastic.IsIndexMissing(err):
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, fmt.Errorf("search %s: %w", name, err)
	}
	err = response.DecodeAggregations(&aggregations)
	return aggregations["latest"].toTime(), err
}

// EvaluateDateMath evaluates expression in the cluster. It returns the zero time if the live index does not exist.
func (s *ArchiveStore) EvaluateDateMath(ctx context.Context, expression string) (time.Time, error) {
	type dateRange struct {
		Field  string              `json:"field"`
		Ranges []map[string]string `json:"ranges"`
	}
	result, err := s.aggregate[bucketList[struct {
		To float64 `json:"to"`
	}]](ctx, s.liveAlias, elastic.Or(), map[string]dateRange{"date_range": {"endDate", []map[string]string{{"to": expression}}}})
	if err != nil || len(result.Buckets) == 0 {
		return time.Time{}, err
	}
	return time.UnixMilli(int64(result.Buckets[0].To)), nil
}
