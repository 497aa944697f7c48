package operations_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

var operator = access.Principal{Name: "olga", Tenants: []string{projection.DefaultTenant}}

// singleAttemptClient runs only the first attempt of an operation, so that a test controls the order of the others.
type singleAttemptClient struct {
	client.Client
	executor        *operations.Executor
	lastOperationID string
}

func (c *singleAttemptClient) ExecuteWorkflow(ctx context.Context, _ client.StartWorkflowOptions, _ any, arguments ...any) (client.WorkflowRun, error) {
	c.lastOperationID = arguments[0].(model.OperationInput).OperationID
	_, err := c.executor.Execute(ctx, model.OperationInput{OperationID: c.lastOperationID})
	return nil, errors.Join(err, errors.New("no further attempt is made"))
}

type serviceFixture struct {
	*installation
	*operations.Service
	attempts *singleAttemptClient
}

func newServiceFixture(t *testing.T, version string) serviceFixture {
	in := startInstallation(t, 1, version)
	require.NoError(t, in.Store.Refresh(t.Context()))
	attempts := &singleAttemptClient{executor: in.executor}
	return serviceFixture{in, &operations.Service{Repository: in.executor.Repository, Tasks: in.tasks, Source: in.source, Jobs: jobs.Client{Temporal: attempts}}, attempts}
}

func (f serviceFixture) requireFailure(err error, outcome model.Outcome) {
	f.T.Helper()
	failure, isFailure := errors.AsType[*operations.Failure](err)
	require.True(f.T, isFailure, "%v", err)
	require.Equal(f.T, outcome, failure.Outcome, failure.Detail)
}

// injectFault applies fault to the next command, and returns the number of commands since.
func (f serviceFixture) injectFault(fault gatewaysim.Fault) *atomic.Int64 {
	var commandCount atomic.Int64
	f.gateway.Intercept(func(gatewaysim.Command) gatewaysim.Fault {
		if commandCount.Add(1) == 1 {
			return fault
		}
		return gatewaysim.Fault{}
	})
	return &commandCount
}

// submitWithFault leaves the operation of submit pending, and returns its id and the number of commands.
func (f serviceFixture) submitWithFault(fault gatewaysim.Fault, submit func() error) (string, *atomic.Int64) {
	commandCount := f.injectFault(fault)
	f.requireFailure(submit(), model.OutcomeUnknown)
	return f.attempts.lastOperationID, commandCount
}

func (f serviceFixture) startInstance(processID string, variables map[string]string) int64 {
	started, err := f.StartInstance(f.T.Context(), operator, operations.StartRequest{Definition: projection.DefinitionReference{BpmnProcessID: processID}, Variables: variables})
	require.NoError(f.T, err)
	key, err := strconv.ParseInt(started.ID, 10, 64)
	require.NoError(f.T, err)
	return key
}

// startWithIncident returns the exported incident of a new instance that lacks the variable "amount".
func (f serviceFixture) startWithIncident() (incident zeebesim.ActiveIncident) {
	f.startInstance("loan-application", nil)
	f.exportRecords()
	f.withBroker(func(b *zeebesim.Broker) { incident = b.ActiveIncidents()[len(b.ActiveIncidents())-1] })
	return incident
}

// createJobIncident returns the imported incident of a job that has no retries left.
func (f serviceFixture) createJobIncident() *projection.Incident {
	job := f.reserveTask(false)
	require.NoError(f.T, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.ExhaustJobRetries(job, "failed") }))
	f.exportRecords()
	f.importRecords()
	incident, err := f.tasks.FindJobIncident(f.T.Context(), job)
	require.NoError(f.T, err)
	return incident
}

// exportLaterRecords exports records of every value type from after the delivery timeout of all earlier commands.
func (f serviceFixture) exportLaterRecords() {
	f.clockOffset.Add(int64(2 * time.Minute))
	require.NoError(f.T, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.StartInstances(10), nil }))
	f.exportRecords()
}

func (f serviceFixture) updateTask(key int64, changes projection.TaskChanges) error {
	return f.Submit(f.T.Context(), f.getTask(key), operations.Request{Type: projection.OperationUpdate, User: "ann", Changes: &changes})
}

