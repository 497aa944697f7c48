package archiver

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

func (f *fixture) applyRetention() model.RetentionResult {
	result, err := f.archiver.DeleteExpiredIndices(f.t.Context())
	require.NoError(f.t, err)
	return result
}

func TestRetention_DeletesOnlyOwnedExpiredIndices(t *testing.T) {
	f := newFixture(t)
	indexName := func(day string) string { return f.direct.Prefix + "-instances-v1_" + day }
	foreign := indexName("2020-01-01")
	require.NoError(t, f.client.Do(t.Context(), esapi.IndicesCreateRequest{Index: foreign}, nil))
	require.NoError(t, f.client.Do(t.Context(), esapi.IndicesPutAliasRequest{Index: []string{foreign}, Name: f.direct.Aliases.Archive()}, nil))
	f.archiver.Rollover = "1M"
	f.importDocuments(newCompletedInstance("1", parseTime("2024-02-28T10:00:00Z")))
	f.mustArchive()
	f.archiver.Rollover = "1d"
	f.importDocuments(newCompletedInstance("2", parseTime("2024-02-27T01:00:00Z")))
	f.now = parseTime("2030-01-01T00:00:00Z")
	assert.Zero(t, f.applyRetention(), "retention is disabled by default")

	f.archiver.Retention, f.now = "1M", parseTime("2024-03-28T00:00:00Z")
	plan, err := f.archiver.PlanRun(t.Context(), []int{partition})
	require.NoError(t, err)
	assert.Equal(t, []string{indexName("2024-02-27")}, plan.ExpiredIndices, "a dry run lists an index that the run would create and delete")
	f.mustArchive()
	f.now = f.now.AddDate(0, 0, -1).Add(23 * time.Hour)
	assert.Zero(t, f.applyRetention(), "the age counts from the end of the period")
	f.now = f.now.Add(time.Hour)
	assert.Equal(t, []string{indexName("2024-02-27")}, f.applyRetention().ExpiredIndices, "the monthly index contains a more recent instance")
	f.now = parseTime("2024-03-28T10:00:00Z")
	assert.Equal(t, []string{indexName("2024-02-01")}, f.applyRetention().ExpiredIndices)

	remaining, err := f.direct.Indices.List(t.Context(), indexName("*"))
	require.NoError(t, err)
	assert.Equal(t, []string{foreign}, slices.Collect(maps.Keys(remaining)))
}

func TestRetention_VerifyIgnoresExpiredInstances(t *testing.T) {
	s := newFixture(t).newImportFixture()
	s.exportRecords(slices.Concat(s.broker.StartInstances(5), s.broker.AdvanceInstances(30), s.broker.StartInstances(3)))
	s.drainPartitions(s.importer.NewImportSource())
	s.archiver.Retention, s.now = "1d", endTime.AddDate(0, 0, 3)
	require.Positive(t, s.mustArchive().Archived)
	assert.Empty(t, s.drainPartitions(s.importer.NewVerifySource()).Differences)
	require.Len(t, s.applyRetention().ExpiredIndices, 1)
	assert.Empty(t, s.drainPartitions(s.importer.NewVerifySource()).Differences)

	lost := s.searchDocuments(isInstance)[0].ID
	_, err := s.direct.Writer.Delete(t.Context(), s.direct.Aliases.Live(), []store.Deletion{{ID: lost}})
	require.NoError(t, err)
	differences := s.drainPartitions(s.importer.NewVerifySource()).Differences
	require.Len(t, differences, 1)
	assert.Equal(t, lost, differences[0].Kind+":"+differences[0].ID)
}

func TestAcquireLock_WaitsForCurrentMoveAndBlocksNext(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", endTime), newVariable("1", "v", "1", 1))
	lockResult := make(chan error, 1)
	f.beforeFirstDelete(func() {
		go func() { lockResult <- AcquireLock(t.Context(), f.direct, "backup", time.Hour) }()
		assert.Eventually(t, func() bool {
			lockOwners, _ := ListLocks(t.Context(), f.direct)
			return len(lockOwners) > 0
		}, time.Minute, 20*time.Millisecond)
		time.Sleep(3 * store.LeasePollInterval)
		assert.Empty(t, lockResult)
	})
	f.mustArchive()
	require.NoError(t, <-lockResult)
	assert.Equal(t, expectBothIn(endDay), f.locateDocuments())

	f.importDocuments(newCompletedInstance("2", endTime))
	f.archiver.Retention, f.now = "1d", endTime.AddDate(1, 0, 0)
	assert.Zero(t, f.mustArchive())
	assert.Equal(t, model.RetentionResult{LockOwners: []string{"backup"}}, f.applyRetention())

	require.NoError(t, ReleaseLock(t.Context(), f.direct, "backup"))
	fetched, err := f.archiver.Fetch(t.Context(), newRequest(partition, ""))
	require.NoError(t, err)
	require.NoError(t, AcquireLock(t.Context(), f.direct, "backup", time.Hour))
	counts, err := processBatch(t.Context(), fetched)
	require.NoError(t, err)
	assert.Zero(t, counts.Archived, "the lock blocks a batch that was fetched before it")
	assert.Len(t, f.searchDocuments(elastic.IDs("process-instance:2")), 1, "nothing is copied")

	require.NoError(t, AcquireLock(t.Context(), f.direct, "backup", time.Nanosecond))
	assert.EqualValues(t, 1, f.mustArchive().Archived, "the lock expires")
	assert.Len(t, f.applyRetention().ExpiredIndices, 1)
}

func TestRetention_DeletesExpiredOperationsWithoutInstance(t *testing.T) {
	f := newFixture(t)
	newStart := func(id, instanceID string, end time.Time) *projection.Operation {
		return &projection.Operation{
			Header: newHeader(projection.KindOperation, id, instanceID), Type: projection.OperationStartInstance,
			State: projection.StateFailed, EndDate: new(projection.Instant(end.UnixMilli())),
		}
	}
	f.now = endTime.AddDate(0, 0, 2)
	pending := newStart("pending", "", endTime)
	pending.State, pending.EndDate = projection.StatePending, nil
	f.importDocuments(newStart("expired", "", endTime), newStart("recent", "", f.now), newStart("applied", "1", endTime), pending)
	f.refreshIndices()
	f.applyRetention()
	require.Len(t, f.locateDocuments(), 4, "retention is disabled by default")
	f.archiver.Retention = "1d"
	f.applyRetention()
	assert.Equal(t, map[string]string{"operation:recent": "live", "operation:applied": "live", "operation:pending": "live"}, f.locateDocuments())
}

func TestWaitForCurrentWork_WaitsForTheLease(t *testing.T) {
	f := newFixture(t)
	result := make(chan error, 1)
	require.NoError(t, runUnlessLocked(t.Context(), f.direct, func(time.Time) error {
		ctx, cancel := context.WithTimeout(t.Context(), 3*store.LeasePollInterval)
		defer cancel()
		assert.ErrorIs(t, WaitForCurrentWork(ctx, f.direct), context.DeadlineExceeded)
		go func() { result <- WaitForCurrentWork(t.Context(), f.direct) }()
		return nil
	}))
	require.NoError(t, <-result)
}
