package tasklistcopy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/model"
)

func TestCursors_ImportResumesFromOldSchema(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 1, Partitions: []int{1, 5}, Version: "8.1.0"})
	expired, unsaved := broker.StartInstances(16), broker.AdvanceInstances(10)
	f.writeTasklist(tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.OldPositions, expired))

	result := f.copyAll()
	assert.Empty(t, f.diffCopiedFields(broker))
	assert.Zero(t, result.CursorsKept)
	copied := f.loadCursor(5, record.Job)
	assert.Positive(t, copied.Position)
	assert.Zero(t, copied.Sequence)
	assert.Zero(t, copied.ImportedThrough)
	assert.Zero(t, f.copyAll().Changed, "a repeated copy changes nothing")

	// Tasklist has no cursor for the value types that the upgrade adds.
	old := broker.AdvanceInstances(4)
	require.NoError(t, broker.Upgrade("8.7.0"))
	f.exportRecords(slices.Concat(unsaved, old, broker.StartInstances(12), broker.FinishInstances()))
	f.importAll(1, 5)
	assert.Empty(t, f.diffCopiedFields(broker))
	assert.Greater(t, f.loadCursor(5, record.Job).Sequence, int64(5<<keyBits))
	assert.Empty(t, f.loadCursor(5, record.Job).Gaps)
}

func TestCursors_SecondCopyAdvancesAllButProcessCursor(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 2, Partitions: []int{1, 5}, Tenants: []string{"north", "south"}})
	records := broker.StartInstances(16)
	f.writeTasklist(tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, records))
	f.copyAll()
	first := f.loadCursor(5, record.ProcessInstance)

	records = append(records, broker.FinishInstances()...)
	data := tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, records)
	f.writeTasklist(data)
	assert.Equal(t, 1, f.copyAll().CursorsKept, "the process cursor")
	second, tasklistCursor := f.loadCursor(5, record.ProcessInstance), data[tasklisttest.Positions]["5-process-instance"]
	assert.Greater(t, second.Position, first.Position)
	assert.Equal(t, zeebe.Offset{Position: tasklistCursor["position"].(int64), Sequence: tasklistCursor["sequence"].(int64)}, second.Offset)

	f.exportRecords(records)
	f.importAll(1, 5)
	assert.Empty(t, f.diffCopiedFields(broker))
	assert.Equal(t, second.Offset, f.loadCursor(5, record.ProcessInstance).Offset, "no record follows the copied cursor")
}

func TestCopier_VerifyReportsOnlyRealDifferences(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 6, Partitions: []int{1, 5}})
	records := slices.Concat(broker.RunInstances(6), broker.StartInstances(10), broker.AdvanceInstances(4))
	f.exportRecords(records)
	f.writeTasklist(tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, records).Archive())
	findDifferences := func() (found []model.Difference) {
		for _, partition := range []int{1, 5} {
			request := batch.Request{
				FetchInput: model.FetchInput{Source: model.SourceID{Partition: partition}},
				WithSlot:   runImmediately,
			}
			for caughtUp := false; !caughtUp; {
				next, err := (&importer.Importer{Source: f.source, Store: f.store}).NewVerifySource().Fetch(t.Context(), request)
				require.NoError(t, err)
				_, err = next.Transform(t.Context())
				require.NoError(t, err)
				counts, err := next.Write(t.Context())
				require.NoError(t, err)
				found, caughtUp, request.Checkpoint = append(found, counts.Differences...), next.Metadata().CaughtUp, next.Metadata().Checkpoint
			}
		}
		return found
	}
	f.copyAll()
	assert.Empty(t, f.diffDocuments(broker))
	assert.Empty(t, findDifferences())
	assert.Zero(t, f.copyAll().Changed, "a repeated copy changes nothing")

	var deletedID string
	for deletedID = range reference.BuildExpected(broker).ProcessInstances {
	}
	_, err := f.store.Writer.Delete(t.Context(), f.store.Aliases.Live(), []store.Deletion{{ID: projection.StoredID(projection.KindProcessInstance, deletedID)}})
	require.NoError(t, err)
	assert.Equal(t, []model.Difference{{Kind: string(projection.KindProcessInstance), ID: deletedID, Missing: true}}, findDifferences())
}

func TestCursors_ImportedPartitionKeepsCursorsAndData(t *testing.T) {
	f := newFixture(t)
	broker := newBroker(t, zeebesim.Options{Seed: 3, Partitions: []int{1}})
	start := broker.StartInstances(16)
	behind := tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, start)
	f.exportRecords(slices.Concat(start, broker.AdvanceInstances(12)))
	f.importAll(1)
	imported := f.loadCursor(1, record.Job)

	f.writeTasklist(behind)
	result := f.copyAll()
	assert.Zero(t, result.CursorsSaved)
	assert.Empty(t, f.diffDocuments(broker), "after a copy from a Tasklist that is behind")

	remaining := slices.Concat(broker.StartInstances(4), broker.AdvanceInstances(12))
	f.writeTasklist(tasklisttest.BuildData(reference.BuildExpected(broker)).WithCursors(tasklisttest.Positions, remaining))
	assert.Zero(t, f.copyAll().CursorsSaved)
	assert.Equal(t, imported, f.loadCursor(1, record.Job))
	f.exportRecords(remaining)
	f.importAll(1)
	assert.Empty(t, f.diffDocuments(broker), "after a copy from a Tasklist that is ahead")

	var replayedCount int64
	require.NoError(t, f.copier.Begin(t.Context(), f.installation.Prefix))
	request := batch.Request{WithSlot: runImmediately}
	for request.Previous == nil || request.Previous.(*copyBatch).end.Stage <= stageReplayRecords {
		var err error
		request.Previous, err = f.copier.Fetch(t.Context(), request)
		require.NoError(t, err)
		if records := request.Previous.(*copyBatch).records; records != nil {
			replayedCount += records.Metadata().Records
		}
	}
	assert.Zero(t, replayedCount, "the previous copy and the import have read every record")
}

func TestCursors_ReadFirstSavedLastAndMonotonic(t *testing.T) {
	f := newFixture(t)
	f.writeTasklist(tasklisttest.Data{}.
		Add(tasklisttest.OldPositions, newCursor(record.Job, 50)).Add(tasklisttest.Positions, newCursor(record.Job, 100)).
		Add(tasklisttest.OldPositions, newCursor(record.Variable, 70)).Add(tasklisttest.Positions, newCursor("deployment", 10)))
	require.NoError(t, f.copier.Begin(t.Context(), f.installation.Prefix))
	_, err := f.copier.Finish(t.Context())
	require.ErrorContains(t, err, "is incomplete")
	assert.Zero(t, f.loadCursor(5, record.Job).Position)

	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 200)))
	assert.Equal(t, 2, f.finishCopy().CursorsSaved)
	assert.EqualValues(t, 100, f.loadCursor(5, record.Job).Position)
	assert.EqualValues(t, 70, f.loadCursor(5, record.Variable).Position)

	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Positions, newCursor(record.Job, 60)))
	assert.Equal(t, 1, f.copyAll().CursorsKept)
	assert.EqualValues(t, 100, f.loadCursor(5, record.Job).Position)
}
