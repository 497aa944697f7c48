package elastic

// Query is one clause of the query DSL: exactly one field is set. Values are sent as JSON values,
// never as query syntax.
type Query struct {
	MatchAll    *struct{}         `json:"match_all,omitzero"`
	Bool        *Bool             `json:"bool,omitzero"`
	Term        map[string]any    `json:"term,omitempty"`
	Terms       map[string]any    `json:"terms,omitempty"`
	MatchPhrase map[string]string `json:"match_phrase,omitempty"`
	Range       map[string]Bounds `json:"range,omitempty"`
	Exists      *Field            `json:"exists,omitzero"`
	IDs         *idList           `json:"ids,omitzero"`

	Wildcard map[string]string     `json:"wildcard,omitempty"`
	Regexp   map[string]string     `json:"regexp,omitempty"`
	Script   map[string]Script     `json:"script,omitempty"`
	GeoShape map[string]shapeMatch `json:"geo_shape,omitempty"`
}

// Bool combines clauses without scoring them.
type Bool struct {
	Filter             []Query `json:"filter,omitempty"`
	Should             []Query `json:"should,omitempty"`
	MustNot            []Query `json:"must_not,omitempty"`
	MinimumShouldMatch int     `json:"minimum_should_match,omitzero"`
}

// Bounds limit a range. A nil bound is open.
type Bounds struct {
	GT  any `json:"gt,omitzero"`
	GTE any `json:"gte,omitzero"`
	LT  any `json:"lt,omitzero"`
	LTE any `json:"lte,omitzero"`
}

// Field names the field that a clause or an aggregation reads.
type Field struct {
	Field string `json:"field"`
}

type idList struct {
	Values []string `json:"values"`
}

// MatchAll matches every document.
func MatchAll() Query { return Query{MatchAll: &struct{}{}} }

// And matches the documents that every clause matches.
func And(clauses ...Query) Query { return Query{Bool: &Bool{Filter: clauses}} }

// Or matches the documents that at least one clause matches. Without clauses it matches nothing.
func Or(clauses ...Query) Query {
	if len(clauses) == 0 {
		return Not(MatchAll())
	}
	return Query{Bool: &Bool{Should: clauses, MinimumShouldMatch: 1}}
}

// Not matches the documents that no clause matches.
func Not(clauses ...Query) Query { return Query{Bool: &Bool{MustNot: clauses}} }

// Term matches an exact value.
func Term(field string, value any) Query { return Query{Term: map[string]any{field: value}} }

// Terms matches any of the exact values.
func Terms[T any](field string, values ...T) Query {
	return Query{Terms: map[string]any{field: append([]T{}, values...)}}
}

// Phrase matches text whether the field is mapped as a keyword or as text.
func Phrase(field, text string) Query { return Query{MatchPhrase: map[string]string{field: text}} }

// Range matches the values within bounds.
func Range(field string, bounds Bounds) Query { return Query{Range: map[string]Bounds{field: bounds}} }

// Exists matches the documents that have an indexed value for field.
func Exists(field string) Query { return Query{Exists: &Field{field}} }

// IDs matches documents by _id.
func IDs(ids ...string) Query { return Query{IDs: &idList{append([]string{}, ids...)}} }

// Sort orders hits by one field.
type Sort map[string]SortOptions

// SortOptions are the settings of a Sort.
type SortOptions struct {
	Order        string `json:"order"`
	Missing      any    `json:"missing,omitzero"`
	UnmappedType string `json:"unmapped_type,omitempty"`
	// Type and Script apply to the field "_script".
	Type   string  `json:"type,omitempty"`
	Script *Script `json:"script,omitzero"`
}

// Script is a Painless script. Source must be a constant; data belongs in Params.
type Script struct {
	Source string `json:"source"`
	Params any    `json:"params,omitzero"`
}

// MatchScript matches the documents for which script returns true.
func MatchScript(script Script) Query { return Query{Script: map[string]Script{"script": script}} }

// Ascending sorts by field, lowest first.
func Ascending(field string) Sort { return Sort{field: {Order: "asc"}} }

// Descending sorts by field, highest first.
func Descending(field string) Sort { return Sort{field: {Order: "desc"}} }

// IndexOrder is the cheapest order for a reader that needs none.
func IndexOrder() []Sort { return []Sort{Ascending("_doc")} }

// Aggregation is one aggregation: exactly one field is set, and optionally Nested.
// Min and Max return a double, which rounds keys and sequences.
type Aggregation struct {
	Filter  *Query                 `json:"filter,omitzero"`
	Filters *Filters               `json:"filters,omitzero"`
	Terms   *TermsAggregation      `json:"terms,omitzero"`
	Min     *Field                 `json:"min,omitzero"`
	Max     *Field                 `json:"max,omitzero"`
	TopHits *TopHits               `json:"top_hits,omitzero"`
	Nested  map[string]Aggregation `json:"aggs,omitempty"`
}

// Filters returns one bucket for each query, in order.
type Filters struct {
	Filters []Query `json:"filters"`
}

// TermsAggregation returns a bucket for each of the Size most frequent values.
type TermsAggregation struct {
	Field string `json:"field"`
	Size  int    `json:"size"`
	// ShardSize is the number of keys that each shard reports. By default it is slightly more than Size.
	ShardSize int `json:"shard_size,omitzero"`
}

// TopHits returns the first Size hits in Sort order.
type TopHits struct {
	Size   int    `json:"size"`
	Sort   []Sort `json:"sort"`
	Source any    `json:"_source,omitzero"`
}

type shapeMatch struct {
	Shape any `json:"shape"`
}

// Wildcard matches a pattern in which * is any text, ? is any character, and \ escapes the next character.
func Wildcard(field, pattern string) Query {
	return Query{Wildcard: map[string]string{field: pattern}}
}

// Intersects matches the shapes that share a point with a GeoJSON geometry.
func Intersects(field string, geometry any) Query {
	return Query{GeoShape: map[string]shapeMatch{field: {geometry}}}
}
