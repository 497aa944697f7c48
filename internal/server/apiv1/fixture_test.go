package apiv1

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// fixture serves the API in process, on a real cluster, without sign-in middleware and without Temporal.
type fixture struct {
	t       *testing.T
	store   *store.Store
	routes  http.Handler
	pending projection.DocumentSet
	// clusterRequestCount counts the requests to the cluster.
	clusterRequestCount atomic.Int64
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newFixture limits each request to requestBytes of memory.
func newFixture(t *testing.T, requestBytes int) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	client, err := elastic.New(elastic.Options{URL: testutil.NewClient(t).URL(), WrapTransport: func(next http.RoundTripper) http.RoundTripper {
		return roundTripperFunc(func(r *http.Request) (*http.Response, error) {
			f.clusterRequestCount.Add(1)
			return next.RoundTrip(r)
		})
	}})
	require.NoError(t, err)
	f.store = store.New(client, store.Options{Prefix: testutil.NewIndexPrefix(t)})
	require.NoError(t, f.store.Schema.Migrate(t.Context()))
	reader, limits := query.NewReader(f.store, projection.Projector{}), memory.DefaultLimits
	limits.RequestBytes = requestBytes
	f.routes = handlers{
		tasks: reader, operations: &operations.Service{Repository: operations.NewRepository(f.store, reader), Tasks: reader},
		adapter: httpjson.Adapter{Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Classify: classifyError, WriteError: writeProblem, Budget: memory.NewBudget(limits)},
	}.buildRoutes()
	return f
}

func newHeader(kind projection.Kind, key int, instanceID string) projection.Header {
	return projection.Header{Kind: kind, ID: strconv.Itoa(key), Key: int64(key), TenantID: "north", ProcessInstanceID: instanceID}
}

// addTask adds an open task of the group "sales" and its element, both with the given key.
func (f *fixture) addTask(key int, instanceID, parentID string) *projection.Task {
	task := &projection.Task{Header: newHeader(projection.KindTask, key, instanceID), FlowNodeInstanceID: strconv.Itoa(key)}
	task.State, task.CreationTime, task.Implementation = projection.StateCreated, new(projection.Instant(key)), projection.ImplementationJob
	task.SetCandidates(nil, []string{"sales"})
	f.pending.Add(task, true)
	f.pending.Add(&projection.FlowNode{Header: newHeader(projection.KindFlowNode, key, instanceID), ParentFlowNodeID: parentID}, true)
	return task
}

func (f *fixture) addVariable(instanceID, scopeID, name, value string, position int64) {
	variable := &projection.Variable{Header: newHeader(projection.KindVariable, 0, instanceID), ScopeFlowNodeID: scopeID, Name: name}
	variable.ID, variable.VariableValue, variable.FieldVersion.Position = scopeID+"-"+name, projection.Projector{}.NewVariableValue(value), position
	f.pending.Add(variable, true)
}

func (f *fixture) storePending() {
	documents, err := store.EncodeDocuments(&f.pending)
	require.NoError(f.t, err)
	written, err := f.store.Documents.Put(f.t.Context(), documents)
	require.NoError(f.t, err)
	require.Empty(f.t, written.Invalid)
	require.NoError(f.t, f.store.Refresh(f.t.Context()))
	f.pending = projection.DocumentSet{}
}

// send serves a request line such as "GET /tasks/1".
func (f *fixture) send(caller access.Principal, line, body string) (status int, responseBody string) {
	method, path, _ := strings.Cut(line, " ")
	response := httptest.NewRecorder()
	f.routes.ServeHTTP(response, httptest.NewRequestWithContext(access.ContextWithPrincipal(f.t.Context(), caller), method, "/v1"+path, strings.NewReader(body)))
	return response.Code, response.Body.String()
}

// requireStatus sends a request as salesUser, and returns the response body.
func (f *fixture) requireStatus(expected int, line, body string) string {
	f.t.Helper()
	status, responseBody := f.send(salesUser, line, body)
	require.Equal(f.t, expected, status, "%s: %.300s", line, responseBody)
	return responseBody
}

var salesUser = access.Principal{Name: "ann", Groups: []string{"sales"}, Tenants: []string{"north"}, CanWrite: true}
