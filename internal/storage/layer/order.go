package layer

import (
	"encoding/json/jsontext"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// MaxSortKeys limits the length of Query.Order.
const MaxSortKeys = 8

// SortKey is one criterion of an order. Features without a value sort last in both directions.
type SortKey struct {
	field, property string
	descending      bool
}

// ByProperty sorts by a property: numbers first, then dates, and then all other values bytewise.
func ByProperty(name string, descending bool) SortKey {
	return SortKey{field: fieldSortKeys + "." + encodeSortKeyName(name), property: name, descending: descending}
}

// ByID sorts by the feature ID, bytewise.
func ByID(descending bool) SortKey { return SortKey{field: fieldID, descending: descending} }

func (k SortKey) formatDirection() string {
	if k.descending {
		return "desc"
	}
	return "asc"
}

// listSortKeys returns the total order of q, which ends with the object ID.
func (q Query) listSortKeys() []SortKey {
	return append(slices.Clip(q.Order), SortKey{field: fieldObjectID, descending: q.Descending})
}

func isMissing(value jsontext.Value) bool { return value.Kind() == 'n' }

func (k SortKey) matchMissing() Filter { return Not(Filter(elastic.Exists(k.field))) }

func (k SortKey) matchEqual(value jsontext.Value) Filter {
	if isMissing(value) {
		return k.matchMissing()
	}
	return Filter(elastic.Term(k.field, value))
}

// matchBefore matches the features whose value sorts before value.
func (k SortKey) matchBefore(value jsontext.Value) Filter {
	switch {
	case isMissing(value):
		return Filter(elastic.Exists(k.field))
	case k.descending:
		return Filter(elastic.Range(k.field, elastic.Bounds{GT: value}))
	}
	return Filter(elastic.Range(k.field, elastic.Bounds{LT: value}))
}

// matchAfter matches the features whose value sorts after value, and not after last, unless that is nil.
func (k SortKey) matchAfter(value, last jsontext.Value) Filter {
	if isMissing(value) {
		return MatchNone()
	}
	var limit any
	if last != nil {
		limit = last
	}
	bounds := elastic.Bounds{GT: value, LTE: limit}
	if k.descending {
		bounds = elastic.Bounds{LT: value, GTE: limit}
	}
	inRange := Filter(elastic.Range(k.field, bounds))
	if last != nil || k.field == fieldObjectID {
		return inRange
	}
	return Or(inRange, k.matchMissing())
}

// matchLexicographically matches the features that first differ from position at a sort key for which matchKey matches
// them. position holds the sort values of a hit.
func (q Query) matchLexicographically(position []jsontext.Value, matchKey func(index int, key SortKey) Filter) Filter {
	var alternatives, equalities []Filter
	for i, key := range q.listSortKeys() {
		alternatives = append(alternatives, And(append(slices.Clip(equalities), matchKey(i, key))...))
		equalities = append(equalities, key.matchEqual(position[i]))
	}
	return Or(alternatives...)
}

// matchPredecessors matches the features that precede position.
func (q Query) matchPredecessors(position []jsontext.Value) Filter {
	return q.matchLexicographically(position, func(i int, key SortKey) Filter { return key.matchBefore(position[i]) })
}

// matchSuccessors matches the features that follow q.position, up to q.estimatedEnd. Unlike search_after, a filter can be
// combined with an offset.
func (q Query) matchSuccessors() Filter {
	return q.matchLexicographically(q.position, func(i int, key SortKey) Filter {
		if i == 0 {
			return key.matchAfter(q.position[i], q.estimatedEnd)
		}
		return key.matchAfter(q.position[i], nil)
	})
}
