// Package erasing tests erasure and excluded variables through the binary, beside a running service.
package erasing

import (
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

const (
	email      = "ann@example.com"
	cardNumber = "4111-1111"
	condition  = `customer.email="` + email + `"`
)

func sendJSON(t *testing.T, method, url, body string) int {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// readHistories returns the events of all of the installation's workflows, once those of workflowTypes are listed.
func readHistories(env *testenv.Environment, workflowTypes ...string) string {
	t := env.T
	var listed *workflowservice.ListWorkflowExecutionsResponse
	env.WaitUntil(func(c *assert.CollectT) {
		var err error
		listed, err = env.Jobs.Temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = '%s'", env.Jobs.Prefix)})
		require.NoError(c, err)
		for _, workflowType := range workflowTypes {
			assert.Contains(c, listed.String(), `"`+workflowType+`"`)
		}
	})
	var text strings.Builder
	for _, info := range listed.GetExecutions() {
		events := env.Jobs.Temporal.GetWorkflowHistory(t.Context(), info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(t, err)
			encoded, err := event.Marshal()
			require.NoError(t, err)
			text.Write(encoded)
		}
	}
	return text.String()
}

func TestErase_BesideRunningService(t *testing.T) {
	env := testenv.New(t)
	findDocuments := func(text string) []string {
		return testutil.FindDocumentsContaining(t, env.Client, env.Store.Prefix+"-*", text)
	}
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Start: time.Now()})
	env.ExportRecords(broker.Deploy())
	// The process has two tasks in sequence.
	created, records, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "customer-survey", Variables: zeebesim.Variables{
		"customer": jsontext.Value(`{"email":"` + email + `"}`), "cardOnFile": jsontext.Value(`"` + cardNumber + `"`),
	}})
	require.NoError(t, err)
	env.ExportRecords(records)
	taskID, instanceID := strconv.FormatInt(broker.OpenTasks()[0].Key, 10), strconv.FormatInt(created.Key, 10)
	gateway, err := gatewaysim.Start(broker, env.Exporter)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close()) })
	commands := make(chan gatewaysim.Command, 10)
	gateway.Intercept(func(command gatewaysim.Command) gatewaysim.Fault {
		if command.Action == gatewaysim.CompleteJob {
			assert.NotEmpty(t, findDocuments("ciphertext"))
			assert.Empty(t, findDocuments(cardNumber), "while the operation is pending")
			commands <- command
		}
		return gatewaysim.Fault{}
	})
	env = env.WithEnv("TIDEMARK_VARIABLES_EXCLUDE", "card*,ssn",
		"CAMUNDA_TASKLIST_ZEEBE_RESTADDRESS", gateway.Settings().RESTAddress, "CAMUNDA_TASKLIST_ZEEBE_GATEWAYADDRESS", gateway.Settings().GatewayAddress)
	service := env.StartService("run")
	env.WaitUntil(func(c *assert.CollectT) {
		assert.NotEmpty(c, findDocuments(email))
		assert.NotEmpty(c, findDocuments(`"kind":"task"`))
	})

	taskURL, body := service.URL()+"/v1/tasks/"+taskID, `{"variables":[{"name":"cardNumber","value":"\"`+cardNumber+`\""},{"name":"note","value":"\"drafted\""}]}`
	require.Equal(t, http.StatusOK, sendJSON(t, http.MethodPatch, taskURL+"/assign", `{}`))
	require.Equal(t, http.StatusNoContent, sendJSON(t, http.MethodPost, taskURL+"/variables", body))
	assert.Len(t, findDocuments("drafted"), 1)
	assert.Empty(t, findDocuments(cardNumber))
	require.Equal(t, http.StatusOK, sendJSON(t, http.MethodPatch, taskURL+"/complete", body))
	assert.EqualValues(t, map[string]jsontext.Value{"cardNumber": jsontext.Value(`"` + cardNumber + `"`), "note": jsontext.Value(`"drafted"`)}, (<-commands).Variables)
	env.WaitUntil(func(c *assert.CollectT) { assert.Len(c, findDocuments(`"kind":"task"`), 2) })
	assert.Empty(t, findDocuments(cardNumber))
	assert.Contains(t, env.WithEnv("TIDEMARK_VARIABLES_EXCLUDE", "").Run(2, "verify").Stderr.String(), "tidemark.variables.exclude")

	for _, arguments := range [][]string{{}, {"--instance", "x"}, {"--variable", "customer.email=" + email}, {"--resume", "--dry-run"}, {"--resume", "--tenant", "a"}, {"--release", "x"}, {"--instance", "1", "--variable", "a=1"}} {
		assert.NotContains(t, env.Run(2, append([]string{"erase"}, arguments...)...).Stderr.String(), email)
	}
	assert.Regexp(t, instanceID+` +ACTIVE +customer-survey`, env.Run(0, "erase", "--variable", condition, "--dry-run").Stdout.String())
	assert.Contains(t, env.Run(1, "erase", "--instance", instanceID).Stderr.String(), "--force")
	assert.Contains(t, env.Run(0, "erase", "--variable", condition, "--tenant", "other", "--force").Stdout.String(), "No process instance matches")
	require.NotEmpty(t, findDocuments(email))

	// A command that was interrupted after it had stored its tombstone.
	require.NoError(t, env.Store.Erasures.AddTombstones(t.Context(), []store.InstanceSummary{{ID: "42"}}))
	status := env.RunStatus("--json")
	assert.Contains(t, status.Stdout.String(), `"erasure-incomplete"`)

	command := env.Run(0, "erase", "--variable", condition, "--force")
	assert.Contains(t, command.Stdout.String(), "Erased 2 process instances")
	// Zeebe keeps running the instance, but Tidemark stores nothing about it.
	assert.Equal(t, http.StatusNotFound, sendJSON(t, http.MethodPost, service.URL()+"/v2/process-instances/"+instanceID+"/cancellation", `{}`))
	env.Run(0, "verify", "--repair")
	assert.Empty(t, findDocuments(email))
	assert.Equal(t, []string{env.Store.Erasures.IndexName() + "/" + instanceID}, findDocuments(`"`+instanceID+`"`))

	assert.Contains(t, env.Run(0, "erase", "--release", "42").Stdout.String(), "Released 1 key.")

	status = env.RunStatus()
	assert.Regexp(t, `erase +completed`, status.Stdout.String())
	assert.NotContains(t, status.Stdout.String(), "erase --")
	histories := readHistories(env, model.WorkflowErase, model.WorkflowTaskOperation)
	assert.Contains(t, histories, instanceID)
	for _, text := range []string{histories, service.Stderr.String(), command.Stdout.String(), command.Stderr.String()} {
		assert.False(t, strings.Contains(text, email) || strings.Contains(text, cardNumber))
	}
}
