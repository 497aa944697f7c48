package importer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

func TestVerify_SinceSkipsOlderRecords(t *testing.T) {
	f := newFixture(t)
	records := newVariablesUpTo(6)
	records[4].Timestamp = records[0].Timestamp // The broker's clock went back.
	f.exportRecords(records...)
	f.importAll()
	live, err := f.direct.Search(t.Context(), elastic.Search{Indices: []string{f.Store.Aliases.Live()}, Size: 10})
	require.NoError(t, err)
	for _, hit := range live.Hits.Hits {
		_, err = f.Store.Writer.Delete(t.Context(), f.Store.Aliases.Live(), []store.Deletion{{ID: hit.ID}})
		require.NoError(t, err)
	}
	for offset, expectedCount := range map[int64]int{0: 6, 3: 3, 5: 1, 6: 0} {
		totals := f.runSource(f.NewVerifySource(), model.SourceOptions{Since: time.UnixMilli(records[0].Timestamp + offset)})
		assert.EqualValues(t, expectedCount, totals.Records, "offset %d", offset)
		assert.Len(t, totals.Differences, expectedCount, "offset %d", offset)
	}
}

func TestDismiss_LastsUntilRecordChanges(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	f.exporter.Lenient = true
	newInvalidVariable := func(scopeKey string) {
		f.exportRecords(newEvent(2, "VARIABLE", "CREATED", map[string]string{"scopeKey": scopeKey}))
	}
	rereadRecords := func() (totals model.Counts) {
		limits := make([]int64, len(record.ValueTypes))
		for i := range limits {
			limits[i] = 20
		}
		reread, err := f.ReplayBatch(ctx, partition, make([]int64, len(limits)), limits)
		require.NoError(t, err)
		require.NoError(t, processBatch(ctx, reread, &totals))
		return totals
	}
	countRejections := func() int64 {
		count, err := f.Store.Rejections.CountAll(ctx)
		require.NoError(t, err)
		listed, err := f.Store.Rejections.ListAll(ctx, "", 10)
		require.NoError(t, err)
		assert.Len(t, listed, int(count))
		return count
	}
	f.exportRecords(newVariable(1))
	newInvalidVariable("first")
	require.EqualValues(t, 1, f.importAll().Rejected)
	id := f.listRejections()[0].ID

	_, err := f.Store.Rejections.Dismiss(ctx, id)
	require.NoError(t, err)
	_, err = f.Store.Rejections.Dismiss(ctx, id)
	require.ErrorIs(t, err, store.ErrRejectionNotFound)
	assert.Empty(t, f.listRejections()[0].Record+f.listRejections()[0].Reason)
	assert.Zero(t, rereadRecords().Rejected)
	assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{Repair: true}).Differences)
	assert.Zero(t, countRejections())

	newInvalidVariable("second")
	assert.EqualValues(t, 1, rereadRecords().Rejected)
	assert.EqualValues(t, 1, countRejections())

	_, err = f.Store.Rejections.Dismiss(ctx, id)
	require.NoError(t, err)
	f.exportRecords(newVariable(2))
	assert.Len(t, f.runSource(f.NewVerifySource(), model.SourceOptions{Repair: true}).Differences, 1, "the corrected record is missing")
}

func TestDismiss_DecodableRecordIsNoDifference(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariable(1))
	f.importAll()
	// The cluster may reject the document of a record that can be decoded.
	hits, err := f.Source.FindRecords(t.Context(), record.Variable, []string{"9-10"})
	require.NoError(t, err)
	rejection := store.Rejection{Job: model.JobImport, Type: record.Variable, SourceID: hits[0].ID, Record: string(hits[0].Source)}
	require.NoError(t, f.Store.Rejections.Add(t.Context(), []store.Rejection{rejection}))
	live, err := f.direct.Search(t.Context(), elastic.Search{Indices: []string{f.Store.Aliases.Live()}, Size: 1})
	require.NoError(t, err)
	_, err = f.Store.Writer.Delete(t.Context(), f.Store.Aliases.Live(), []store.Deletion{{ID: live.Hits.Hits[0].ID}})
	require.NoError(t, err)

	_, err = f.Store.Rejections.Dismiss(t.Context(), rejection.Key())
	require.NoError(t, err)
	assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{}).Differences)
}
