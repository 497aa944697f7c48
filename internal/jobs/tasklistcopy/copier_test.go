package tasklistcopy

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/rejections"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/model"
)

const day = "2024-03-28"

func TestCopier_KeepsChangesMadeInTidemark(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 100)).
		Add(tasklisttest.Tasks, newOpenTask(11, 10, "assignee", "first")).Add(tasklisttest.Tasks, newOpenTask(12, 10)).Add(tasklisttest.Tasks, newOpenTask(13, 10, "tenantId", "north")).
		Add(tasklisttest.Drafts, newTaskVariable(13, "kept", "1")).Add(tasklisttest.Drafts, newTaskVariable(13, "dropped", "2")))
	f.copyAll()
	draft := loadDocument[*projection.Variable](f, projection.KindDraftVariable, formatKey(13)+"-dropped")
	assert.Equal(t, projection.Header{Kind: projection.KindDraftVariable, ID: draft.ID, TenantID: "north", PartitionID: 5, ProcessInstanceID: formatKey(10)}, draft.Header)

	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(11, 10)).Add(tasklisttest.Tasks, newOpenTask(12, 10, "assignee", "second")))
	require.NoError(t, f.installation.Delete(t.Context(), tasklisttest.Drafts, draft.ID))
	f.copyAll()
	assert.Nil(t, f.loadTask(11).Assignee)
	assert.Equal(t, new("second"), f.loadTask(12).Assignee)
	assert.Equal(t, 1, f.countDocuments(f.store.Aliases.ForKind(projection.KindDraftVariable)))

	claimed := f.loadTask(11)
	claimed.Assignee, claimed.FieldVersions.Assignee = new("local"), claimed.FieldVersions.NextLocalVersion()
	var set projection.DocumentSet
	set.Add(claimed, false)
	completion := fmt.Sprintf(`{"partitionId":5,"position":300,"key":%s,"timestamp":1711600000000,"recordType":"EVENT","intent":"COMPLETED",
		"value":{"type":%q,"processInstanceKey":%s,"customHeaders":{"io.camunda.zeebe:assignee":"modelled"}}}`, formatKey(12), record.UserTaskJobType, formatKey(10))
	require.NoError(t, f.copier.projector.Project(record.Job, []byte(completion), set.Add))
	documents, err := store.EncodeDocuments(&set)
	require.NoError(t, err)
	_, err = f.store.Documents.Put(t.Context(), documents)
	require.NoError(t, err)

	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 200)))
	f.copyAll()
	assert.Equal(t, new("local"), f.loadTask(11).Assignee)
	assert.Equal(t, new("second"), f.loadTask(12).Assignee)
	assert.Equal(t, projection.StateCompleted, f.loadTask(12).State)
	assert.Equal(t, projection.StateActive, f.loadInstance(10).State, "it has open tasks")
}

func TestCopier_ArchivedTasksAreArchivedAndExpire(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 4, Partitions: []int{1, 5}})
	records := broker.RunInstances(12)
	orphan := tasklisttest.Document{"id": formatKey(9000) + "-late", "name": "late", "value": "1", "scopeFlowNodeId": formatKey(9000), "processInstanceId": formatKey(9000)}
	f.writeTasklist(tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, records).Archive().Add(tasklisttest.Variables, orphan))
	f.copyAll()

	for id, expected := range reference.BuildExpected(broker).Tasks {
		instance := loadDocument[*projection.ProcessInstance](f, projection.KindProcessInstance, expected.ProcessInstanceID)
		assert.False(t, instance.EndDate.Time().Before(expected.CompletionTime), "the instance of %s", id)
		assert.False(t, instance.EndDate.Time().After(reference.BuildExpected(broker).ProcessInstances[instance.ID].EndDate), "the instance of %s", id)
	}
	archiver := &archiver.Archiver{Store: f.store, WaitPeriod: "1h", Retention: "30d", Rollover: "1d", Now: func() time.Time { return time.Now().Add(2 * time.Hour) }}
	f.runBatches(archiver, 1, 5)
	assert.Zero(t, f.countDocuments(f.store.Aliases.Live()))
	assert.Equal(t, len(reference.BuildExpected(broker).Tasks), f.countDocuments(f.store.Aliases.ForKind(projection.KindTask)))
	assert.Equal(t, len(reference.BuildExpected(broker).TaskVariables), f.countDocuments(f.store.Aliases.ForKind(projection.KindTaskVariable)))

	assert.Zero(t, f.copyAll().Changed, "a repeated copy changes nothing")
	assert.Zero(t, f.countDocuments(f.store.Aliases.Live()))
	_, err := archiver.DeleteExpiredIndices(t.Context())
	require.NoError(t, err)
	assert.Zero(t, f.countDocuments(f.store.Aliases.ForKind(projection.KindTask)))
}

