package api

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// testLifecycle pauses the export, so that it reads only the web app's own writes.
func (s *testServer) testLifecycle(t *testing.T, open task) {
	s.gateway.PauseExport()
	defer func() { require.NoError(t, s.gateway.ResumeExport(t.Context())) }()
	assign, complete, drafts := open.requestLine("PATCH", "/assign"), open.requestLine("PATCH", "/complete"), open.requestLine("POST", "/variables")
	isListed := func(filter string) bool {
		return slices.ContainsFunc(s.searchTasks(t, "ann", "{%s}", filter), func(found task) bool { return found.ID == open.ID })
	}
	s.send(t, "ann", complete, "").expect(t, 400, "Task is not assigned")
	s.send(t, "ann", open.requestLine("PATCH", "/unassign"), "").expect(t, 400, "Task is not assigned")
	s.send(t, "ann", assign, `{"assignee":"bob"}`).expect(t, 403)
	s.send(t, "ann", assign, "").expect(t, 200, `"assignee":"ann"`)
	assert.True(t, isListed(`"assignee":"ann"`))
	s.send(t, "bob", assign, `{"allowOverrideAssignment":true}`).expect(t, 400, "Task is already assigned")
	s.send(t, "api-user", assign, `{"assignee":"bob","allowOverrideAssignment":false}`).expect(t, 400, "Task is already assigned")
	for _, line := range []string{complete, drafts, open.internalRequestLine("PATCH", "/hand-over")} {
		s.send(t, "bob", line, map[bool]string{true: `{"assignee":"bob"}`, false: `{}`}[strings.HasSuffix(line, "hand-over")]).expect(t, 400, "Task is not assigned to bob")
	}
	changes := []string{"CREATED", "ASSIGN ann APPLIED"}
	// A Zeebe user task would wait for the paused export at each of these steps. TestCamundaSDK reassigns one.
	if open.Implementation == job {
		s.send(t, "bob", open.requestLine("PATCH", "/unassign"), "").expect(t, 200, `"assignee":null`)
		s.send(t, "api-user", assign, `{"assignee":"bob"}`).expect(t, 200)
		s.send(t, "bob", open.internalRequestLine("PATCH", "/hand-over"), `{"assignee":"ann"}`).expect(t, 200, `"assignee":"ann"`)
		s.send(t, "bob", open.internalRequestLine("PATCH", "/take-back"), "").expect(t, 200, `"assignee":"bob"`)
		s.send(t, "bob", open.internalRequestLine("PATCH", "/hand-over"), `{"assignee":"ann"}`).expect(t, 200, `"assignee":"ann"`)
		changes = append(changes, "UNASSIGN bob APPLIED", "ASSIGN api-user APPLIED", "ASSIGN bob APPLIED", "ASSIGN bob APPLIED", "ASSIGN bob APPLIED")
	}

	long, search := `"`+strings.Repeat("ü", 9000)+`"`, open.requestLine("POST", "/variables/search")
	amount := s.getVariables(t, search, "")["amount"]
	s.send(t, "ann", drafts, encodeVariables("amount", amount.Value, "dropped", "1")).expect(t, 204)
	assert.Nil(t, s.getVariables(t, search, "")["amount"].Draft, "a value that equals the task's variable is not stored as a draft")
	s.send(t, "ann", drafts, encodeVariables("amount", "-1", "long", long, "note", `"draft"`)).expect(t, 204)
	variables := s.getVariables(t, search, "")
	assert.NotContains(t, variables, "dropped")
	assert.Equal(t, &variable{PreviewValue: string([]rune(long)[:8191]), IsValueTruncated: true}, variables["long"].Draft)
	assert.Equal(t, long, s.getVariables(t, search, `{"includeVariables":[{"name":"long","alwaysReturnFullValue":true}]}`)["long"].Draft.Value)
	s.send(t, "ann", "GET /variables/"+amount.ID, "").expect(t, 200, `"value":"`+amount.Value+`"`, `"draft":{"value":"-1"}`)
	s.send(t, "ann", "GET /variables/"+open.ID+"-dropped", "").expect(t, 404)

	secret := fmt.Sprintf(`"secret of %s"`, open.ID)
	s.send(t, "ann", complete, encodeVariables("note", secret, "submitted", long, "taskContextDisplayName", `"<b>"`)).expect(t, 200, `"taskState":"COMPLETED"`)
	s.send(t, "ann", complete, "").expect(t, 400, "Task is not active")
	assert.False(t, isListed(`"state":"CREATED"`))
	assert.Empty(t, s.searchTasks(t, "ann", `{"taskVariables":[{"name":"long","value":%q}]}`, long), "the snapshot has no draft")
	completed := s.searchTasks(t, "ann", `{"taskVariables":[{"name":"note","value":%q},{"name":"submitted","value":%q}],"includeVariables":[{"name":"amount"}]}`, secret, long)
	require.Len(t, completed, 1)
	assert.Equal(t, "<b>", completed[0].Context)
	assert.Equal(t, []variable{{ID: open.ID + "-amount", Name: "amount", Value: amount.Value, PreviewValue: amount.Value}}, completed[0].Variables)
	assert.Equal(t, append(changes, "COMPLETE ann APPLIED", "COMPLETED"), s.getHistory(t, open))

	events := s.Jobs.Temporal.GetWorkflowHistory(t.Context(), s.Jobs.Prefix.TaskWorkflowID(open.ID), "", false, 0)
	var history strings.Builder
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(t, err)
		history.WriteString(event.String())
	}
	assert.Contains(t, history.String(), "APPLIED")
	assert.NotContains(t, history.String(), "secret of")
	assert.Contains(t, history.String(), model.ActivityTryOperation)
	assert.NotContains(t, history.String(), model.ActivityExecuteOperation, "the local activity finishes the operation")
}

