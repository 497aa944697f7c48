package zeebe

import (
	"github.com/tidemark-project/tidemark/internal/elastic"
)

// newestTimestampAggregation fills bucket.Newest.
var newestTimestampAggregation = map[string]elastic.Aggregation{"newest": {Max: &elastic.Field{Field: "timestamp"}}}

// extentAggregation fills every metric of a bucket.
var extentAggregation = map[string]elastic.Aggregation{
	"newest":        newestTimestampAggregation["newest"],
	"firstPosition": {Min: &elastic.Field{Field: "position"}},
	"lastPosition":  {Max: &elastic.Field{Field: "position"}},
}

// metric is the result of a min or max aggregation. A double is exact for positions and timestamps, but not for keys or sequences.
type metric struct {
	Value float64 `json:"value"`
}

// topHits is the result of a top_hits aggregation.
type topHits struct {
	Hits elastic.Hits `json:"hits"`
}

// bucket has the sub-aggregations that this package requests. Absent ones are 0.
type bucket[Key any] struct {
	Key           Key    `json:"key"`
	Count         int64  `json:"doc_count"`
	Newest        metric `json:"newest"`
	FirstPosition metric `json:"firstPosition"`
	LastPosition  metric `json:"lastPosition"`
}

type bucketList[Key any] struct {
	Buckets []bucket[Key] `json:"buckets"`
}

func (b bucket[Key]) getTotals() recordTotals { return recordTotals{b.Count, int64(b.Newest.Value)} }

// hasRepeatedKey reports whether the most frequent key of a terms aggregation occurs more than once.
func (l bucketList[Key]) hasRepeatedKey() bool { return len(l.Buckets) > 0 && l.Buckets[0].Count > 1 }
