package apiv2

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/access"
)

// endpointClass groups the endpoints that the same callers may use.
type endpointClass string

const (
	taskSearch      endpointClass = "task search"
	taskRead        endpointClass = "task read"
	taskCommand     endpointClass = "task command"
	definitionRead  endpointClass = "definition read"
	instanceStart   endpointClass = "instance start"
	instanceRead    endpointClass = "instance read"
	instanceCommand endpointClass = "instance command"
)

// accessCases has a request for each route, and the status and a part of the response for a caller that has access.
var accessCases = map[string]struct {
	class          endpointClass
	key            int
	body           string
	expectedStatus int
	expectedText   string
}{
	"POST /v2/user-tasks/search":                           {taskSearch, 0, "", 200, `"totalItems":2`},
	"GET /v2/user-tasks/{key}":                             {taskRead, completedTaskKey, "", 200, `"assignee":"assignee"`},
	"GET /v2/user-tasks/{key}/form":                        {taskRead, completedTaskKey, "", 200, `"formId":"form"`},
	"POST /v2/user-tasks/{key}/variables/search":           {taskRead, completedTaskKey, "", 200, `"name":"long"`},
	"POST /v2/user-tasks/{key}/effective-variables/search": {taskRead, completedTaskKey, "", 200, `"name":"long"`},
	"POST /v2/user-tasks/{key}/assignment":                 {taskCommand, completedTaskKey, `{"assignee":"CALLER"}`, 409, "Task is not active"},
	"DELETE /v2/user-tasks/{key}/assignee":                 {taskCommand, completedTaskKey, "", 409, "Task is not active"},
	"PATCH /v2/user-tasks/{key}":                           {taskCommand, completedTaskKey, `{"changeset":{"priority":1}}`, 409, "Task is not active"},
	"POST /v2/user-tasks/{key}/completion":                 {taskCommand, completedTaskKey, "", 409, "Task is not active"},

	"POST /v2/process-definitions/search":    {definitionRead, 0, "", 200, `"totalItems":1`},
	"GET /v2/process-definitions/{key}":      {definitionRead, definitionKey, "", 200, `"hasStartForm":true`},
	"GET /v2/process-definitions/{key}/form": {definitionRead, definitionKey, "", 200, `"formId":"form"`},
	"POST /v2/process-instances":             {instanceStart, 0, "", 400, "process definition key"},

	"POST /v2/process-instances/search":                                    {instanceRead, 0, "", 200, `"totalItems":2`},
	"GET /v2/process-instances/{key}":                                      {instanceRead, instanceKey, "", 200, `"state":"TERMINATED"`},
	"GET /v2/process-instances/{key}/call-hierarchy":                       {instanceRead, instanceKey, "", 200, "north-process"},
	"GET /v2/process-instances/{key}/sequence-flows":                       {instanceRead, instanceKey, "", 200, `"elementId":"flow"`},
	"GET /v2/process-instances/{key}/statistics/element-instances":         {instanceRead, instanceKey, "", 200, `"elementId":"review"`},
	"POST /v2/process-instances/{key}/incidents/search":                    {instanceRead, rootInstanceKey, "", 200, `"totalItems":2`},
	"POST /v2/element-instances/search":                                    {instanceRead, 0, "", 200, `"totalItems":1`},
	"GET /v2/element-instances/{key}":                                      {instanceRead, elementKey, "", 200, `"elementName":"review"`},
	"POST /v2/element-instances/{key}/incidents/search":                    {instanceRead, elementKey, "", 200, `"totalItems":1`},
	"POST /v2/variables/search":                                            {instanceRead, 0, "", 200, `"isTruncated":true`},
	"GET /v2/variables/{key}":                                              {instanceRead, variableKey, "", 200, `"name":"long"`},
	"POST /v2/incidents/search":                                            {instanceRead, 0, "", 200, `"totalItems":2`},
	"GET /v2/incidents/{key}":                                              {instanceRead, incidentKey, "", 200, `"errorMessage":"failed"`},
	"POST /v2/incidents/statistics/process-instances-by-error":             {instanceRead, 0, "", 200, `"errorHashCode":7`},
	"POST /v2/incidents/statistics/process-instances-by-definition":        {instanceRead, 0, `{"filter":{"errorHashCode":7}}`, 200, `"totalItems":1`},
	"GET /v2/process-definitions/{key}/xml":                                {instanceRead, definitionKey, "", 200, "<process"},
	"POST /v2/process-definitions/{key}/statistics/element-instances":      {instanceRead, definitionKey, "", 200, `"elementId":"review"`},
	"POST /v2/process-definitions/statistics/process-instances":            {instanceRead, 0, "", 200, `"totalItems":1`},
	"POST /v2/process-definitions/statistics/process-instances-by-version": {instanceRead, 0, "", 200, `"totalItems":1`},
	"GET /v2/topology":                                                     {instanceRead, 0, "", 503, "gatewayAddress"},

	"POST /v2/process-instances/{key}/cancellation": {instanceCommand, instanceKey, "", 404, "has ended"},
	"PUT /v2/element-instances/{key}/variables":     {instanceCommand, elementKey, `{"variables":{"a":1}}`, 404, "has ended"},
	"POST /v2/incidents/{key}/resolution":           {instanceCommand, incidentKey, "", 404, "has ended"},
	"PATCH /v2/jobs/{key}":                          {instanceCommand, jobKey, `{"changeset":{"retries":1}}`, 404, "has ended"},
}

