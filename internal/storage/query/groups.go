package query

import (
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// maxGroupCount is below the cluster's default limit of 65,535 buckets.
const maxGroupCount = 50_000

// groupAggregation is a terms aggregation in key order, or a filter aggregation.
type groupAggregation struct {
	Terms  *groupTerms                 `json:"terms,omitzero"`
	Filter *elastic.Query              `json:"filter,omitzero"`
	Nested map[string]groupAggregation `json:"aggs,omitempty"`
}

type groupTerms struct {
	Field string            `json:"field"`
	Size  int               `json:"size"`
	Order map[string]string `json:"order"`
	// With "map", the cluster does not rebuild global ordinals after each refresh.
	Hint     string `json:"execution_hint,omitempty"`
	MinCount int    `json:"min_doc_count,omitzero"`
}

func groupBy(field string, nested map[string]groupAggregation) groupAggregation {
	return groupAggregation{Terms: &groupTerms{Field: field, Size: maxGroupCount, Order: map[string]string{"_key": "asc"}, Hint: "map"}, Nested: nested}
}

// groupBucket is the result of the terms aggregation "groups" and the filter aggregation "incidents".
type groupBucket struct {
	Key    string `json:"key"`
	Count  int64  `json:"doc_count"`
	Groups struct {
		Buckets    []groupBucket `json:"buckets"`
		OtherCount int64         `json:"sum_other_doc_count"`
	} `json:"groups"`
	Incidents *groupBucket `json:"incidents"`
}

// groupByFewValues uses global ordinals, which are cheap to build for few values and much faster.
func groupByFewValues(field string, nested map[string]groupAggregation) groupAggregation {
	groups := groupBy(field, nested)
	groups.Terms.Hint = ""
	return groups
}

func getBucketKey(bucket groupBucket) string { return bucket.Key }

func mapCounts(buckets []groupBucket) map[string]int64 {
	counts := make(map[string]int64, len(buckets))
	for _, bucket := range buckets {
		counts[bucket.Key] = bucket.Count
	}
	return counts
}

func (p *planner) countGroups(ctx context.Context, search elastic.Search, groups groupAggregation) ([]groupBucket, error) {
	search.Aggregations = map[string]groupAggregation{"groups": groups}
	result, err := p.client.SearchDistinct(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("count by %s: %w", groups.Terms.Field, err)
	}
	var root groupBucket
	if err := result.DecodeAggregations(&root); err != nil {
		return nil, err
	}
	if root.Groups.OtherCount > 0 {
		return nil, newRequestError(ReasonLimitExceeded, "the statistics have more than %d groups", maxGroupCount)
	}
	return root.Groups.Buckets, nil
}

// computeMetric returns the value of a single-value aggregation among the matches of search.
func (r *Reader) computeMetric[T any](ctx context.Context, search elastic.Search, aggregation any) (T, error) {
	var root struct {
		Metric struct {
			Value T `json:"value"`
		} `json:"metric"`
	}
	search.Aggregations = map[string]any{"metric": aggregation}
	result, err := r.client.Search(ctx, search)
	if err == nil {
		err = result.DecodeAggregations(&root)
	}
	return root.Metric.Value, err
}
