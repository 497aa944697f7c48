package apiv2

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func listPatterns() (patterns []string) {
	for _, route := range (API{}).listRoutes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

func assertResponse(t *testing.T, response *httptest.ResponseRecorder, expectedStatus int, expectedText, description string) {
	t.Helper()
	body := response.Body.String()
	assert.True(t, response.Code == expectedStatus && strings.Contains(body, expectedText),
		"%.200s: expected %d with %.100s, but got %d %.400s", description, expectedStatus, expectedText, response.Code, body)
}

func TestAPI(t *testing.T) {
	f := newFixture(t)
	for name, test := range map[string]func(*testing.T, fixture){
		"Access": testAccess, "TenantIsolation": testTenantIsolation, "TaskOfAnotherAssignee": testTaskOfAnotherAssignee,
		"InvalidRequests": testInvalidRequests, "LongValues": testLongValues, "Headers": testHeaders,
	} {
		t.Run(name, func(t *testing.T) { test(t, f) })
	}
	t.Run("MissingIndex", func(t *testing.T) { testMissingIndex(t, f) }) // It must be last.
}

func testInvalidRequests(t *testing.T, f fixture) {
	const search, start = "POST /v2/process-instances/search", "POST /v2/process-instances"
	repeat := func(element string, count int) string { return strings.Repeat(element+",", count-1) + element }
	for _, c := range []struct{ line, body, expectedText string }{
		{search, `{`, "not JSON"},
		{search, `[]`, "must be a JSON object"},
		{search, `{"filters":{}}`, `unknown field \"filters\"`},
		{search, `{"filter":{"state":"ACTIVE","state":"COMPLETED"}}`, "duplicate"},
		{search, `{"filter":[]}`, "filter must be an object"},
		{search, `{"filter":{"batchOperationId":"a"}}`, `\"batchOperationId\" is not a supported filter field`},
		{search, `{"filter":{"state":"CANCELED"}}`, "its values are"},
		{search, `{"filter":{"state":{"$regex":"A"}}}`, "unknown operator"},
		{search, `{"filter":{"state":{"$gt":"A"}}}`, "does not support the operator"},
		{search, `{"filter":{"state":{}}}`, "filter.state has no operator"},
		{search, `{"filter":{"state":{"$in":"ACTIVE"}}}`, "filter.state.$in must be an array"},
		{search, `{"filter":{"state":{"$in":[null]}}}`, "must be a string"},
		{search, `{"filter":{"hasIncident":"true"}}`, "must be true or false"},
		{search, `{"filter":{"processDefinitionVersion":1.5}}`, "not a valid integer"},
		{search, `{"filter":{"startDate":"yesterday"}}`, "not a valid date"},
		{search, `{"filter":{"variables":[{"name":"a","value":1}]}}`, "JSON text"},
		{search, `{"filter":{"variables":[{"name":"a"}]}}`, "needs a name and a value"},
		{search, `{"filter":{"variables":[{"name":"a","values":["1"]}]}}`, "unknown field"},
		{search, `{"filter":{"localVariables":[{"name":"a","value":"1"}]}}`, "do not support"},
		{search, `{"filter":{"$or":[{"$or":[]}]}}`, "cannot be nested"},
		{search, `{"filter":{"$or":[` + repeat(`{"state":"ACTIVE","tenantId":"a"}`, 51) + `]}}`, "more than 100 conditions"},
		{search, `{"filter":{"processInstanceKey":{"$in":[` + repeat("1", query.MaxValueCount+1) + `]}}}`, "more than 10000 elements"},
		{search, `{"sort":[{"field":"tags"}]}`, "not a supported sort field"},
		{search, `{"sort":[{"field":"state","order":"up"}]}`, "ASC or DESC"},
		{search, `{"page":{"limit":10001}}`, "page.limit"},
		{search, `{"page":{"after":"!"}}`, "cursor"},
		{search + "?truncateValues=false", "", "is not supported"},
		{"POST /v2/variables/search?truncateValues=maybe", "", "true or false"},
		{"GET /v2/incidents/abc", "", "not a 64-bit integer"},
		{"POST /v2/incidents/statistics/process-instances-by-definition", `{"filter":{"errorHashCode":{"$in":[]}}}`, "errorHashCode"},
		{"POST /v2/process-definitions/1/statistics/element-instances", `{"page":{}}`, "unknown field"},
		{start, `{"processDefinitionId":"a","awaitCompletion":true}`, "awaitCompletion is not supported"},
		{start, `{"processDefinitionId":"a","tags":["a"]}`, "tags is not supported"},
		{start, `{"processDefinitionKey":"a"}`, "64-bit integer"},
		{start, `{"processDefinitionId":"a","variables":[]}`, "variables must be an object"},
		{start, `{"processDefinitionId":"a","variables":{"":1}}`, "name must have"},
		{start, `{"processDefinitionId":"a","variables":{"a":` + strings.Repeat("[", 201) + strings.Repeat("]", 201) + `}}`, "nested"},
		{"PATCH /v2/jobs/1", `{"changeset":{"retries":1,"timeout":5}}`, "timeout is not supported"},
		{"POST /v2/user-tasks/1/assignment", `{"assignee":" "}`, "the assignee must have"},
		{"POST /v2/user-tasks/1/completion", `{"action":" "}`, "action is not supported"},
		{"PATCH /v2/user-tasks/1", `{"changeset":{"assignee":"a"}}`, "unknown field"},
	} {
		assertResponse(t, f.send(t, access.LocalPrincipal(), c.line, c.body), http.StatusBadRequest, c.expectedText, c.line+" "+c.body)
	}
	assertResponse(t, f.send(t, access.LocalPrincipal(), search, strings.Repeat(" ", maxSearchBytes+1)), http.StatusRequestEntityTooLarge, "1 MiB", search)
	for _, line := range []string{"POST /v2/jobs/search", "DELETE /v2/topology"} {
		response := f.send(t, access.LocalPrincipal(), line, "")
		assert.Equal(t, "application/problem+json", response.Header().Get("Content-Type"))
		assert.JSONEq(t, fmt.Sprintf(`{"type":"about:blank","title":"NOT_FOUND","status":404,"instance":%q,"detail":%q}`,
			strings.Fields(line)[1], line+" is not supported: /v2/openapi.yaml lists the endpoints"), response.Body.String())
	}
}

func testLongValues(t *testing.T, f fixture) {
	fullValue := `"value":` + strconv.Quote(longValue)
	assertResponse(t, f.send(t, access.LocalPrincipal(), formatLine("GET /v2/variables/{key}", variableKey), ""), http.StatusOK, fullValue, "get")
	for _, pattern := range []string{"POST /v2/variables/search", "POST /v2/user-tasks/{key}/effective-variables/search"} {
		line := formatLine(pattern, openTaskKey)
		assertResponse(t, f.send(t, access.LocalPrincipal(), line, ""), http.StatusOK, `"isTruncated":true`, line)
		response := f.send(t, access.LocalPrincipal(), line+"?truncateValues=false", "")
		assertResponse(t, response, http.StatusOK, fullValue, line)
		assertResponse(t, response, http.StatusOK, `"isTruncated":false`, line)
	}
}

func testHeaders(t *testing.T, f fixture) {
	header := f.send(t, access.LocalPrincipal(), formatLine("GET /v2/process-definitions/{key}/xml", definitionKey), "").Header()
	assert.Equal(t, "text/xml; charset=utf-8", header.Get("Content-Type"))
	assert.Contains(t, header.Get("Content-Security-Policy"), "sandbox")
	assert.Equal(t, "no-store", header.Get("Cache-Control"))
	assert.Equal(t, OpenAPI, f.send(t, access.Principal{}, "GET /v2/openapi.yaml", "").Body.Bytes())
}

func testMissingIndex(t *testing.T, f fixture) {
	require.NoError(t, testutil.NewClient(t).Do(t.Context(), esapi.IndicesDeleteRequest{Index: []string{f.store.Prefix + "-instances-v1"}}, nil))
	for _, line := range []string{"POST /v2/process-instances/search", formatLine("GET /v2/user-tasks/{key}", openTaskKey)} {
		assertResponse(t, f.send(t, access.LocalPrincipal(), line, ""), http.StatusServiceUnavailable, "missing or closed", line)
	}
}

func TestOpenAPI_MatchesRoutesAndFieldTables(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData(OpenAPI)
	require.NoError(t, err)
	require.NoError(t, spec.Validate(t.Context()))
	var patterns []string
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			patterns = append(patterns, method+" "+path)
		}
	}
	assert.ElementsMatch(t, listPatterns(), patterns)

	for name, entity := range map[string]interface {
		ListFilterFields() []string
		ListSortFields() []string
	}{
		"UserTask": query.UserTasks, "ProcessInstance": query.ProcessInstances, "ElementInstance": query.ElementInstances,
		"Variable": query.ScopeVariables, "Incident": query.Incidents, "ProcessDefinition": query.ProcessDefinitions,
	} {
		search := spec.Components.Schemas[name+"Search"].Value.Properties
		filterFields := slices.DeleteFunc(slices.Sorted(maps.Keys(search["filter"].Value.Properties)), func(field string) bool {
			return field == "$or" || strings.HasSuffix(strings.ToLower(field), "variables")
		})
		assert.Equal(t, entity.ListFilterFields(), filterFields, name)
		assert.ElementsMatch(t, entity.ListSortFields(), search["sort"].Value.Items.Value.Properties["field"].Value.Enum, name)
	}
}