func testAccess(t *testing.T, f fixture) {
	require.ElementsMatch(t, listPatterns(), slices.Collect(maps.Keys(accessCases)))
	sales, operator, supervisor := []string{"sales"}, []string{access.RoleOperator}, []string{access.RoleSupervisor}
	writer := []endpointClass{taskSearch, taskRead, taskCommand, definitionRead, instanceStart}
	all := append(slices.Clip(writer), instanceRead, instanceCommand)
	for _, c := range []struct {
		caller  access.Principal
		allowed []endpointClass
	}{
		{access.Principal{Name: "candidate", Groups: sales, CanWrite: true}, writer},
		{access.Principal{Name: "assignee", CanWrite: true}, writer},
		{access.Principal{Name: "other-group", CanWrite: true}, []endpointClass{definitionRead, instanceStart}},
		{access.Principal{Name: "reader", Groups: sales}, []endpointClass{taskSearch, taskRead}},
		{access.Principal{Name: "supervisor", Roles: supervisor, AllTasks: true, CanWrite: true}, writer},
		{access.Principal{Name: "user-token", APIUser: true, AllTasks: true, CanWrite: true}, writer},
		{access.Principal{Name: "operator", Roles: operator, CanWrite: true}, []endpointClass{definitionRead, instanceStart, instanceRead, instanceCommand}},
		{access.Principal{Name: "read-only-operator", Roles: operator}, []endpointClass{definitionRead, instanceRead}},
		{access.Principal{Name: "client", APIUser: true, APIClient: true, AllTasks: true, CanWrite: true}, all},
		{access.LocalPrincipal(), all},
	} {
		c.caller.Tenants = []string{"north"}
		for pattern, endpoint := range accessCases {
			response := f.send(t, c.caller, formatLine(pattern, endpoint.key), strings.Replace(endpoint.body, "CALLER", c.caller.Name, 1))
			expectedStatus, expectedText := endpoint.expectedStatus, endpoint.expectedText
			if !slices.Contains(c.allowed, endpoint.class) {
				expectedStatus, expectedText = http.StatusForbidden, `"title":"FORBIDDEN"`
				if endpoint.class == taskSearch {
					expectedStatus, expectedText = http.StatusOK, `"items":[]`
				}
			}
			assertResponse(t, response, expectedStatus, expectedText, c.caller.Name+": "+pattern)
		}
	}
}

func testTenantIsolation(t *testing.T, f fixture) {
	for _, tenants := range [][]string{{"south"}, nil} {
		caller := access.Principal{Name: "assignee", Tenants: tenants, APIUser: true, APIClient: true, AllTasks: true, CanWrite: true}
		for pattern, endpoint := range accessCases {
			response := f.send(t, caller, formatLine(pattern, endpoint.key), endpoint.body)
			switch {
			case endpoint.key != 0:
				assertResponse(t, response, http.StatusNotFound, "was not found", pattern)
			case endpoint.expectedStatus == http.StatusOK:
				assertResponse(t, response, http.StatusOK, `{"items":[],"page":{"totalItems":0,`, pattern)
			}
		}
		for _, body := range []string{fmt.Sprintf(`{"processDefinitionKey":"%d"}`, definitionKey), `{"processDefinitionId":"north-process","tenantId":"north"}`} {
			assertResponse(t, f.send(t, caller, "POST /v2/process-instances", body), http.StatusNotFound, "was not found", body)
		}
	}
}

func testTaskOfAnotherAssignee(t *testing.T, f fixture) {
	candidate := access.Principal{Name: "ann", Groups: []string{"sales"}, AllTenants: true, CanWrite: true}
	supervisor := access.Principal{Name: "sue", Roles: []string{access.RoleSupervisor}, AllTenants: true, AllTasks: true, CanWrite: true}
	for _, c := range []struct {
		caller         access.Principal
		pattern, body  string
		expectedStatus int
		expectedText   string
	}{
		{candidate, "POST /v2/user-tasks/{key}/assignment", `{"assignee":"bob"}`, 403, "only the assignee"},
		{candidate, "POST /v2/user-tasks/{key}/assignment", `{"assignee":"ann","allowOverride":true}`, 409, "TASK_ALREADY_ASSIGNED"},
		{candidate, "PATCH /v2/user-tasks/{key}", `{"changeset":{"candidateGroups":[]}}`, 409, "TASK_NOT_ASSIGNED_TO_CURRENT_USER"},
		{candidate, "POST /v2/user-tasks/{key}/completion", "", 409, "TASK_NOT_ASSIGNED_TO_CURRENT_USER"},
		{supervisor, "POST /v2/user-tasks/{key}/completion", "", 409, "TASK_NOT_ASSIGNED_TO_CURRENT_USER"},
		{supervisor, "POST /v2/user-tasks/{key}/assignment", `{"assignee":"bob","allowOverride":false}`, 409, "TASK_ALREADY_ASSIGNED"},
	} {
		response := f.send(t, c.caller, formatLine(c.pattern, openTaskKey), c.body)
		assertResponse(t, response, c.expectedStatus, c.expectedText, c.caller.Name+": "+c.pattern+" "+c.body)
		assert.Equal(t, "application/problem+json", response.Header().Get("Content-Type"))
	}
}
