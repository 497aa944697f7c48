package apiv1

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

type userResponse struct {
	UserID      string   `json:"userId"`
	DisplayName string   `json:"displayName"`
	Permissions []string `json:"permissions"`
	Roles       []string `json:"roles"`
	Groups      []string `json:"groups"`
	// Tenants is null if the caller may access all tenants.
	Tenants []string `json:"tenants"`
	APIUser bool     `json:"apiUser"`
	// SignedIn is false when no sign-in is configured.
	SignedIn bool `json:"signedIn"`
}

func getCurrentUser(_ context.Context, r apiRequest) (any, error) {
	caller := r.caller
	user := userResponse{
		UserID: caller.Name, DisplayName: caller.DisplayName, Permissions: []string{"read"}, APIUser: caller.APIUser, SignedIn: !caller.Local,
		Roles: append([]string{}, caller.Roles...), Groups: append([]string{}, caller.Groups...),
	}
	if caller.CanWrite {
		user.Permissions = append(user.Permissions, "write")
	}
	if !caller.AllTenants {
		user.Tenants = append([]string{}, caller.Tenants...)
	}
	return user, nil
}

type queuesResponse struct {
	Open       int64 `json:"open"`
	Mine       int64 `json:"mine"`
	Unassigned int64 `json:"unassigned"`
	Completed  int64 `json:"completed"`
}

func (h handlers) getQueueCounts(ctx context.Context, r apiRequest) (any, error) {
	counts, err := h.tasks.CountTasks(ctx, r.caller,
		query.Filter{State: projection.StateCreated},
		query.Filter{State: projection.StateCreated, Assignee: r.caller.Name},
		query.Filter{State: projection.StateCreated, Assigned: new(false)},
		query.Filter{State: projection.StateCompleted})
	if err != nil {
		return nil, err
	}
	return queuesResponse{counts[0], counts[1], counts[2], counts[3]}, nil
}

// historyEvent is an operation, or the task's creation or end, which have only Type and Date.
type historyEvent struct {
	Type     string  `json:"type"`
	Date     date    `json:"date"`
	User     *string `json:"user"`
	Assignee *string `json:"assignee"`
	State    *string `json:"state"`
	Outcome  *string `json:"outcome"`
	Detail   *string `json:"detail"`
}

func (h handlers) getHistory(ctx context.Context, _ apiRequest, task *projection.Task) (any, error) {
	operations, err := h.tasks.ListOperations(ctx, task)
	if err != nil {
		return nil, err
	}
	// Creation is always first and the end last, regardless of clock skew between Zeebe and Tidemark.
	events := []historyEvent{}
	if task.CreationTime != nil {
		events = append(events, historyEvent{Type: string(projection.StateCreated), Date: date(*task.CreationTime)})
	}
	for _, o := range operations {
		events = append(events, historyEvent{
			string(o.Type), date(o.StartDate), &o.User, nilIfZero(o.Assignee), nilIfZero(string(o.State)), nilIfZero(o.Outcome), nilIfZero(o.Detail),
		})
	}
	if task.CompletionTime != nil {
		events = append(events, historyEvent{Type: string(task.State), Date: date(*task.CompletionTime)})
	}
	return events, nil
}

type diagramResponse struct {
	BpmnXML          string `json:"bpmnXml"`
	TaskDefinitionID string `json:"taskDefinitionId"`
	BpmnProcessID    string `json:"bpmnProcessId"`
	Version          int32  `json:"version"`
}

func (h handlers) getDiagram(ctx context.Context, _ apiRequest, task *projection.Task) (any, error) {
	process, err := h.tasks.GetProcess(ctx, task)
	if err != nil {
		return nil, err
	}
	return diagramResponse{process.BpmnXML, task.FlowNodeBpmnID, process.BpmnProcessID, process.Version}, nil
}

type lastVariable struct {
	variableItem
	// LastKnown marks a value of the instance, as opposed to one of the task's snapshot.
	LastKnown bool `json:"lastKnown"`
}

// getLastVariables returns a task's variables and, if Tidemark stored no snapshot, adds the instance's values that it reveals.
func (h handlers) getLastVariables(ctx context.Context, _ apiRequest, task *projection.Task) (any, error) {
	variables, err := h.tasks.SelectVariables(ctx, task, query.VariableSelection{})
	if err != nil {
		return nil, err
	}
	operations, err := h.tasks.ListOperations(ctx, task)
	hasSnapshot := slices.ContainsFunc(operations, func(o *projection.Operation) bool {
		return o.Type == projection.OperationComplete && o.State == projection.StateCompleted
	})
	var lastKnown query.Variables
	if err == nil && !hasSnapshot && task.State != projection.StateCreated {
		lastKnown, err = h.tasks.ListLastKnownVariables(ctx, task)
	}
	items := []lastVariable{}
	for _, name := range mergeNames(variables, lastKnown) {
		variable := cmp.Or(variables[name], lastKnown[name])
		items = append(items, lastVariable{variableItem{variable.ID, name, newValueFields(variable, false)}, variables[name] == nil})
	}
	return items, err
}
