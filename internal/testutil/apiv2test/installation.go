// Package apiv2test starts the installation against which Camunda's clients of the API v2 are tested.
package apiv2test

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const userName, password = "client", "a password for tests"

// Installation is a running service with imported data and a simulated gateway.
type Installation struct {
	// Env holds the address, the credentials and the expected values, as a client's environment variables.
	// The expected values come from the simulated broker's state.
	Env []string

	proxy *validatingProxy
}

// refreshingExporter makes records searchable immediately, which shortens the clients' waits.
type refreshingExporter struct{ exporter *zeebesim.Exporter }

func (e refreshingExporter) Export(ctx context.Context, records []zeebesim.Record) error {
	if err := e.exporter.Export(ctx, records); err != nil {
		return err
	}
	return e.exporter.Refresh(ctx)
}

// Start returns once all records are imported.
func Start(t *testing.T) *Installation {
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 3, Version: "8.8.0", Incidents: true})
	records := append(broker.StartInstances(25), broker.AdvanceInstances(20)...)
	incidentRecords, incidentKey := createJobIncident(t, broker)
	env.ExportRecords(append(records, incidentRecords...))
	gateway, err := gatewaysim.Start(broker, refreshingExporter{env.Exporter})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close()) })
	env.Env["CAMUNDA_TASKLIST_ZEEBE_RESTADDRESS"] = gateway.Settings().RESTAddress
	env.Env["CAMUNDA_TASKLIST_ZEEBE_GATEWAYADDRESS"] = gateway.Settings().GatewayAddress
	installation := &Installation{proxy: startValidatingProxy(t, env.StartService("run", "--config", writeUsers(t)).URL())}
	env.WaitForImport(broker)
	require.NoError(t, env.Store.Refresh(t.Context()))
	installation.Env = []string{"API_URL=" + installation.proxy.url, "API_USER=" + userName, "API_PASSWORD=" + password}
	for name, value := range buildExpectedValues(broker.History(), incidentKey) {
		installation.Env = append(installation.Env, "EXPECTED_"+name+"="+value)
	}
	return installation
}

// AssertAllEndpointsSucceeded asserts that every operation of the OpenAPI document has returned a successful response.
func (i *Installation) AssertAllEndpointsSucceeded(t *testing.T) {
	assert.Empty(t, i.proxy.listUnusedOperations())
}

// createJobIncident starts instances until the job of a called instance has no retries left.
func createJobIncident(t *testing.T, broker *zeebesim.Broker) (records []zeebesim.Record, incidentKey int64) {
	for range 100 {
		created, newRecords, err := broker.CreateInstance(zeebesim.InstanceRequest{
			BpmnProcessID: "account-opening", Variables: zeebesim.Variables{"amount": jsontext.Value("5")},
		})
		require.NoError(t, err)
		records = append(records, newRecords...)
		history := broker.History()
		for key, incident := range history.Incidents {
			if incident.ElementID == "verify" && history.Instances[incident.InstanceKey].ParentInstanceKey == created.Key {
				return records, key
			}
		}
	}
	require.FailNow(t, "no job of a called instance has failed")
	return nil, 0
}

func buildExpectedValues(history zeebesim.History, incidentKey int64) map[string]string {
	incident := history.Incidents[incidentKey]
	instance := history.Instances[incident.InstanceKey]
	values := map[string]int64{
		"DEFINITION_COUNT": int64(len(history.Definitions)), "INSTANCE_COUNT": int64(len(history.Instances)),
		"TASK_COUNT": int64(len(history.UserTasks)), "INCIDENT_COUNT": int64(len(history.Incidents)), "VARIABLE_COUNT": int64(len(history.Variables)),
		"INCIDENT_KEY": incidentKey, "JOB_KEY": incident.JobKey, "ELEMENT_KEY": incident.ElementKey, "DEFINITION_KEY": incident.DefinitionKey,
		"INSTANCE_KEY": incident.InstanceKey, "ROOT_INSTANCE_KEY": instance.ParentInstanceKey, "CALL_ACTIVITY_KEY": instance.ParentElementKey,
		"INCIDENT_TIME": incident.CreationTime.UnixMilli(),
	}
	for _, element := range history.Elements {
		if element.Type == "USER_TASK" {
			values["TASK_ELEMENT_COUNT"]++
		}
	}
	instancesWithError := map[int64]bool{}
	for _, other := range history.Incidents {
		if other.State == "ACTIVE" && other.ErrorMessage == incident.ErrorMessage && other.DefinitionKey == incident.DefinitionKey {
			instancesWithError[other.InstanceKey] = true
		}
	}
	values["ERROR_INSTANCE_COUNT"] = int64(len(instancesWithError))
	for _, other := range history.Instances {
		if other.State == "ACTIVE" && other.DefinitionKey == incident.DefinitionKey {
			values["ACTIVE_INSTANCE_COUNT"]++
		}
	}
	texts := map[string]string{"ERROR_MESSAGE": incident.ErrorMessage}
	for name, value := range values {
		texts[name] = strconv.FormatInt(value, 10)
	}
	return texts
}

func writeUsers(t *testing.T) (path string) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "application.yml")
	const format = "tidemark.web.users: [{name: %s, passwordHash: '%s', roles: [api]}, {name: supervisor, passwordHash: '%[2]s', roles: [supervisor]}]\n"
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, format, userName, hash), 0o600))
	return path
}
