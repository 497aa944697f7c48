package apiv2

import (
	"encoding/json/jsontext"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// submitToTask checks that the caller may access the task before it runs request.
func (a API) submitToTask(r apiRequest, request operations.Request) (any, error) {
	task, err := a.Reader.GetTask(r.Context(), r.caller, r.id)
	if err != nil {
		return nil, err
	}
	isHandOver := request.Type == projection.OperationAssign && request.RequireAssignee
	if isHandOver && (task.Assignee == nil || *task.Assignee != r.caller.Name) {
		return nil, httpjson.Errorf(http.StatusForbidden, "only the assignee, a supervisor, an operator or an API user may assign a task to another user")
	}
	request.User = r.caller.Name
	return nil, a.Operations.Submit(r.Context(), task, request)
}

// assignTask lets a caller without CanReassign claim an unassigned task, or reassign its own.
func (a API) assignTask(r apiRequest) (any, error) {
	var body struct {
		Assignee      string           `json:"assignee"`
		AllowOverride *bool            `json:"allowOverride"`
		Action        unsupportedField `json:"action"`
	}
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	if err := httpjson.ValidateAssignee(body.Assignee); err != nil {
		return nil, err
	}
	request := operations.Request{Type: projection.OperationAssign, Assignee: body.Assignee}
	request.RequireAssignee = !r.caller.CanReassign() && body.Assignee != r.caller.Name
	request.Override = (r.caller.CanReassign() || request.RequireAssignee) && (body.AllowOverride == nil || *body.AllowOverride)
	return a.submitToTask(r, request)
}

func (a API) unassignTask(r apiRequest) (any, error) {
	return a.submitToTask(r, operations.Request{Type: projection.OperationUnassign})
}

// updateTask requires the same permission as a reassignment, because it can change who may access the task.
func (a API) updateTask(r apiRequest) (any, error) {
	var body struct {
		Changeset struct {
			DueDate         *string                `json:"dueDate"`
			FollowUpDate    *string                `json:"followUpDate"`
			CandidateUsers  *httpjson.List[string] `json:"candidateUsers"`
			CandidateGroups *httpjson.List[string] `json:"candidateGroups"`
			Priority        *int32                 `json:"priority"`
		} `json:"changeset"`
		Action unsupportedField `json:"action"`
	}
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	changeset := body.Changeset
	request := operations.Request{Type: projection.OperationUpdate, Changes: &projection.TaskChanges{
		DueDate: changeset.DueDate, FollowUpDate: changeset.FollowUpDate, Priority: changeset.Priority,
		CandidateUsers: toNames(changeset.CandidateUsers), CandidateGroups: toNames(changeset.CandidateGroups),
	}}
	request.RequireAssignee = !r.caller.CanReassign()
	return a.submitToTask(r, request)
}

// toNames keeps an empty list distinct from an absent one, also when the operation is stored as JSON.
func toNames(names *httpjson.List[string]) *[]string {
	if names == nil {
		return nil
	}
	return new(emptyIfNil(*names))
}

func (a API) completeTask(r apiRequest) (_ any, err error) {
	var body struct {
		Variables jsontext.Value   `json:"variables"`
		Action    unsupportedField `json:"action"`
	}
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	request := operations.Request{Type: projection.OperationComplete}
	request.RequireAssignee = !r.caller.CanActForOthers()
	if request.Variables, err = r.parseVariables(body.Variables); err != nil {
		return nil, err
	}
	return a.submitToTask(r, request)
}
