package apiv1

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// contextVariable is the variable whose value distinguishes tasks with the same name.
const contextVariable = "taskContextDisplayName"

type searchItem struct {
	taskResponse
	SortValues []string                     `json:"sortValues"`
	IsFirst    bool                         `json:"isFirst"`
	Variables  httpjson.Array[variableItem] `json:"variables"`
	Context    *string                      `json:"context"`
}

func (h handlers) searchTasks(ctx context.Context, r apiRequest) (any, error) {
	var body searchRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	request, err := body.toPageRequest()
	if err != nil {
		return nil, err
	}
	rows, err := h.tasks.SearchTasks(ctx, r.caller, request)
	if err != nil {
		return nil, err
	}
	return newSearchItems(rows, body.IncludeVariables), nil
}

func newSearchItems(rows []query.Row, included httpjson.List[includedVariable]) httpjson.Array[searchItem] {
	fullValues := indexFullValueFlags(included)
	delete(fullValues, contextVariable)
	names := slices.Sorted(maps.Keys(fullValues))
	return func(yield func(searchItem) bool) {
		for _, row := range rows {
			if !yield(newSearchItem(row, names, fullValues)) {
				return
			}
		}
	}
}

func newSearchItem(row query.Row, names []string, fullValues map[string]bool) searchItem {
	item := searchItem{taskResponse: newTaskResponse(row.NamedTask), IsFirst: row.IsFirst, Context: parseContext(row.Variables[contextVariable])}
	for _, value := range row.Cursor {
		item.SortValues = append(item.SortValues, strconv.FormatInt(value, 10))
	}
	item.Variables = func(yield func(variableItem) bool) {
		for _, name := range names {
			if variable := row.Variables[name]; variable != nil && !yield(variableItem{variable.ID, name, newValueFields(variable, fullValues[name])}) {
				return
			}
		}
	}
	return item
}

func parseContext(variable *projection.Variable) *string {
	if variable == nil || variable.Value == "null" {
		return nil
	}
	var label lenientString
	if variable.Value == "" || label.UnmarshalJSON([]byte(variable.Value)) != nil {
		return nilIfZero(strings.Trim(variable.Value, `"`))
	}
	return nilIfZero(string(label))
}
