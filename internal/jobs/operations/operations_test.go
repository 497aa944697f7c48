package operations

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

// fixture is an installation with one open task.
type fixture struct {
	t          *testing.T
	client     *elastic.Client
	reader     *query.Reader
	repository Repository
	task       *projection.Task
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	client := testutil.NewClient(t)
	target := store.New(client, store.Options{Prefix: testutil.NewIndexPrefix(t)})
	require.NoError(t, target.Schema.Migrate(t.Context()))
	reader := query.NewReader(target, projection.Projector{})
	task := &projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: "7", Key: 7, ProcessInstanceID: "1"}}
	task.State = projection.StateCreated
	f := &fixture{t: t, client: client, reader: reader, repository: NewRepository(target, reader), task: task}
	f.putAndRefresh(task)
	return f
}

func (f *fixture) putAndRefresh(documents ...projection.Document) {
	require.NoError(f.t, f.repository.putDocuments(f.t.Context(), documents))
	require.NoError(f.t, f.reader.RefreshLiveIndex(f.t.Context()))
}

func (f *fixture) storePendingOperation(id string, age time.Duration, version projection.FieldVersion) *projection.Operation {
	operation := &projection.Operation{
		Header: projection.Header{Kind: projection.KindOperation, ID: id}, TaskID: f.task.ID, Type: projection.OperationAssign, Assignee: "u",
		State: projection.StatePending, StartDate: now() - projection.Instant(age.Milliseconds()), Command: &projection.OperationCommand{FieldVersion: version},
	}
	f.putAndRefresh(operation)
	return operation
}

// storeClaimedTask stores a Zeebe user task whose claim, made claimAge ago, has no exported record.
func (f *fixture) storeClaimedTask(id string, claimAge time.Duration) *projection.Task {
	task := *f.task
	task.ID, task.Implementation = id, projection.ImplementationNative
	task.Assignee, task.FieldVersions.Assignee = new("first"), projection.FieldVersion{Position: 5, Revision: 1}
	claim := &projection.Operation{Header: projection.Header{Kind: projection.KindOperation, ID: "claim-" + id}, TaskID: id}
	claim.State, claim.EndDate = projection.StateCompleted, new(now()-projection.Instant(claimAge.Milliseconds()))
	f.putAndRefresh(claim, &task)
	return &task
}

func TestRepository_AbortOverdue(t *testing.T) {
	f := newFixture(t)
	f.storePendingOperation("queued", time.Hour, projection.FieldVersion{})
	f.storePendingOperation("started", time.Hour, projection.FieldVersion{Position: 1})
	f.storePendingOperation("recent", time.Minute, projection.FieldVersion{})
	require.NoError(t, f.repository.AbortOverdue(t.Context()))
	for id, expected := range map[string]model.Outcome{"queued": model.OutcomeNotSent, "started": model.OutcomeUnknown, "recent": ""} {
		stored, err := f.repository.getOperation(t.Context(), id)
		require.NoError(t, err)
		assert.EqualValues(t, expected, stored.Outcome, id)
		assert.Equal(t, expected == "", stored.State == projection.StatePending, id)
	}
}

func TestExecutor_DoesNotStartAbortedOperation(t *testing.T) {
	f := newFixture(t)
	operation := f.storePendingOperation("late", 0, projection.FieldVersion{})
	_, err := f.repository.Abort(t.Context(), operation.ID)
	require.NoError(t, err)
	executor := &Executor{Repository: f.repository, Tasks: f.reader}
	err = executor.sendFirst(t.Context(), operation, &taskCommand{executor: executor, operation: operation, task: f.task})
	require.ErrorContains(t, err, "advanced by another attempt")
	stored, err := f.repository.getOperation(t.Context(), operation.ID)
	require.NoError(t, err)
	assert.EqualValues(t, model.OutcomeNotSent, stored.Outcome)
}

func TestExecutor_OnlyOneOfSimultaneousAttemptsSends(t *testing.T) {
	f, sentAt := newFixture(t), time.Now()
	executor := &Executor{Repository: f.repository, Tasks: f.reader, Now: func() time.Time { return sentAt }}
	first := f.storePendingOperation("simultaneous", 0, projection.FieldVersion{})
	second, err := f.repository.getOperation(t.Context(), first.ID)
	require.NoError(t, err)
	require.NoError(t, executor.sendFirst(t.Context(), first, &taskCommand{executor: executor, operation: first, task: f.task}))
	err = executor.sendFirst(t.Context(), second, &taskCommand{executor: executor, operation: second, task: f.task})
	require.ErrorContains(t, err, "advanced by another attempt")
}

