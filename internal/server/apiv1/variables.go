package apiv1

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// valueFields has a nil Value if that is long and was not requested in full, so that no client mistakes a preview for it.
type valueFields struct {
	Value            *string `json:"value"`
	IsValueTruncated bool    `json:"isValueTruncated"`
	PreviewValue     *string `json:"previewValue"`
}

func newValueFields(variable *projection.Variable, fullValue bool) valueFields {
	if variable == nil {
		return valueFields{}
	}
	value := valueFields{IsValueTruncated: variable.IsPreview, PreviewValue: &variable.Value}
	if fullValue || !variable.IsPreview {
		value.Value = new(variable.FullText())
	}
	return value
}

type variableItem struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	valueFields
}

type variableWithDraft struct {
	variableItem
	Draft *valueFields `json:"draft"`
}

// indexFullValueFlags maps each included name to whether its full value is requested.
func indexFullValueFlags(included httpjson.List[includedVariable]) map[string]bool {
	fullValues := make(map[string]bool, len(included))
	for _, variable := range included {
		fullValues[variable.Name] = fullValues[variable.Name] || variable.AlwaysReturnFullValue
	}
	return fullValues
}

// toVariableSelection selects the names in fullValues, or all variables if it is empty.
func toVariableSelection(fullValues map[string]bool) query.VariableSelection {
	return query.VariableSelection{Names: slices.Collect(maps.Keys(fullValues)), NeedsFullValue: func(name string) bool { return fullValues[name] }}
}

func (h handlers) searchVariables(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	var body struct {
		VariableNames    httpjson.List[string]           `json:"variableNames"`
		IncludeVariables httpjson.List[includedVariable] `json:"includeVariables"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	if len(body.VariableNames) > 0 && len(body.IncludeVariables) > 0 {
		return nil, httpjson.BadRequestf("Only one of [variableNames, includeVariables] must be present in request.")
	}
	fullValues := indexFullValueFlags(body.IncludeVariables)
	for _, name := range body.VariableNames {
		fullValues[name] = false
	}
	selection := toVariableSelection(fullValues)
	variables, err := h.tasks.SelectVariables(ctx, task, selection)
	drafts := query.Variables{}
	if err == nil && task.State == projection.StateCreated {
		drafts, err = h.tasks.SelectDrafts(ctx, task.ID, selection)
	}
	if err != nil {
		return nil, err
	}
	items := []variableWithDraft{}
	for _, name := range mergeNames(variables, drafts) {
		item := variableWithDraft{variableItem: variableItem{cmp.Or(variables[name], drafts[name]).ID, name, newValueFields(variables[name], fullValues[name])}}
		if draft := drafts[name]; draft != nil {
			item.Draft = new(newValueFields(draft, fullValues[name]))
		}
		items = append(items, item)
	}
	return items, nil
}

func mergeNames(first, second query.Variables) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second))
	slices.Sort(names)
	return slices.Compact(names)
}

type variableResponse struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Value    *string        `json:"value"`
	Draft    *draftResponse `json:"draft"`
	TenantID string         `json:"tenantId"`
}

type draftResponse struct {
	Value string `json:"value"`
}

func (h handlers) getVariable(ctx context.Context, r apiRequest) (any, error) {
	variable, draft, err := h.tasks.GetVariable(ctx, r.caller, r.PathValue("variableId"))
	if err != nil {
		return nil, err
	}
	found := cmp.Or(variable, draft)
	response := variableResponse{ID: found.ID, Name: found.Name, Value: newValueFields(variable, true).Value, TenantID: found.TenantID}
	if draft != nil {
		response.Draft = &draftResponse{draft.FullText()}
	}
	return response, nil
}
