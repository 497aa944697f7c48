package adminapi

import (
	"log/slog"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

// IncidentRetry serves the retry of one incident, to principals with the role access.RoleOperator who may write.
type IncidentRetry struct {
	Operations *operations.Service
	Budget     *memory.Budget
	Log        *slog.Logger
}

// Mount registers the endpoint under /api/operator.
func (i IncidentRetry) Mount(mux *http.ServeMux, middleware *auth.Middleware) {
	adapter := httpjson.Adapter{Log: i.Log, Classify: classifyOperationError, WriteError: httpjson.WriteProblem, Budget: i.Budget}
	handler := auth.RequireRole(access.RoleOperator, auth.RequireWrite(adapter.HandleJSON(i.retryIncident)))
	mux.Handle("POST /api/operator/incidents/{key}/retry", middleware.RequireSignIn(handler))
}

func (i IncidentRetry) retryIncident(r *http.Request) (any, error) {
	key, err := parsePathKey(r)
	if err != nil {
		return nil, err
	}
	return nil, i.Operations.RetryIncident(r.Context(), access.PrincipalFromContext(r.Context()), key)
}
