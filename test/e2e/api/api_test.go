package api

import (
	"flag"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// The subtests share one service and run sequentially. Each reserves the tasks that it writes.
func TestAPI(t *testing.T) {
	t.Parallel()
	s := startTestServer(t, true, zeebesim.Options{Seed: 3, Partitions: []int{5}, Tenants: []string{"north", "south"}}, 240)
	t.Run("filters", s.testFilters)
	t.Run("invalid input", s.testInvalidInput)
	t.Run("access", s.testAccess)
	t.Run("forms", s.testForms)
	t.Run("users", s.testUsers)
	t.Run("draft patches", s.testDraftPatches)
	for _, implementation := range []string{job, native} {
		t.Run("lifecycle "+implementation, func(t *testing.T) { s.testLifecycle(t, s.reserveTask(t, implementation)) })
		t.Run("concurrent claims "+implementation, func(t *testing.T) { s.testConcurrentClaims(t, s.reserveTask(t, implementation)) })
	}
	t.Run("processes", s.testProcesses)
	t.Run("lost responses", s.testLostResponses)
	t.Run("gateway errors", s.testGatewayErrors)
	t.Run("replay and archive", s.testReplayAndArchive)

	if strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return // Only all subtests together cover every operation.
	}
	for _, path := range s.spec.Paths.Map() {
		for _, operation := range path.Operations() {
			_, succeeded := s.succeeded.Load(operation.OperationID)
			assert.True(t, succeeded, "no successful response of %s was validated", operation.OperationID)
		}
	}
}

func (s *testServer) testFilters(t *testing.T) {
	all := s.searchTasks(t, "api-user", `{"pageSize":1000}`)
	require.True(t, slices.IsSortedFunc(all, func(a, b task) int { return strings.Compare(b.CreationDate, a.CreationDate) }))
	sample := all[slices.IndexFunc(all, func(actual task) bool { return actual.DueDate != "" })]
	for filter, matches := range map[string]func(task) bool{
		`"assigned":true`:                                                         func(actual task) bool { return actual.Assignee != "" },
		`"assigned":false,"assignee":null`:                                        func(actual task) bool { return actual.Assignee == "" },
		`"assignee":"demo"`:                                                       func(actual task) bool { return actual.Assignee == "demo" },
		`"assignees":["clerk-1","clerk-2"]`:                                       func(actual task) bool { return strings.HasPrefix(actual.Assignee, "clerk") },
		`"candidateGroup":"legal"`:                                                func(actual task) bool { return slices.Contains(actual.CandidateGroups, "legal") },
		`"candidateGroups":["risk","none"]`:                                       func(actual task) bool { return slices.Contains(actual.CandidateGroups, "risk") },
		`"candidateUser":"demo"`:                                                  func(actual task) bool { return slices.Contains(actual.CandidateUsers, "demo") },
		`"candidateUsers":["manager-1"]`:                                          func(actual task) bool { return slices.Contains(actual.CandidateUsers, "manager-1") },
		`"taskDefinitionId":"sign"`:                                               func(actual task) bool { return actual.Name == "sign" },
		`"tenantIds":["south"]`:                                                   func(actual task) bool { return actual.TenantID == "south" },
		`"implementation":"JOB_WORKER"`:                                           func(actual task) bool { return actual.Implementation == job },
		`"priority":{"eq":70,"gt":80}`:                                            func(actual task) bool { return actual.Priority == 70 },
		`"priority":{"gt":20,"lte":70}`:                                           func(actual task) bool { return actual.Priority > 20 && actual.Priority <= 70 },
		`"processInstanceKey":` + sample.ProcessInstanceKey:                       func(actual task) bool { return actual.ProcessInstanceKey == sample.ProcessInstanceKey },
		fmt.Sprintf(`"processDefinitionKey":%q`, sample.ProcessDefinitionKey):     func(actual task) bool { return actual.ProcessDefinitionKey == sample.ProcessDefinitionKey },
		fmt.Sprintf(`"dueDate":{"from":%q,"to":%[1]q}`, sample.DueDate):           func(actual task) bool { return actual.DueDate == sample.DueDate },
		`"taskVariables":[{"name":"carrier","value":"\"rail\"","operator":"eq"}]`: func(actual task) bool { return actual.Name == "Pack the goods" },
	} {
		expected := slices.DeleteFunc(slices.Clone(all), func(actual task) bool {
			return !matches(actual) || actual.TaskState == "FAILED" && strings.Contains(filter, "taskVariables")
		})
		require.NotEmpty(t, expected, filter)
		assert.Equal(t, expected, s.searchTasks(t, "api-user", `{"pageSize":1000,%s}`, filter), filter)
	}
	cursor, _ := jsoncodec.Marshal(all[10].SortValues)
	for name, expected := range map[string][]task{
		"searchAfter": all[11:14], "searchAfterOrEqual": all[10:13], "searchBefore": all[7:10], "searchBeforeOrEqual": all[8:11],
	} {
		assert.Equal(t, expected, s.searchTasks(t, "api-user", `{"pageSize":3,%q:%s}`, name, cursor), name)
	}
	assert.Equal(t, all[:50], s.searchTasks(t, "api-user", ""))
	assert.JSONEq(t, "[]", string(s.send(t, "api-user", "POST /tasks/search", `{"followUpDate":{"to":"1990-01-01T00:00:00Z"}}`).body))
}

