package layer

import (
	"context"
	"slices"
)

// objectIDsPerBucket is the histogram interval, and thus the largest offset that is sent to the cluster.
const objectIDsPerBucket = 5000

type histogram struct {
	Field       string `json:"field"`
	Interval    int    `json:"interval"`
	MinDocCount int    `json:"min_doc_count"`
}

// resolveOffset returns the object ID of the last feature that query.Offset skips, or 0 if too few features match.
func (l Layer) resolveOffset(ctx context.Context, query Query) (after int64, err error) {
	if query.Offset > objectIDsPerBucket {
		if query, err = l.skipBuckets(ctx, query); err != nil || query.Offset > objectIDsPerBucket {
			return 0, err
		}
	}
	search := l.newPageSearch(query.withIDsOnly(), 1)
	search.From = query.Offset - 1
	result, err := l.client.Search(ctx, search)
	if err != nil || len(result.Hits.Hits) == 0 {
		return 0, err
	}
	return parseObjectID(result.Hits.Hits[0])
}

// skipBuckets converts most of query.Offset into query.After, using a histogram of the matching object IDs.
// The histogram is the same for every page of a client, so the cluster serves it from its request cache.
func (l Layer) skipBuckets(ctx context.Context, query Query) (Query, error) {
	search := l.newPageSearch(query, 0)
	search.Sort = nil
	search.Aggregations = map[string]map[string]histogram{
		"objectIds": {"histogram": {Field: fieldObjectID, Interval: objectIDsPerBucket, MinDocCount: 1}},
	}
	aggregations, _, err := l.aggregate[struct {
		ObjectIDs bucketList[float64] `json:"objectIds"`
	}](ctx, search)
	if query.Descending {
		slices.Reverse(aggregations.ObjectIDs.Buckets)
	}
	for _, bucket := range aggregations.ObjectIDs.Buckets {
		if query.Offset <= objectIDsPerBucket {
			break
		}
		query.Offset -= int(bucket.Count)
		if query.Descending {
			query.After = max(int64(bucket.Key), 1) // No object ID is below 1, and 0 would mean "from the start".
		} else {
			query.After = int64(bucket.Key) + objectIDsPerBucket - 1
		}
	}
	return query, err
}
