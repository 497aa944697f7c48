package operations_test

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

// serializingClient runs the operations of one workflow id in turn, as Temporal does. It runs no BulkAction workflow.
type serializingClient struct {
	client.Client
	executor *operations.Executor
	// locks maps the id of each workflow that has run to its *sync.Mutex.
	locks sync.Map
}

type closedRun struct{ client.WorkflowRun }

func (closedRun) Get(context.Context, any) error { return nil }

func (c *serializingClient) ExecuteWorkflow(ctx context.Context, options client.StartWorkflowOptions, _ any, arguments ...any) (_ client.WorkflowRun, err error) {
	if input, isOperation := arguments[0].(model.OperationInput); isOperation {
		lock, _ := c.locks.LoadOrStore(options.ID, &sync.Mutex{})
		lock.(*sync.Mutex).Lock()
		defer lock.(*sync.Mutex).Unlock()
		_, err = c.executor.Execute(context.WithoutCancel(ctx), input)
	}
	return closedRun{}, err
}

type bulkFixture struct {
	*installation
	actions   operations.BulkActions
	service   *operations.Service
	workflows *serializingClient
}

func (f bulkFixture) startAction(t *testing.T, caller access.Principal, actionType store.BulkActionType, keys ...int64) model.BulkActionInput {
	request := operations.BulkRequest{Type: actionType, Assignee: "bob"}
	for _, key := range keys {
		request.Targets = append(request.Targets, store.BulkTarget{Key: key})
	}
	action, err := f.actions.Start(t.Context(), caller, request)
	require.NoError(t, err)
	return model.BulkActionInput{ActionID: action.ID}
}

func (f bulkFixture) runAction(t *testing.T, input model.BulkActionInput) []model.Outcome {
	progress, err := f.actions.RunBatch(t.Context(), input)
	require.NoError(t, err)
	require.True(t, progress.IsComplete())
	return f.listOutcomes(t, input)
}

func (f bulkFixture) listOutcomes(t *testing.T, input model.BulkActionInput) (outcomes []model.Outcome) {
	targets, err := f.Store.State.LoadBulkTargets(t.Context(), input.ActionID)
	require.NoError(t, err)
	for _, target := range targets {
		outcomes = append(outcomes, target.Outcome)
	}
	return outcomes
}

// clearOutcomes restores the state of an attempt that ended before it had saved its outcomes.
func (f bulkFixture) clearOutcomes(t *testing.T, input model.BulkActionInput) {
	require.NoError(t, f.Store.State.Update(t.Context(), "bulk-targets:"+input.ActionID, func(targets *[]store.BulkTarget) error {
		for i := range *targets {
			(*targets)[i].Outcome = ""
		}
		return nil
	}))
}

func (f bulkFixture) assignTask(t *testing.T, key int64, assignee string) {
	require.NoError(t, f.service.Submit(t.Context(), f.getTask(key), newAssignment(assignee, true)))
}

func TestBulkActions(t *testing.T) {
	in := startInstallation(t, 1, withoutListeners)
	workflows := &serializingClient{executor: in.executor}
	jobsClient := jobs.Client{Temporal: workflows}
	f := bulkFixture{
		installation: in, workflows: workflows, actions: operations.BulkActions{Repository: in.executor.Repository, Jobs: jobsClient},
		service: &operations.Service{Repository: in.executor.Repository, Tasks: in.tasks, Source: in.source, Jobs: jobsClient},
	}
	// The broker's own job-based tasks are too few for the subtests.
	f.addJobBasedTasks(t, 62)
	t.Run("outcomes and audit", f.testOutcomesAndAudit)
	t.Run("other tenant", f.testOtherTenant)
	t.Run("pending operation", f.testPendingOperation)
	t.Run("locked task", f.testLockedTask)
	t.Run("consecutive locks", f.testConsecutiveLocks)
	t.Run("completed native task", f.testCompletedNativeTask)
	t.Run("concurrent claims", f.testConcurrentClaims)
	t.Run("interrupted batch", f.testInterruptedBatch)
	t.Run("crash after each write", f.testCrashAfterEachWrite)
	t.Run("incidents", f.testIncidents)
	t.Run("limits", f.testLimits)
}

