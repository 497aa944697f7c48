package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
)

type process struct {
	ID, BpmnProcessID, StartEventFormID, TenantID string
	Version                                       int
}

func (s *testServer) testProcesses(t *testing.T) {
	list := func(user, parameters string) []process {
		return decodeResponse[[]process](t, s.send(t, user, "GET /internal/processes?"+parameters, ""))
	}
	leave := list("ann", "query=LEAVE")
	require.Len(t, leave, 1)
	assert.Equal(t, process{ID: leave[0].ID, BpmnProcessID: "leave-request", TenantID: "north", Version: 2}, leave[0])
	assert.Len(t, list("api-user", "query=leave"), 2)
	assert.Len(t, list("api-user", "query=leave&tenantId=south"), 1)
	assert.Empty(t, list("ann", "tenantId=south"))
	assert.Empty(t, list("ann", "query=*"))
	assert.Len(t, list("ann", "isStartedByForm=false"), len(list("ann", ""))-1)
	s.send(t, "ann", "GET /internal/processes?isStartedByForm=maybe", "").expect(t, 400)
	s.send(t, "reader", "GET /internal/processes", "").expect(t, 403)

	withForm := list("other-group", "isStartedByForm=true")
	require.Len(t, withForm, 1)
	loan := withForm[0]
	s.send(t, "other-group", "GET /forms/"+loan.StartEventFormID+"?processDefinitionKey="+loan.ID, "").expect(t, 200, "amount")
	s.send(t, "ann", "GET /internal/processes/"+loan.ID, "").expect(t, 200, `"bpmnXml":"`)
	s.send(t, "other-tenant", "GET /internal/processes/"+loan.ID, "").expect(t, 404)

	start, body := "PATCH /internal/processes/loan-application/start?tenantId=north", encodeVariables("amount", "1", "note", `"start secret"`)
	s.send(t, "reader", start, body).expect(t, 403)
	s.send(t, "other-tenant", start, body).expect(t, 400, "tenantId")
	s.send(t, "ann", strings.Replace(start, "loan", "absent", 1), body).expect(t, 404)
	s.send(t, "ann", start, encodeVariables("amount", "{")).expect(t, 400)
	s.gateway.FailNext(gatewaysim.DropCommand())
	s.send(t, "ann", start, body).expect(t, 504, "may have been started")
	started := decodeResponse[struct{ ID string }](t, s.send(t, "other-group", start, body))
	s.WaitUntil(func(t *assert.CollectT) {
		assert.Len(t, s.searchTasks(t, "api-user", `{"processInstanceKey":%q,"taskVariables":[{"name":"note","value":"\"start secret\""}]}`, started.ID), 1)
	})
}
