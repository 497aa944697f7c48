// Package apiv1 serves Tasklist's REST API v1, and the UI's additional endpoints under /v1/internal.
// openapi.yaml describes every endpoint.
package apiv1

import (
	"context"
	_ "embed"
	"log/slog"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// OpenAPI is the API's OpenAPI document.
//
//go:embed openapi.yaml
var OpenAPI []byte

type handlers struct {
	tasks      *query.Reader
	operations *operations.Service
	adapter    httpjson.Adapter
	// configuredUsers are the users in tidemark.web.users.
	configuredUsers []access.Principal
}

// endpoint returns the response body, or nil for status 204.
type endpoint func(ctx context.Context, r apiRequest) (any, error)

// Mount serves the API at /v1 and at /tasklist/v1.
func Mount(mux *http.ServeMux, middleware *auth.Middleware, service *operations.Service, budget *memory.Budget, log *slog.Logger) {
	h := handlers{tasks: service.Tasks, operations: service, adapter: httpjson.Adapter{Log: log, Classify: classifyError, WriteError: writeProblem, Budget: budget}}
	h.configuredUsers = middleware.ListConfiguredUsers()
	routes := h.buildRoutes()
	mux.Handle("/v1/", middleware.RequireSignIn(routes))
	mux.Handle("/tasklist/v1/", middleware.RequireSignIn(http.StripPrefix("/tasklist", routes)))
}

func (h handlers) buildRoutes() http.Handler {
	routes := http.NewServeMux()
	for pattern, handle := range map[string]endpoint{
		"POST /v1/tasks/search":                             h.searchTasks,
		"GET /v1/tasks/{taskId}":                            h.withTask(h.getTask),
		"POST /v1/tasks/{taskId}/variables/search":          h.withTask(h.searchVariables),
		"GET /v1/variables/{variableId}":                    h.getVariable,
		"GET /v1/forms/{formId}":                            h.getForm,
		"GET /v1/internal/users/current":                    getCurrentUser,
		"GET /v1/internal/users":                            h.listUsers,
		"GET /v1/internal/processes":                        h.listProcesses,
		"GET /v1/internal/processes/{processDefinitionKey}": h.getProcess,
		"POST /v1/internal/tasks/find":                      h.findTasks,
		"GET /v1/internal/task-names":                       h.listTaskNames,
		"GET /v1/internal/queues":                           h.getQueueCounts,
		"GET /v1/internal/tasks/{taskId}/history":           h.withTask(h.getHistory),
		"GET /v1/internal/tasks/{taskId}/diagram":           h.withTask(h.getDiagram),
		"GET /v1/internal/tasks/{taskId}/last-variables":    h.withTask(h.getLastVariables),
	} {
		routes.Handle(pattern, h.adapt(handle))
	}
	for pattern, handle := range map[string]taskEndpoint{
		"PATCH /v1/tasks/{taskId}/assign":             h.assign,
		"PATCH /v1/tasks/{taskId}/unassign":           h.unassign,
		"PATCH /v1/tasks/{taskId}/complete":           h.complete,
		"POST /v1/tasks/{taskId}/variables":           h.saveDrafts,
		"PATCH /v1/internal/tasks/{taskId}/drafts":    h.patchDrafts,
		"PATCH /v1/internal/tasks/{taskId}/hand-over": h.reassign,
	} {
		routes.Handle(pattern, auth.RequireWrite(h.adapt(h.withTask(handle))))
	}
	routes.Handle("PATCH /v1/internal/tasks/{taskId}/take-back", auth.RequireWrite(h.adapt(h.takeBack)))
	routes.Handle("PATCH /v1/internal/processes/{bpmnProcessId}/start", auth.RequireWrite(h.adapt(h.startProcess)))
	routes.HandleFunc("GET /v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		httpjson.WriteText(w, "application/yaml", string(OpenAPI))
	})
	routes.Handle("/", h.adapt(func(context.Context, apiRequest) (any, error) {
		return nil, httpjson.Errorf(http.StatusNotFound, "no endpoint has this method and path: /v1/openapi.yaml lists them")
	}))
	return routes
}

func (h handlers) adapt(handle endpoint) http.Handler {
	return h.adapter.HandleJSON(func(r *http.Request) (any, error) {
		ctx, cancel := context.WithTimeout(r.Context(), httpjson.ReadTimeout)
		defer cancel()
		return handle(ctx, apiRequest{r, access.PrincipalFromContext(ctx)})
	})
}