func (s *testServer) testInvalidInput(t *testing.T) {
	for body, cause := range map[string]string{
		`{`: "not JSON", `{"state":"OPEN"}`: "state", `{"pageSize":0}`: "pageSize", `{"pageSize":1001}`: "pageSize",
		`{"assigned":"yes"}`: "assigned", `{"sort":[{"field":"name"}]}`: "sort", `{"dueDate":{"from":"today"}}`: "ISO 8601",
		`{"searchAfter":["1"]}`: "cursor", `{"searchAfter":["9223372036854775807","1"]}`: "cursor",
		`{"searchAfter":["1","2"],"searchBefore":["1","2"]}`:           "Only one",
		`{"taskVariables":[{"name":"a","value":"1","operator":"gt"}]}`: "operator",
		`{"sort":[` + strings.Repeat("{},", 20_000) + `{}]}`:           "entries",
		strings.Repeat("[", 1<<20):                                     "not JSON",
	} {
		s.send(t, "api-user", "POST /tasks/search", body).expect(t, 400, cause)
	}
	open := s.reserveTask(t, job)
	s.send(t, "api-user", "POST /tasks/search", strings.Repeat(" ", 8<<20+1)).expect(t, 413)
	s.send(t, "api-user", "GET /tasks/12", "").expect(t, 404, "task with id 12 was not found")
	s.send(t, "api-user", "GET /variables/12-a", "").expect(t, 404)
	s.send(t, "api-user", open.requestLine("PATCH", "/assign"), "").expect(t, 400, "Assignee must be specified")
	s.send(t, "api-user", open.requestLine("PATCH", "/complete"), encodeVariables("a", "bare")).expect(t, 400, "not JSON")
	s.send(t, "api-user", open.requestLine("POST", "/variables"), encodeVariables("a", strings.Repeat("[", 500))).expect(t, 400, "nested")
	s.send(t, "api-user", open.requestLine("POST", "/variables/search"), `{"variableNames":["a"],"includeVariables":[{"name":"b"}]}`).expect(t, 400)
}

