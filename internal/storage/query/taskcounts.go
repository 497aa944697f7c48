package query

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// TaskCounts are the numbers of live and archived tasks.
type TaskCounts struct {
	Total, Open int64
	// ByIndex covers the ten indices with the most tasks.
	ByIndex []TermCount
}

// TermCount is a bucket of a terms aggregation.
type TermCount struct {
	Key   string `json:"key"`
	Count int64  `json:"doc_count"`
}

// CountTasksByIndex counts all tasks, regardless of access rules.
func (r *Reader) CountTasksByIndex(ctx context.Context) (TaskCounts, error) {
	result, err := r.client.Search(ctx, elastic.Search{Indices: []string{r.aliases.ForKind(projection.KindTask)}, TrackTotalHits: true, Aggregations: map[string]elastic.Aggregation{
		"open":    {Filter: new(elastic.Term("state", projection.StateCreated))},
		"indices": {Terms: &elastic.TermsAggregation{Field: "_index", Size: 10}},
	}})
	if err != nil {
		return TaskCounts{}, err
	}
	var aggregations struct {
		Open    TermCount `json:"open"`
		Indices struct {
			Buckets []TermCount `json:"buckets"`
		} `json:"indices"`
	}
	err = result.DecodeAggregations(&aggregations)
	return TaskCounts{Total: result.Hits.Total.Value, Open: aggregations.Open.Count, ByIndex: aggregations.Indices.Buckets}, err
}
