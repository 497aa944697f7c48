package apiv1

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

const defaultPageSize = 50

type searchRequest struct {
	State                projection.State                 `json:"state"`
	Assigned             *bool                            `json:"assigned"`
	Assignee             string                           `json:"assignee"`
	Assignees            httpjson.List[string]            `json:"assignees"`
	CandidateGroup       string                           `json:"candidateGroup"`
	CandidateGroups      httpjson.List[string]            `json:"candidateGroups"`
	CandidateUser        string                           `json:"candidateUser"`
	CandidateUsers       httpjson.List[string]            `json:"candidateUsers"`
	TaskDefinitionID     string                           `json:"taskDefinitionId"`
	ProcessDefinitionKey *lenientString                   `json:"processDefinitionKey"`
	ProcessInstanceKey   *lenientString                   `json:"processInstanceKey"`
	Implementation       string                           `json:"implementation"`
	TenantIDs            httpjson.List[string]            `json:"tenantIds"`
	DueDate              dateRange                        `json:"dueDate"`
	FollowUpDate         dateRange                        `json:"followUpDate"`
	Priority             priorityRange                    `json:"priority"`
	TaskVariables        httpjson.List[variableCondition] `json:"taskVariables"`

	IncludeVariables    httpjson.List[includedVariable] `json:"includeVariables"`
	PageSize            *int                            `json:"pageSize"`
	Sort                httpjson.List[sortField]        `json:"sort"`
	SearchAfter         httpjson.List[lenientString]    `json:"searchAfter"`
	SearchAfterOrEqual  httpjson.List[lenientString]    `json:"searchAfterOrEqual"`
	SearchBefore        httpjson.List[lenientString]    `json:"searchBefore"`
	SearchBeforeOrEqual httpjson.List[lenientString]    `json:"searchBeforeOrEqual"`
}

type dateRange struct {
	From *projection.Instant `json:"from"`
	To   *projection.Instant `json:"to"`
}

type priorityRange struct {
	EQ  *int32 `json:"eq"`
	GT  *int32 `json:"gt"`
	GTE *int32 `json:"gte"`
	LT  *int32 `json:"lt"`
	LTE *int32 `json:"lte"`
}

type variableCondition struct {
	Name     string        `json:"name"`
	Value    lenientString `json:"value"`
	Operator string        `json:"operator"`
}

type sortField struct {
	Field string `json:"field"`
	Order string `json:"order"`
}

type includedVariable struct {
	Name                  string `json:"name"`
	AlwaysReturnFullValue bool   `json:"alwaysReturnFullValue"`
}

var states = []projection.State{"", projection.StateCreated, projection.StateCompleted, projection.StateCanceled, projection.StateFailed}

func (s searchRequest) toPageRequest() (page query.PageRequest, err error) {
	page.Filter, page.Size = s.toFilter(), *cmp.Or(s.PageSize, new(defaultPageSize))
	switch {
	case !slices.Contains(states, s.State):
		return page, httpjson.BadRequestf("state must be one of %s", states[1:])
	case !slices.Contains([]string{"", projection.ImplementationJob, projection.ImplementationNative}, s.Implementation):
		return page, httpjson.BadRequestf("implementation must be %s or %s", projection.ImplementationJob, projection.ImplementationNative)
	case page.Size < 1 || page.Size > maxPageSize:
		return page, httpjson.BadRequestf("pageSize must be from 1 to %d", maxPageSize)
	case len(s.TaskVariables) > maxConditions:
		return page, httpjson.BadRequestf("taskVariables may have at most %d entries", maxConditions)
	case max(len(s.Assignees), len(s.CandidateGroups), len(s.CandidateUsers), len(s.TenantIDs), len(s.IncludeVariables)) > maxListLength:
		return page, httpjson.BadRequestf("a list in a search may have at most %d entries", maxListLength)
	}
	for _, variable := range s.TaskVariables {
		if variable.Name == "" || variable.Value == "" || cmp.Or(variable.Operator, "eq") != "eq" {
			return page, httpjson.BadRequestf("each of taskVariables needs a name, a value as JSON text and the operator eq")
		}
		page.Variables = append(page.Variables, query.VariableCondition{Name: variable.Name, Value: string(variable.Value)})
	}
	fullValues := indexFullValueFlags(s.IncludeVariables)
	fullValues[contextVariable] = false
	page.Included = toVariableSelection(fullValues)
	if page.Sort, err = s.parseSorts(); err != nil {
		return page, err
	}
	return page, s.setCursor(&page)
}