func (f bulkFixture) addJobBasedTasks(t *testing.T, count int) {
	require.NoError(t, f.changeBroker(func(b *zeebesim.Broker) (records []zeebesim.Record, err error) {
		for range count {
			_, created, err := b.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: "customer-survey"})
			if err != nil {
				return nil, err
			}
			records = append(records, created...)
		}
		return records, nil
	}))
	f.exportRecords()
	f.importRecords()
}

func (f bulkFixture) testOutcomesAndAudit(t *testing.T) {
	job, native, claimed, completed, rejected := f.reserveTask(false), f.reserveTask(true), f.reserveTask(false), f.reserveTask(false), f.reserveTask(true)
	input := f.startAction(t, operator, store.BulkReassignTasks, job, native, claimed, completed, rejected, 1)
	f.assignTask(t, claimed, "ann")
	require.NoError(t, f.service.Submit(t.Context(), f.getTask(completed), newCompletion("ann", nil)))
	f.gateway.Intercept(func(command gatewaysim.Command) gatewaysim.Fault {
		if command.Key == rejected {
			return gatewaysim.Reject(gateway.ReasonForbidden, "denied")
		}
		return gatewaysim.Fault{}
	})
	expected := []model.Outcome{model.OutcomeApplied, model.OutcomeApplied, model.OutcomeAlreadyAssigned, model.OutcomeNotActive, model.OutcomeForbidden, model.OutcomeNotFound}
	assert.Equal(t, expected, f.runAction(t, input))
	assert.Equal(t, "bob", f.getBrokerTask(native).Assignee)
	assert.Equal(t, "ann", *f.getTask(claimed).Assignee)
	_, hasWorkflow := f.workflows.locks.Load(f.actions.Jobs.Prefix.TaskWorkflowID(strconv.FormatInt(job, 10)))
	assert.False(t, hasWorkflow, "a job-based task needs no workflow")

	f.clearOutcomes(t, input)
	assert.Equal(t, expected, f.runAction(t, input), "a repeated batch")
	for _, key := range []int64{job, native} {
		assert.Equal(t, "bob", *f.getTask(key).Assignee)
		history, err := f.tasks.ListOperations(t.Context(), f.getTask(key))
		require.NoError(t, err)
		require.Len(t, history, 1)
		assert.Equal(t, []string{operator.Name, "bob", "APPLIED", input.ActionID}, []string{history[0].User, history[0].Assignee, history[0].Outcome, history[0].Parameters.BulkActionID})
	}
}

func (f bulkFixture) testOtherTenant(t *testing.T) {
	key := f.reserveTask(false)
	input := f.startAction(t, access.Principal{Name: "sam", Tenants: []string{"south"}}, store.BulkReassignTasks, key)
	assert.Equal(t, []model.Outcome{model.OutcomeNotFound}, f.runAction(t, input))
	assert.Nil(t, f.getTask(key).Assignee)
}

// The completion is validated and sent, but not stored, so the task still appears to be open.
func (f bulkFixture) testPendingOperation(t *testing.T) {
	key := f.reserveTask(false)
	isSent, release := make(chan struct{}), make(chan struct{})
	f.gateway.Intercept(func(gatewaysim.Command) gatewaysim.Fault {
		close(isSent)
		<-release
		return gatewaysim.Fault{}
	})
	defer f.gateway.Intercept(nil)
	var requests sync.WaitGroup
	requests.Go(func() { assert.NoError(t, f.service.Submit(t.Context(), f.getTask(key), newCompletion("ann", nil))) })
	<-isSent
	input := f.startAction(t, operator, store.BulkReassignTasks, key)
	requests.Go(func() {
		defer close(release)
		f.WaitUntil(func(c *assert.CollectT) {
			assert.NotNil(c, f.getOperation(input.ActionID+"-"+strconv.FormatInt(key, 10)))
		})
	})
	assert.Equal(t, []model.Outcome{model.OutcomeNotActive}, f.runAction(t, input))
	requests.Wait()
	assert.Nil(t, f.getTask(key).Assignee)
}