func (s *testServer) getHistory(t require.TestingT, subject task) (lines []string) {
	for _, event := range decodeResponse[[]struct{ Type, User, Outcome string }](t, s.send(t, "api-user", subject.internalRequestLine("GET", "/history"), "")) {
		lines = append(lines, strings.TrimSpace(event.Type+" "+event.User+" "+event.Outcome))
	}
	return lines
}

func (s *testServer) testConcurrentClaims(t *testing.T, open task) {
	var claims sync.WaitGroup
	winners := make(chan string, 4)
	for _, user := range []string{"ann", "bob", "ann", "bob"} {
		claims.Go(func() {
			if response := s.send(t, user, open.requestLine("PATCH", "/assign"), ""); response.status == 200 {
				winners <- user
			} else {
				assert.Contains(t, string(response.body), "Task is already assigned")
			}
		})
	}
	claims.Wait()
	require.Len(t, winners, 1)
	assert.Equal(t, <-winners, decodeResponse[task](t, s.send(t, "api-user", open.requestLine("GET", ""), "")).Assignee)
}

func (s *testServer) completeInBroker(t *testing.T, open task) {
	assert.NoError(t, s.gateway.WithBroker(t.Context(), func(broker *zeebesim.Broker) []zeebesim.Record {
		records, err := broker.CompleteTask(open.parseKey(), zeebesim.Variables{"by": jsontext.Value(`"other client"`)})
		assert.NoError(t, err)
		return records
	}))
}

func (s *testServer) testLostResponses(t *testing.T) {
	for _, implementation := range []string{job, native} {
		for _, fault := range []gatewaysim.Fault{gatewaysim.DropResponse(), gatewaysim.DropCommand()} {
			open := s.reserveTask(t, implementation)
			if implementation == native {
				s.gateway.FailNext(gatewaysim.DropResponse()) // A lost assignment is not resent.
			}
			s.send(t, "ann", open.requestLine("PATCH", "/assign"), "").expect(t, 200, `"assignee":"ann"`)
			s.gateway.FailNext(fault)
			s.send(t, "ann", open.requestLine("PATCH", "/complete"), encodeVariables("by", `{"we": 1.0}`)).expect(t, 200, `"taskState":"COMPLETED"`)
			assert.Subset(t, slices.Collect(maps.Keys(s.getVariables(t, open.requestLine("POST", "/variables/search"), ""))), []string{"by", "amount"})
		}
	}

	// The command is dropped, and another client completes the task before the retry.
	open := s.reserveTask(t, native)
	var intercepted atomic.Bool
	s.gateway.Intercept(func(gatewaysim.Command) gatewaysim.Fault {
		if intercepted.Swap(true) {
			return gatewaysim.Fault{}
		}
		s.completeInBroker(t, open)
		return gatewaysim.DropCommand()
	})
	s.send(t, "api-user", open.requestLine("PATCH", "/complete"), encodeVariables("by", `"tidemark"`)).expect(t, 400, "other variables")
	// The outcome is read from the source, so the response can precede the import.
	s.WaitUntil(func(c *assert.CollectT) {
		last := s.getVariables(c, open.internalRequestLine("GET", "/last-variables"), "")
		assert.Equal(c, `"other client"`, last["by"].Value)
		assert.False(c, last["by"].LastKnown)
		assert.True(c, last["amount"].LastKnown)
	})
}

