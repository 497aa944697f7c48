package archiver

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

var (
	previousDay = endTime.AddDate(0, 0, -1)
	caller      = access.LocalPrincipal()
)

func (f *fixture) sendRequest(request esapi.Request) {
	f.t.Helper()
	require.NoError(f.t, f.client.Do(f.t.Context(), request, nil))
}

func (f *fixture) setWriteBlock(index string, isBlocked bool) {
	f.sendRequest(esapi.IndicesPutSettingsRequest{Index: []string{index}, Body: elastic.EncodeBody(map[string]bool{"index.blocks.write": isBlocked})})
}

// newFinishedDocuments returns a completed instance and its completed task, which both have the given id.
func newFinishedDocuments(id string, end time.Time) []projection.Document {
	task := &projection.Task{Header: newHeader(projection.KindTask, id, id)}
	task.State, task.FieldVersions.Lifecycle.Position = projection.StateCompleted, 2
	return []projection.Document{newCompletedInstance(id, end), task}
}

func (f *fixture) newReader() *query.Reader { return query.NewReader(f.direct, projection.Projector{}) }

func (f *fixture) countTasks(state projection.State) (int64, error) {
	counts, err := f.newReader().CountTasks(f.t.Context(), caller, query.Filter{State: state})
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

func (f *fixture) assertCompletedCount(expected int) {
	f.t.Helper()
	count, err := f.countTasks(projection.StateCompleted)
	require.NoError(f.t, err)
	assert.EqualValues(f.t, expected, count)
}

// putReplayed writes documents like an import whose oldest record has the time oldest.
func (f *fixture) putReplayed(oldest time.Time, documents ...projection.Document) error {
	var set projection.DocumentSet
	for _, document := range documents {
		set.Add(document, true)
	}
	encoded, err := store.EncodeDocuments(&set)
	require.NoError(f.t, err)
	encoded.OldestTimestamp = oldest
	_, err = f.direct.Documents.Put(f.t.Context(), encoded)
	return err
}

func TestClosedArchive_FailsOnlyRequestsThatNeedIt(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.importDocuments(append(newFinishedDocuments("1", previousDay), newFinishedDocuments("2", endTime)...)...)
	f.mustArchive()
	closed := store.MissingIndex{Name: f.direct.Indices.DefineArchive(previousDay).Name, Role: store.RoleArchive, Condition: store.ConditionClosed}
	f.sendRequest(esapi.IndicesCloseRequest{Index: []string{closed.Name}})

	_, err := f.countTasks(projection.StateCompleted)
	assert.ErrorIs(t, err, closed)
	_, err = f.newReader().GetTask(ctx, caller, "1")
	assert.ErrorIs(t, err, closed)
	assert.ErrorIs(t, f.putReplayed(previousDay, newActiveInstance("1")), closed, "a replay must not reopen the instance")

	_, err = f.countTasks(projection.StateCreated)
	assert.NoError(t, err)
	task, err := f.newReader().GetTask(ctx, caller, "2")
	require.NoError(t, err)
	_, err = f.newReader().ListVariables(ctx, task)
	assert.NoError(t, err)
	assert.NoError(t, f.putReplayed(previousDay, newActiveInstance("2")))
	assert.NoError(t, f.putReplayed(endTime, newFinishedDocuments("3", endTime)...))
	assert.EqualValues(t, 1, f.mustArchive().Archived)

	_, err = f.direct.AcknowledgeMissingData(ctx)
	require.NoError(t, err)
	f.assertCompletedCount(2)
	f.sendRequest(esapi.IndicesOpenRequest{Index: []string{closed.Name}})
	f.assertCompletedCount(3)
	f.applyRetention()
	f.sendRequest(esapi.IndicesCloseRequest{Index: []string{closed.Name}})
	_, err = f.countTasks(projection.StateCompleted)
	assert.ErrorIs(t, err, closed, "the acknowledgement ended when the index was opened")
}

func TestDeletedIndex_IsNotRecreatedByArchiving(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newFinishedDocuments("1", previousDay)...)
	f.mustArchive()
	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{f.direct.Indices.DefineArchive(previousDay).Name}})
	f.importDocuments(append(newFinishedDocuments("2", previousDay), newFinishedDocuments("3", endTime)...)...)
	f.mustArchive()
	assert.Equal(t, map[string]string{"process-instance:2": "live", "task:2": "live", "process-instance:3": endDay, "task:3": endDay}, f.locateDocuments())
	f.assertCompletedCount(2)
	_, err := f.direct.AcknowledgeMissingData(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1, f.mustArchive().Archived)

	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{f.direct.Prefix + "-instances-v1"}})
	for _, state := range []projection.State{projection.StateCreated, projection.StateCompleted} {
		_, err = f.countTasks(state)
		assert.True(t, store.IsDataMissing(err), "%s: %v", state, err)
	}
	_, err = f.newReader().GetTask(t.Context(), caller, "3")
	assert.True(t, store.IsDataMissing(err), err)
}

