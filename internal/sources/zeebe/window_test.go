package zeebe_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func TestReadBatch_FindsRecordsWithoutRouting(t *testing.T) {
	f := newFixture(t)
	f.exporter.SingleShard = false
	records := newVariableRecords(1, 40)
	for i := range records {
		records[i].ValueType, records[i].Value = "JOB", nil // The index of variables has one shard.
	}
	f.exportRecords(t, records[0])
	var operations []elastic.Operation
	for _, job := range records[1:] {
		document, err := jsoncodec.Marshal(&job)
		require.NoError(t, err)
		operations = append(operations, elastic.Operation{Action: elastic.Index, ID: strconv.FormatInt(job.Position, 10), Document: document})
	}
	_, err := f.client.Bulk(t.Context(), elastic.BulkOptions{Index: f.exporter.IndexName(records[0]), Refresh: true}, operations)
	require.NoError(t, err)

	reader := newReader(f.newSource(3), partition)
	found := reader.readUntilCaughtUp(t, true)
	assert.Len(t, found.listPositions(t), len(records))
	assert.EqualValues(t, len(records), found.records, "no record is read twice")
	assert.Empty(t, reader.getCursor(record.Job).Gaps)
}

func TestReadBatch_BatchSizeLimitsRecordsThatArriveAfterTheCount(t *testing.T) {
	f := newFixture(t)
	const batchSize, recordCount = 3, 9
	f.exportRecords(t, newVariableRecord(1))
	client, proxy := testutil.NewProxiedClient(t)
	var once sync.Once
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(string(request.Body), "post_filter") {
			once.Do(func() { f.exportRecords(t, newVariableRecords(2, recordCount)...) })
		}
		return faultproxy.Pass()
	})
	reader := newReader(zeebe.NewSource(client, zeebe.Options{Prefix: f.prefix, BatchSize: batchSize}), partition)
	pages := append(reader.readUntilCaughtUp(t, true).pages, reader.readUntilCaughtUp(t, true).pages...)
	assert.Len(t, readResult{pages: pages}.listPositions(t), recordCount)
	for _, page := range pages {
		assert.LessOrEqual(t, len(page.Hits), batchSize)
	}
}

func TestReadBatch_WindowOmitsLaterOldIndices(t *testing.T) {
	f := newFixture(t)
	const dayCount, recordsPerDay, recentIndexCount = 8, 2, 3
	var records []zeebesim.Record
	for n := range dayCount * recordsPerDay {
		records = append(records, newRecordOfDay(int64(n+1), n/recordsPerDay))
	}
	f.exportRecords(t, records...)
	client, proxy := testutil.NewProxiedClient(t)
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(string(request.Body), "post_filter") {
			assert.NotContains(t, request.Path, f.prefix+"-variable")
			assert.LessOrEqual(t, strings.Count(request.Path, f.prefix), recentIndexCount+2)
		}
		return faultproxy.Pass()
	})
	reader := newReader(zeebe.NewSource(client, zeebe.Options{Prefix: f.prefix, BatchSize: recordsPerDay + 1}), partition)
	found := reader.readUntilCaughtUp(t, true)
	assert.Len(t, found.listPositions(t), len(records))
	assert.EqualValues(t, len(records), found.records)
}

func TestGaps_DuplicateInAnotherIndexDoesNotHideOne(t *testing.T) {
	f := newFixture(t)
	// Each index has enough sequences that its shard does not report the duplicate by default.
	records := newVariableRecords(1, 40)
	for n := int64(40); n <= 80; n++ {
		if n != 60 {
			records = append(records, newRecordOfDay(n, 0))
			records[len(records)-1].BrokerVersion = "8.7.1"
		}
	}
	f.exportRecords(t, records...)
	reader := newReader(f.newSource(0), partition)
	reader.readUntilCaughtUp(t, true)
	gaps := reader.getCursor(record.Variable).Gaps
	require.Len(t, gaps, 1)
	assert.Equal(t, toSequence(59), gaps[0].After.Sequence)
}

func TestReadBatch_AnotherPartitionDoesNotWidenARejectedWindow(t *testing.T) {
	f := newFixture(t)
	const batchSize, otherPartition = 16, 1
	f.exportRecords(t, append(newVariableRecords(1, batchSize), moveToPartition(newVariableRecord(1), otherPartition))...)
	client, proxy := testutil.NewProxiedClient(t)
	source := zeebe.NewSource(client, zeebe.Options{Prefix: f.prefix, BatchSize: batchSize})
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(string(request.Body), "post_filter") {
			return faultproxy.Respond(http.StatusTooManyRequests, `{"error":{"type":"circuit_breaking_exception"}}`)
		}
		return faultproxy.Pass()
	})
	_, err := source.ReadBatch(t.Context(), zeebe.NewProgress(partition, nil), false)
	require.True(t, elastic.HasStatus(err, http.StatusTooManyRequests), err)

	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Pass() })
	require.EqualValues(t, 1, newReader(source, otherPartition).readUntilCaughtUp(t, false).records)
	retried := newReader(source, partition).readUntilCaughtUp(t, false)
	assert.Less(t, len(retried.pages[0].Hits), batchSize)
	assert.EqualValues(t, batchSize, retried.records)
}

func TestReadBatch_RecordsExportedAgainDoNotEndTheBacklogEarly(t *testing.T) {
	f := newFixture(t)
	const recordCount = 8
	f.exportRecords(t, newVariableRecords(1, recordCount)...)
	repeated := newVariableRecords(1, recordCount)
	for i := range repeated {
		repeated[i].IndexVersion = "8.7.1"
	}
	client, proxy := testutil.NewProxiedClient(t)
	var once sync.Once
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(string(request.Body), "post_filter") {
			once.Do(func() { f.exportRecords(t, repeated...) })
		}
		return faultproxy.Pass()
	})
	reader := newReader(zeebe.NewSource(client, zeebe.Options{Prefix: f.prefix, BatchSize: 2}), partition)
	assert.Len(t, reader.readUntilCaughtUp(t, true).listPositions(t), recordCount)
}