func TestService_InstanceCommands(t *testing.T) {
	f := newServiceFixture(t, withListeners)
	ctx, amount := t.Context(), map[string]string{"amount": "5000"}
	f.runCases(map[string]func(*testing.T){
		"a retry gives a job one retry only if it has none": func(t *testing.T) {
			for _, raisedRetries := range []int{0, 5} {
				incident := f.createJobIncident()
				job := incident.JobKey
				if raisedRetries > 0 { // This change is not exported before the retry.
					require.NoError(t, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.UpdateJobRetries(job, raisedRetries) }))
				}
				require.NoError(t, f.RetryIncident(ctx, operator, incident.Key))
				assert.Equal(t, raisedRetries == 0, f.getOperation(f.attempts.lastOperationID).Parameters.Retries == 1)
				f.withBroker(func(b *zeebesim.Broker) { assert.Equal(t, "RESOLVED", b.History().Incidents[incident.Key].State) })
				f.exportRecords()
				events, err := f.source.ListTaskEvents(ctx, record.Job, job, 0)
				require.NoError(t, err)
				assert.EqualValues(t, max(raisedRetries, 1), events[len(events)-1].Value.Retries)
			}
		},
		"a failed retry reports whether the job's retries were updated": func(t *testing.T) {
			incident, overload := f.createJobIncident(), gatewaysim.Overload()
			f.gateway.FailNext(gatewaysim.Fault{}, gatewaysim.Reject(gateway.ReasonForbidden, "no permission"))
			f.requireFailure(f.RetryIncident(ctx, operator, incident.Key), model.OutcomeForbidden)
			assert.Zero(t, f.getOperation(f.attempts.lastOperationID).Parameters.Retries)

			f.gateway.FailNext(gatewaysim.Fault{}, gatewaysim.Fault{}, overload, overload, overload, overload)
			err := f.RetryIncident(ctx, operator, incident.Key)
			f.requireFailure(err, model.OutcomeNotSent)
			assert.ErrorContains(t, err, "The job was given one retry")
			assert.EqualValues(t, 1, f.getOperation(f.attempts.lastOperationID).Parameters.Retries)
			require.NoError(t, f.RetryIncident(ctx, operator, incident.Key))
		},
		"a start is stored with its instance, which can be cancelled before the export": func(t *testing.T) {
			started, err := f.StartInstance(ctx, operator, operations.StartRequest{Definition: projection.DefinitionReference{BpmnProcessID: "leave-request", Version: 1}, Variables: amount})
			require.NoError(t, err)
			operation := f.getOperation(f.attempts.lastOperationID)
			assert.Equal(t, projection.Header{Kind: projection.KindOperation, ID: operation.ID, TenantID: projection.DefaultTenant, PartitionID: 1, ProcessInstanceID: started.ID}, operation.Header)
			assert.Equal(t, []string{"amount"}, operation.Parameters.VariableNames)
			assert.Nil(t, operation.Command)
			assert.EqualValues(t, 1, started.Definition.Version)
			byKey, err := f.StartInstance(ctx, operator, operations.StartRequest{Definition: projection.DefinitionReference{Key: started.Definition.Key}})
			require.NoError(t, err)
			assert.Equal(t, started.Definition, byKey.Definition)

			key, _ := strconv.ParseInt(started.ID, 10, 64)
			require.NoError(t, f.CancelInstance(ctx, operator, key))
			f.requireFailure(f.CancelInstance(ctx, operator, key), model.OutcomeNotFound)
		},
		"invalid arguments and other tenants send no command": func(t *testing.T) {
			incident, jobKey := f.startWithIncident(), f.reserveTask(false)
			commandCount, foreigner := f.injectFault(gatewaysim.Fault{}), access.Principal{Name: "sam", Tenants: []string{"south"}}
			start := func(caller access.Principal, definition projection.DefinitionReference, tenantID string) error {
				_, err := f.StartInstance(ctx, caller, operations.StartRequest{Definition: definition, TenantID: tenantID})
				return err
			}
			leave := projection.DefinitionReference{BpmnProcessID: "leave-request"}
			for _, err := range []error{
				start(foreigner, leave, ""), start(foreigner, leave, "south"),
				f.CancelInstance(ctx, foreigner, incident.InstanceKey), f.SetVariables(ctx, foreigner, incident.ElementKey, amount, false),
				f.UpdateJobRetries(ctx, foreigner, jobKey, 1), f.ResolveIncident(ctx, foreigner, incident.Key),
				f.CancelInstance(ctx, operator, incident.ElementKey), f.ResolveIncident(ctx, operator, 7),
			} {
				f.requireFailure(err, model.OutcomeNotFound)
			}
			for _, err := range []error{
				start(operator, projection.DefinitionReference{}, ""), start(operator, projection.DefinitionReference{Key: 1, BpmnProcessID: "a"}, ""),
				f.SetVariables(ctx, operator, incident.ElementKey, nil, false), f.UpdateJobRetries(ctx, operator, jobKey, 0),
				f.updateTask(jobKey, projection.TaskChanges{}), f.updateTask(jobKey, projection.TaskChanges{Priority: new(int32(101))}),
				f.updateTask(jobKey, projection.TaskChanges{DueDate: new("tomorrow")}), f.updateTask(jobKey, projection.TaskChanges{CandidateUsers: &[]string{" "}}),
			} {
				f.requireFailure(err, model.OutcomeRejected)
			}
			assert.Zero(t, commandCount.Load())
		},
		"a start whose response is lost is not resent": func(t *testing.T) {
			id, commandCount := f.submitWithFault(gatewaysim.DropResponse(), func() error {
				_, err := f.StartInstance(ctx, operator, operations.StartRequest{Definition: projection.DefinitionReference{BpmnProcessID: "leave-request"}})
				return err
			})
			assert.Empty(t, f.requireOutcome(id, model.OutcomeUnknown).ProcessInstanceID)
			assert.EqualValues(t, 1, commandCount.Load())
		},
		"a start is not resent after a crash": func(t *testing.T) {
			commandCount := f.injectFault(gatewaysim.Fault{})
			source, err := projection.Encode(&projection.Operation{
				Header: projection.Header{Kind: projection.KindOperation, ID: "crashed"}, Type: projection.OperationStartInstance,
				State: projection.StatePending, StartDate: projection.Instant(time.Now().UnixMilli()),
				Command: &projection.OperationCommand{FieldVersion: projection.FieldVersion{Revision: 1}, SentAt: projection.Instant(f.getTime().Add(-time.Minute).UnixMilli())},
			})
			require.NoError(t, err)
			f.storeOperation("crashed", source)
			f.requireOutcome("crashed", model.OutcomeUnknown)
			assert.Zero(t, commandCount.Load())
		},
		"a cancellation is resent or decided by its record": func(*testing.T) {
			key := f.startInstance("leave-request", nil)
			id, _ := f.submitWithFault(gatewaysim.DropCommand(), func() error { return f.CancelInstance(ctx, operator, key) })
			f.requireOutcome(id, model.OutcomeApplied)
			key = f.startInstance("leave-request", nil)
			id, _ = f.submitWithFault(gatewaysim.DropResponse(), func() error { return f.CancelInstance(ctx, operator, key) })
			f.requirePending(id, 1)
			f.exportRecords()
			f.requireOutcome(id, model.OutcomeApplied)
		},
		"an incident is resolved after its variable is set": func(t *testing.T) {
			incident := f.startWithIncident()
			id, commandCount := f.submitWithFault(gatewaysim.DropResponse(), func() error { return f.SetVariables(ctx, operator, incident.ElementKey, amount, false) })
			f.requirePending(id, 1)
			f.exportRecords()
			assert.Equal(t, strconv.FormatInt(incident.InstanceKey, 10), f.requireOutcome(id, model.OutcomeApplied).ProcessInstanceID)
			assert.EqualValues(t, 1, commandCount.Load())

			id, _ = f.submitWithFault(gatewaysim.TimeOut(), func() error { return f.ResolveIncident(ctx, operator, incident.Key) })
			f.requirePending(id, 1)
			f.exportRecords()
			f.requireOutcome(id, model.OutcomeApplied)
			var calledKey int64
			f.withBroker(func(b *zeebesim.Broker) {
				open := b.OpenTasks()
				calledKey = b.History().UserTasks[open[len(open)-1].Key].InstanceKey
			})
			f.requireFailure(f.CancelInstance(ctx, operator, calledKey), model.OutcomeInvalidState)
		},
		"the rejection of a resent resolution ends it": func(*testing.T) {
			incident := f.startWithIncident()
			id, _ := f.submitWithFault(gatewaysim.DropCommand(), func() error { return f.ResolveIncident(ctx, operator, incident.Key) })
			f.injectFault(gatewaysim.Reject("INVALID_STATE", "the job has no retries left"))
			f.requireOutcome(id, model.OutcomeInvalidState)
		},
		"a local variable is not confirmed by the outer scope's value": func(t *testing.T) {
			incident := f.startWithIncident()
			id, _ := f.submitWithFault(gatewaysim.DropCommand(), func() error { return f.SetVariables(ctx, operator, incident.ElementKey, amount, true) })
			require.NoError(t, f.SetVariables(ctx, operator, incident.InstanceKey, amount, true))
			f.exportLaterRecords()
			f.requireOutcome(id, model.OutcomeNotSent)
		},
		"variables without a record are decided by later records": func(t *testing.T) {
			key := f.startInstance("leave-request", map[string]string{"a": "1", "b": "1"})
			f.exportRecords()
			submit := func(fault gatewaysim.Fault, variables map[string]string) string {
				id, _ := f.submitWithFault(fault, func() error { return f.SetVariables(ctx, operator, key, variables, false) })
				f.exportRecords()
				return id
			}
			f.requireOutcome(submit(gatewaysim.DropResponse(), map[string]string{"a": "1", "b": "2"}), model.OutcomeApplied)
			unchanged, dropped := submit(gatewaysim.DropResponse(), map[string]string{"a": "1"}), submit(gatewaysim.DropCommand(), map[string]string{"b": "1"})
			f.requirePending(unchanged, 1)
			f.requirePending(dropped, 1)
			f.exportLaterRecords()
			f.requireOutcome(unchanged, model.OutcomeApplied)
			f.requireOutcome(dropped, model.OutcomeNotSent)
		},
		"retries are decided by a record after the command": func(t *testing.T) {
			key := f.reserveTask(false)
			update := func() error { return f.UpdateJobRetries(ctx, operator, key, 4) }
			id, _ := f.submitWithFault(gatewaysim.DropResponse(), update)
			f.requirePending(id, 1)
			f.exportRecords()
			f.requireOutcome(id, model.OutcomeApplied)
			id, commandCount := f.submitWithFault(gatewaysim.DropCommand(), update)
			f.requirePending(id, 1)
			f.exportLaterRecords()
			f.requireOutcome(id, model.OutcomeNotSent)
			assert.EqualValues(t, 1, commandCount.Load())
		},
		"an update is visible at once and after the import": func(t *testing.T) {
			changes := projection.TaskChanges{DueDate: new("2031-01-31T12:00:00+01:00"), FollowUpDate: new(""), CandidateGroups: &[]string{"a", "b"}, CandidateUsers: &[]string{}, Priority: new(int32(0))}
			for _, key := range []int64{f.reserveTask(true), f.reserveTask(false)} {
				require.NoError(t, f.updateTask(key, changes))
				local := f.getTask(key)
				assert.Equal(t, []string{"a", "b"}, local.CandidateGroups)
				assert.Equal(t, projection.ParseInstant("2031-01-31T11:00:00Z"), local.DueDate)
				assert.Zero(t, local.Priority)
				f.exportRecords()
				f.importRecords()
				assert.Equal(t, local.TaskAttributes, f.getTask(key).TaskAttributes)
			}
		},
		"an update is decided by its own record": func(t *testing.T) {
			key := f.reserveTask(true)
			id, commandCount := f.submitWithFault(gatewaysim.DropResponse(), func() error { return f.updateTask(key, projection.TaskChanges{Priority: new(int32(3))}) })
			f.requirePending(id, 1)
			f.exportRecords()
			f.requireOutcome(id, model.OutcomeApplied)
			assert.EqualValues(t, 1, commandCount.Load())

			id, _ = f.submitWithFault(gatewaysim.DropCommand(), func() error { return f.updateTask(key, projection.TaskChanges{Priority: new(int32(4))}) })
			require.NoError(t, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) {
				return b.UpdateTask(key, zeebesim.TaskChanges{Priority: new(5)})
			}))
			f.exportLaterRecords()
			f.requireOutcome(id, model.OutcomeNotSent)
			assert.EqualValues(t, 3, f.getTask(key).Priority)
		},
	})
}

