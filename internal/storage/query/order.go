package query

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Sort orders tasks by one of SortFields.
type Sort struct {
	Field      string
	Descending bool
}

// SortFields are the fields by which tasks can be sorted.
var SortFields = []string{"creationTime", "completionTime", "dueDate", "followUpDate", "priority"}

// Tasklist's sort values for a missing date, which sort last in both directions: 2099-12-31 and 1900-01-01.
const (
	missingAscending  int64 = 4102358400000
	missingDescending int64 = -2208988800000
)

func (s Sort) missingValue() int64 {
	switch {
	case s.Field == "priority":
		return projection.DefaultPriority
	case s.Descending:
		return missingDescending
	}
	return missingAscending
}

// Cursor is a position in a sort order: one value for each Sort (dates in epoch milliseconds), then a task's key.
type Cursor []int64

// sortOrder is a total order, because its last criterion is the ascending task key.
type sortOrder struct {
	sorts    []Sort
	backward bool
}

func (o sortOrder) reverse() sortOrder { return sortOrder{o.sorts, !o.backward} }

func (o sortOrder) toClauses() []elastic.Sort {
	directions := map[bool]string{false: "asc", true: "desc"}
	var clauses []elastic.Sort
	for _, sort := range o.sorts {
		clauses = append(clauses, elastic.Sort{sort.Field: {Order: directions[sort.Descending != o.backward], Missing: sort.missingValue()}})
	}
	return append(clauses, elastic.Sort{"key": {Order: directions[o.backward]}})
}

// makeInclusive returns a cursor whose next page starts with the task at cursor.
func (o sortOrder) makeInclusive(cursor Cursor) Cursor {
	cursor = slices.Clone(cursor)
	if o.backward {
		cursor[len(cursor)-1]++
	} else {
		cursor[len(cursor)-1]--
	}
	return cursor
}

func (o sortOrder) parseCursor(hit elastic.Hit) Cursor {
	cursor := make(Cursor, len(o.sorts)+1)
	for i := range cursor {
		cursor[i], _ = strconv.ParseInt(string(hit.Sort[i]), 10, 64) // Every sort field is an integer.
	}
	return cursor
}

func (c Cursor) toSearchAfter() (values []jsontext.Value) {
	for _, value := range c {
		values = append(values, strconv.AppendInt(nil, value, 10))
	}
	return values
}
