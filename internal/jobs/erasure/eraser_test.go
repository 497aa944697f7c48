package erasure_test

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/model"
)

const bystander = "bystander@example.com"

// The subtests share one installation, and each erases a customer of its own.
func TestErase_DataNeverReturns(t *testing.T) {
	f := newFixture(t)
	f.startInstance("expense-claim", bystander, "1")
	f.importRecords(f.store)
	f.runSubtest("lookup adds no request", testLookupAddsNoRequest)
	f.runSubtest("replay, repair, retry, rebuild and Tasklist", testReplayAndCopies)
	f.runSubtest("running and unknown instances", testRunningAndUnknownInstances)
	f.runSubtest("concurrent import", testConcurrentImport)
	f.runSubtest("concurrent archiver", testConcurrentArchiver)
	f.runSubtest("concurrent write to the archive", testConcurrentWriteToArchive)
	f.runSubtest("closed dated index", testClosedDatedIndex)
	f.runSubtest("restore", testRestore)
	f.runSubtest("excluded variables", testExcludedVariables)
	f.runSubtest("bulk actions", testBulkActions)
	f.runSubtest("tenants", testTenants)
	f.runSubtest("reused key", testReusedKey)
	f.runSubtest("lost index of tombstones", testLostTombstoneIndex)
}

func testLookupAddsNoRequest(f *fixture) {
	f.store.Erasures.WriteWindow = time.Hour
	defer func() { f.store.Erasures.WriteWindow = 0 }()
	var requestCount, responseBytes atomic.Int64
	f.proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		requestCount.Add(1)
		return faultproxy.Action{After: func(response *faultproxy.Response) { responseBytes.Add(int64(len(response.Body))) }}
	})
	for _, tombstoneCount := range []int{0, 300} {
		instances := make([]store.InstanceSummary, tombstoneCount)
		for i := range instances {
			instances[i].ID = strconv.Itoa(1000 + i)
		}
		require.NoError(f.t, f.eraser.Store.Erasures.AddTombstones(f.t.Context(), instances))
		require.NoError(f.t, f.eraser.ErasePending(f.t.Context()))
		requestCount.Store(0)
		responseBytes.Store(0)
		f.putDocuments(f.store, &projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: rand.Text(), ProcessInstanceID: "5"}})
		assert.EqualValues(f.t, 2, requestCount.Load(), "the search for archived instances, and the bulk request")
		assert.Less(f.t, responseBytes.Load(), int64(3000))
	}
}

func testBulkActions(f *fixture) {
	const email, previousAssignee, newAssignee = "bulk@example.com", "previous-assignee", "new-assignee"
	ctx, state := f.t.Context(), f.store.State
	instanceID := f.startInstance("expense-claim", email, "1")
	f.importRecords(f.store)
	plan, err := f.recordErasure(email, true)
	require.NoError(f.t, err)
	// The tombstone lacks this task, whose write has missed it.
	lateTask := []store.Write{{Alias: f.store.Aliases.Live(), ID: "task:6", Source: []byte(`{"kind":"task","id":"6","processInstanceId":"` + instanceID + `"}`)}}
	_, err = f.store.Writer.Write(ctx, lateTask, nil)
	require.NoError(f.t, err)
	unprocessed := store.BulkTarget{Key: f.findOpenTask(instanceID), ExpectedAssignee: previousAssignee}
	applied := store.BulkTarget{Key: 6, ExpectedAssignee: previousAssignee, Outcome: model.OutcomeApplied}
	failedIncident := store.BulkTarget{Key: 7, Outcome: model.OutcomeInvalidState, Detail: email, ProcessInstanceID: instanceID}
	unrelated := store.BulkTarget{Key: 8, ExpectedAssignee: "unrelated"}
	require.NoError(f.t, state.AddBulkAction(ctx, store.BulkAction{ID: "all", Assignee: newAssignee}, []store.BulkTarget{unprocessed, applied}))
	require.NoError(f.t, state.AddBulkAction(ctx, store.BulkAction{ID: "some", Assignee: "kept"}, []store.BulkTarget{failedIncident, unrelated}))
	require.NoError(f.t, f.eraser.ErasePending(ctx))

	unprocessed.Outcome = model.OutcomeApplied // A batch loaded it before the erasure.
	progress, err := state.SaveBulkOutcomes(ctx, "all", []store.BulkTarget{unprocessed}, "")
	require.NoError(f.t, err)
	assert.Equal(f.t, model.BulkProgress{TotalCount: 2, AppliedCount: 1, FailedCount: 1}, progress)
	f.assertErased(f.store, email, plan)
	assert.Empty(f.t, f.findDocuments(f.store, previousAssignee))
	assert.Empty(f.t, f.findDocuments(f.store, newAssignee))
	assert.Len(f.t, f.findDocuments(f.store, `"assignee":"kept"`), 1)
	targets, err := state.LoadBulkTargets(ctx, "some")
	require.NoError(f.t, err)
	assert.Equal(f.t, unrelated, targets[1])
}