func TestWriteBlock_CountsTasksOnceAndAllowsReplay(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(append(newFinishedDocuments("1", endTime), newFinishedDocuments("2", f.now)...)...)
	live := f.direct.Aliases.Live()
	f.beforeFirstDelete(func() { f.setWriteBlock(live, true) })
	_, err := f.tryArchive()
	require.ErrorContains(t, err, "cluster_block_exception")
	require.Len(t, f.searchDocuments(elastic.IDs("task:1")), 2)
	f.assertCompletedCount(2)
	f.setWriteBlock(live, false)
	f.mustArchive()
	f.assertCompletedCount(2)

	f.setWriteBlock(f.direct.Aliases.Archive(), true)
	assert.NoError(t, f.putReplayed(endTime, newActiveInstance("1")))
}

func TestBacklog_RequestCountIsSmallFor2000Partitions(t *testing.T) {
	const partitionCount = 2000
	f, ctx := newFixture(t), t.Context()
	var partitions []int
	var cursors []store.Write
	var instances []projection.Document
	for id := 1; id <= partitionCount; id++ {
		instance := newCompletedInstance(strconv.Itoa(id), endTime.Add(-time.Duration(id)*time.Second))
		instance.PartitionID, instance.EndPosition = id, 10
		partitions, instances = append(partitions, id), append(instances, instance)
		source := fmt.Appendf(nil, `{"partitionId":%d,"importedThrough":%d}`, id, 10-id%2)
		cursors = append(cursors, store.Write{Alias: f.direct.Aliases.Positions(), ID: strconv.Itoa(id), Source: source})
	}
	_, err := f.direct.Writer.Write(ctx, cursors, nil)
	require.NoError(t, err)
	var requestCount atomic.Int64
	f.proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		requestCount.Add(1)
		return faultproxy.Pass()
	})
	backlog, err := f.archiver.GetBacklog(ctx, partitions...)
	require.NoError(t, err)
	assert.Zero(t, backlog)
	assert.LessOrEqual(t, requestCount.Swap(0), int64(3))

	f.importDocuments(instances...)
	f.refreshIndices()
	backlog, err = f.archiver.GetBacklog(ctx, partitions...)
	require.NoError(t, err)
	assert.Equal(t, Backlog{InstanceCount: partitionCount / 2, Age: 2*time.Hour + partitionCount*time.Second}, backlog)
	assert.LessOrEqual(t, requestCount.Load(), int64(13))
	f.now = endTime.Add(time.Hour - (partitionCount-1)*time.Second)
	for _, expected := range [][]int{{1, 2, 3, 4, 5, 6, 7, 8, 1999, 2000}, {9, 10, 11, 12, 13, 14, 15, 16, 1999, 2000}} {
		selected, err := f.archiver.SelectPartitions(ctx, partitions)
		require.NoError(t, err)
		assert.Equal(t, expected, selected)
	}
	f.now = endTime.Add(time.Hour)
	plan, err := f.archiver.PlanRun(ctx, partitions)
	require.NoError(t, err)
	require.Len(t, plan.Planned, 1)
	assert.EqualValues(t, partitionCount/2, plan.Planned[0].Instances)
}
