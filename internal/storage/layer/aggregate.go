package layer

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
)

// aggregate runs search, and returns its decoded aggregations and its total number of hits.
func (l Layer) aggregate[T any](ctx context.Context, search elastic.Search) (aggregations T, total int64, err error) {
	result, err := l.client.Search(ctx, search)
	if err != nil {
		return aggregations, 0, err
	}
	err = result.DecodeAggregations(&aggregations)
	return aggregations, result.Hits.Total.Value, err
}

// bucketList is the result of a terms or histogram aggregation.
type bucketList[Key any] struct {
	Buckets []struct {
		Key   Key   `json:"key"`
		Count int64 `json:"doc_count"`
	} `json:"buckets"`
}

func newExtentAggregations() map[string]elastic.Aggregation {
	return map[string]elastic.Aggregation{
		"West":  {Min: &elastic.Field{Field: "bounds.west"}},
		"South": {Min: &elastic.Field{Field: "bounds.south"}},
		"East":  {Max: &elastic.Field{Field: "bounds.east"}},
		"North": {Max: &elastic.Field{Field: "bounds.north"}},
	}
}

// extentResult is the result of newExtentAggregations, whose names equal these field names.
type extentResult struct {
	// Value is nil if no document has the field.
	West, South, East, North struct {
		Value *float64 `json:"value"`
	}
}

func (e extentResult) toBounds() *geojson.Bounds {
	if e.West.Value == nil {
		return nil
	}
	return &geojson.Bounds{West: *e.West.Value, South: *e.South.Value, East: *e.East.Value, North: *e.North.Value}
}

// ComputeExtent returns the bounding box of the published features that match all filters, or nil if none has a geometry.
func (l Layer) ComputeExtent(ctx context.Context, filters ...Filter) (*geojson.Bounds, error) {
	search := l.newSearch(filters...)
	search.Aggregations = newExtentAggregations()
	extent, _, err := l.aggregate[extentResult](ctx, search)
	if err != nil {
		return nil, err
	}
	return extent.toBounds(), nil
}
