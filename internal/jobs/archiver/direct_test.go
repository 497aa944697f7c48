package archiver

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// archiveDirectly runs the step that precedes the import's write of documents. ended are the source's end records.
func (f *fixture) archiveDirectly(ended []*projection.ProcessInstance, documents ...projection.Document) (*store.EncodedDocuments, int64) {
	encoded := f.encodeDocuments(documents...)
	encoded.OldestTimestamp = endTime.Add(-time.Minute)
	direct := &Direct{Archiver: f.archiver, IsEnabled: func() bool { return true }}
	count, err := direct.ArchiveInstances(f.t.Context(), store.ImportBatch{
		Partition: partition, Documents: encoded,
		FindEnded: func(_ context.Context, instanceIDs []string) ([]*projection.ProcessInstance, error) {
			return slices.DeleteFunc(slices.Clone(ended), func(instance *projection.ProcessInstance) bool { return !slices.Contains(instanceIDs, instance.ID) }), nil
		},
	})
	require.NoError(f.t, err)
	return encoded, count
}

// importBacklog is archiveDirectly, followed by the import's write and a refresh.
func (f *fixture) importBacklog(ended []*projection.ProcessInstance, documents ...projection.Document) int64 {
	encoded, count := f.archiveDirectly(ended, documents...)
	_, err := f.direct.Documents.Put(f.t.Context(), encoded)
	require.NoError(f.t, err)
	f.refreshIndices()
	return count
}

func TestArchiveInstances_SelectsDueInstancesWithoutLiveDocuments(t *testing.T) {
	f := newFixture(t)
	f.archiver.Retention = "30d"
	f.importDocuments(newVariable("stored", "a", "1", 1))
	ended := []*projection.ProcessInstance{newCompletedInstance("ahead", endTime), newCompletedInstance("recent", f.now.Add(-time.Minute))}

	count := f.importBacklog(ended,
		newCompletedInstance("complete", endTime), newVariable("complete", "a", "1", 1),
		newVariable("ahead", "a", "1", 1), newActiveInstance("recent"), newActiveInstance("active"),
		newCompletedInstance("stored", endTime), newVariable("stored", "a", "2", 2),
		newCompletedInstance("expired", endTime.AddDate(0, 0, -31)),
	)

	assert.EqualValues(t, 2, count)
	assert.Equal(t, map[string]string{
		"process-instance:complete": endDay, "variable:complete-a": endDay, "process-instance:ahead": endDay, "variable:ahead-a": endDay,
		"process-instance:recent": "live", "process-instance:active": "live", "process-instance:expired": "live",
		"process-instance:stored": "live", "variable:stored-a": "live",
	}, f.locateDocuments())
}