func testReplayAndCopies(f *fixture) {
	const email = "ann@example.com"
	ctx := f.t.Context()
	// An archived call tree of three levels, an archived task with a snapshot, and a failed task with an incident.
	treeID, archivedID := f.startInstance("account-opening", email, "1"), f.startInstance("expense-claim", email, "1")
	f.exportRecords(f.broker.CompleteTask(f.findOpenTask(archivedID), zeebesim.Variables{"comment": jsontext.Value(`"` + email + `"`)}))
	f.resolveIncidents(treeID)
	liveID := f.startInstance("expense-claim", email, "1")
	taskKey := f.findOpenTask(liveID)
	f.exportRecords(f.broker.ExhaustJobRetries(taskKey, "cannot write to "+email))
	// This instance has the value only in a rejected record.
	rejectedID := f.startInstance("expense-claim", "other", "1")
	records, err := f.broker.SetTaskVariables(f.findOpenTask(rejectedID), zeebesim.Variables{"customer": jsontext.Value(`{"email":"` + email + `"}`)})
	require.NoError(f.t, err)
	for i, record := range records {
		if value, isVariable := record.Value.(zeebesim.VariableValue); isVariable {
			value.ScopeKey = 0
			records[i].Value = value
		}
	}
	f.exportRecords(records, nil)
	assert.EqualValues(f.t, 1, f.importRecords(f.store).Rejected)
	assert.EqualValues(f.t, 4, f.requireBatches(f.newArchiver(), model.SourceOptions{}).Archived)

	task := &projection.Task{Header: projection.Header{ID: strconv.FormatInt(taskKey, 10), ProcessInstanceID: liveID}}
	operation := &projection.Operation{Header: projection.Header{Kind: projection.KindOperation, ID: "claim", ProcessInstanceID: liveID}, User: email}
	f.putDocuments(f.store, operation, projection.Projector{}.NewTaskVariable(projection.KindDraftVariable, task, "note", `"`+email+`"`, projection.FieldVersion{}))
	stored := strings.Join(f.findDocuments(f.store, email), " ")
	for _, part := range []string{"v1/variable:", "v1_2024-03-28/variable:", "/task-variable:", "/draft-variable:", "/operation:", "/incident:", "-rejected-v1/"} {
		require.Contains(f.t, stored, part)
	}
	// The rebuilt installation has imported the instances before it receives the tombstones.
	rebuilt := newStore(f.client, f.prefix+"-new")
	require.NoError(f.t, rebuilt.Schema.Migrate(ctx))
	f.importRecords(rebuilt)
	rejections, err := f.store.Rejections.ListAll(ctx, "", 10)
	require.NoError(f.t, err)
	require.NoError(f.t, f.store.Rejections.Read(ctx, []string{rejections[0].ID}, func(read []store.Rejection) error {
		rejections = read
		return nil
	}))

	plan := f.eraseCustomer(email)
	assert.Len(f.t, plan.Instances, 6)
	assert.Equal(f.t, treeID, plan.Instances[0].ID)
	f.assertErased(f.store, email, plan)

	f.replayAndRepair(f.store)
	failing, err := f.newImporter(f.store).RetryRejections(ctx, rejections)
	require.NoError(f.t, err)
	require.NoError(f.t, f.store.Rejections.Add(ctx, failing))
	previous := &tasklisttest.Installation{Client: f.client, Prefix: f.prefix + "-tasklist"}
	require.NoError(f.t, previous.Write(ctx, tasklisttest.Data{}.
		Add(tasklisttest.Tasks, tasklisttest.Document{"id": "77", "processInstanceId": archivedID, "state": "CREATED", "assignee": email}).
		// Neither Tasklist nor Tidemark has this draft's task, so the copy rejects it.
		Add(tasklisttest.Drafts, tasklisttest.Document{"id": task.ID + "-note", "taskId": task.ID, "name": "note", "value": email})))
	f.copyFrom(f.store, previous.Prefix)
	f.assertErased(f.store, email, plan)

	f.copyFrom(rebuilt, f.store.Prefix)
	f.replayAndRepair(rebuilt)
	f.assertErased(rebuilt, email, plan)
	for _, target := range []*store.Store{f.store, rebuilt} {
		assert.NotEmpty(f.t, f.findDocuments(target, bystander))
	}
}

