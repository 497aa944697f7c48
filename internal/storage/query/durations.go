package query

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// maxElementCount limits the elements of one process definition in a duration aggregation.
const maxElementCount = 10_000

// ElementDurations summarizes the completed instances of one element. The percentiles are the cluster's estimates.
type ElementDurations struct {
	ElementID       string
	Count           int64
	MedianMs, P95Ms float64
}

type durationAggregation struct {
	Terms       *groupTerms                    `json:"terms,omitzero"`
	Percentiles *percentiles                   `json:"percentiles,omitzero"`
	Nested      map[string]durationAggregation `json:"aggs,omitempty"`
}

type percentiles struct {
	Field    string `json:"field"`
	Percents []int  `json:"percents"`
}

type durationBucket struct {
	Key      string `json:"key"`
	Count    int64  `json:"doc_count"`
	Duration struct {
		Values struct {
			Median float64 `json:"50.0"`
			P95    float64 `json:"95.0"`
		} `json:"values"`
	} `json:"duration"`
}

// MeasureElementDurations returns the durations, sorted by element id, of the elements of the process definition key
// that were completed at or after since. It omits multi-instance bodies, which have the id of their inner elements.
func (r *Reader) MeasureElementDurations(ctx context.Context, caller access.Principal, key string, since time.Time) ([]ElementDurations, error) {
	if err := elementSchema.authorize(caller); err != nil {
		return nil, err
	}
	clauses := append(elementSchema.matchAccessible(caller), elastic.Term("processDefinitionId", key),
		elastic.Term("state", projection.StateCompleted), elastic.Exists("startDate"), elastic.Not(isMultiInstanceBody))
	if !since.IsZero() {
		clauses = append(clauses, elastic.Range("endDate", elastic.Bounds{GTE: since.UTC().Format(time.RFC3339Nano)}))
	}
	search := r.newSearch(true, 0, clauses...)
	search.Aggregations = map[string]durationAggregation{"elements": {
		Terms:  &groupTerms{Field: "flowNodeId", Size: maxElementCount, Order: map[string]string{"_key": "asc"}},
		Nested: map[string]durationAggregation{"duration": {Percentiles: &percentiles{"duration", []int{50, 95}}}},
	}}
	result, err := r.client.SearchDistinct(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("measure element durations: %w", err)
	}
	var root struct {
		Elements struct {
			Buckets    []durationBucket `json:"buckets"`
			OtherCount int64            `json:"sum_other_doc_count"`
		} `json:"elements"`
	}
	err = result.DecodeAggregations(&root)
	if root.Elements.OtherCount > 0 {
		err = newRequestError(ReasonLimitExceeded, "the process definition has more than %d elements", maxElementCount)
	}
	return mapSlice(root.Elements.Buckets, func(bucket durationBucket) ElementDurations {
		return ElementDurations{bucket.Key, bucket.Count, bucket.Duration.Values.Median, bucket.Duration.Values.P95}
	}), err
}