func (s *testServer) testGatewayErrors(t *testing.T) {
	open := s.reserveTask(t, native)
	assign := open.requestLine("PATCH", "/assign")
	s.gateway.Intercept(func(gatewaysim.Command) gatewaysim.Fault { return gatewaysim.Overload() })
	s.send(t, "ann", assign, "").expect(t, 503, `"Nothing was changed: the command did not reach Zeebe"`)
	s.gateway.FailNext(gatewaysim.Reject(gateway.ReasonForbidden, "permission denied"), gatewaysim.Reject(gateway.ReasonInvalidState, "it has already been assigned"))
	s.send(t, "ann", assign, "").expect(t, 502, "permission denied")
	s.send(t, "ann", assign, "").expect(t, 400, "Task is already assigned")
	s.send(t, "ann", open.requestLine("GET", ""), "").expect(t, 200, `"assignee":null`)
	s.gateway.FailNext(gatewaysim.Overload())
	s.send(t, "ann", assign, "").expect(t, 200)

	s.gateway.PauseExport()
	s.completeInBroker(t, open)
	s.send(t, "ann", open.requestLine("PATCH", "/complete"), "").expect(t, 400, "Task is not active")
	require.NoError(t, s.gateway.ResumeExport(t.Context()))
}

func (s *testServer) testReplayAndArchive(t *testing.T) {
	drafted, completed := s.reserveTask(t, job), s.reserveTask(t, job)
	s.send(t, "ann", drafted.requestLine("PATCH", "/assign"), "").expect(t, 200)
	s.send(t, "ann", drafted.requestLine("POST", "/variables"), encodeVariables("note", "1")).expect(t, 204)
	s.send(t, "api-user", completed.requestLine("PATCH", "/complete"), encodeVariables("note", "2")).expect(t, 200)
	s.send(t, "api-user", s.searchTasks(t, "api-user", `{"state":"CREATED","assignee":"clerk-1","implementation":"JOB_WORKER"}`)[0].requestLine("PATCH", "/unassign"), "").expect(t, 200)
	require.NoError(t, s.Exporter.Refresh(t.Context()))
	s.Run(0, "import")
	readAllBodies := func() (bodies []string) {
		for _, line := range []string{"POST /tasks/search", drafted.requestLine("POST", "/variables/search"), completed.requestLine("POST", "/variables/search"),
			completed.requestLine("GET", ""), completed.internalRequestLine("GET", "/history"), "GET /variables/" + completed.ID + "-amount"} {
			body := map[string]string{"POST /tasks/search": `{"pageSize":1000}`}[line]
			bodies = append(bodies, string(s.send(t, "api-user", line, body).expect(t, 200).body))
		}
		return bodies
	}
	before := readAllBodies()
	assert.Contains(t, before[3], `"completionDate":"2024-`, "Zeebe's record has replaced the local time")

	assert.Contains(t, s.Run(0, "verify", "--repair").Stdout.String(), " 0 documents")
	assert.Equal(t, before, readAllBodies())

	s.Run(0, "archive")
	archived, err := s.Client.Count(t.Context(), s.Store.Aliases.Archive(), elastic.And(elastic.Term("kind", projection.KindOperation), elastic.Term("taskId", completed.ID)))
	require.NoError(t, err)
	assert.EqualValues(t, 1, archived)
	assert.Equal(t, before, readAllBodies())
}