// toFilter converts all filter fields except TaskVariables.
func (s searchRequest) toFilter() query.Filter {
	return query.Filter{
		State: s.State, Assigned: s.Assigned, Assignee: s.Assignee, Assignees: s.Assignees,
		CandidateGroup: s.CandidateGroup, CandidateGroups: s.CandidateGroups, CandidateUser: s.CandidateUser, CandidateUsers: s.CandidateUsers,
		FlowNodeBpmnID: s.TaskDefinitionID, Implementation: s.Implementation, TenantIDs: s.TenantIDs,
		ProcessDefinitionID: string(*cmp.Or(s.ProcessDefinitionKey, new(lenientString))),
		ProcessInstanceID:   string(*cmp.Or(s.ProcessInstanceKey, new(lenientString))),
		DueDate:             s.DueDate.toRange(), FollowUpDate: s.FollowUpDate.toRange(), Priority: s.Priority.toRange(),
	}
}

func (d dateRange) toRange() query.Range[projection.Instant] {
	return query.Range[projection.Instant]{GTE: d.From, LTE: d.To}
}

func (p priorityRange) toRange() query.Range[int32] {
	if p.EQ != nil {
		return query.Range[int32]{GTE: p.EQ, LTE: p.EQ}
	}
	return query.Range[int32]{GT: p.GT, GTE: p.GTE, LT: p.LT, LTE: p.LTE}
}

func (s searchRequest) parseSorts() (sorts []query.Sort, err error) {
	if len(s.Sort) == 0 && s.State.IsFinished() {
		return []query.Sort{{Field: "completionTime", Descending: true}}, nil
	}
	if len(s.Sort) == 0 {
		return []query.Sort{{Field: "creationTime", Descending: true}}, nil
	}
	for _, sort := range s.Sort {
		order := strings.ToUpper(cmp.Or(sort.Order, "ASC"))
		repeated := slices.ContainsFunc(sorts, func(earlier query.Sort) bool { return earlier.Field == sort.Field })
		if repeated || !slices.Contains(query.SortFields, sort.Field) || order != "ASC" && order != "DESC" {
			return nil, httpjson.BadRequestf("sort accepts each of the fields %s at most once, with the order ASC or DESC", query.SortFields)
		}
		sorts = append(sorts, query.Sort{Field: sort.Field, Descending: order == "DESC"})
	}
	return sorts, nil
}

// Cursor limits. The cluster accepts dates in the years 0 to 9999, and 32-bit priorities.
const (
	maxSortDate     = query.MaxDateMillis
	minSortDate     = -62167219200000
	maxSortPriority = 1<<31 - 1
	maxKey          = 1<<63 - 2
)

// setCursor sets Cursor, Before and OrEqual of page, whose Sort must already be set.
func (s searchRequest) setCursor(page *query.PageRequest) error {
	cursors := slices.DeleteFunc([]httpjson.List[lenientString]{s.SearchAfter, s.SearchAfterOrEqual, s.SearchBefore, s.SearchBeforeOrEqual},
		func(values httpjson.List[lenientString]) bool { return len(values) == 0 })
	if len(cursors) == 0 {
		return nil
	}
	if len(cursors) > 1 {
		return httpjson.BadRequestf("Only one of [searchAfter, searchAfterOrEqual, searchBefore, searchBeforeOrEqual] must be present in request.")
	}
	page.Before = len(s.SearchBefore)+len(s.SearchBeforeOrEqual) > 0
	page.OrEqual = len(s.SearchAfterOrEqual)+len(s.SearchBeforeOrEqual) > 0
	errInvalidCursor := httpjson.BadRequestf("the cursor must be the sortValues of a task, from a search with the same sort")
	if len(cursors[0]) != len(page.Sort)+1 {
		return errInvalidCursor
	}
	for i, value := range cursors[0] {
		var low, high int64 = minSortDate, maxSortDate
		if i == len(page.Sort) {
			low, high = 0, maxKey
		} else if page.Sort[i].Field == "priority" {
			low, high = -maxSortPriority, maxSortPriority
		}
		number, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil || number < low || number > high {
			return errInvalidCursor
		}
		page.Cursor = append(page.Cursor, number)
	}
	return nil
}