func testRunningAndUnknownInstances(f *fixture) {
	const email = "bob@example.com"
	ctx := f.t.Context()
	// An amount that is no number raises an incident before the call activity.
	id := f.startInstance("loan-application", email, `"unknown"`)
	f.importRecords(f.store)
	_, err := f.recordErasure(email, false)
	assert.ErrorContains(f.t, err, "1 instance is running ("+id+")")
	assert.ErrorContains(f.t, f.eraser.Begin(ctx, model.EraseInput{Instances: []string{"42"}}), "not found (42)")
	assert.ErrorContains(f.t, f.eraser.Begin(ctx, model.EraseInput{Instances: []string{"042"}}), "not the key")
	erased, err := f.store.Erasures.FindErased(ctx, []string{id, "42"})
	require.NoError(f.t, err)
	assert.Empty(f.t, erased)

	plan := f.eraseCustomer(email)
	require.Len(f.t, plan.Instances, 1)
	assert.NoError(f.t, f.eraser.Begin(ctx, model.EraseInput{Instances: []string{id}}), "a repeated erasure needs no force")
	require.NoError(f.t, f.eraser.ErasePending(ctx))

	// The erased instance calls another, whose variables are imported before the record that names its caller.
	incidents := f.broker.ActiveIncidents()
	incident := incidents[len(incidents)-1]
	f.exportRecords(f.broker.SetVariables(incident.InstanceKey, zeebesim.Variables{"amount": jsontext.Value("1000000")}, false))
	records, err := f.broker.ResolveIncident(incident.Key)
	isVariable := func(record zeebesim.Record) bool { return record.ValueType == "VARIABLE" }
	f.exportRecords(slices.DeleteFunc(slices.Clone(records), func(record zeebesim.Record) bool { return !isVariable(record) }), err)
	f.importRecords(f.store)
	require.NotEmpty(f.t, f.findDocuments(f.store, email))
	f.exportRecords(slices.DeleteFunc(records, isVariable), nil)
	f.importRecords(f.store)
	f.assertErased(f.store, email, plan)
}

