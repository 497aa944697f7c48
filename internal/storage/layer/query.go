package layer

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const (
	// A page is read with several searches. Each stays within both limits, unless a single feature is larger.
	maxFeaturesPerSearch = 2500
	maxBytesPerSearch    = 16 << 20
	// maxSearchesPerRequest keeps a multi-search well within its timeout.
	maxSearchesPerRequest = 1000
)

// Feature is a stored feature. It encodes as a GeoJSON Feature.
type Feature struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// Geometry is JSON null for a record without a location.
	Geometry   jsontext.Value `json:"geometry"`
	Properties jsontext.Value `json:"properties"`
	// ObjectID is between 1 and 2^31-1, unique in its layer, and constant for the lifetime of the feature.
	ObjectID int64 `json:"objectId,omitzero"`
}

// Query selects a page of published features, sorted by Order and then by object ID.
type Query struct {
	// Filters must all match.
	Filters []Filter
	Order   []SortKey
	// Distinct selects one feature for each combination of values of Order.
	Distinct bool
	// Descending reverses the order of the object IDs.
	Descending bool
	// After is the last object ID of the previous page, or 0. Offset counts from there. It must be 0 if Order is set.
	After         int64
	Offset, Limit int
	// IDsOnly returns features in which only ObjectID is set.
	IDsOnly bool
	// CountMatches requests Page.MatchedCount.
	CountMatches bool

	// position replaces After if Order is set. It holds the sort values of the previous feature.
	position []jsontext.Value
	// estimatedEnd, unless it is nil, is the value of Order[0] at which the searches after position end, so that the
	// cluster sorts few features. If a search reaches it, the next one has no such bound.
	estimatedEnd jsontext.Value
}

func (q Query) withIDsOnly() Query {
	q.IDsOnly = true
	return q
}

// Page is the result of ReadPage.
type Page struct {
	ReturnedCount int
	// HasMore reports that more features match after LastObjectID.
	HasMore      bool
	LastObjectID int64
	// MatchedCount is the number of features that match the filters, regardless of paging.
	MatchedCount int64
}

func (l Layer) newSearch(filters ...Filter) elastic.Search {
	return elastic.Search{Indices: []string{l.Alias()}, Query: elastic.Query(And(filters...))}
}

// newPageSearch returns the search for the first size features after query.After. It does not filter _source,
// because the cluster would parse each document, which is slow and reformats numbers.
func (l Layer) newPageSearch(query Query, size int) elastic.Search {
	comparison := Greater
	if query.Descending {
		comparison = Less
	}
	if query.position != nil {
		query.Filters = append(slices.Clip(query.Filters), query.matchSuccessors())
	} else if query.After != 0 {
		query.Filters = append(slices.Clip(query.Filters), CompareObjectID(comparison, float64(query.After)))
	}
	search := l.newSearch(query.Filters...)
	search.Size = size
	for _, key := range query.listSortKeys() {
		options := elastic.SortOptions{Order: key.formatDirection()}
		if key.property != "" {
			options.UnmappedType = "keyword"
		}
		search.Sort = append(search.Sort, elastic.Sort{key.field: options})
	}
	if query.IDsOnly {
		search.Source, search.StoredFields = false, "_none_"
	}
	return search
}

// Count returns the number of published features that match all filters.
func (l Layer) Count(ctx context.Context, filters ...Filter) (int64, error) {
	search := l.newSearch(filters...)
	search.TrackTotalHits = true
	_, total, err := l.aggregate[struct{}](ctx, search)
	return total, err
}

// CheckMatches reports for each filter whether any published feature matches it.
func (l Layer) CheckMatches(ctx context.Context, filters []Filter) (hasMatch []bool, err error) {
	searches := make([]elastic.Search, len(filters))
	for i, filter := range filters {
		searches[i] = l.newSearch(filter)
		searches[i].Size, searches[i].TerminateAfter, searches[i].StoredFields = 1, 1, "_none_"
	}
	for chunk := range slices.Chunk(searches, maxSearchesPerRequest) {
		results, err := l.client.MultiSearch(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			hasMatch = append(hasMatch, len(result.Hits.Hits) > 0)
		}
	}
	return hasMatch, nil
}

// ReadPage calls visit for each feature of the page, in bounded memory. The page is shorter than query.Limit
// only if no more features match.
func (l Layer) ReadPage(ctx context.Context, query Query, visit func(Feature) error) (page Page, err error) {
	if query.Distinct {
		return l.readDistinctPage(ctx, query, visit)
	}
	if err := l.checkSortable(ctx, query.Order); err != nil {
		return page, err
	}
	if query.CountMatches && (query.After != 0 || query.Offset != 0) {
		if page.MatchedCount, err = l.Count(ctx, query.Filters...); err != nil {
			return page, err
		}
		query.CountMatches = false
	}
	if query.Offset > 0 && len(query.Order) > 0 {
		if query, err = l.resolveSortedOffset(ctx, query); err != nil || query.position == nil {
			return page, err
		}
	} else if query.Offset > 0 {
		if query.After, err = l.resolveOffset(ctx, query); err != nil || query.After == 0 {
			return page, err
		}
	}
	maxSize := maxFeaturesPerSearch
	if query.IDsOnly {
		maxSize = elastic.DefaultResultWindow
	}
	// One feature beyond query.Limit determines HasMore.
	pager := elastic.NewPager(min(maxSize-1, query.Limit)+1, maxSize, maxBytesPerSearch)
	for {
		result, isFull, err := pager.Search(ctx, l.client, func(size int) elastic.Search {
			search := l.newPageSearch(query, min(size-1, query.Limit-page.ReturnedCount)+1)
			search.TrackTotalHits = query.CountMatches
			return search
		})
		if err != nil {
			return page, err
		}
		if query.CountMatches {
			page.MatchedCount, query.CountMatches = result.Hits.Total.Value, false
		}
		for _, hit := range result.Hits.Hits {
			if page.ReturnedCount == query.Limit {
				page.HasMore = true
				return page, nil
			}
			var feature Feature
			if query.IDsOnly {
				feature.ObjectID, err = parseObjectID(hit)
			} else {
				feature, err = decodeSource[Feature](hit)
			}
			if err == nil {
				err = visit(feature)
			}
			if err != nil {
				return page, err
			}
			page.ReturnedCount, page.LastObjectID = page.ReturnedCount+1, feature.ObjectID
		}
		if !isFull {
			if query.estimatedEnd == nil {
				return page, nil
			}
			query.estimatedEnd = nil
		}
		query.After = page.LastObjectID
		if len(query.Order) > 0 && len(result.Hits.Hits) > 0 {
			query.position = result.Hits.Hits[len(result.Hits.Hits)-1].Sort
		}
	}
}

// decodeSource drops the decoder's error, which may quote the document.
func decodeSource[T any](hit elastic.Hit) (decoded T, err error) {
	if err := jsoncodec.Unmarshal(hit.Source, &decoded); err != nil {
		return decoded, fmt.Errorf("stored feature %s has an invalid format", hit.ID)
	}
	return decoded, nil
}

// parseObjectID reads the last sort value of a hit, from a search whose last sort key is the object ID.
func parseObjectID(hit elastic.Hit) (int64, error) {
	return strconv.ParseInt(string(hit.Sort[len(hit.Sort)-1]), 10, 64)
}
