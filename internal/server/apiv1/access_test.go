package apiv1

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// listTaskRequestLines returns a request for each endpoint of the OpenAPI document that has a task in its path.
func listTaskRequestLines(t *testing.T) (lines []string) {
	spec, err := openapi3.NewLoader().LoadFromData(OpenAPI)
	require.NoError(t, err)
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			if strings.Contains(path, "{taskId}") {
				lines = append(lines, method+" "+strings.TrimPrefix(path, "/v1"))
			}
		}
	}
	return lines
}

// addTaskWithDefinitions adds a task with its own instance, process, form and candidate user, which have its id.
func (f *fixture) addTaskWithDefinitions(key int, state projection.State) *projection.Task {
	id := strconv.Itoa(key)
	task := f.addTask(key, "9"+id, "9"+id)
	task.State, task.ProcessDefinitionID, task.FieldVersions.Lifecycle.Position = state, id, 20
	task.SetCandidates([]string{"candidate", "user" + id}, []string{"sales"})
	task.SetForm(projection.EmbeddedFormKeyPrefix + "form")
	f.addVariable(task.ProcessInstanceID, task.ProcessInstanceID, "earlier", "1", 10)
	f.addVariable(task.ProcessInstanceID, task.ProcessInstanceID, "later", "2", 30)
	form := &projection.Form{Header: newHeader(projection.KindForm, 0, ""), FormContent: projection.FormContent{BpmnID: "form", Embedded: true}}
	form.ID = projection.EmbeddedFormID(id, "form")
	f.pending.Add(form, true)
	f.pending.Add(&projection.Process{Header: newHeader(projection.KindProcess, key, ""), ProcessContent: projection.ProcessContent{BpmnXML: "<a/>"}}, true)
	return task
}

func TestAccessRule_CoversEveryEndpoint(t *testing.T) {
	f := newFixture(t, 8<<20)
	var tasks []*projection.Task
	for i, state := range []projection.State{projection.StateCreated, projection.StateFailed, projection.StateCompleted, projection.StateCanceled} {
		tasks = append(tasks, f.addTaskWithDefinitions(i+1, state))
		tasks[i].Assignee = new("assignee")
	}
	f.storePending()
	north, south, sales := []string{"north"}, []string{"south"}, []string{"sales"}
	lines := listTaskRequestLines(t)
	for _, c := range []struct {
		caller   access.Principal
		expected int
	}{
		{access.LocalPrincipal(), 200},
		{access.Principal{Name: "assignee", Tenants: north, CanWrite: true}, 200},
		{access.Principal{Name: "candidate", Tenants: north, CanWrite: true}, 200},
		{access.Principal{Name: "member", Groups: sales, AllTenants: true, CanWrite: true}, 200},
		{access.Principal{Name: "reader", Groups: sales, Tenants: north}, 200},
		{access.Principal{Name: "api", Tenants: north, APIUser: true, AllTasks: true, CanWrite: true}, 200},
		{access.Principal{Name: "other-group", Groups: []string{"legal"}, Tenants: north, CanWrite: true}, 403},
		{access.Principal{Name: "operator", Roles: []string{access.RoleOperator}, Tenants: north, CanWrite: true}, 403},
		{access.Principal{Name: "assignee", Groups: sales, Tenants: south, CanWrite: true}, 404},
		{access.Principal{Name: "api", Tenants: south, APIUser: true, AllTasks: true, CanWrite: true}, 404},
		{access.Principal{Name: "no-tenant", Groups: sales, CanWrite: true}, 404},
	} {
		isAllowed := c.expected == http.StatusOK
		for _, task := range tasks {
			description := fmt.Sprintf("%s of %v, %s task", c.caller.Name, c.caller.Tenants, task.State)
			assertStatus := func(expected int, line, body string) string {
				status, response := f.send(c.caller, line, body)
				assert.Equal(t, expected, status, "%s: %s: %s", description, line, response)
				return response
			}
			for _, line := range lines {
				line = strings.Replace(line, "{taskId}", task.ID, 1)
				switch {
				case strings.HasPrefix(line, "GET") || strings.HasSuffix(line, "/search"):
					assertStatus(c.expected, line, "")
				case !c.caller.CanWrite:
					assertStatus(403, line, "")
				case strings.HasSuffix(line, "/take-back"): // No caller has handed the task over.
					assertStatus(max(403, c.expected), line, "")
				case !isAllowed:
					assertStatus(c.expected, line, "")
				case strings.HasSuffix(line, "/take-back"): // It also requires a hand-over by the caller.
					assertStatus(403, line, "")
				case !strings.HasSuffix(line, "/unassign"): // It has no body, so it would start a workflow.
					assert.Contains(t, assertStatus(400, line, `{"typo":1}`), "typo")
				}
			}
			assertStatus(map[bool]int{true: 200, false: 404}[isAllowed], "GET /forms/form?processDefinitionKey="+task.ID, "")
			assertStatus(c.expected, "GET /variables/"+task.ProcessInstanceID+"-earlier", "")
			laterStatus := c.expected
			if isAllowed && task.IsFinished() && !c.caller.AllTasks {
				laterStatus = 403
			}
			assertStatus(laterStatus, "GET /variables/"+task.ProcessInstanceID+"-later", "")
			_, lastVariables := f.send(c.caller, "GET /internal/tasks/"+task.ID+"/last-variables", "")
			assert.Equal(t, isAllowed, strings.Contains(lastVariables, `"earlier"`), description)
			assert.Equal(t, isAllowed && !task.IsFinished(), strings.Contains(lastVariables, `"later"`), description)
			assert.Equal(t, isAllowed, strings.Contains(assertStatus(200, "POST /tasks/search", fmt.Sprintf(`{"state":%q}`, task.State)), `"id"`), description)
		}
		_, users := f.send(c.caller, "GET /internal/users?prefix=USER", "")
		assert.Equal(t, isAllowed, strings.Contains(users, `"user1"`), "%s: %s", c.caller.Name, users)
		_, queues := f.send(c.caller, "GET /internal/queues", "")
		assert.Equal(t, isAllowed, strings.Contains(queues, `"open":1`), c.caller.Name)
	}
}

