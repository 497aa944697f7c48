package query

import (
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// maxTermCount is below the cluster's default limit of 65,536 values in one terms clause.
const maxTermCount = 50_000

// keySet is a sorted list of distinct keys.
type keySet []string

func newKeySet(lists ...[]string) keySet {
	keys := slices.Concat(lists...)
	slices.Sort(keys)
	return slices.Compact(keys)
}

// collectDistinct returns the distinct values of property.
func collectDistinct[T any](items []T, property func(T) string) keySet {
	return newKeySet(mapSlice(items, property))
}

func (s keySet) contains(key string) bool {
	_, found := slices.BinarySearch(s, key)
	return found
}

// toQuery matches the documents whose field has one of the keys.
func (s keySet) toQuery(field string) elastic.Query {
	if len(s) <= maxTermCount {
		return elastic.Terms(field, s...)
	}
	var clauses []elastic.Query
	for chunk := range slices.Chunk(s, maxTermCount) {
		clauses = append(clauses, elastic.Terms(field, chunk...))
	}
	return elastic.Or(clauses...)
}