func (f bulkFixture) testLockedTask(t *testing.T) {
	locked, other := f.reserveTask(false), f.reserveTask(false)
	id := f.queueOperation(locked, newAssignment("ann", false))
	require.NoError(t, f.Store.State.WithTasksLocked(t.Context(), []string{strconv.FormatInt(locked, 10)}, func(ctx context.Context) error {
		f.assignTask(t, other, "ann")
		ctx, cancel := context.WithTimeout(ctx, 3*store.LeasePollInterval)
		defer cancel()
		_, err := f.executor.Execute(ctx, model.OperationInput{OperationID: id})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		return nil
	}))
	assert.Equal(t, projection.OperationQueued, f.getOperation(id).Stage())
	f.requireOutcome(id, model.OutcomeApplied)
}

// newProxiedRepository returns a repository whose requests pass through the returned proxy.
func (f bulkFixture) newProxiedRepository(t *testing.T) (operations.Repository, *faultproxy.Proxy) {
	cluster, proxy := testutil.NewProxiedClient(t)
	target := store.New(cluster, store.Options{Prefix: f.Store.Prefix})
	return operations.NewRepository(target, query.NewReader(target, projection.Projector{})), proxy
}

// replaceLocks replaces all leases on tasks with one of owner on taskIDs.
func (f bulkFixture) replaceLocks(t *testing.T, owner string, taskIDs ...string) {
	type taskLock struct {
		Expiry  time.Time `json:"expiry"`
		TaskIDs []string  `json:"taskIds"`
	}
	assert.NoError(t, f.Store.State.Update(t.Context(), "task-locks", func(locks *map[string]taskLock) error {
		*locks = map[string]taskLock{owner: {time.Now().Add(time.Hour), taskIDs}}
		return nil
	}))
}

// A retried batch acquires its next lease as soon as the previous one has expired.
func (f bulkFixture) testConsecutiveLocks(t *testing.T) {
	key := f.reserveTask(false)
	id, taskID := f.queueOperation(key, newAssignment("ann", false)), strconv.FormatInt(key, 10)
	f.replaceLocks(t, "first attempt", taskID)
	defer f.replaceLocks(t, "none")
	executor := *f.executor
	var proxy *faultproxy.Proxy
	executor.Repository, proxy = f.newProxiedRepository(t)
	proxy.SetHook(func(request faultproxy.Request) (action faultproxy.Action) {
		if bytes.Contains(request.Body, []byte("task-locks")) {
			action.After = func(*faultproxy.Response) { f.replaceLocks(t, "second attempt", taskID) }
		}
		return action
	})
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Timeout)
	defer cancel()
	result, err := executor.Execute(ctx, model.OperationInput{OperationID: id})
	require.NoError(t, err)
	assert.Equal(t, model.OutcomeApplied, result.Outcome)
}

func (f bulkFixture) testCompletedNativeTask(t *testing.T) {
	key := f.reserveTask(true)
	require.NoError(t, f.service.Submit(t.Context(), f.getTask(key), newCompletion("ann", nil)))
	input := f.startAction(t, operator, store.BulkReassignTasks, key)
	assert.Equal(t, []model.Outcome{model.OutcomeNotActive}, f.runAction(t, input))
	assert.Nil(t, f.getOperation(input.ActionID+"-"+strconv.FormatInt(key, 10)), "the instance may be being archived")
}