func testConcurrentImport(f *fixture) {
	for email, isResponseLost := range map[string]bool{"carl@example.com": false, "dora@example.com": true} {
		id := f.startInstance("expense-claim", email, "1")
		f.importRecords(f.store)
		f.exportRecords(f.broker.SetTaskVariables(f.findOpenTask(id), zeebesim.Variables{"late": jsontext.Value(`"` + email + `"`)}))
		// The whole erasure runs between the import's lookup and its write.
		plans := make(chan erasure.Plan, 1)
		ctx, cancel := context.WithCancel(f.t.Context())
		action := faultproxy.Action{Before: func() { plans <- f.eraseCustomer(email) }}
		if isResponseLost {
			action.After = func(*faultproxy.Response) { cancel() }
			action.DropResponse = true
		}
		f.hookFirstBulk(email, action)
		_, err := runBatches(ctx, f.newImporter(f.store).NewImportSource(), model.SourceOptions{})
		cancel()
		require.Equal(f.t, isResponseLost, err != nil, "%v", err)
		if isResponseLost {
			require.NotEmpty(f.t, f.findDocuments(f.store, email))
			f.importRecords(f.store)
		}
		f.assertErased(f.store, email, <-plans)
	}
}

func testConcurrentArchiver(f *fixture) {
	const email = "emil@example.com"
	f.resolveIncidents(f.startInstance("account-opening", email, "1"))
	f.importRecords(f.store)
	// The erasure starts after the archiver has read the documents, and before it copies them.
	plans := make(chan erasure.Plan, 1)
	f.hookFirstBulk(email, faultproxy.Action{Before: func() {
		go func() { plans <- f.eraseCustomer(email) }()
		assert.Eventually(f.t, func() bool {
			owners, _ := archiver.ListLocks(f.t.Context(), f.eraser.Store)
			return len(owners) > 0
		}, time.Minute, 20*time.Millisecond)
	}})
	f.requireBatches(f.newArchiver(), model.SourceOptions{})
	f.assertErased(f.store, email, <-plans)
}

func testConcurrentWriteToArchive(f *fixture) {
	const email = "eva@example.com"
	id := f.startInstance("account-opening", email, "1")
	f.resolveIncidents(id)
	f.importRecords(f.store)
	require.EqualValues(f.t, 3, f.requireBatches(f.newArchiver(), model.SourceOptions{}).Archived)
	plans := make(chan erasure.Plan, 1)
	f.hookFirstBulk(email, faultproxy.Action{Before: func() { plans <- f.eraseCustomer(email) }})
	f.putDocuments(f.store, &projection.Operation{Header: projection.Header{Kind: projection.KindOperation, ID: "late", ProcessInstanceID: id}, User: email})
	f.assertErased(f.store, email, <-plans)
}

func testClosedDatedIndex(f *fixture) {
	dated := f.store.Indices.DefineArchive(f.broker.Now())
	require.NoError(f.t, f.store.Indices.Ensure(f.t.Context(), dated))
	require.NoError(f.t, f.client.Do(f.t.Context(), esapi.IndicesCloseRequest{Index: []string{dated.Name}}, nil))
	_, err := f.recordErasure(bystander, true)
	assert.ErrorContains(f.t, err, dated.Name+" is closed")
	// The instance 1000 is erased, and its late record is skipped although the index is closed.
	f.putDocuments(f.store, &projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: "late", ProcessInstanceID: "1000"}})
	require.NoError(f.t, f.client.Do(f.t.Context(), esapi.IndicesOpenRequest{Index: []string{dated.Name}}, nil))
}

func testRestore(f *fixture) {
	ctx, repository := f.t.Context(), backup.Repository{Store: f.store, Name: testutil.CreateSnapshotRepository(f.t)}
	plans := map[string]erasure.Plan{"fay@example.com": {}, "gus@example.com": {}}
	for email := range plans {
		f.startInstance("account-opening", email, "1")
	}
	f.importRecords(f.store)
	f.createBackup(repository)
	// The first restore is into an empty cluster. The second keeps the index of tombstones, which is newer than any snapshot.
	for i, email := range slices.Sorted(maps.Keys(plans)) {
		plans[email] = f.eraseCustomer(email)
		isClusterLost := i == 0
		if isClusterLost {
			require.NoError(f.t, repository.BackUpTombstones(ctx))
		}
		f.restoreBackup(repository, !isClusterLost)
		f.assertErased(f.store, email, plans[email])
	}
	assert.Empty(f.t, f.findDocuments(f.store, "fay@example.com"))
	assert.NotEmpty(f.t, f.findDocuments(f.store, bystander))
	missing, err := f.store.Indices.FindMissing(ctx)
	require.NoError(f.t, err)
	assert.Empty(f.t, missing)
}

