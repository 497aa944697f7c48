package apiv1

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

type assignRequest struct {
	Assignee      string `json:"assignee"`
	AllowOverride *bool  `json:"allowOverrideAssignment"`
}

func (h handlers) assign(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	var body assignRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	request := operations.Request{Type: projection.OperationAssign, Assignee: cmp.Or(body.Assignee, r.caller.Name)}
	switch {
	case r.caller.APIUser && !r.caller.Local && body.Assignee == "":
		return nil, httpjson.BadRequestf("Assignee must be specified")
	case (r.caller.CanActForOthers() || r.caller.HasRole(access.RoleSupervisor)) && body.Assignee != "":
		request.Override = body.AllowOverride == nil || *body.AllowOverride
	case request.Assignee != r.caller.Name:
		return nil, httpjson.Errorf(http.StatusForbidden, "User doesn't have the permission to assign another user to this task")
	}
	return h.submit(ctx, r, task, request)
}

// reassign lets the assignee, a supervisor or an operator assign the task to another user.
func (h handlers) reassign(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	var body assignRequest
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	request := operations.Request{Type: projection.OperationAssign, Assignee: body.Assignee}
	request.Override, request.RequireAssignee = true, !r.caller.CanReassign()
	return h.submit(ctx, r, task, request)
}

func (h handlers) unassign(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	return h.submit(ctx, r, task, operations.Request{Type: projection.OperationUnassign})
}

func (h handlers) complete(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	values, err := r.decodeVariables()
	if err != nil {
		return nil, err
	}
	request := operations.Request{Type: projection.OperationComplete}
	request.Variables, request.RequireAssignee = values, !r.caller.CanActForOthers()
	return h.submit(ctx, r, task, request)
}

// submit returns the changed task, even if the caller may no longer access it.
func (h handlers) submit(ctx context.Context, r apiRequest, task *projection.Task, request operations.Request) (any, error) {
	if request.Type == projection.OperationAssign {
		if err := httpjson.ValidateAssignee(request.Assignee); err != nil {
			return nil, err
		}
	}
	request.User = r.caller.Name
	if err := h.operations.Submit(ctx, task, request); err != nil {
		return nil, err
	}
	ctx = memory.Detach(ctx) // A busy node must not return 503 for an applied change.
	changed, err := h.tasks.GetDocument[projection.Task](ctx, projection.KindTask, task.ID)
	if err != nil || changed == nil {
		return nil, httpjson.Errorf(http.StatusInternalServerError, "the change was applied, but the updated task could not be read")
	}
	return h.getTask(ctx, r, changed)
}

func (h handlers) saveDrafts(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	if r.ContentLength == 0 {
		return nil, httpjson.BadRequestf("the body is missing: an empty list of variables deletes the drafts")
	}
	values, err := r.decodeVariables()
	if err != nil {
		return nil, err
	}
	return nil, h.operations.SaveDrafts(ctx, task, r.caller.Name, !r.caller.CanActForOthers(), values)
}