const sampleFilter = `{"processInstanceKey":{"$in":["1",9007199254740993],"$neq":null},"hasIncident":false,"tags":["a","b"],"endDate":null,
	"variables":[{"name":"order.id","value":{"$gt":"5"}}],"$or":[{"businessId":{"$exists":true}},{"processDefinitionVersion":2}]}`

func TestParseFilter(t *testing.T) {
	criteria, err := parseFilter(query.ProcessInstances, jsontext.Value(sampleFilter))
	require.NoError(t, err)
	newCondition := func(field string, operator query.Operator, values ...string) query.Condition {
		return query.Condition{Field: field, Operator: operator, Values: values}
	}
	assert.Equal(t, query.Criteria{
		Conditions: []query.Condition{
			newCondition("processInstanceKey", "$in", "1", "9007199254740993"), newCondition("hasIncident", "$eq", "false"),
			newCondition("tags", "$eq", "a"), newCondition("tags", "$eq", "b"),
		},
		Variables: []query.VariableFilter{{Name: "order.id", Conditions: []query.Condition{newCondition("", "$gt", "5")}}},
		Or: []query.Criteria{
			{Conditions: []query.Condition{newCondition("businessId", "$exists", "true")}},
			{Conditions: []query.Condition{newCondition("processDefinitionVersion", "$eq", "2")}},
		},
	}, criteria)
}

