package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const reassignmentsPath, retriesPath = "/api/supervisor/bulk-actions", "/api/operator/bulk-actions"

var roleUsers = map[string]string{
	"api-user":         users["api-user"],
	"ann":              users["ann"],
	"supervisor":       "roles: [supervisor], tenants: [north]",
	"operator":         "roles: [operator], tenants: [north]",
	"reader":           "roles: [supervisor, operator, reader], tenants: [north]",
	"other-tenant":     "roles: [supervisor, operator], tenants: [south]",
	"multiple-tenants": "roles: [supervisor, operator], tenants: [north, south]",
}

// roleServer has the users of roleUsers.
type roleServer struct {
	*testServer
	service    *testenv.Process
	configPath string
}

func (s *roleServer) startService() {
	s.service = s.StartService("run", "--config", s.configPath)
	s.url = s.service.URL()
}

// sendInternal is send for a path outside /v1, which the OpenAPI document does not describe.
func (s *roleServer) sendInternal(t assert.TestingT, user, line, body string) apiResponse {
	request := s.newRequest(user, line, body)
	request.URL.Path = strings.TrimPrefix(request.URL.Path, "/v1")
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(t, err) {
		return apiResponse{}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return apiResponse{response.StatusCode, content}
}

// startBulkAction returns the path of the action.
func (s *roleServer) startBulkAction(t *testing.T, user, path, assignee string, keys ...string) string {
	body := fmt.Sprintf(`{"assignee":%q,"targets":[{"key":"%s"}]}`, assignee, strings.Join(keys, `"},{"key":"`))
	return path + "/" + decodeResponse[struct{ ID string }](t, s.sendInternal(t, user, "POST "+path, body)).ID
}

func (s *roleServer) waitForBulkAction(user, path string, texts ...string) {
	s.WaitUntil(func(c *assert.CollectT) { s.sendInternal(c, user, "GET "+path, "").expect(c, 200, texts...) })
}

func (s *roleServer) getHistory(t *testing.T) (history zeebesim.History) {
	require.NoError(t, s.gateway.WithBroker(t.Context(), func(broker *zeebesim.Broker) []zeebesim.Record {
		history = broker.History()
		return nil
	}))
	return history
}

func TestSupervisorsAndOperators(t *testing.T) {
	t.Parallel()
	// Tasks are due a whole number of days after their creation, so none becomes overdue during the test.
	server, broker := newTestServer(t, zeebesim.Options{Seed: 2, Tenants: []string{"north", "south"}, Start: time.Now().Add(-60 * time.Hour)}, 120)
	s := &roleServer{testServer: server, configPath: writeUsers(t, roleUsers)}
	s.startService()
	s.WaitForImport(broker)
	require.NoError(t, s.Store.Refresh(t.Context()))
	t.Run("workload", s.testWorkload)
	t.Run("roles", s.testRoles)
	t.Run("tenants and incidents", s.testTenantsAndIncidents)
	t.Run("concurrent starts", s.testConcurrentStarts)
	t.Run("pause, cancellation and restart", s.testBulkActionLifecycle)
}

type workloadCounts struct {
	Name                    string
	OpenCount, OverdueCount int
}

func (s *roleServer) testWorkload(t *testing.T) {
	history := s.getHistory(t)
	for user, tenant := range map[string]string{"supervisor": "north", "other-tenant": "south"} {
		expected := map[string]workloadCounts{}
		for _, task := range history.UserTasks {
			if task.State != "CREATED" || history.Instances[task.InstanceKey].TenantID != tenant {
				continue
			}
			rows := []string{"total ", "assignee " + task.Assignee}
			for _, group := range task.CandidateGroups {
				rows = append(rows, "group "+group)
			}
			if len(task.CandidateGroups) == 0 {
				rows = append(rows, "group ")
			}
			for _, row := range rows {
				counts := expected[row]
				if counts.OpenCount++; !task.DueDate.IsZero() && task.DueDate.Before(time.Now()) {
					counts.OverdueCount++
				}
				expected[row] = counts
			}
		}
		workload := decodeResponse[struct {
			Total, Unassigned, WithoutGroup workloadCounts
			Groups, Assignees               []workloadCounts
		}](t, s.sendInternal(t, user, "GET /api/supervisor/workload", ""))
		actual := map[string]workloadCounts{}
		for dimension, rows := range map[string][]workloadCounts{
			"total ": {workload.Total}, "assignee ": append(workload.Assignees, workload.Unassigned), "group ": append(workload.Groups, workload.WithoutGroup),
		} {
			for _, row := range rows {
				actual[dimension+row.Name] = workloadCounts{OpenCount: row.OpenCount, OverdueCount: row.OverdueCount}
			}
		}
		assert.Equal(t, expected, actual, user)
		assert.NotZero(t, workload.Total.OverdueCount)
	}
}

func (s *roleServer) testRoles(t *testing.T) {
	bulkLines := []string{"GET %s/bulk-actions", "GET %s/bulk-actions/a", "GET %s/bulk-actions/a/failures",
		"POST %s/bulk-actions", "POST %s/bulk-actions/a/pause", "POST %s/bulk-actions/a/resume", "POST %s/bulk-actions/a/cancel"}
	for _, test := range []struct {
		role, otherRole string
		lines           []string
	}{
		{"supervisor", "operator", []string{"GET %s/workload"}},
		{"operator", "supervisor", []string{
			"GET %s/status", "GET %s/rejections", "POST %s/rejections/retry", "POST %s/jobs/import/pause", "POST %s/jobs/import/resume",
			"GET %s/process-definitions/1/active-elements", "GET %s/process-definitions/1/durations",
			"GET %s/process-instances/1/operations", "GET %s/incidents/1/scopes", "GET %s/incidents", "POST %s/incidents/1/retry",
		}},
	} {
		for _, format := range append(test.lines, bulkLines...) {
			line := fmt.Sprintf(format, "/api/"+test.role)
			s.sendInternal(t, "", line, "").expect(t, 401)
			for _, user := range []string{"ann", "api-user", test.otherRole} {
				s.sendInternal(t, user, line, "").expect(t, 403, "the role "+test.role)
			}
			if strings.HasPrefix(line, "POST") {
				s.sendInternal(t, "reader", line, "").expect(t, 403)
			}
		}
	}
	for body, message := range map[string]string{
		`{"targets":[{"key":"1"}]}`:                  "the assignee must have",
		`{"assignee":"bob"}`:                         "0 targets",
		`{"assignee":"bob","targets":[{"key":"x"}]}`: "",
		`{"assignee":"bob","filter":{}}`:             "unknown field",
	} {
		s.sendInternal(t, "supervisor", "POST "+reassignmentsPath, body).expect(t, 400, message)
	}
	s.sendInternal(t, "supervisor", "GET "+reassignmentsPath+"?from=-1&limit=1", "").expect(t, 400)
	s.sendInternal(t, "operator", "GET /api/operator/incidents?colour=red", "").expect(t, 400, "not a supported filter field")
}

func (s *roleServer) testTenantsAndIncidents(t *testing.T) {
	failed := s.reserveTask(t, job)
	require.NoError(t, s.gateway.WithBroker(t.Context(), func(broker *zeebesim.Broker) []zeebesim.Record {
		records, err := broker.ExhaustJobRetries(failed.parseKey(), "secret message")
		assert.NoError(t, err)
		return records
	}))
	var incidentKeys []string
	incidentsLine := "GET /api/operator/incidents?processInstanceKey=" + failed.ProcessInstanceKey
	s.WaitUntil(func(c *assert.CollectT) {
		incidentKeys = decodeResponse[struct{ Items []string }](c, s.sendInternal(c, "operator", incidentsLine, "")).Items
		assert.Len(c, incidentKeys, 1)
	})
	definitionLine := "GET /api/operator/process-definitions/" + failed.ProcessDefinitionKey
	for _, line := range []string{incidentsLine, definitionLine + "/active-elements", definitionLine + "/durations"} {
		assert.NotContains(t, string(s.sendInternal(t, "operator", line, "").expect(t, 200).body), `"items":[]`, line)
		s.sendInternal(t, "other-tenant", line, "").expect(t, 200, `"items":[]`)
	}
	auditLine := "GET /api/operator/process-instances/" + failed.ProcessInstanceKey + "/operations?from=0&limit=9"
	for _, line := range []string{auditLine, "GET /api/operator/incidents/" + incidentKeys[0] + "/scopes"} {
		s.sendInternal(t, "operator", line, "").expect(t, 200)
		s.sendInternal(t, "other-tenant", line, "").expect(t, 404)
	}

	foreign := s.startBulkAction(t, "other-tenant", retriesPath, "", incidentKeys...)
	s.waitForBulkAction("other-tenant", foreign, `"completed"`, `"failedCount":1`)
	failures := s.sendInternal(t, "other-tenant", "GET "+foreign+"/failures?from=0&limit=9", "").expect(t, 200, "NOT_FOUND")
	assert.NotContains(t, string(failures.body), failed.ProcessInstanceKey)

	path := s.startBulkAction(t, "operator", retriesPath, "", incidentKeys...)
	id := strings.TrimPrefix(path, retriesPath+"/")
	s.waitForBulkAction("reader", path, `"completed"`, `"appliedCount":1`)
	s.sendInternal(t, "operator", auditLine, "").expect(t, 200, `"retries":1`, "RESOLVE_INCIDENT", id)
	for _, line := range []string{"GET " + path, "GET " + path + "/failures?from=0&limit=9", "POST " + path + "/pause", "POST " + path + "/resume", "POST " + path + "/cancel"} {
		s.sendInternal(t, "other-tenant", line, "").expect(t, 404)
	}
	s.sendInternal(t, "supervisor", "GET "+reassignmentsPath+"/"+id, "").expect(t, 404)
	for user, count := range map[string]int{"operator": 1, "other-tenant": 1, "multiple-tenants": 2} {
		s.sendInternal(t, user, "GET "+retriesPath+"?from=0&limit=9", "").expect(t, 200, fmt.Sprintf(`"totalItems":%d`, count))
	}
}

func (s *roleServer) testConcurrentStarts(t *testing.T) {
	var commandCount atomic.Int64
	s.gateway.Intercept(func(gatewaysim.Command) gatewaysim.Fault {
		commandCount.Add(1)
		return gatewaysim.Fault{}
	})
	defer s.gateway.Intercept(nil)
	responses := make([]apiResponse, 5)
	var requests sync.WaitGroup
	for i := range responses {
		requests.Go(func() {
			responses[i] = s.send(t, "ann", "PATCH /internal/processes/loan-application/start?tenantId=north&requestId=same", encodeVariables("amount", "1"))
		})
	}
	requests.Wait()
	for _, response := range responses {
		response.expect(t, 200, string(responses[0].body))
	}
	assert.EqualValues(t, 1, commandCount.Load())
}

func (s *roleServer) testBulkActionLifecycle(t *testing.T) {
	tasks := []task{s.reserveTask(t, job), s.reserveTask(t, native), s.reserveTask(t, job), s.reserveTask(t, job), s.reserveTask(t, job)}
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	formatWorkflowID := func(path string) string {
		return s.Jobs.Prefix.BulkActionWorkflowID(strings.TrimPrefix(path, reassignmentsPath+"/"))
	}
	var paused, running, cancelled, terminated string
	// Each action waits for the lock on its tasks, so that it is still running when the next request arrives.
	require.NoError(t, s.Store.State.WithTasksLocked(t.Context(), ids, func(context.Context) error {
		terminated = s.startBulkAction(t, "supervisor", reassignmentsPath, "bob", ids[4])
		require.NoError(t, s.Jobs.Temporal.TerminateWorkflow(t.Context(), formatWorkflowID(terminated), "", "test"))
		paused = s.startBulkAction(t, "supervisor", reassignmentsPath, "bob", ids[0], ids[1], "1")
		s.sendInternal(t, "supervisor", "POST "+paused+"/pause", "").expect(t, 200, `"paused"`)
		cancelled = s.startBulkAction(t, "supervisor", reassignmentsPath, "bob", ids[3])
		s.sendInternal(t, "supervisor", "POST "+cancelled+"/cancel", "").expect(t, 200, `"cancelled"`, `"appliedCount":0`)
		running = s.startBulkAction(t, "supervisor", reassignmentsPath, "bob", ids[2])
		require.Zero(t, s.service.Stop())
		return nil
	}))
	s.startService()
	s.waitForBulkAction("supervisor", running, `"completed"`, `"appliedCount":1`)
	s.waitForBulkAction("supervisor", paused, `"paused"`, `"appliedCount":0`)
	s.waitForBulkAction("supervisor", terminated, `"stopped"`, `"appliedCount":0`)
	s.sendInternal(t, "supervisor", "POST "+cancelled+"/resume", "").expect(t, 409)
	s.sendInternal(t, "supervisor", "POST "+terminated+"/pause", "").expect(t, 409)
	pausedID, terminatedID := strings.TrimPrefix(paused, reassignmentsPath+"/"), strings.TrimPrefix(terminated, reassignmentsPath+"/")
	assert.Regexp(t, pausedID+` +REASSIGN_TASKS +paused +0 +0 +3`, s.ReadStatus())
	assert.Contains(t, s.Run(0, "pause", "bulk", "--action", pausedID).Stdout.String(), "Paused "+formatWorkflowID(paused))
	assert.Contains(t, s.Run(1, "pause", "bulk", "--action", "absent").Stderr.String(), `"absent" does not exist`)
	assert.Contains(t, s.Run(2, "pause", "bulk").Stderr.String(), "bulk requires --action")
	s.sendInternal(t, "supervisor", "POST "+paused+"/resume", "").expect(t, 200)
	s.waitForBulkAction("supervisor", paused, `"completed"`, `"appliedCount":2,"failedCount":1`)
	s.Run(0, "resume", "bulk", "--action", terminatedID)
	s.waitForBulkAction("supervisor", terminated, `"completed"`, `"appliedCount":1,"failedCount":0`)
	for i, expected := range []string{"bob", "bob", "bob", "", "bob"} {
		assert.Equal(t, expected, decodeResponse[task](t, s.send(t, "api-user", tasks[i].requestLine("GET", ""), "")).Assignee, i)
	}
	s.service.WaitForLog("command=resume")

	events := s.Jobs.Temporal.GetWorkflowHistory(t.Context(), formatWorkflowID(paused), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(t, err)
		assert.NotRegexp(t, `\bbob\b|`+ids[0], event.String(), "the history has only the action's id and counts")
	}
}
