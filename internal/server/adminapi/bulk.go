package adminapi

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/telemetry"
	"github.com/tidemark-project/tidemark/model"
)

const (
	maxBulkRequestBytes = 4 << 20
	// stateTimeout limits the queries of the workflows' states, so that progress is shown while Temporal is unavailable.
	stateTimeout            = 5 * time.Second
	maxParallelStateQueries = 8
)

// BulkActions serves the reassignment of many tasks to supervisors, and the retry of many incidents to operators.
type BulkActions struct {
	Actions operations.BulkActions
	Budget  *memory.Budget
	Log     *slog.Logger
}

// bulkEndpoints serves the actions of one type.
type bulkEndpoints struct {
	actions    operations.BulkActions
	actionType store.BulkActionType
	log        *slog.Logger
}

// Mount registers the same endpoints under /api/supervisor/bulk-actions and /api/operator/bulk-actions.
func (b BulkActions) Mount(mux *http.ServeMux, middleware *auth.Middleware) {
	adapter := httpjson.Adapter{Log: b.Log, Classify: classifyOperationError, WriteError: httpjson.WriteProblem, Budget: b.Budget}
	for role, actionType := range map[string]store.BulkActionType{access.RoleSupervisor: store.BulkReassignTasks, access.RoleOperator: store.BulkRetryIncidents} {
		e, path := bulkEndpoints{b.Actions, actionType, b.Log}, " /api/"+role+"/bulk-actions"
		for pattern, handler := range map[string]http.Handler{
			"GET" + path:                    adapter.HandleJSON(withTimeout(e.listActions)),
			"GET" + path + "/{id}":          adapter.HandleJSON(withTimeout(e.getAction)),
			"GET" + path + "/{id}/failures": adapter.HandleJSON(withTimeout(e.listFailures)),
			"POST" + path:                   auth.RequireWrite(adapter.HandleJSON(e.startAction)),
			"POST" + path + "/{id}/pause":   auth.RequireWrite(adapter.HandleJSON(e.newCommandEndpoint("pause", b.Actions.Pause))),
			"POST" + path + "/{id}/resume":  auth.RequireWrite(adapter.HandleJSON(e.newCommandEndpoint("resume", b.Actions.Resume))),
			"POST" + path + "/{id}/cancel":  auth.RequireWrite(adapter.HandleJSON(e.newCommandEndpoint("cancel", b.Actions.Cancel))),
		} {
			mux.Handle(pattern, middleware.RequireSignIn(auth.RequireRole(role, handler)))
		}
	}
}

func classifyOperationError(err error) (status int, message string) {
	if failure, ok := errors.AsType[*operations.Failure](err); ok {
		return httpjson.ClassifyOutcome(failure.Outcome, http.StatusConflict), failure.Detail
	}
	return httpjson.ClassifyQueryError(err)
}

type bulkActionResponse struct {
	ID        string    `json:"id"`
	Assignee  string    `json:"assignee,omitempty"`
	User      string    `json:"user"`
	StartDate time.Time `json:"startDate"`
	// State is a model.RunResult or a model.State. It is null if Temporal did not respond.
	State *string `json:"state"`
	model.BulkProgress
}

func newBulkActionResponse(action *store.BulkAction, state *string) bulkActionResponse {
	if action.Result != "" {
		state = new(string(action.Result))
	}
	return bulkActionResponse{action.ID, action.Assignee, action.User, action.StartDate, state, action.Progress}
}

func (e bulkEndpoints) describeActions(ctx context.Context, actions ...store.BulkAction) []bulkActionResponse {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	responses := make([]bulkActionResponse, len(actions))
	_ = concurrency.ForEach(len(actions), maxParallelStateQueries, func(i int) error { // No call fails.
		var state *string
		if actions[i].Result == "" {
			if current, err := e.actions.QueryState(ctx, &actions[i]); err == nil {
				state = new(string(current))
			}
		}
		responses[i] = newBulkActionResponse(&actions[i], state)
		return nil
	})
	return responses
}

func (e bulkEndpoints) listActions(ctx context.Context, r *http.Request) (any, error) {
	actions, err := e.actions.List(ctx, access.PrincipalFromContext(ctx), e.actionType)
	if err != nil {
		return nil, err
	}
	page, err := selectPage(r, actions)
	return newItemPage(e.describeActions(ctx, page...), int64(len(actions))), err
}

func (e bulkEndpoints) findAction(ctx context.Context, r *http.Request) (*store.BulkAction, error) {
	return e.actions.Get(ctx, access.PrincipalFromContext(ctx), e.actionType, r.PathValue("id"))
}

func (e bulkEndpoints) getAction(ctx context.Context, r *http.Request) (any, error) {
	action, err := e.findAction(ctx, r)
	if err != nil {
		return nil, err
	}
	return e.describeActions(ctx, *action)[0], nil
}

func (e bulkEndpoints) listFailures(ctx context.Context, r *http.Request) (any, error) {
	action, err := e.findAction(ctx, r)
	if err != nil {
		return nil, err
	}
	failures, err := e.actions.ListFailures(ctx, action)
	if err != nil {
		return nil, err
	}
	page, err := selectPage(r, failures)
	return newItemPage(page, int64(len(failures))), err
}

func (e bulkEndpoints) startAction(r *http.Request) (any, error) {
	var body struct {
		Assignee string `json:"assignee"`
		Targets  httpjson.List[struct {
			Key              int64  `json:"key,string"`
			ExpectedAssignee string `json:"expectedAssignee"`
		}] `json:"targets"`
	}
	err := httpjson.DecodeBody(r, maxBulkRequestBytes, &body, jsontext.AllowDuplicateNames(false))
	if err == nil && e.actionType == store.BulkReassignTasks {
		err = httpjson.ValidateAssignee(body.Assignee)
	} else if err == nil && body.Assignee != "" {
		err = httpjson.BadRequestf("a retry of incidents has no assignee")
	}
	if err != nil {
		return nil, err
	}
	request := operations.BulkRequest{Type: e.actionType, Assignee: body.Assignee}
	for _, target := range body.Targets {
		request.Targets = append(request.Targets, store.BulkTarget{Key: target.Key, ExpectedAssignee: target.ExpectedAssignee})
	}
	action, err := e.actions.Start(r.Context(), access.PrincipalFromContext(r.Context()), request)
	if err != nil {
		return nil, err
	}
	e.log.InfoContext(telemetry.WithoutRateLimit(r.Context()), "bulk action started", "user", action.User, "action", action.ID, "type", action.Type, "targets", len(request.Targets))
	return newBulkActionResponse(action, new(string(model.StateRunning))), nil
}

// newCommandEndpoint returns an endpoint that responds with the action as it is after runCommand.
func (e bulkEndpoints) newCommandEndpoint(name string, runCommand func(context.Context, *store.BulkAction) error) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		ctx := r.Context()
		action, err := e.findAction(ctx, r)
		if err != nil {
			return nil, err
		}
		e.log.InfoContext(telemetry.WithoutRateLimit(ctx), "bulk action command requested", "user", access.PrincipalFromContext(ctx).Name, "action", action.ID, "command", name)
		err = runCommand(ctx, action)
		if _, isFailure := errors.AsType[*operations.Failure](err); err != nil && !isFailure {
			err = &httpjson.Error{Status: http.StatusServiceUnavailable, Message: "the command " + name + " is not confirmed yet: check the state of the bulk action", Cause: err}
		}
		if err != nil {
			return nil, err
		}
		return e.getAction(ctx, r)
	}
}
