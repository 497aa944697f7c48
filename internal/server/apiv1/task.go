package apiv1

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// date is encoded in Tasklist's format instead of RFC 3339, because Tasklist's Java client accepts no other.
type date projection.Instant

func (d date) MarshalText() ([]byte, error) {
	return projection.Instant(d).Time().AppendFormat(make([]byte, 0, 28), "2006-01-02T15:04:05.000-0700"), nil
}

type taskResponse struct {
	ID                   string           `json:"id"`
	Name                 string           `json:"name"`
	TaskDefinitionID     string           `json:"taskDefinitionId"`
	ProcessName          string           `json:"processName"`
	CreationDate         *date            `json:"creationDate"`
	CompletionDate       *date            `json:"completionDate"`
	DueDate              *date            `json:"dueDate"`
	FollowUpDate         *date            `json:"followUpDate"`
	Assignee             *string          `json:"assignee"`
	TaskState            projection.State `json:"taskState"`
	FormKey              *string          `json:"formKey"`
	FormID               *string          `json:"formId"`
	FormVersion          *int32           `json:"formVersion"`
	IsFormEmbedded       *bool            `json:"isFormEmbedded"`
	ProcessDefinitionKey string           `json:"processDefinitionKey"`
	ProcessInstanceKey   string           `json:"processInstanceKey"`
	TenantID             string           `json:"tenantId"`
	CandidateGroups      []string         `json:"candidateGroups"`
	CandidateUsers       []string         `json:"candidateUsers"`
	Implementation       string           `json:"implementation"`
	Priority             int32            `json:"priority"`
}

func newTaskResponse(task query.NamedTask) taskResponse {
	return taskResponse{
		ID: task.ID, Name: task.Name, TaskDefinitionID: task.FlowNodeBpmnID, ProcessName: task.ProcessName,
		CreationDate: (*date)(task.CreationTime), CompletionDate: (*date)(task.CompletionTime),
		DueDate: (*date)(task.DueDate), FollowUpDate: (*date)(task.FollowUpDate),
		Assignee: task.Assignee, TaskState: task.State,
		FormKey: nilIfZero(cmp.Or(task.ExternalFormReference, task.FormKey)),
		FormID:  nilIfZero(task.FormID), FormVersion: nilIfZero(task.FormVersion), IsFormEmbedded: task.IsFormEmbedded,
		ProcessDefinitionKey: task.ProcessDefinitionID, ProcessInstanceKey: task.ProcessInstanceID, TenantID: task.TenantID,
		CandidateGroups: task.CandidateGroups, CandidateUsers: task.CandidateUsers,
		Implementation: task.Implementation, Priority: task.Priority,
	}
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// taskEndpoint is an endpoint for one task, which the caller may access.
type taskEndpoint func(ctx context.Context, r apiRequest, task *projection.Task) (any, error)

func (h handlers) withTask(handle taskEndpoint) endpoint {
	return func(ctx context.Context, r apiRequest) (any, error) {
		task, err := h.tasks.GetTask(ctx, r.caller, r.PathValue("taskId"))
		if err != nil {
			return nil, err
		}
		return handle(ctx, r, task)
	}
}

func (h handlers) getTask(ctx context.Context, _ apiRequest, task *projection.Task) (any, error) {
	named := query.NamedTask{Task: task}
	err := h.tasks.ResolveNames(ctx, &named)
	return newTaskResponse(named), err
}

type formResponse struct {
	ID                   string `json:"id"`
	ProcessDefinitionKey string `json:"processDefinitionKey"`
	Schema               string `json:"schema"`
	Version              *int32 `json:"version"`
	TenantID             string `json:"tenantId"`
	IsDeleted            bool   `json:"isDeleted"`
}

func (h handlers) getForm(ctx context.Context, r apiRequest) (any, error) {
	parameters := r.URL.Query()
	processKey := parameters.Get("processDefinitionKey")
	if processKey == "" {
		return nil, httpjson.BadRequestf("the parameter processDefinitionKey is missing")
	}
	var version *int32
	if versionText := parameters.Get("version"); versionText != "" {
		number, err := strconv.ParseInt(versionText, 10, 32)
		if err != nil {
			return nil, httpjson.BadRequestf("the parameter version must be an integer")
		}
		version = new(int32(number))
	}
	form, err := h.tasks.GetForm(ctx, r.caller, r.PathValue("formId"), processKey, version)
	if err != nil {
		return nil, err
	}
	return formResponse{form.BpmnID, processKey, form.Schema, nilIfZero(form.Version), form.TenantID, form.IsDeleted}, nil
}
