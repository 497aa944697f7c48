package archiver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

const endDay = "2024-03-28"

func expectBothIn(location string) map[string]string {
	return map[string]string{"process-instance:1": location, "variable:1-v": location}
}

func TestMove_FailedCopyDeletesNothing(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", endTime), newVariable("1", "v", "1", 1))
	datedIndex := f.direct.Indices.DefineArchive(endTime).Name

	f.sendRequest(esapi.IndicesCreateRequest{Index: datedIndex})
	_, err := f.tryArchive()
	_, isNonRetryable := errors.AsType[model.NonRetryableError](err)
	assert.True(t, isNonRetryable)
	assert.ErrorContains(t, err, datedIndex+" exists and Tidemark did not create it")
	assert.Equal(t, expectBothIn("live"), f.locateDocuments())
	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{datedIndex}})

	require.NoError(t, f.direct.Indices.Ensure(t.Context(), f.direct.Indices.DefineArchive(endTime)))
	f.setWriteBlock(datedIndex, true)
	_, err = f.tryArchive()
	assert.ErrorContains(t, err, "cluster_block_exception")
	f.setWriteBlock(datedIndex, false)
	assert.Equal(t, expectBothIn("live"), f.locateDocuments())

	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if !isBulkRequest(r, elastic.Create) {
			return faultproxy.Pass()
		}
		return faultproxy.Respond(http.StatusOK,
			`{"items":[{"create":{"status":400,"error":{"type":"mapper_parsing_exception","reason":"secret"}}},{"create":{"status":201}}]}`)
	})
	_, err = f.tryArchive()
	require.ErrorContains(t, err, "rejected document process-instance:1")
	assert.NotContains(t, err.Error(), "secret")
	assert.Equal(t, expectBothIn("live"), f.locateDocuments())

	f.proxy.SetHook(nil)
	assert.Equal(t, model.Counts{Batches: 1, Documents: 2, Written: 2, Archived: 1}, f.mustArchive())
	assert.Equal(t, expectBothIn(endDay), f.locateDocuments())
}

func TestMove_ArchivesConcurrentAndLateWritesOnce(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", endTime), newVariable("1", "v", "old", 1))
	started := newActiveInstance("1")
	started.StartDate, started.FieldVersions.Creation.Position = new(projection.Instant(7)), 1
	f.beforeFirstDelete(func() {
		assert.ElementsMatch(t, []string{"live", endDay}, strings.Fields(f.locateDocuments()["variable:1-v"]), "the copy is searchable before the deletion")
		f.writeToLive(newVariable("1", "v", "new", 2), started)
	})
	f.mustArchive()
	assert.Equal(t, expectBothIn(endDay), f.locateDocuments())
	assert.Equal(t, "new", getSingleCopy[projection.Variable](f, "variable:1-v").Value)
	assert.Equal(t, started.StartDate, getSingleCopy[projection.ProcessInstance](f, "process-instance:1").StartDate)

	// Write replayed and late records, some concurrently with the move, after changing the rollover interval.
	f.archiver.Rollover = "1M"
	f.importDocuments(newVariable("1", "late", "1", 3), newCompletedInstance("2", endTime), newCompletedInstance("3", endTime))
	f.writeToLive(newActiveInstance("1"), newVariable("1", "v", "old", 1), newVariable("1", "raced", "1", 3))
	f.beforeFirstDelete(func() { f.writeToLive(newVariable("2", "concurrent", "1", 1)) })
	assert.EqualValues(t, 4, f.mustArchive().LateDocumentCount)
	f.archiver.Rollover = "1w"
	f.writeToLive(newCompletedInstance("3", endTime))
	f.mustArchive()
	assert.Equal(t, map[string]string{
		"process-instance:1": endDay, "variable:1-v": endDay, "variable:1-late": endDay, "variable:1-raced": endDay,
		"process-instance:2": "2024-03-01", "variable:2-concurrent": "2024-03-01", "process-instance:3": "2024-03-01",
	}, f.locateDocuments())
	assert.Equal(t, "new", getSingleCopy[projection.Variable](f, "variable:1-v").Value)
	assert.Equal(t, projection.StateCompleted, getSingleCopy[projection.ProcessInstance](f, "process-instance:1").State)
}

func TestMove_RecoversFromCrashAfterAnyWrite(t *testing.T) {
	f := newFixture(t)
	for crashAfter := int64(1); ; crashAfter++ {
		id := strconv.FormatInt(crashAfter, 10)
		instance, child := "process-instance:"+id, "variable:"+id+"-v"
		f.importDocuments(newCompletedInstance(id, endTime), newVariable(id, "v", "1", 1))
		var writeCount atomic.Int64
		f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
			if writeCount.Load() == crashAfter {
				return faultproxy.DropRequest()
			}
			if strings.HasSuffix(r.Path, "_bulk") || strings.HasSuffix(r.Path, "_refresh") {
				return faultproxy.Action{DropResponse: writeCount.Add(1) == crashAfter}
			}
			return faultproxy.Pass()
		})
		_, err := f.tryArchive()
		f.proxy.SetHook(nil)
		require.NoError(t, f.client.Refresh(t.Context(), f.direct.Aliases.Live()))
		locations := f.locateDocuments()
		assert.NotEmpty(t, locations[instance], "after write %d", crashAfter)
		assert.NotEmpty(t, locations[child], "after write %d", crashAfter)
		if strings.Contains(locations[child], "live") {
			assert.Contains(t, locations[instance], "live", "children are deleted before their instance")
		}
		f.mustArchive()
		locations = f.locateDocuments()
		assert.Equal(t, []string{endDay, endDay}, []string{locations[instance], locations[child]}, "after write %d", crashAfter)
		if err == nil {
			require.Greater(t, crashAfter, int64(6))
			return
		}
	}
}

