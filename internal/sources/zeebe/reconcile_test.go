package zeebe_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func newOffset(n int64) zeebe.Offset { return zeebe.Offset{Position: 10 * n, Sequence: toSequence(n)} }

func TestReadBatch_LateRecordRereadsOnlyItsSpan(t *testing.T) {
	f := newFixture(t)
	const recordCount, late = 12_000, 11_900
	f.exportRecords(t, slices.Concat(newVariableRecords(1, late-1), newVariableRecords(late+1, recordCount))...)
	reader := newReader(f.newSource(500), partition)
	reader.readUntilCaughtUp(t, true)
	assert.Less(t, len(reader.getCursor(record.Variable).Indices[0].Spans), 8)

	f.now = f.now.Add(365 * 24 * time.Hour)
	f.exportRecords(t, newVariableRecord(late))
	imported, err := reader.source.FindImportedPositions(t.Context(), reader.progress.Cursors)
	require.NoError(t, err)
	assert.Less(t, slices.Max(imported), int64(10*late))
	positions := reader.readUntilCaughtUp(t, true).listPositions(t)
	assert.Contains(t, positions, int64(10*late))
	assert.LessOrEqual(t, len(positions), 2000)
	assert.EqualValues(t, 10*recordCount, reader.getCursor(record.Variable).CompleteThrough())
}

func TestGaps_ShrinkThenExpire(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, slices.Concat(newVariableRecords(3, 4), newVariableRecords(6, 7), newVariableRecords(50, 51))...)
	reader := newReader(f.newSource(7), partition)
	assert.Equal(t, []int64{30, 40, 60, 70, 500, 510}, reader.readUntilCaughtUp(t, true).listPositions(t))
	found := f.now.UnixMilli()
	assert.Equal(t, []zeebe.Gap{
		{After: newOffset(4), Before: newOffset(6), Missing: 1, FoundAt: found},
		{After: newOffset(7), Before: newOffset(50), Missing: 42, FoundAt: found},
	}, reader.getCursor(record.Variable).Gaps)

	f.now = f.now.Add(time.Minute)
	f.exportRecords(t, newVariableRecord(5), newVariableRecord(8), newVariableRecord(20))
	assert.Subset(t, reader.readUntilCaughtUp(t, true).listPositions(t), []int64{50, 80, 200})
	cursor := reader.getCursor(record.Variable)
	require.Equal(t, []zeebe.Gap{
		{After: newOffset(8), Before: newOffset(20), Missing: 11, FoundAt: found},
		{After: newOffset(20), Before: newOffset(50), Missing: 29, FoundAt: found},
	}, cursor.Gaps)
	assert.Equal(t, newOffset(51), cursor.Offset)
	assert.False(t, cursor.Gaps[0].IsLost(f.now))
	assert.True(t, cursor.Gaps[0].IsLost(time.UnixMilli(found).Add(zeebe.LateRecordTimeout)))
}

func TestGaps_ClearedAfterIndexWasHiddenDuringScan(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, newVariableRecords(1, 20)...)
	reader := newReader(f.newSource(0), partition)
	reader.readUntilCaughtUp(t, true)
	// The scan of a hidden index finds this gap, although every record has been read.
	staleGap := zeebe.Gap{After: newOffset(4), Before: newOffset(10), Missing: 5, FoundAt: f.now.UnixMilli()}
	reader.progress.Cursors[slices.Index(record.ValueTypes, record.Variable)].Gaps = []zeebe.Gap{staleGap}

	reader.readUntilCaughtUp(t, true)
	assert.Empty(t, reader.getCursor(record.Variable).Gaps)
	assert.Empty(t, reader.readUntilCaughtUp(t, true).pages)
}

func TestGaps_CompactionKeepsTotal(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, slices.DeleteFunc(newVariableRecords(1, 301), func(record zeebesim.Record) bool { return record.Key%2 == 0 })...)
	reader := newReader(f.newSource(0), partition)
	reader.readUntilCaughtUp(t, true)
	gaps := reader.getCursor(record.Variable).Gaps
	var missing int64
	for _, gap := range gaps {
		missing += gap.Missing
	}
	assert.Len(t, gaps, 100)
	assert.EqualValues(t, 150, missing)
}

func TestGaps_IgnoreRepeatedAndRestartedSequences(t *testing.T) {
	f := newFixture(t)
	var expected []int64
	for i, counter := range []int64{1, 2, 3, 3, 4, 5, 1, 2, 3, 4, 5, 6, 7, 1, 2} {
		record := newVariableRecord(int64(i + 1))
		record.Sequence = toSequence(counter)
		require.NoError(t, f.exporter.Export(t.Context(), []zeebesim.Record{record}))
		expected = append(expected, record.Position)
	}
	duplicate := newVariableRecord(2)
	duplicate.IndexVersion = "8.8.0"
	f.exportRecords(t, duplicate)
	for _, size := range []int{1, 3, 0} {
		reader := newReader(f.newSource(size), partition)
		assert.Equal(t, expected, reader.readUntilCaughtUp(t, true).listPositions(t), "batch size %d", size)
		assert.Empty(t, reader.getCursor(record.Variable).Gaps, "batch size %d", size)
	}
}

func TestWaitForRecords_WakesOnlyAffectedPartition(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, newVariableRecord(1))
	client, proxy := testutil.NewProxiedClient(t)
	f.client = client
	reader := newReader(f.newSource(0), partition)
	reader.readUntilCaughtUp(t, true)
	var requestCount atomic.Int64
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		requestCount.Add(1)
		return faultproxy.Pass()
	})
	startTime := time.Now()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// These are more partitions than one query has clauses for.
	const idleCount = 600
	idleErrors := make(chan error, idleCount)
	for i := range idleCount {
		go func() {
			_, err := reader.source.WaitForRecords(ctx, zeebe.NewProgress(partition+1+i, nil), time.Hour)
			idleErrors <- err
		}()
	}
	hasChanged, err := reader.source.WaitForRecords(ctx, reader.progress, time.Second)
	require.NoError(t, err)
	assert.False(t, hasChanged)
	assert.Less(t, float64(requestCount.Load())/time.Since(startTime).Seconds(), 50.0, "requests per second while idle")

	f.exportRecords(t, newVariableRecord(2))
	hasChanged, err = reader.source.WaitForRecords(ctx, reader.progress, time.Minute)
	require.NoError(t, err)
	assert.True(t, hasChanged)
	cancel()
	for range idleCount {
		require.ErrorIs(t, <-idleErrors, context.Canceled)
	}
}

func TestFindPartitions_ExcludesKnown(t *testing.T) {
	f := newFixture(t)
	source := f.newSource(0)
	partitions, err := source.FindPartitions(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, partitions)
	assert.Empty(t, newReader(source, 1).readUntilCaughtUp(t, true).pages)

	records := newVariableRecords(1, 14)
	for i := range records {
		records[i].PartitionID = i + 1
	}
	f.exportRecords(t, records...)
	partitions, err = f.newSource(0).FindPartitions(t.Context(), []int{9, 2, 3, 11})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 4, 5, 6, 7, 8, 10, 12, 13, 14}, partitions)
}
