package query

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// The index stores tasks oldest first, so a search for the newest tasks compares every match. A range filter on the
// first sort field avoids that. The range is estimated from the previous page of the same query. If it returns fewer
// than search.Size hits, the search is repeated without it; a full page is identical with and without the range.

// sortRangeEstimate describes the values of the first sort field in the most recent full page.
type sortRangeEstimate struct {
	// firstValue is the value of the first task. It is set after a first page has been read.
	firstValue    int64
	hasFirstValue bool
	// meanDistance is the mean difference between the values of adjacent tasks.
	meanDistance float64
}

var rangeEstimateSeed = maphash.MakeSeed()

// searchSorted runs search, whose Sort and SearchAfter must correspond to order and after.
func (r *Reader) searchSorted(ctx context.Context, search elastic.Search, order sortOrder, after Cursor) ([]elastic.Hit, error) {
	cacheKey, err := jsoncodec.Marshal([]any{search.Query, search.Sort[0]})
	if err != nil {
		return nil, err
	}
	key := maphash.Bytes(rangeEstimateSeed, cacheKey)
	estimate, known := r.rangeEstimates.Get(key)
	attempts := []elastic.Search{search}
	if rangeQuery, ok := estimate.toRangeQuery(order, after, search.Size); known && ok {
		attempts = slices.Insert(attempts, 0, search)
		attempts[0].Query = elastic.And(search.Query.(elastic.Query), rangeQuery)
	}
	var hits []elastic.Hit
	for _, attempt := range attempts {
		result, err := r.client.Search(ctx, attempt)
		if err != nil {
			return nil, err
		}
		hits = result.Hits.Hits
		if len(hits) == search.Size {
			first, end := order.parseCursor(hits[0])[0], order.parseCursor(hits[len(hits)-1])[0]
			if after == nil {
				estimate.firstValue, estimate.hasFirstValue = first, true
			} else {
				first = after[0]
			}
			estimate.meanDistance = float64(max(end-first, first-end)) / float64(len(hits))
			r.rangeEstimates.Add(key, estimate)
			return hits, nil
		}
	}
	if after == nil {
		r.rangeEstimates.Remove(key)
	}
	return hits, nil
}

// toRangeQuery returns a range that probably contains the next size tasks, and omits no task that sorts before its end.
func (e sortRangeEstimate) toRangeQuery(order sortOrder, after Cursor, size int) (_ elastic.Query, ok bool) {
	const maxMillis = 1 << 46 // Keeps start + width within the dates that the cluster accepts.
	sort, start := order.sorts[0], e.firstValue
	if after != nil {
		start = after[0]
	}
	width := e.meanDistance * float64(2*size+50)
	if after == nil && !e.hasFirstValue || sort.Field == "priority" || width > maxMillis || start < 0 || start > maxMillis {
		return elastic.Query{}, false
	}
	// A task without the field matches no range, so the range is usable only if it excludes the missing value.
	missing := sort.missingValue()
	// The bounds are sent as dates, because the cluster parses a small number as a year.
	var startBound any
	if after != nil {
		startBound = projection.Instant(start)
	}
	if sort.Descending != order.backward {
		end := max(start-int64(width), 0)
		return elastic.Range(sort.Field, elastic.Bounds{GTE: projection.Instant(end), LTE: startBound}), missing < end || after != nil && missing > start
	}
	end := start + int64(width)
	return elastic.Range(sort.Field, elastic.Bounds{GTE: startBound, LTE: projection.Instant(end)}), missing > end || after != nil && missing < start
}