func TestMove_InterruptedCopyKeepsItsIndexAfterRolloverChange(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", endTime), newVariable("1", "v", "1", 1))
	f.proxy.SetHook(faultproxy.ApplyToFirst(1, endDay+"/_refresh", faultproxy.DropRequest()))
	_, err := f.tryArchive()
	require.Error(t, err)
	f.archiver.Rollover = "1M"
	assert.EqualValues(t, 1, f.mustArchive().Archived)
	f.refreshIndices()
	assert.Equal(t, map[string]string{"process-instance:1": endDay, "variable:1-v": endDay}, f.locateDocuments())
}

func TestMove_CancellationCompletesCurrentPage(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(append(generateDocuments(2*store.InitialPreviewPageSize, func(name string) projection.Document {
		return newVariable("1", name, strings.Repeat("x", store.MaxArchivePageBytes/2/store.InitialPreviewPageSize), 1)
	}), newCompletedInstance("1", endTime))...)
	ctx, cancel := context.WithCancel(t.Context())
	f.beforeFirstDelete(cancel)
	_, err := drainSource(ctx, f.archiver, partition)
	require.ErrorIs(t, err, context.Canceled)
	// A slow cluster applies the deletion after the grace period.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		f.refreshIndices()
		assert.EqualValues(t, store.InitialPreviewPageSize+1, f.countDocuments(f.direct.Aliases.Live()), "the copied page is deleted, and no other page is started")
	}, time.Minute, 50*time.Millisecond)
	assert.EqualValues(t, 1, f.mustArchive().Archived)
	assert.Zero(t, f.countDocuments(f.direct.Aliases.Live()))
}

func TestMove_ReadsManyPreviewsInOneRound(t *testing.T) {
	f := newFixture(t)
	const previewCount = 3 * store.MaxPreviewPageSize
	f.importDocuments(append(generateDocuments(previewCount, func(name string) projection.Document {
		return newVariable("1", name, strings.Repeat("x", 10_000), 1)
	}), newCompletedInstance("1", endTime))...)
	var copyRequestCount atomic.Int64
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if isBulkRequest(r, elastic.Create) {
			copyRequestCount.Add(1)
		}
		return faultproxy.Pass()
	})
	assert.EqualValues(t, previewCount+1, f.mustArchive().Written)
	assert.EqualValues(t, 1, copyRequestCount.Load())
	assert.EqualValues(t, previewCount+1, f.countDocuments(f.direct.Aliases.Archive()))
}

func TestMove_BoundsRequestsByDocumentsAndBytes(t *testing.T) {
	f := newFixture(t)
	const instanceCount, smallCount, mediumCount, largeCount = maxBatchInstances + 1, store.MaxArchivePageDocuments + 1, 1100, 5
	largeValue := strings.Repeat("x", 2<<20)
	f.importDocuments(slices.Concat(
		generateDocuments(instanceCount, func(id string) projection.Document { return newCompletedInstance(id, endTime) }),
		generateDocuments(smallCount, func(name string) projection.Document { return newVariable("1", name, "1", 1) }),
		generateDocuments(mediumCount, func(name string) projection.Document {
			return newVariable("999", name, largeValue[:projection.MaxPreviewLength], 1)
		}),
		generateDocuments(largeCount, func(name string) projection.Document { return newVariable("3", name, largeValue, 1) }),
	)...)
	assert.EqualValues(t, instanceCount, f.getBacklog().InstanceCount)
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		assert.LessOrEqual(t, len(r.Body), elastic.MaxBulkBytes)
		return faultproxy.Pass()
	})
	const documentCount = instanceCount + smallCount + mediumCount + largeCount
	assert.Equal(t, model.Counts{Batches: 2, Documents: documentCount, Written: documentCount, Archived: instanceCount}, f.mustArchive())
	assert.Zero(t, f.countDocuments(f.direct.Aliases.Live()))
	assert.EqualValues(t, documentCount, f.countDocuments(f.direct.Aliases.Archive()))
	assert.True(t, largeValue == getSingleCopy[projection.Variable](f, "variable:3-5").FullValue)
}

func TestSweep_AdvancesOnePagePerRun(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("0", endTime), newCompletedInstance("a", endTime))
	f.mustArchive()
	f.importDocuments(generateDocuments(store.InstanceIDPageSize, func(id string) projection.Document { return newActiveInstance(id) })...)
	f.writeToLive(newVariable("a", "v", "1", 1))
	assert.Zero(t, f.mustArchive().LateDocumentCount)
	f.writeToLive(newVariable("0", "v", "1", 1))
	assert.EqualValues(t, 1, f.mustArchive().LateDocumentCount)
	assert.EqualValues(t, 1, f.mustArchive().LateDocumentCount)
	assert.EqualValues(t, store.InstanceIDPageSize, f.countDocuments(f.direct.Aliases.Live()))
}

func TestMove_SearchesSucceedDuringIndexCreation(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", endTime), newCompletedInstance("2", endTime.AddDate(0, 0, -1)))
	f.refreshIndices()
	var searching sync.WaitGroup
	ctx, stopSearching := context.WithCancel(t.Context())
	defer searching.Wait()
	defer stopSearching()
	searching.Go(func() {
		concurrency.Repeat(ctx, 5*time.Millisecond, func() {
			_, err := f.client.Count(t.Context(), f.direct.Aliases.ForKind(projection.KindProcessInstance), elastic.MatchAll())
			assert.NoError(t, err)
		})
	})
	assert.EqualValues(t, 2, f.mustArchive().Archived)
}