func TestLastVariables_OmitsValuesOfUnknownAge(t *testing.T) {
	f := newFixture(t, 8<<20)
	f.addTaskWithDefinitions(1, projection.StateCompleted).FieldVersions.Lifecycle = projection.FieldVersion{Position: 99, Revision: 2}
	f.addTaskWithDefinitions(2, projection.StateCompleted)
	f.addVariable("92", "92", "copied", "1", 1)
	f.storePending()
	assert.JSONEq(t, "[]", f.requireStatus(200, "GET /internal/tasks/1/last-variables", ""), "the task was copied from Tasklist")
	assert.NotContains(t, f.requireStatus(200, "GET /internal/tasks/2/last-variables", ""), "copied")
}

func TestAccessRule_InvalidCandidatesFailClosed(t *testing.T) {
	f := newFixture(t, 8<<20)
	project := func(valueType record.ValueType, key int, fields string) {
		source := fmt.Sprintf(`{"key":%d,"position":5,"partitionId":1,"recordType":"EVENT","intent":"CREATED",
			"value":{"processInstanceKey":9,"tenantId":"north","type":%q,%s}}`, key, record.UserTaskJobType, fields)
		require.NoError(t, projection.Projector{}.Project(valueType, []byte(source), f.pending.Add))
	}
	lists := []string{`[]`, `legal`, `["legal"`, `"legal"`, `[1]`, `{}`}
	for i, list := range lists {
		project(record.Job, 100+i, fmt.Sprintf(`"customHeaders":{"io.camunda.zeebe:candidateGroups":%q}`, list))
		project(record.UserTask, 200+i, fmt.Sprintf(`"candidateUsers":%q`, list))
	}
	project(record.UserTask, 300, `"candidateGroups":["legal"]`)
	project(record.UserTask, 301, `"candidateUsers":"[","candidateGroupsList":["sales"]`)
	f.storePending()
	var found []struct {
		ID string `json:"id"`
	}
	require.NoError(t, jsoncodec.Unmarshal([]byte(f.requireStatus(200, "POST /tasks/search", "")), &found))
	assert.Equal(t, "[{100} {200} {301}]", fmt.Sprint(found))
	for _, key := range []int{101, 105, 202, 300} {
		f.requireStatus(403, fmt.Sprint("GET /tasks/", key), "")
	}
}

func TestGetForm_FindsEmbeddedFormOfMigratedTask(t *testing.T) {
	f := newFixture(t, 8<<20)
	records, err := os.ReadFile("testdata/migrated-embedded-form.ndjson")
	require.NoError(t, err)
	for line := range strings.Lines(string(records)) {
		for name, valueType := range map[string]record.ValueType{"PROCESS": record.Process, "JOB": record.Job} {
			if strings.Contains(line, `"valueType": "`+name+`"`) {
				require.NoError(t, projection.Projector{}.Project(valueType, []byte(line), f.pending.Add))
			}
		}
	}
	f.storePending()
	status, form := f.send(access.Principal{AllTenants: true}, "GET /forms/UserTaskForm_old?processDefinitionKey=2251799813685260", "")
	assert.Equal(t, 200, status)
	assert.Contains(t, form, `\"UserTaskForm_old\"`)
	status, _ = f.send(access.LocalPrincipal(), "GET /forms/UserTaskForm_new?processDefinitionKey=2251799813685259", "")
	assert.Equal(t, 404, status, "no task of this process references the form")
}

func TestGetForm_FindsDeletedVersionThatTaskReferences(t *testing.T) {
	f := newFixture(t, 8<<20)
	f.addTaskWithDefinitions(1, projection.StateCreated).SetForm("71")
	for _, version := range []int32{1, 2} {
		content := projection.FormContent{BpmnID: "linked", Version: version}
		f.pending.Add(&projection.Form{Header: newHeader(projection.KindForm, 70+int(version), ""), FormContent: content, IsDeleted: true}, true)
	}
	f.storePending()
	for _, id := range []string{"71", "linked"} {
		assert.Contains(t, f.requireStatus(200, "GET /forms/"+id+"?processDefinitionKey=1", ""), `"version":1,`)
	}
	f.requireStatus(404, "GET /forms/72?processDefinitionKey=1", "")
}