func (s *testServer) testAccess(t *testing.T) {
	open := s.reserveTask(t, job)
	writes := []string{
		open.requestLine("PATCH", "/assign"), open.requestLine("PATCH", "/unassign"), open.requestLine("PATCH", "/complete"),
		open.requestLine("POST", "/variables"), open.internalRequestLine("PATCH", "/hand-over"),
	}
	reads := []string{
		open.requestLine("GET", ""), open.requestLine("POST", "/variables/search"), "GET /variables/" + open.ProcessInstanceKey + "-amount",
		open.internalRequestLine("GET", "/history"), open.internalRequestLine("GET", "/diagram"), open.internalRequestLine("GET", "/last-variables"),
	}
	for _, line := range slices.Concat(writes, reads) {
		s.send(t, "", line, "").expect(t, 401)
		s.send(t, "other-group", line, "").expect(t, 403)
		s.send(t, "other-tenant", line, "").expect(t, 404)
		s.send(t, "reader", line, "").expect(t, map[bool]int{true: 403, false: 200}[slices.Contains(writes, line)])
	}
	assert.Empty(t, s.searchTasks(t, "other-group", ""))
	assert.Empty(t, s.searchTasks(t, "other-tenant", `{"tenantIds":["north"]}`))
	s.send(t, "other-group", "GET /internal/queues", "").expect(t, 200, `"open":0`)
	s.send(t, "other-group", "POST /internal/tasks/find", `{"search":{"state":"CREATED"}}`).expect(t, 200, `"tasks":[]`)
	s.send(t, "ann", "POST /internal/tasks/find", `{"search":{"pageSize":1},"words":["E"]}`).expect(t, 200, `"isFirst":true`)
	s.send(t, "other-group", "GET /internal/task-names?state=CREATED", "").expect(t, 200, `[]`)
	s.send(t, "ann", "GET /internal/task-names", "").expect(t, 200, `"processName"`)
	s.send(t, "ann", "GET /internal/queues", "").expect(t, 200, fmt.Sprintf(`"open":%d,"mine":0`, len(s.searchTasks(t, "ann", `{"state":"CREATED","pageSize":1000}`))))
	s.send(t, "reader", "GET /internal/users/current", "").expect(t, 200, `"userId":"reader"`, `"permissions":["read"]`)
}

func (s *testServer) testForms(t *testing.T) {
	embedded, linked := s.reserveTask(t, job), s.searchTasks(t, "ann", `{"taskDefinitionId":"read"}`)[0]
	formRequestLine := func(id string, subject task, suffix string) string {
		return "GET /forms/" + url.PathEscape(id) + "?processDefinitionKey=" + subject.ProcessDefinitionKey + suffix
	}
	assert.Equal(t, "contract-form", linked.FormID)
	for line, text := range map[string]string{
		formRequestLine("expense-form", embedded, ""): `"version":null`, formRequestLine(linked.FormID, linked, ""): "Contract review",
		formRequestLine(linked.FormKey, linked, ""): `"id":"contract-form"`, formRequestLine(linked.FormID, linked, "&version=1"): `"version":1`,
	} {
		s.send(t, "ann", line, "").expect(t, 200, text)
		s.send(t, "other-group", line, "").expect(t, 404)
		s.send(t, "other-tenant", line, "").expect(t, 404)
	}
	s.send(t, "api-user", formRequestLine(linked.FormID, embedded, ""), "").expect(t, 404)
	s.send(t, "api-user", formRequestLine(linked.FormID, linked, "&version=9"), "").expect(t, 404)
	s.send(t, "api-user", "GET /forms/a", "").expect(t, 400, "processDefinitionKey")
}

func (s *testServer) testUsers(t *testing.T) {
	s.send(t, "ann", "GET /internal/users?prefix=B", "").expect(t, 200, `[{"userId":"bob","displayName":"bob"}]`)
	s.send(t, "api-user", "GET /internal/users?prefix=MANAGER", "").expect(t, 200, `"userId":"manager-1"`)
	for _, prefix := range []string{"manager", "other-tenant", ".*", `["\`, strings.Repeat("a", 256)} {
		s.send(t, "other-group", "GET /internal/users?prefix="+url.QueryEscape(prefix), "").expect(t, 200, "[]")
	}
}

func (s *testServer) testDraftPatches(t *testing.T) {
	open := s.reserveTask(t, job)
	patch := open.internalRequestLine("PATCH", "/drafts")
	s.send(t, "ann", patch, `{}`).expect(t, 400, "Task is not assigned")
	s.send(t, "api-user", patch, `{"set":[{"name":"a","value":"1"}],"remove":["a"]}`).expect(t, 400, "both set and remove")
	s.send(t, "api-user", patch, `{"set":[{"name":"a","value":"1"},{"name":"b","value":"2"}]}`).expect(t, 204)
	s.send(t, "api-user", patch, `{"set":[{"name":"c","value":"3"}],"remove":["a","absent"]}`).expect(t, 204)
	variables := s.getVariables(t, open.requestLine("POST", "/variables/search"), `{"variableNames":["a","b","c"]}`)
	require.Len(t, variables, 2)
	assert.Equal(t, []string{"2", "3"}, []string{variables["b"].Draft.Value, variables["c"].Draft.Value})
}