func TestParseFilter_EmptyLists(t *testing.T) {
	for operands, expected := range map[string]query.Condition{
		`{"$in":[],"$eq":"a","$notIn":[ ]}`: {Operator: "$eq", Values: []string{"a"}},
		`{"$in":[],"$notIn":["a"]}`:         {Operator: "$notIn", Values: []string{"a"}},
		`{"$in":[],"$notIn":[]}`:            {Operator: "$in"},
		`{"$notIn":[]}`:                     {Operator: "$notIn"},
	} {
		criteria, err := parseFilter(query.UserTasks, jsontext.Value(`{"assignee":`+operands+`}`))
		require.NoError(t, err)
		expected.Field = "assignee"
		assert.Equal(t, []query.Condition{expected}, criteria.Conditions, operands)
	}
}

func FuzzParseFilter(f *testing.F) {
	f.Add(sampleFilter)
	f.Add(`{"state":{"$in":[`)
	f.Fuzz(func(t *testing.T, filter string) {
		criteria, err := parseFilter(query.ProcessInstances, jsontext.Value(filter))
		if err != nil {
			return
		}
		assert.LessOrEqual(t, len(criteria.Conditions), query.MaxConditionCount)
		for _, condition := range criteria.Conditions {
			assert.Contains(t, query.ProcessInstances.ListFilterFields(), condition.Field)
			assert.Contains(t, operators, string(condition.Operator))
		}
	})
}
