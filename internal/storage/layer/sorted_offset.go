package layer

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const (
	// sampleSize is the number of object IDs from which skipToSample estimates the position of an offset.
	sampleSize = 4000
	// sampleMargin is the number of sampled features that are read beyond the estimated end of a search. The estimate has
	// a standard deviation of at most sqrt(sampleSize)/2, or 32.
	sampleMargin = 150
)

// resolveSortedOffset returns query with the position of the last feature that query.Offset skips. The position is nil
// if too few features match.
func (l Layer) resolveSortedOffset(ctx context.Context, query Query) (_ Query, err error) {
	if query.Offset > elastic.DefaultResultWindow {
		if query, err = l.skipToSample(ctx, query); err != nil {
			return query, err
		}
	}
	for query.Offset > 0 {
		skippedCount := min(query.Offset, elastic.DefaultResultWindow)
		search := l.newPageSearch(query.withIDsOnly(), 1)
		search.From = skippedCount - 1
		result, err := l.client.Search(ctx, search)
		switch {
		case err != nil:
			return query, err
		case len(result.Hits.Hits) > 0:
			query.position, query.Offset = result.Hits.Hits[0].Sort, query.Offset-skippedCount
		case query.estimatedEnd != nil:
			query.estimatedEnd = nil
		default:
			query.position = nil
			return query, nil
		}
	}
	return query, nil
}

// skipToSample converts most of query.Offset into query.position, and sets query.estimatedEnd. It sorts a sample of the
// features to estimate which one is at the offset, and counts that feature's predecessors. The sample affects the
// speed, but never the result.
func (l Layer) skipToSample(ctx context.Context, query Query) (Query, error) {
	highest, err := l.findHighestObjectID(ctx)
	if err != nil {
		return query, err
	}
	stride, pageSize := int(highest/sampleSize)+1, min(query.Limit, maxFeaturesPerSearch)
	random, objectIDs := rand.New(rand.NewPCG(0, 0)), make([]float64, sampleSize)
	for i := range objectIDs { // The jitter prevents a bias if the values repeat periodically.
		objectIDs[i] = float64(i*stride + random.IntN(stride))
	}
	sampled := query.withIDsOnly()
	sampled.Filters = append(slices.Clip(query.Filters), ObjectIDIn(objectIDs...))
	search := l.newPageSearch(sampled, min((query.Offset+pageSize)/stride+sampleMargin, sampleSize))
	search.TrackTotalHits = true // This disables the skipping of non-competitive hits, which costs more than it saves on so few.
	result, err := l.client.Search(ctx, search)
	if err != nil {
		return query, err
	}
	sample := result.Hits.Hits
	for index := min(query.Offset/stride, len(sample)) - 1; index >= 0; {
		position := sample[index].Sort
		predecessorCount, err := l.Count(ctx, And(query.Filters...), query.matchPredecessors(position))
		if err != nil {
			return query, err
		}
		remainingCount := query.Offset - int(predecessorCount) - 1
		if remainingCount < 0 {
			// Aiming half a search short of the offset makes another attempt unlikely.
			index -= (elastic.DefaultResultWindow/2-remainingCount)/stride + 1
			continue
		}
		query.position, query.Offset = position, remainingCount
		// The number of sampled features up to the end of the page is about distance, with a variance of at most distance.
		distance := float64((remainingCount+pageSize)/stride + 1)
		if endIndex := index + int(distance+4*math.Sqrt(distance)); endIndex < len(sample) && !isMissing(sample[endIndex].Sort[0]) {
			query.estimatedEnd = sample[endIndex].Sort[0]
		}
		break
	}
	return query, nil
}