func TestService_OlderBroker(t *testing.T) {
	f := newServiceFixture(t, "8.5.0")
	f.runCases(map[string]func(*testing.T){
		"a priority that Zeebe would ignore is rejected": func(t *testing.T) {
			key := f.reserveTask(true)
			require.ErrorContains(t, f.updateTask(key, projection.TaskChanges{Priority: new(int32(3))}), "priority requires Zeebe 8.6")
			require.NoError(t, f.updateTask(key, projection.TaskChanges{DueDate: new("")}))
		},
		"a retry does not depend on a rejection of the resolution": func(t *testing.T) {
			incident, commandCount := f.createJobIncident(), f.injectFault(gatewaysim.Fault{})
			require.NoError(t, f.RetryIncident(t.Context(), operator, incident.Key))
			assert.EqualValues(t, 2, commandCount.Load(), "one update and one resolution")
			f.exportRecords()
			f.importRecords()
			assert.Equal(t, projection.StateCreated, f.getTask(incident.JobKey).State)
		},
		"a retry keeps the retries that the records show": func(t *testing.T) {
			incident := f.createJobIncident()
			require.NoError(t, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.UpdateJobRetries(incident.JobKey, 5) }))
			f.exportRecords()
			commandCount := f.injectFault(gatewaysim.Fault{})
			require.NoError(t, f.RetryIncident(t.Context(), operator, incident.Key))
			assert.EqualValues(t, 1, commandCount.Load())
		},
	})
}