// Every request after the first writeCount writes fails. A user then claims one task before the batch is repeated.
func (f bulkFixture) testCrashAfterEachWrite(t *testing.T) {
	crashing := f.actions
	var proxy *faultproxy.Proxy
	crashing.Repository, proxy = f.newProxiedRepository(t)
	claimResults := map[bool]int{}
	for writeCount, hasCrashed := int64(1), true; hasCrashed; writeCount++ {
		unclaimed, claimed := f.reserveTask(false), f.reserveTask(false)
		input := f.startAction(t, operator, store.BulkReassignTasks, unclaimed, claimed)
		var sentCount atomic.Int64
		proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
			if sentCount.Load() >= writeCount {
				return faultproxy.Respond(http.StatusBadRequest, `{"error":{"type":"crash","reason":"injected"}}`)
			}
			if strings.HasSuffix(request.Path, "/_bulk") {
				sentCount.Add(1)
			}
			return faultproxy.Pass()
		})
		_, err := crashing.RunBatch(t.Context(), input)
		hasCrashed = err != nil
		f.replaceLocks(t, "none")

		isClaimed := f.service.Submit(t.Context(), f.getTask(claimed), newAssignment("ann", false)) == nil
		claimResults[isClaimed]++
		expectedOutcome, expectedAssignee, expected := model.OutcomeApplied, "bob", model.BulkProgress{TotalCount: 2, AppliedCount: 2}
		if isClaimed {
			expectedOutcome, expectedAssignee, expected = model.OutcomeAlreadyAssigned, "ann", model.BulkProgress{TotalCount: 2, AppliedCount: 1, FailedCount: 1}
		}
		assert.Equal(t, []model.Outcome{model.OutcomeApplied, expectedOutcome}, f.runAction(t, input), "writeCount=%d", writeCount)
		assert.Equal(t, []string{"bob", expectedAssignee}, []string{*f.getTask(unclaimed).Assignee, *f.getTask(claimed).Assignee}, "writeCount=%d", writeCount)
		action, err := f.Store.State.GetBulkAction(t.Context(), input.ActionID)
		require.NoError(t, err)
		assert.Equal(t, expected, action.Progress, "writeCount=%d", writeCount)
		history, err := f.tasks.ListOperations(t.Context(), f.getTask(unclaimed))
		require.NoError(t, err)
		require.Len(t, history, 1, "writeCount=%d", writeCount)
		assert.Equal(t, projection.StateCompleted, history[0].State, "writeCount=%d", writeCount)
	}
	assert.Len(t, claimResults, 2, "a claim succeeds only before the tasks are written")
}

func (f bulkFixture) testConcurrentClaims(t *testing.T) {
	keys := make([]int64, 30)
	for i := range keys {
		keys[i] = f.reserveTask(false)
	}
	input, claimErrors := f.startAction(t, operator, store.BulkReassignTasks, keys...), make([]error, len(keys))
	var claims sync.WaitGroup
	claims.Go(func() {
		_ = concurrency.ForEach(len(keys), 6, func(i int) error {
			claimErrors[i] = f.service.Submit(t.Context(), f.getTask(keys[i]), newAssignment("ann", false))
			return nil
		})
	})
	outcomes := f.runAction(t, input)
	claims.Wait()
	for i, key := range keys {
		if claimErrors[i] == nil {
			assert.Equal(t, model.OutcomeAlreadyAssigned, outcomes[i])
			assert.Equal(t, "ann", *f.getTask(key).Assignee)
		} else {
			assert.EqualError(t, claimErrors[i], "Task is already assigned")
			assert.Equal(t, model.OutcomeApplied, outcomes[i])
			assert.Equal(t, "bob", *f.getTask(key).Assignee)
		}
	}
}

func (f bulkFixture) testInterruptedBatch(t *testing.T) {
	// The assignees that each task receives after the operation is stored. The first has the operation's version.
	laterAssignees := [][]string{nil, {"bob"}, {"ann"}, {"bob", "ann"}}
	keys := []int64{f.reserveTask(false), f.reserveTask(false), f.reserveTask(false), f.reserveTask(false)}
	input := f.startAction(t, operator, store.BulkReassignTasks, keys...)
	for i, key := range keys {
		task := f.getTask(key)
		operation := &projection.Operation{
			Header: task.Header, TaskID: task.ID, Type: projection.OperationAssign, Assignee: "bob", StartDate: projection.Instant(time.Now().UnixMilli()),
			State: projection.StatePending, Command: &projection.OperationCommand{FieldVersion: task.FieldVersions.NextLocalVersion()},
		}
		operation.Kind, operation.ID = projection.KindOperation, input.ActionID+"-"+task.ID
		source, err := projection.Encode(operation)
		require.NoError(t, err)
		f.storeOperation(operation.ID, source)
		for _, assignee := range laterAssignees[i] {
			f.assignTask(t, key, assignee)
		}
	}
	assert.Equal(t, []model.Outcome{model.OutcomeApplied, model.OutcomeApplied, model.OutcomeAlreadyAssigned, model.OutcomeUnknown}, f.runAction(t, input))
	for i, expected := range []string{"bob", "bob", "ann", "ann"} {
		assert.Equal(t, expected, *f.getTask(keys[i]).Assignee)
		assert.Equal(t, projection.OperationFinished, f.getOperation(input.ActionID+"-"+strconv.FormatInt(keys[i], 10)).Stage())
	}

	f.clearOutcomes(t, input)
	progress, err := f.actions.Finish(t.Context(), model.BulkActionEnd{ActionID: input.ActionID, Result: model.RunCancelled})
	require.NoError(t, err)
	assert.Equal(t, model.BulkProgress{TotalCount: 4, AppliedCount: 2, FailedCount: 2}, progress, "a cancellation counts the unsaved outcomes")
	_, err = f.actions.RunBatch(t.Context(), input)
	assert.ErrorContains(t, err, "has already ended")
}