func testTenants(f *fixture) {
	ctx := f.t.Context()
	for id, tenantID := range map[string]string{"601": "north", "602": "south"} {
		header := projection.Header{Kind: projection.KindProcessInstance, ID: id, TenantID: tenantID, ProcessInstanceID: id}
		f.putDocuments(f.store, &projection.ProcessInstance{Header: header},
			projection.Projector{}.NewTaskVariable(projection.KindTaskVariable, &projection.Task{Header: header}, "customerId", "42", projection.FieldVersion{}))
	}
	condition, err := erasure.ParseVariableCondition("customerId=42")
	require.NoError(f.t, err)
	_, err = f.eraser.PlanVariable(ctx, condition)
	assert.ErrorContains(f.t, err, "2 tenants (north, south)")
	plan, err := f.eraser.PlanVariable(ctx, condition, "south")
	require.NoError(f.t, err)
	require.Len(f.t, plan.Instances, 1)
	assert.Equal(f.t, "602", plan.Instances[0].ID)
	plan, err = f.eraser.PlanVariable(ctx, condition, "north", "south")
	require.NoError(f.t, err)
	assert.Len(f.t, plan.Instances, 2)
}

func testReusedKey(f *fixture) {
	const email = "ida@example.com"
	ctx, erasures := f.t.Context(), f.store.Erasures
	// An earlier instance with this key was erased before the broker was restored.
	earlierStart := projection.Instant(f.broker.Now().Add(-time.Hour).UnixMilli())
	id := f.startInstance("expense-claim", email, "1")
	require.NoError(f.t, erasures.AddTombstones(ctx, []store.InstanceSummary{{ID: id, StartDate: &earlierStart, TaskIDs: []string{"701"}}}))
	assert.ErrorContains(f.t, erasures.ReleaseTombstones(ctx, []string{id}), "is incomplete")
	require.NoError(f.t, f.eraser.ErasePending(ctx))

	rejections := []store.Rejection{{Job: model.JobImport, Type: "job", SourceID: "reused", Record: `{"value":{"processInstanceKey":701}}`}}
	require.NoError(f.t, f.store.Rejections.Add(ctx, rejections))
	assert.EqualValues(f.t, 1, store.CountUndismissed(rejections), "an instance that has the key of an erased task is not erased")

	_, err := runBatches(ctx, f.newImporter(f.store).NewImportSource(), model.SourceOptions{})
	require.ErrorContains(f.t, err, "tidemark erase --release "+id)
	assert.ErrorContains(f.t, erasures.ReleaseTombstones(ctx, []string{id, "702"}), "has the key 702")
	require.NoError(f.t, erasures.ReleaseTombstones(ctx, []string{id}))
	f.importRecords(f.store)
	require.NoError(f.t, f.eraser.Begin(ctx, model.EraseInput{Reapply: true}))
	require.NoError(f.t, f.eraser.ErasePending(ctx))
	require.NotEmpty(f.t, f.findDocuments(f.store, email))

	plan := f.eraseCustomer(email)
	f.replayAndRepair(f.store)
	f.assertErased(f.store, email, plan)
}