func TestAssignmentPlan_WritesNothingAfterItsLease(t *testing.T) {
	f := newFixture(t)
	client, proxy := testutil.NewProxiedClient(t)
	target := store.New(client, store.Options{Prefix: f.repository.store.Prefix})
	repository := NewRepository(target, query.NewReader(target, projection.Projector{}))
	newTask := func(id string) []projection.Document {
		return []projection.Document{&projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: id, ProcessInstanceID: id}}}
	}
	const blockedID, concurrentID, leasedID = "900001", "900002", "900003"
	leaseCtx, endLease := context.WithCancel(t.Context())
	defer endLease()
	blockedCtx, cancelBlocked := context.WithCancel(t.Context())
	isBlocked := make(chan struct{})
	signalBlocked := sync.OnceFunc(func() { close(isBlocked) })
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if bytes.Contains(request.Body, []byte(blockedID)) {
			signalBlocked()
			return faultproxy.Hang()
		}
		if bytes.Contains(request.Body, []byte(leasedID)) {
			endLease()
		}
		return faultproxy.Pass()
	})
	// The writes that follow a blocked one form one batch.
	var writers sync.WaitGroup
	writers.Go(func() { assert.ErrorIs(t, repository.putDocuments(blockedCtx, newTask(blockedID)), context.Canceled) })
	<-isBlocked
	writers.Go(func() { assert.NoError(t, repository.putDocuments(t.Context(), newTask(concurrentID))) })
	plan := assignmentPlan{batch: &bulkBatch{repository: repository}, tasks: newTask(leasedID)}
	assert.ErrorIs(t, plan.write(leaseCtx), context.Canceled)
	cancelBlocked()
	writers.Wait()
	stored, err := f.reader.GetDocument[projection.Task](t.Context(), projection.KindTask, leasedID)
	require.NoError(t, err)
	assert.Nil(t, stored)
}

func TestRepository_BatchHasOneResultPerOperation(t *testing.T) {
	f := newFixture(t)
	var writes []operationWrite
	for id, version := range map[string]projection.FieldVersion{"queued": {}, "started": {Position: 1}} {
		finished := newFinishedOperation(f.storePendingOperation(id, 0, version), model.OutcomeNotSent, "")
		source, err := projection.Encode(finished)
		require.NoError(t, err)
		write := store.Write{Alias: f.repository.store.Aliases.Live(), ID: finished.StoredID(), Source: source}
		writes = append(writes, operationWrite{write: write, expectedStage: projection.OperationQueued})
	}
	_, err := f.repository.writeOperations(t.Context(), append(writes, writes[0]))
	require.ErrorContains(t, err, "two writes of one operation")

	// The second round repeats the batch, as after a lost response.
	for range 2 {
		results, err := f.repository.writeOperations(t.Context(), writes)
		require.NoError(t, err)
		for i, result := range results {
			isStarted := writes[i].write.ID == projection.StoredID(projection.KindOperation, "started")
			assert.Equal(t, isStarted, result.conflicting != nil, writes[i].write.ID)
		}
	}
	for id, expected := range map[string]projection.OperationStage{"queued": projection.OperationFinished, "started": projection.OperationStarted} {
		stored, err := f.repository.getOperation(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, expected, stored.Stage(), id)
	}
}

func TestExecutor_WaitsForExportedAssignment(t *testing.T) {
	f := newFixture(t)
	emptySource := zeebe.NewSource(f.client, zeebe.Options{Prefix: f.repository.store.Prefix + "-none"})
	executor := &Executor{Repository: f.repository, Tasks: f.reader, Source: emptySource}
	claimed := f.storeClaimedTask("8", time.Minute)
	operation := f.storePendingOperation("next", exportTimeout, projection.FieldVersion{})
	operation.TaskID, operation.Type = claimed.ID, projection.OperationUnassign
	f.putAndRefresh(operation)
	result, err := executor.Execute(t.Context(), model.OperationInput{OperationID: operation.ID})
	require.NoError(t, err)
	assert.Equal(t, model.OutcomeNotSent, result.Outcome)

	command := &taskCommand{executor: executor, operation: operation, task: f.storeClaimedTask("9", zeebe.LateRecordTimeout+time.Second)}
	require.NoError(t, command.waitForExportedChange(t.Context()), "a lost record must not block the task")

	imported := *claimed
	imported.FieldVersions.Assignee = projection.FieldVersion{Position: 9}
	f.putAndRefresh(&imported)
	operation.StartDate = now() + projection.Instant(time.Minute.Milliseconds())
	command.task = claimed
	require.NoError(t, command.waitForExportedChange(t.Context()))
	assert.Equal(t, projection.FieldVersion{Position: 9, Revision: 1}, command.task.FieldVersions.NextLocalVersion())
}

func TestSaveDrafts_OlderCopyDoesNotRestoreDeletedDraft(t *testing.T) {
	f := newFixture(t)
	service := &Service{Repository: f.repository, Tasks: f.reader}
	require.NoError(t, service.SaveDrafts(t.Context(), f.task, "", false, map[string]string{"a": "1", "b": "2"}))
	oldDrafts, err := f.reader.ListDrafts(t.Context(), f.task)
	require.NoError(t, err)
	require.NoError(t, service.SaveDrafts(t.Context(), f.task, "", false, map[string]string{"b": "3"}))
	f.putAndRefresh(oldDrafts["a"], oldDrafts["b"])
	drafts, err := f.reader.ListDrafts(t.Context(), f.task)
	require.NoError(t, err)
	assert.NotContains(t, drafts, "a")
	assert.Equal(t, "3", drafts["b"].Value)
	draftCount, err := f.client.Count(t.Context(), f.repository.store.Aliases.ForKind(projection.KindDraftVariable), elastic.MatchAll())
	require.NoError(t, err)
	assert.EqualValues(t, 1, draftCount)
}

func TestIsEqualJSON(t *testing.T) {
	assert.True(t, isEqualJSON(`{"a":[1.0,"\u00e9"],"b":1e2}`, `{"b":100, "a":[1,"é"]}`))
	assert.False(t, isEqualJSON(`9007199254740993`, `9007199254740994`))
	assert.False(t, isEqualJSON(`{"a":[9007199254740992]}`, `{"a":[9007199254740993]}`))
	assert.False(t, isEqualJSON(`1`, `"1"`))
}