func (f bulkFixture) testIncidents(t *testing.T) {
	job := f.reserveTask(false)
	require.NoError(t, f.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.ExhaustJobRetries(job, "failed") }))
	f.exportRecords()
	f.importRecords()
	incident, err := f.tasks.FindJobIncident(t.Context(), job)
	require.NoError(t, err)
	getState := func() (state string) {
		f.withBroker(func(b *zeebesim.Broker) { state = b.History().Incidents[incident.Key].State })
		return state
	}
	foreign := f.startAction(t, access.Principal{Name: "sam", Tenants: []string{"south"}}, store.BulkRetryIncidents, incident.Key)
	assert.Equal(t, []model.Outcome{model.OutcomeNotFound}, f.runAction(t, foreign))
	assert.Equal(t, "ACTIVE", getState())

	input, expected := f.startAction(t, operator, store.BulkRetryIncidents, incident.Key, job), []model.Outcome{model.OutcomeApplied, model.OutcomeNotFound}
	assert.Equal(t, expected, f.runAction(t, input))
	assert.Equal(t, "RESOLVED", getState())
	f.exportRecords()
	f.importRecords()
	f.clearOutcomes(t, input)
	assert.Equal(t, expected, f.runAction(t, input), "a repeated batch")
	assert.Equal(t, []model.Outcome{model.OutcomeNotFound}, f.runAction(t, f.startAction(t, operator, store.BulkRetryIncidents, incident.Key)))
}

func (f bulkFixture) testLimits(t *testing.T) {
	startAction := func(targets ...store.BulkTarget) error {
		_, err := f.actions.Start(t.Context(), operator, operations.BulkRequest{Type: store.BulkRetryIncidents, Targets: targets})
		return err
	}
	assert.ErrorContains(t, startAction(), "expected 1 to 10000")
	assert.ErrorContains(t, startAction(store.BulkTarget{Key: 1}, store.BulkTarget{Key: 1}), "listed twice")

	keys := make([]int64, 501)
	for i := range keys {
		keys[i] = int64(i + 1)
	}
	oldest := f.startAction(t, operator, store.BulkReassignTasks, keys...)
	progress, err := f.actions.RunBatch(t.Context(), oldest)
	require.NoError(t, err)
	assert.Equal(t, model.BulkProgress{TotalCount: 501, FailedCount: 500}, progress)
	assert.NotContains(t, f.runAction(t, oldest), model.Outcome(""))

	require.NoError(t, f.Store.State.Update(t.Context(), "bulk-actions", func(actions *[]store.BulkAction) error {
		*actions = append((*actions)[len(*actions)-1:], make([]store.BulkAction, store.MaxBulkActionCount-1)...)
		return nil
	}))
	assert.ErrorContains(t, startAction(store.BulkTarget{Key: 1}), "200 bulk actions have not ended")
	_, err = f.actions.Finish(t.Context(), model.BulkActionEnd{ActionID: oldest.ActionID, Result: model.RunCompleted})
	require.NoError(t, err)
	assert.NoError(t, startAction(store.BulkTarget{Key: 1}))
	assert.Empty(t, f.listOutcomes(t, oldest), "the targets of a replaced action are deleted")
}
