package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Each shard processes every value of a terms clause, unless a clause on _index excludes the shard. This file therefore
// restricts the keys that were read from a dated index to that index and the live one.

// The cluster accepts 1,024 clauses in a search. These constants bound the clauses of one join, and the joins of one
// request that have a clause for each group of indices.
const maxIndexGroupCount, maxGroupedJoinCount = 32, 4

// locatedKeys has keys by the index of the documents that they were read from. A key may occur in several indices.
type locatedKeys struct {
	// unrestricted has the keys whose process instances may have documents in any index.
	unrestricted []string
	// archived has the other keys by the name of a dated index.
	archived map[string][]string
}

func (k locatedKeys) toSet() keySet {
	return newKeySet(append(slices.Collect(maps.Values(k.archived)), k.unrestricted)...)
}

// toQuery matches the documents whose field has one of the keys, in the indices that the key applies to.
func (k locatedKeys) toQuery(field, liveAlias string) elastic.Query {
	archivedCount := 0
	for _, keys := range k.archived {
		archivedCount += len(keys)
	}
	clauses := []elastic.Query{newKeySet(k.unrestricted).toQuery(field)}
	names := slices.Sorted(maps.Keys(k.archived))
	var groupNames, groupKeys []string
	for i, name := range names {
		groupNames, groupKeys = append(groupNames, name), append(groupKeys, k.archived[name]...)
		if len(groupKeys) > archivedCount/maxIndexGroupCount || i == len(names)-1 {
			clauses = append(clauses, elastic.And(elastic.Terms("_index", append(groupNames, liveAlias)...), newKeySet(groupKeys).toQuery(field)))
			groupNames, groupKeys = nil, nil
		}
	}
	return elastic.Or(clauses...)
}

// matchLocatedKeys matches the documents whose field has one of keys, and which belong to the same process instance as
// the document that the key was read from. It modifies keys.
func (p *planner) matchLocatedKeys(ctx context.Context, field string, keys locatedKeys) (elastic.Query, error) {
	if len(keys.archived) == 0 || p.groupedJoinCount == maxGroupedJoinCount {
		return keys.toSet().toQuery(field), nil
	}
	overlapping, err := p.listOverlappingArchives(ctx)
	if store.IsDataMissing(err) {
		return keys.toSet().toQuery(field), nil // The request need not depend on the unreadable index.
	}
	if err != nil {
		return elastic.Query{}, err
	}
	for _, name := range overlapping {
		keys.unrestricted = append(keys.unrestricted, keys.archived[name]...)
		delete(keys.archived, name)
	}
	p.groupedJoinCount++
	return keys.toQuery(field, p.aliases.Live()), nil
}

// archivePeriod is the range from the start of a dated index's period to the latest end of one of its instances.
type archivePeriod struct {
	indexName              string
	startMillis, endMillis int64
}

// listOverlappingArchives returns the names of the dated indices that may share a process instance with another one, which
// is possible after a change of the rollover interval. Both indices then have the instance's own document, so their
// periods overlap. Each shard caches its result until it changes.
func (r *Reader) listOverlappingArchives(ctx context.Context) ([]string, error) {
	search := r.newSearch(true, 0, isInstance)
	search.Indices = []string{r.aliases.Archive()}
	search.Aggregations = map[string]elastic.Aggregation{"indices": {
		Terms:  &elastic.TermsAggregation{Field: "_index", Size: maxGroupCount},
		Nested: map[string]elastic.Aggregation{"end": {Max: &elastic.Field{Field: "endDate"}}},
	}}
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("read the latest endDate of each dated index: %w", err)
	}
	var root struct {
		Indices struct {
			Buckets []struct {
				Name string `json:"key"`
				End  struct {
					Millis float64 `json:"value"`
				} `json:"end"`
			} `json:"buckets"`
		} `json:"indices"`
	}
	if err := result.DecodeAggregations(&root); err != nil {
		return nil, err
	}
	var periods []archivePeriod
	for _, bucket := range root.Indices.Buckets {
		day, _ := store.ParseArchiveDay(bucket.Name)
		periods = append(periods, archivePeriod{bucket.Name, day.UnixMilli(), int64(bucket.End.Millis)})
	}
	return selectOverlappingPeriods(periods), nil
}

// selectOverlappingPeriods sorts periods, and returns the indexName of each one that overlaps another.
func selectOverlappingPeriods(periods []archivePeriod) (indexNames []string) {
	slices.SortFunc(periods, func(a, b archivePeriod) int { return cmp.Compare(a.startMillis, b.startMillis) })
	previousEndMillis := int64(math.MinInt64)
	for i, period := range periods {
		if period.startMillis <= previousEndMillis || i+1 < len(periods) && periods[i+1].startMillis <= period.endMillis {
			indexNames = append(indexNames, period.indexName)
		}
		previousEndMillis = max(previousEndMillis, period.endMillis)
	}
	return indexNames
}
