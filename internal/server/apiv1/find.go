package apiv1

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

const maxWordCount = 50

// findRequest is a search with the additional fields of query.TaskMatch.
type findRequest struct {
	Search        searchRequest                 `json:"search"`
	Key           string                        `json:"key"`
	Words         httpjson.List[string]         `json:"words"`
	Name          string                        `json:"name"`
	BpmnProcessID string                        `json:"bpmnProcessId"`
	Conditions    httpjson.List[valueCondition] `json:"conditions"`
}

type valueCondition struct {
	Name     string                `json:"name"`
	Operator query.Operator        `json:"operator"`
	Values   httpjson.List[string] `json:"values"`
}

type findResponse struct {
	Tasks             httpjson.Array[searchItem] `json:"tasks"`
	PartiallySearched []string                   `json:"partiallySearchedVariables"`
}

func (h handlers) findTasks(ctx context.Context, r apiRequest) (any, error) {
	var body findRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	request, err := body.Search.toPageRequest()
	if err != nil {
		return nil, err
	}
	if len(body.Words) > maxWordCount || len(body.Conditions) > maxConditions {
		return nil, httpjson.BadRequestf("a search may have at most %d words and %d conditions", maxWordCount, maxConditions)
	}
	match := query.TaskMatch{Key: body.Key, Words: body.Words, Name: body.Name, BpmnProcessID: body.BpmnProcessID}
	for _, condition := range body.Conditions {
		match.Variables = append(match.Variables, query.VariableFilter{
			Name: condition.Name, Conditions: []query.Condition{{Operator: condition.Operator, Values: condition.Values}},
		})
	}
	rows, partiallySearched, err := h.tasks.FindTasks(ctx, r.caller, request, match)
	if err != nil {
		return nil, err
	}
	return findResponse{newSearchItems(rows, body.Search.IncludeVariables), append([]string{}, partiallySearched...)}, nil
}

type taskName struct {
	BpmnProcessID string `json:"bpmnProcessId"`
	ProcessName   string `json:"processName"`
	Name          string `json:"name"`
}

func (h handlers) listTaskNames(ctx context.Context, r apiRequest) (any, error) {
	state := projection.State(r.URL.Query().Get("state"))
	if !slices.Contains(states, state) {
		return nil, httpjson.BadRequestf("the parameter state must be one of %s", states[1:])
	}
	tasks, err := h.tasks.ListTaskNames(ctx, r.caller, query.Filter{State: state})
	if err != nil {
		return nil, err
	}
	names := make([]taskName, len(tasks))
	for i, task := range tasks {
		names[i] = taskName{task.BpmnProcessID, task.ProcessName, task.Name}
	}
	slices.SortFunc(names, func(a, b taskName) int {
		return cmp.Or(cmp.Compare(a.BpmnProcessID, b.BpmnProcessID), cmp.Compare(a.ProcessName, b.ProcessName), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(names), nil
}