func TestCopier_InstanceWithPendingRecordsStaysActive(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 5, Partitions: []int{5}})
	f.exportRecords(broker.StartInstances(1))
	var activeID string
	for activeID = range reference.BuildExpected(broker).ProcessInstances {
	}
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks+day, newFinishedTask(9001, 0, "processInstanceId", activeID)).Add(tasklisttest.Tasks+day, newFinishedTask(9003, 9002, "state", "CANCELED")))
	f.copyAll()
	assert.Equal(t, projection.StateActive, loadDocument[*projection.ProcessInstance](f, projection.KindProcessInstance, activeID).State)
	assert.Equal(t, projection.InstanceLifecycle{State: projection.StateCanceled, EndDate: f.loadTask(9003).CompletionTime}, f.loadInstance(9002).InstanceLifecycle)
}

func TestCopier_ConcurrentArchivingAndRetention(t *testing.T) {
	f := newFixture(t)
	const total = tasklist.InitialPageSize + 50
	data := tasklisttest.Data{}.Add(tasklisttest.Tasks+"2024-01-01", newFinishedTask(1, 10)).Add(tasklisttest.Tasks+"2024-01-02", newFinishedTask(2, 10))
	for n := range total {
		data.Add(tasklisttest.Tasks, newFinishedTask(1000+n, 10))
	}
	f.writeTasklist(data.Add(tasklisttest.Snapshots, newTaskVariable(1000+total-1, "note", "1")))
	var searchCount atomic.Int32
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !strings.HasSuffix(request.Path, tasklisttest.Tasks+"/_search") || searchCount.Add(1) != 2 {
			return faultproxy.Pass()
		}
		return faultproxy.Action{Before: func() {
			ctx := t.Context()
			assert.NoError(t, f.installation.Write(ctx, tasklisttest.Data{}.Add(tasklisttest.Tasks+day, newFinishedTask(1000, 10)).Add(tasklisttest.Tasks+day, newFinishedTask(1000+total-1, 10))))
			assert.NoError(t, f.installation.Delete(ctx, tasklisttest.Tasks, formatKey(1000), formatKey(1000+total-1)))
			assert.NoError(t, f.installation.Client.Refresh(ctx, f.installation.IndexName(tasklisttest.Tasks)))
			assert.NoError(t, f.installation.Client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{f.installation.IndexName(tasklisttest.Tasks + "2024-01-01")}}, nil))
		}}
	})
	assert.ElementsMatch(t, []model.CopiedIndex{
		{Name: f.installation.IndexName(tasklisttest.Tasks), Documents: total - 1}, {Name: f.installation.IndexName(tasklisttest.Tasks + day), Documents: 2},
		{Name: f.installation.IndexName(tasklisttest.Tasks + "2024-01-01"), Deleted: true}, {Name: f.installation.IndexName(tasklisttest.Tasks + "2024-01-02"), Documents: 1},
		{Name: f.installation.IndexName(tasklisttest.Snapshots), Documents: 1},
	}, f.copyAll().Indices)
	assert.Equal(t, total+1, f.countDocuments(f.store.Aliases.ForKind(projection.KindTask)))
}

func TestCopier_DuplicateTaskPrecedence(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 100)).
		Add("task-8.4.0_", newOpenTask(11, 10, "assignee", "stale")).Add("task-8.10.0_", newOpenTask(11, 10, "assignee", "current")).
		Add("task-8.4.0_"+day, newFinishedTask(12, 10, "assignee", "only")).
		Add("task-8.10.0_", newOpenTask(13, 10, "assignee", "replayed")).Add("task-8.10.0_"+day, newFinishedTask(13, 10, "assignee", "completer")))
	f.copyAll()
	assert.Zero(t, f.copyAll().Changed, "a repeated copy changes nothing")
	for n, assignee := range map[int]string{11: "current", 12: "only", 13: "completer"} {
		assert.Equal(t, &assignee, f.loadTask(n).Assignee)
	}
	assert.Equal(t, projection.StateCompleted, f.loadTask(13).State)
}

