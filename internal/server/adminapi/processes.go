package adminapi

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// Processes serves the data of the process pages that API v2 lacks, to principals with the role access.RoleOperator.
type Processes struct {
	Reader *query.Reader
	Budget *memory.Budget
	Log    *slog.Logger
}

// processEndpoint returns the response body for the canonical key in the path of r.
type processEndpoint func(ctx context.Context, caller access.Principal, key string, r *http.Request) (any, error)

// Mount registers the endpoints under /api/operator.
func (p Processes) Mount(mux *http.ServeMux, middleware *auth.Middleware) {
	adapter := httpjson.Adapter{Log: p.Log, Classify: httpjson.ClassifyQueryError, WriteError: httpjson.WriteProblem, Budget: p.Budget}
	for pattern, serve := range map[string]processEndpoint{
		"GET /api/operator/process-definitions/{key}/active-elements": p.countActiveElements,
		"GET /api/operator/process-definitions/{key}/durations":       p.measureDurations,
		"GET /api/operator/process-instances/{key}/operations":        p.listOperations,
		"GET /api/operator/incidents/{key}/scopes":                    p.listIncidentScopes,
	} {
		mux.Handle(pattern, middleware.RequireSignIn(auth.RequireRole(access.RoleOperator, adapter.HandleJSON(func(r *http.Request) (any, error) {
			key, err := parsePathKey(r)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			return serve(ctx, access.PrincipalFromContext(ctx), strconv.FormatInt(key, 10), r)
		}))))
	}
	mux.Handle("GET /api/operator/incidents", middleware.RequireSignIn(auth.RequireRole(access.RoleOperator, adapter.HandleJSON(withTimeout(p.listOpenIncidents)))))
}

func parsePathKey(r *http.Request) (int64, error) {
	key, err := strconv.ParseInt(r.PathValue("key"), 10, 64)
	if err != nil {
		return 0, httpjson.BadRequestf("the key %.40q in the path is not a 64-bit integer", r.PathValue("key"))
	}
	return key, nil
}

type activeElement struct {
	ElementID string `json:"elementId"`
	Active    int64  `json:"active"`
	Incidents int64  `json:"incidents"`
}

func (p Processes) countActiveElements(ctx context.Context, caller access.Principal, key string, _ *http.Request) (any, error) {
	items, err := p.Reader.CountActiveElements(ctx, caller, key)
	return newItemList(items, func(item query.ElementStatistics) activeElement {
		return activeElement{item.ElementID, item.Active, item.Incidents}
	}), err
}

type elementDurations struct {
	ElementID string  `json:"elementId"`
	Count     int64   `json:"count"`
	MedianMs  float64 `json:"medianMs"`
	P95Ms     float64 `json:"p95Ms"`
}

func (p Processes) measureDurations(ctx context.Context, caller access.Principal, key string, r *http.Request) (_ any, err error) {
	var since time.Time
	if text := r.URL.Query().Get("since"); text != "" {
		if since, err = time.Parse(time.RFC3339, text); err != nil {
			return nil, httpjson.BadRequestf("the parameter since is %.40q, but must be an RFC 3339 time", text)
		}
	}
	items, err := p.Reader.MeasureElementDurations(ctx, caller, key, since)
	return newItemList(items, func(item query.ElementDurations) elementDurations { return elementDurations(item) }), err
}

// auditEntry is an operation without its variable values.
type auditEntry struct {
	Type          projection.OperationType `json:"type"`
	Date          time.Time                `json:"date"`
	User          string                   `json:"user"`
	State         projection.State         `json:"state"`
	Outcome       string                   `json:"outcome,omitempty"`
	Detail        string                   `json:"detail,omitempty"`
	TaskKey       string                   `json:"taskKey,omitempty"`
	Assignee      string                   `json:"assignee,omitempty"`
	TargetKey     int64                    `json:"targetKey,string,omitzero"`
	VariableNames []string                 `json:"variableNames,omitempty"`
	Retries       int32                    `json:"retries,omitzero"`
	BulkActionID  string                   `json:"bulkActionId,omitempty"`
}

func newAuditEntry(o *projection.Operation) auditEntry {
	return auditEntry{
		Type: o.Type, Date: o.StartDate.Time(), User: o.User, State: o.State, Outcome: o.Outcome, Detail: o.Detail, TaskKey: o.TaskID, Assignee: o.Assignee,
		TargetKey: o.Parameters.TargetKey, VariableNames: o.Parameters.VariableNames, Retries: o.Parameters.Retries, BulkActionID: o.Parameters.BulkActionID,
	}
}

func (p Processes) listOperations(ctx context.Context, caller access.Principal, key string, r *http.Request) (any, error) {
	from, limit, err := parsePage(r)
	if err != nil {
		return nil, err
	}
	result, err := p.Reader.ListInstanceOperations(ctx, caller, key, query.Page{From: from, Limit: &limit})
	if err != nil {
		return nil, err
	}
	return newItemPage(convertItems(result.Items, newAuditEntry), result.TotalCount), nil
}

func (p Processes) listIncidentScopes(ctx context.Context, caller access.Principal, key string, _ *http.Request) (any, error) {
	return p.Reader.ListIncidentScopes(ctx, caller, key)
}

// listOpenIncidents returns the targets of a bulk retry. Each parameter names a field, and the value that it must have.
func (p Processes) listOpenIncidents(ctx context.Context, r *http.Request) (any, error) {
	var conditions []query.Condition
	for field, values := range r.URL.Query() {
		conditions = append(conditions, query.Condition{Field: field, Operator: query.OperatorIn, Values: values})
	}
	result, err := p.Reader.ListOpenIncidentKeys(ctx, access.PrincipalFromContext(ctx), conditions)
	if err != nil {
		return nil, err
	}
	return newItemPage(result.Items, result.TotalCount), nil
}
