package query

import (
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// Request selects one page of an Entity. Fields have the names of Camunda's API v2.
type Request struct {
	Criteria Criteria
	// Sort is followed by the ascending key. Missing values sort last in both directions.
	Sort []Sort
	Page Page
	// FullValues loads the whole values of variables in addition to their previews.
	FullValues bool

	// relatedFilter is passed to the planner.
	relatedFilter *elastic.Query
}

// Criteria selects the items that meet all of its parts. The zero value selects every item.
type Criteria struct {
	Conditions []Condition
	// Variables applies to the variables in any scope of a process instance, or in the root scope of a task's instance.
	// LocalVariables applies to the variables in a task's own scope.
	Variables, LocalVariables []VariableFilter
	// Or, unless empty, requires that one of its elements is met. They cannot have an Or themselves.
	Or []Criteria
}

// Condition compares a field with Values, which are text in the format of the field's FieldType. OperatorIn and
// OperatorNotIn take any number of values, and the others one. The value of OperatorExists is "true" or "false".
type Condition struct {
	Field    string
	Operator Operator
	Values   []string
}

// VariableFilter requires one variable that meets all Conditions, whose Field is ignored and whose type is TypeJSON.
// Name is a variable's name, optionally followed by a dotted path into its value.
type VariableFilter struct {
	Name       string
	Conditions []Condition
}

// Operator is the comparison of a Condition.
type Operator string

// OperatorNotEqual and OperatorNotIn also match an item without the field. In the pattern of OperatorLike, * is any
// text, ? is any character, and \ escapes the next character.
const (
	OperatorEqual          Operator = "$eq"
	OperatorNotEqual       Operator = "$neq"
	OperatorExists         Operator = "$exists"
	OperatorIn             Operator = "$in"
	OperatorNotIn          Operator = "$notIn"
	OperatorLike           Operator = "$like"
	OperatorGreater        Operator = "$gt"
	OperatorGreaterOrEqual Operator = "$gte"
	OperatorLess           Operator = "$lt"
	OperatorLessOrEqual    Operator = "$lte"
)

// FieldType determines the operators of a field and the format of its values.
type FieldType string

// Field types.
const (
	TypeText    FieldType = "text"
	TypeEnum    FieldType = "enum"
	TypeKey     FieldType = "key"     // A decimal int64.
	TypeInteger FieldType = "integer" // A decimal int32.
	TypeDate    FieldType = "date"    // RFC 3339.
	TypeBoolean FieldType = "boolean" // "true" or "false".
	TypeJSON    FieldType = "JSON"    // JSON text. Numbers are compared numerically.
	TypeTags    FieldType = "tags"    // Each required tag is one Condition with OperatorEqual.
)

// Limits of a Request.
const (
	DefaultPageLimit = 100
	MaxPageLimit     = 10_000
	MaxPageOffset    = 1_000_000
	// MaxConditionCount limits the conditions of one Criteria, including those of its variable filters and its Or.
	MaxConditionCount = 100
	// MaxValueCount limits the values of one Condition.
	MaxValueCount = 10_000
	// MaxJoinKeyCount limits the keys that a condition on related documents, such as variables, may select.
	MaxJoinKeyCount = 1_000_000
)

// Page selects a range of the sorted matches. At most one of From, After and Before may be set.
type Page struct {
	From int
	// Limit is nil for DefaultPageLimit. With 0, the matches are only counted.
	Limit *int
	// After is the EndCursor of the previous page, and Before the StartCursor of the next one.
	After, Before string
}

// Result is one page of items.
type Result[T any] struct {
	Items []T
	// TotalCount is the exact number of matches on all pages, unless HasMore marks it as a lower bound.
	TotalCount int64
	HasMore    bool
	// StartCursor and EndCursor are padded base64. They are empty if Items is, and in statistics.
	StartCursor, EndCursor string
	// PartiallySearched has the names from the variable filters that may have missed a match, because a variable
	// exceeds the bounds of the search index, or because the backfill after an upgrade is not complete.
	PartiallySearched []string
}

// RequestErrorReason classifies a RequestError.
type RequestErrorReason int

// Reasons of a RequestError.
const (
	ReasonUnsupportedField RequestErrorReason = iota + 1
	ReasonUnsupportedOperator
	ReasonInvalidValue
	ReasonInvalidPage
	ReasonLimitExceeded
)

// RequestError reports an invalid Request. Its message is meant for the caller.
type RequestError struct {
	Reason  RequestErrorReason
	Message string
}

func (e *RequestError) Error() string { return e.Message }

func newRequestError(reason RequestErrorReason, format string, arguments ...any) error {
	return &RequestError{reason, fmt.Sprintf(format, arguments...)}
}

// validate returns the effective limit.
func (p Page) validate() (limit int, err error) {
	limit = DefaultPageLimit
	if p.Limit != nil {
		limit = *p.Limit
	}
	switch {
	case limit < 0 || limit > MaxPageLimit:
		err = newRequestError(ReasonInvalidPage, "page.limit is %d, but must be between 0 and %d", limit, MaxPageLimit)
	case p.From < 0 || p.From > MaxPageOffset:
		err = newRequestError(ReasonInvalidPage, "page.from is %d, but must be between 0 and %d", p.From, MaxPageOffset)
	case p.After != "" && p.Before != "" || p.From > 0 && p.After+p.Before != "":
		err = newRequestError(ReasonInvalidPage, "only one of page.from, page.after and page.before may be set")
	}
	return limit, err
}

func (c Criteria) validate() error {
	if count := c.countConditions(); count > MaxConditionCount {
		return newRequestError(ReasonLimitExceeded, "the filter has %d conditions, but at most %d are allowed", count, MaxConditionCount)
	}
	if slices.ContainsFunc(c.Or, func(alternative Criteria) bool { return len(alternative.Or) > 0 }) {
		return newRequestError(ReasonUnsupportedOperator, "$or cannot be nested")
	}
	return nil
}

func (c Criteria) countConditions() int {
	count := len(c.Conditions)
	for _, filters := range [][]VariableFilter{c.Variables, c.LocalVariables} {
		for _, filter := range filters {
			count += len(filter.Conditions)
		}
	}
	for _, alternative := range c.Or {
		count += max(alternative.countConditions(), 1)
	}
	return count
}