func TestCopier_InvalidAndLargeDocuments(t *testing.T) {
	f := newFixture(t)
	large := strings.Repeat("é", 3<<19)
	data := tasklisttest.Data{}.Add(tasklisttest.Tasks, newFinishedTask(11, 10, "dueDate", "soon", "candidateGroups", "one")).
		Add(tasklisttest.Tasks, newFinishedTask(21, 20, "state", "ODD")).Add(tasklisttest.Tasks, newOpenTask(31, 30, "assignee", 7)).Add(tasklisttest.Snapshots, newTaskVariable(99, "orphan", "1"))
	for n := range 6 {
		data.Add(tasklisttest.Snapshots, tasklisttest.Document{"id": n, "taskId": formatKey(11), "name": fmt.Sprint(n), "value": "cut", "isPreview": true, "fullValue": large})
	}
	f.writeTasklist(data)
	assert.ElementsMatch(t, []model.CopiedIndex{
		{Name: f.installation.IndexName(tasklisttest.Tasks), Documents: 3, Rejected: 2}, {Name: f.installation.IndexName(tasklisttest.Snapshots), Documents: 7, Rejected: 1},
	}, f.copyAll().Indices)
	assert.Nil(t, f.loadTask(11).DueDate)
	assert.Equal(t, []string{"one"}, f.loadTask(11).CandidateGroups)
	assert.True(t, loadDocument[*projection.Variable](f, projection.KindTaskVariable, formatKey(11)+"-5").FullText() == large)

	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks+day, newFinishedTask(21, 20)))
	require.NoError(t, f.installation.Delete(t.Context(), tasklisttest.Tasks, formatKey(21)))
	f.runBatches(rejections.Source{Store: f.store, Retriers: map[model.Job]rejections.Retrier{model.JobTasklistCopy: f.copier.Retry}}, 0)
	assert.Equal(t, projection.StateCompleted, f.loadInstance(20).State)
	remaining, err := f.store.Rejections.List(t.Context(), elastic.MatchAll(), "", 10)
	require.NoError(t, err)
	require.Len(t, remaining, 2)
	assert.Contains(t, remaining[0].Reason, "neither in Tasklist nor in Tidemark")
	assert.Equal(t, formatKey(31), remaining[1].SourceID)
}

func TestCopier_DroppedResponsesAndReadOnlyAccess(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 100)).Add(tasklisttest.Tasks, newFinishedTask(11, 10)).Add(tasklisttest.Snapshots, newTaskVariable(11, "note", "1")))
	require.NoError(t, f.copier.Begin(t.Context(), f.installation.Prefix))
	var seen sync.Map
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(request.Path, f.installation.Prefix) {
			assert.Regexp(t, `/_search$|/_refresh$|^/_resolve/`, request.Path)
		}
		assert.NotContains(t, string(request.Body), `"_index":"`+f.installation.Prefix)
		if _, isRepeat := seen.LoadOrStore(request.Path+fmt.Sprint(len(request.Body)), true); !isRepeat {
			return faultproxy.DropResponse()
		}
		return faultproxy.Pass()
	})
	failureCount := 0
	for caughtUp := false; !caughtUp; {
		var err error
		if caughtUp, err = runBatch(t.Context(), f.copier, 0); err != nil {
			failureCount++
			require.Less(t, failureCount, 100, "%v", err)
		}
	}
	f.proxy.SetHook(nil)
	assert.Greater(t, failureCount, 10)
	for _, index := range f.finishCopy().Indices {
		assert.EqualValues(t, 1, index.Documents, index.Name)
	}
	assert.Equal(t, 3, f.countDocuments(f.store.Aliases.Live()))
	assert.Equal(t, projection.StateCompleted, f.loadInstance(10).State)
}

func TestRefresh_WaitsIfNoShardIsRefreshed(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(11, 10)))
	f.proxy.SetHook(faultproxy.ApplyToFirst(1, "_refresh", faultproxy.Respond(http.StatusOK, `{"_shards":{"total":0,"successful":0,"failed":0}}`)))
	start := time.Now()
	require.NoError(t, f.copier.tasklist.WithPrefix(f.installation.Prefix).Refresh(t.Context(), tasklist.Tasks))
	assert.GreaterOrEqual(t, time.Since(start), 2*time.Second)
}