func TestArchiveInstances_Guarantees(t *testing.T) {
	f := newFixture(t)
	ctx, indexName := t.Context(), f.direct.Indices.DefineArchive(endTime).Name
	require.NoError(t, f.direct.Indices.Ensure(ctx, f.direct.Indices.DefineArchive(endTime)))
	requireLocation := func(t *testing.T, id, expected string) {
		t.Helper()
		f.importBacklog(nil, newCompletedInstance(id, endTime), newVariable(id, "a", "1", 1))
		locations := f.locateDocuments()
		require.Equal(t, []string{expected, expected}, []string{locations["process-instance:"+id], locations["variable:"+id+"-a"]})
	}

	t.Run("a crash before the import's write", func(t *testing.T) {
		f.archiveDirectly(nil, newCompletedInstance("crash", endTime), newVariable("crash", "a", "1", 1))
		f.importDocuments(newActiveInstance("crash"), newVariable("crash", "a", "1", 1))
		requireLocation(t, "crash", endDay)
		assert.True(t, getSingleCopy[projection.ProcessInstance](f, "process-instance:crash").IsFinished())
	})
	t.Run("locked", func(t *testing.T) {
		require.NoError(t, AcquireLock(ctx, f.direct, "backup-1", time.Minute))
		requireLocation(t, "locked", "live")
		require.NoError(t, ReleaseLock(ctx, f.direct, "backup-1"))
		requireLocation(t, "locked", "live")
	})
	t.Run("paused", func(t *testing.T) {
		job := model.SourceID{Job: model.JobArchive}
		require.NoError(t, f.direct.State.SavePause(ctx, model.PauseState{Source: job, Paused: true}))
		requireLocation(t, "paused", "live")
		require.NoError(t, f.direct.State.SavePause(ctx, model.PauseState{Source: job}))
		requireLocation(t, "resumed", endDay)
	})
	t.Run("paused during the lookup of end records", func(t *testing.T) {
		job := model.SourceID{Job: model.JobArchive}
		defer func() { require.NoError(t, f.direct.State.SavePause(ctx, model.PauseState{Source: job})) }()
		encoded := f.encodeDocuments(newCompletedInstance("pausing", endTime))
		encoded.OldestTimestamp = endTime
		direct := &Direct{Archiver: f.archiver, IsEnabled: func() bool { return true }}
		count, err := direct.ArchiveInstances(ctx, store.ImportBatch{
			Partition: partition, Documents: encoded,
			FindEnded: func(ctx context.Context, _ []string) ([]*projection.ProcessInstance, error) {
				return nil, f.direct.State.SavePause(ctx, model.PauseState{Source: job, Paused: true})
			},
		})
		require.NoError(t, err)
		assert.Zero(t, count)
	})
	t.Run("the next batch finds a task by its element", func(t *testing.T) {
		task := &projection.Task{Header: newHeader(projection.KindTask, "task", "terminated"), FlowNodeInstanceID: "element"}
		encoded, _ := f.archiveDirectly([]*projection.ProcessInstance{newCompletedInstance("terminated", endTime)}, task)
		_, err := f.direct.Documents.Put(ctx, encoded)
		require.NoError(t, err)
		tasks, err := f.direct.Documents.FindElementTasks(ctx, []string{"terminated"}, []string{"element"})
		require.NoError(t, err)
		assert.Len(t, tasks, 1)
	})
	t.Run("a read-only dated index", func(t *testing.T) {
		setBlock := func(value string) {
			body := strings.NewReader(`{"index.blocks.write":` + value + `}`)
			require.NoError(t, f.client.Do(ctx, esapi.IndicesPutSettingsRequest{Index: []string{indexName}, Body: body}, nil))
		}
		setBlock("true")
		defer setBlock("false")
		requireLocation(t, "blocked", "live")
	})
	t.Run("an erased caller", func(t *testing.T) {
		require.NoError(t, f.direct.Erasures.AddTombstones(ctx, []store.InstanceSummary{{ID: "erased"}}))
		called := newCompletedInstance("called", endTime)
		called.ParentProcessInstanceID = "erased"
		f.importBacklog([]*projection.ProcessInstance{called}, newVariable("called", "a", "1", 1))
		requireLocation(t, "erased", "")
		assert.NotContains(t, f.locateDocuments(), "process-instance:called")
		assert.NotContains(t, f.locateDocuments(), "variable:called-a")
	})
	t.Run("a pending operation", func(t *testing.T) {
		requireLocation(t, "busy", endDay)
		f.writeToLive(&projection.Operation{Header: newHeader(projection.KindOperation, "pending", "busy"), State: projection.StatePending})
		f.mustArchive()
		assert.Equal(t, "live", f.locateDocuments()["operation:pending"])
	})
}

func TestDeleteExpiredIndices_IgnoresCursorResetAfterTheImport(t *testing.T) {
	f := newFixture(t)
	instance := newCompletedInstance("1", endTime)
	instance.EndPosition = 100
	f.importBacklog([]*projection.ProcessInstance{instance}, newVariable("1", "a", "1", 1))
	applyRetention := func(importedThrough int64) []string {
		require.NoError(t, f.direct.Cursors.Update(t.Context(), partition, func(cursors []zeebe.Cursor) { cursors[0].ImportedThrough = importedThrough }))
		result, err := f.archiver.DeleteExpiredIndices(t.Context())
		require.NoError(t, err)
		return result.ExpiredIndices
	}
	assert.Empty(t, applyRetention(100))
	f.archiver.Retention, f.now = "30d", endTime.AddDate(0, 0, 40)
	assert.Len(t, applyRetention(0), 1)
}

func TestDeleteExpiredIndices_WaitsForTheImportOfDirectlyArchivedInstances(t *testing.T) {
	f := newFixture(t)
	instance := newCompletedInstance("1", endTime)
	instance.EndPosition = 100
	f.importBacklog([]*projection.ProcessInstance{instance}, newVariable("1", "a", "1", 1))
	f.archiver.Retention, f.now = "30d", endTime.AddDate(0, 0, 40)

	for position, expectedCount := range []int{0, 1} {
		require.NoError(t, f.direct.Cursors.Update(t.Context(), partition, func(cursors []zeebe.Cursor) { cursors[0].ImportedThrough = int64(99 + position) }))
		result, err := f.archiver.DeleteExpiredIndices(t.Context())
		require.NoError(t, err)
		assert.Len(t, result.ExpiredIndices, expectedCount)
	}
}