func testLostTombstoneIndex(f *fixture) {
	const email, laterEmail, reusedID = "jan@example.com", "kim@example.com", "801"
	ctx, repository := f.t.Context(), backup.Repository{Store: f.store, Name: testutil.CreateSnapshotRepository(f.t)}
	f.startInstance("expense-claim", email, "1")
	f.startInstance("expense-claim", laterEmail, "1")
	f.importRecords(f.store)
	require.NoError(f.t, f.eraser.Begin(ctx, model.EraseInput{Instances: []string{reusedID}, Force: true}))
	require.NoError(f.t, f.eraser.ErasePending(ctx))
	f.createBackup(repository)
	require.NoError(f.t, f.store.Erasures.ReleaseTombstones(ctx, []string{reusedID}))
	plan := f.eraseCustomer(email)
	require.NoError(f.t, repository.BackUpTombstones(ctx))

	require.NoError(f.t, f.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{f.store.Erasures.IndexName()}}, nil))
	f.resetCursors(f.store)
	_, err := runBatches(ctx, f.newImporter(f.store).NewImportSource(), model.SourceOptions{})
	require.True(f.t, store.IsDataMissing(err), "%v", err)
	err = f.store.Rejections.Add(ctx, []store.Rejection{{Job: model.JobImport, Type: "job", Record: `{"value":{"processInstanceKey":5}}`}})
	assert.True(f.t, store.IsDataMissing(err), "%v", err)
	assert.Empty(f.t, f.findDocuments(f.store, email))

	// The next erasure creates an index that lacks the earlier tombstones.
	_, err = f.store.AcknowledgeMissingData(ctx)
	require.NoError(f.t, err)
	laterPlan := f.eraseCustomer(laterEmail)
	require.NoError(f.t, repository.BackUpTombstones(ctx))
	f.restoreBackup(repository, true)
	f.assertErased(f.store, email, plan)
	f.assertErased(f.store, laterEmail, laterPlan)
	erased, err := f.store.Erasures.FindErased(ctx, []string{reusedID})
	require.NoError(f.t, err)
	assert.Empty(f.t, erased, "the backup's copy does not undo a release")
}

func testExcludedVariables(f *fixture) {
	const secret = "4111-1111"
	ctx, value := f.t.Context(), jsontext.Value(`"`+secret+`"`)
	failedID, completedID := f.startInstance("expense-claim", "hal@example.com", "1"), f.startInstance("expense-claim", "hal@example.com", "1")
	f.exportRecords(f.broker.ExhaustJobRetries(f.findOpenTask(failedID), "the expression 'cardNumber > 0' cannot compare "+secret))
	f.exportRecords(f.broker.CompleteTask(f.findOpenTask(completedID), zeebesim.Variables{"cardNumber": value, "discard": jsontext.Value(`"kept-value"`)}))
	f.importRecords(f.store)
	newRejections := func() (rejections []store.Rejection) {
		for id, record := range map[string]string{
			"variable":   `{"value":{"name":"card/a","value":"` + secret + `"}}`,
			"job":        `{"value":{"variables":{"card":"` + secret + `","note":"kept-note"}}}`,
			"unparsable": `{"value":{"processInstanceKey":5,"variables":{"card":"` + secret,
		} {
			rejections = append(rejections, store.Rejection{Job: model.JobImport, Type: "job", SourceID: id, Record: record, Reason: "invalid: " + secret})
		}
		return rejections
	}
	require.NoError(f.t, f.store.Rejections.Add(ctx, newRejections()))
	require.Len(f.t, f.findDocuments(f.store, secret), 6, "a variable, a snapshot, an incident and three rejections")

	excluding := newStore(f.client, f.store.Prefix, "card*", "ss?")
	assertStored := func(expected bool) {
		isStored, err := excluding.Erasures.HasExcludedVariables(ctx)
		require.NoError(f.t, err)
		assert.Equal(f.t, expected, isStored)
		assert.Equal(f.t, expected, len(f.findDocuments(f.store, secret)) > 0)
	}
	assertStored(true)
	changedCount, err := (&erasure.Eraser{Store: excluding}).DeleteExcludedVariables(ctx)
	require.NoError(f.t, err)
	assert.EqualValues(f.t, 6, changedCount)
	assertStored(false)

	f.replayAndRepair(excluding)
	require.NoError(f.t, excluding.Rejections.Add(ctx, newRejections()))
	assertStored(false)
	assert.Len(f.t, f.findDocuments(f.store, "kept-value"), 2)
	assert.Len(f.t, f.findDocuments(f.store, "kept-note"), 1)
}