// forbidRefreshes responds with 403 to every refresh of Tasklist's indices, and counts them.
func (f *fixture) forbidRefreshes() (attempts *atomic.Int32) {
	attempts = new(atomic.Int32)
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(request.Path, f.installation.Prefix) && strings.HasSuffix(request.Path, "/_refresh") {
			attempts.Add(1)
			return faultproxy.Respond(http.StatusForbidden, `{"error":{"type":"security_exception"}}`)
		}
		return faultproxy.Pass()
	})
	return attempts
}

func TestRefresh_WaitsForRefreshIntervalIfForbidden(t *testing.T) {
	f := newFixture(t)
	f.forbidRefreshes()
	refreshWithInterval := func(interval string, task int) error {
		f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(11, 10)))
		settings := strings.NewReader(`{"refresh_interval":"` + interval + `"}`)
		require.NoError(t, f.installation.Client.Do(t.Context(), esapi.IndicesPutSettingsRequest{Index: []string{f.installation.IndexName(tasklisttest.Tasks)}, Body: settings}, nil))
		f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(task, 10)))
		return f.copier.tasklist.WithPrefix(f.installation.Prefix).Refresh(t.Context(), tasklist.Tasks)
	}
	start := time.Now()
	require.NoError(t, refreshWithInterval("4s", 12))
	assert.Greater(t, time.Since(start), 4*time.Second)
	for _, interval := range []string{"-1", "1h"} {
		err := refreshWithInterval(interval, 13)
		assert.ErrorAs(t, err, new(model.NonRetryableError))
		assert.ErrorContains(t, err, "refresh_interval "+interval)
	}
}

func TestRetry_RefreshesOnceAndCountsOtherJobsRejections(t *testing.T) {
	f := newFixture(t)
	invalid := tasklisttest.Data{}
	for n := range 3 {
		invalid.Add(tasklisttest.Tasks, newOpenTask(11+n, 10, "state", "UNKNOWN"))
	}
	f.writeTasklist(invalid)
	f.copyAll()
	require.NoError(t, f.store.Rejections.Add(t.Context(), []store.Rejection{{Job: model.JobSync, Layer: "wells", SourceID: "a"}}))

	refreshCount := f.forbidRefreshes()
	next, err := rejections.Source{Store: f.store, Retriers: map[model.Job]rejections.Retrier{model.JobTasklistCopy: f.copier.Retry}}.Fetch(t.Context(), batch.Request{})
	require.NoError(t, err)
	counts, err := next.Write(t.Context())
	require.NoError(t, err)
	assert.Equal(t, model.Counts{Rejected: 4}, counts)
	assert.EqualValues(t, 1, refreshCount.Load())
}

func TestCopier_ReadOnlyAccount(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(11, 10)))
	require.NoError(t, f.installation.Client.Refresh(t.Context(), f.installation.IndexName(tasklisttest.Tasks)))
	f.forbidRefreshes()
	f.copyAll()
	assert.Equal(t, projection.StateCreated, f.loadTask(11).State)

	require.NoError(t, f.installation.Client.Do(t.Context(), esapi.IndicesCloseRequest{Index: []string{f.installation.IndexName(tasklisttest.Tasks)}}, nil))
	for prefix, reason := range map[string]string{f.installation.Prefix: "is closed", f.store.Prefix: "has no Tasklist index", "task*": "not an index prefix"} {
		_, err := f.copier.CountDocuments(t.Context(), prefix)
		assert.ErrorAs(t, err, new(model.NonRetryableError))
		assert.ErrorContains(t, err, reason)
	}
}

func TestCopier_FindsSnapshotOwnerInSameDayIndex(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks+day, newFinishedTask(11, 10)).Add(tasklisttest.Snapshots+day, newTaskVariable(11, "note", "1")))
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "/_search") {
			assert.NotContains(t, request.Path, "-task-8.*_*", "searched all dated indices")
		}
		return faultproxy.Pass()
	})
	f.copyAll()
	assert.Equal(t, 1, f.countDocuments(f.store.Aliases.ForKind(projection.KindTaskVariable)))
}
