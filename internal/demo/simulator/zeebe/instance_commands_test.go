package zeebe_test

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
)

func newDeployedBroker(t *testing.T) *zeebesim.Broker {
	broker := newBroker(t, zeebesim.Options{Incidents: true})
	broker.Deploy()
	return broker
}

func TestCreateInstance_SelectsDefinition(t *testing.T) {
	broker := newDeployedBroker(t)
	latest, _, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "leave-request", Version: -1})
	require.NoError(t, err)
	assert.Equal(t, 2, latest.Version)
	first, _, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "leave-request", Version: 1})
	require.NoError(t, err)
	byKey, _, err := broker.CreateInstance(zeebesim.InstanceRequest{DefinitionKey: first.DefinitionKey})
	require.NoError(t, err)
	assert.Equal(t, 1, byKey.Version)

	for _, request := range []zeebesim.InstanceRequest{{DefinitionKey: 7}, {BpmnProcessID: "leave-request", Version: 3}, {BpmnProcessID: "leave-request", TenantID: "other"}} {
		_, _, err := broker.CreateInstance(request)
		require.ErrorIs(t, err, zeebesim.ErrNotFound)
	}
	_, _, err = broker.CreateInstance(zeebesim.InstanceRequest{DefinitionKey: first.DefinitionKey, Variables: zeebesim.Variables{"note": jsontext.Value("{")}})
	require.ErrorContains(t, err, `variable "note"`)
}

func TestResolveIncident_RepeatsFailedCondition(t *testing.T) {
	broker := newDeployedBroker(t)
	created, _, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "loan-application"})
	require.NoError(t, err)
	first := broker.ActiveIncidents()[0]
	records, err := broker.ResolveIncident(first.Key)
	require.NoError(t, err)
	assert.Equal(t, []string{"INCIDENT RESOLVED", "INCIDENT CREATED"}, listIntents(records))
	_, err = broker.ResolveIncident(first.Key)
	require.ErrorIs(t, err, zeebesim.ErrNotFound)

	_, err = broker.SetVariables(first.ElementKey, zeebesim.Variables{"amount": jsontext.Value("5000")}, false)
	require.NoError(t, err)
	_, err = broker.ResolveIncident(broker.ActiveIncidents()[0].Key)
	require.NoError(t, err)
	assert.Empty(t, broker.ActiveIncidents())

	calledKey := broker.History().UserTasks[broker.OpenTasks()[0].Key].InstanceKey
	_, err = broker.CancelInstance(calledKey)
	require.ErrorIs(t, err, zeebesim.ErrInvalidState)
	_, err = broker.CancelInstance(created.Key)
	require.NoError(t, err)
	assert.Equal(t, "CANCELED", broker.History().Instances[calledKey].State)
	_, err = broker.CancelInstance(created.Key)
	require.ErrorIs(t, err, zeebesim.ErrNotFound)
	_, err = broker.SetVariables(created.Key, nil, true)
	require.ErrorIs(t, err, zeebesim.ErrNotFound)
}

func TestResolveIncident_RequiresJobRetries(t *testing.T) {
	broker := newDeployedBroker(t)
	broker.StartInstances(300)
	history, depths := broker.History(), map[int]bool{}
	for _, incident := range broker.ActiveIncidents() {
		depth := 0
		for key := incident.InstanceKey; key != 0; key = history.Instances[key].ParentInstanceKey {
			depth++
		}
		depths[depth] = true
	}
	assert.Equal(t, map[int]bool{1: true, 2: true, 3: true}, depths)

	incidents := broker.ActiveIncidents()
	incident := incidents[slices.IndexFunc(incidents, func(i zeebesim.ActiveIncident) bool { return i.JobKey != 0 })]
	_, err := broker.ResolveIncident(incident.Key)
	require.ErrorIs(t, err, zeebesim.ErrInvalidState)
	_, err = broker.UpdateJobRetries(incident.JobKey, 0)
	require.ErrorContains(t, err, "retries is 0")
	_, err = broker.UpdateJobRetries(incident.JobKey, 1)
	require.NoError(t, err)
	records, err := broker.ResolveIncident(incident.Key)
	require.NoError(t, err)
	assert.Equal(t, []string{"INCIDENT RESOLVED", "JOB COMPLETED"}, listIntents(records[:2]))
	_, err = broker.UpdateJobRetries(incident.JobKey, 1)
	require.ErrorIs(t, err, zeebesim.ErrNotFound)

	broker.FinishInstances()
	assert.Empty(t, broker.ActiveIncidents())
}

func TestUpdateTask_ChangesOnlyGivenAttributes(t *testing.T) {
	broker := newDeployedBroker(t)
	_, _, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "leave-request"})
	require.NoError(t, err)
	key := broker.OpenTasks()[0].Key
	for _, invalid := range []zeebesim.TaskChanges{{Priority: new(101)}, {DueDate: new("tomorrow")}} {
		_, err = broker.UpdateTask(key, invalid)
		require.Error(t, err)
	}
	records, err := broker.UpdateTask(key, zeebesim.TaskChanges{CandidateUsers: &[]string{}, DueDate: new(""), Priority: new(0)})
	require.NoError(t, err)
	require.Equal(t, []string{"USER_TASK UPDATING", "USER_TASK UPDATED"}, listIntents(records))
	updated := records[1].Value.(zeebesim.UserTaskValue)
	assert.Equal(t, []string{"candidateUsersList", "dueDate", "priority"}, updated.ChangedAttributes)
	assert.Equal(t, new(0), updated.Priority)
	assert.Empty(t, updated.CandidateUsersList)
	assert.Empty(t, updated.DueDate)
	assert.NotEmpty(t, updated.FollowUpDate)
}
