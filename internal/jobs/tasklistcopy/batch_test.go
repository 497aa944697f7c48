package tasklistcopy

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/model"
)

func TestFetch_ListsDatedIndicesOnceAndDetectsChanges(t *testing.T) {
	f := newFixture(t)
	formatDatedIndex := func(n int) string { return fmt.Sprint(tasklisttest.Tasks, "2024-01-0", n) }
	data := tasklisttest.Data{}
	for n := 1; n <= 4; n++ {
		data.Add(formatDatedIndex(n), newFinishedTask(n, 10))
	}
	f.writeTasklist(data)
	require.NoError(t, f.copier.Begin(t.Context(), f.installation.Prefix))
	var listingCount atomic.Int32
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasPrefix(request.Path, "/_resolve/") {
			listingCount.Add(1)
		}
		return faultproxy.Pass()
	})
	request := batch.Request{WithSlot: runImmediately}
	requireNextBatch := func(index string, records int64) {
		var err error
		request.Previous, err = f.copier.Fetch(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, model.BatchMetadata{Range: f.installation.IndexName(index), Records: records}, request.Previous.Metadata())
	}
	sendRequest := func(request esapi.Request) { require.NoError(t, f.installation.Client.Do(t.Context(), request, nil)) }
	requireNextBatch(formatDatedIndex(1), 1)
	sendRequest(esapi.IndicesDeleteRequest{Index: []string{f.installation.IndexName(formatDatedIndex(2))}})
	requireNextBatch(formatDatedIndex(2), 0)
	requireNextBatch(formatDatedIndex(3), 1)
	sendRequest(esapi.IndicesCloseRequest{Index: []string{f.installation.IndexName(formatDatedIndex(4))}})
	_, err := f.copier.Fetch(t.Context(), request)
	assert.ErrorAs(t, err, new(model.NonRetryableError))
	assert.EqualValues(t, 1, listingCount.Load())

	sendRequest(esapi.IndicesOpenRequest{Index: []string{f.installation.IndexName(formatDatedIndex(4))}})
	requireNextBatch(formatDatedIndex(4), 1)
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Snapshots, newTaskVariable(1, "note", "1")))
	requireNextBatch(tasklisttest.Snapshots, 1)
}

func TestWrite_RejectsInvalidDocument(t *testing.T) {
	f := newFixture(t)
	const total = 2
	data := tasklisttest.Data{}
	for n := range total {
		data.Add(tasklisttest.Tasks, newOpenTask(1000+n, 10))
	}
	f.writeTasklist(data)
	last := formatKey(1000 + total - 1)
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "/_bulk") && strings.Contains(string(request.Body), `"_id":"task:`+last) {
			return faultproxy.Respond(http.StatusOK, `{"items":[{"create":{"status":201}},{"create":{"status":400,"error":{"type":"mapper_parsing_exception"}}}]}`)
		}
		return faultproxy.Pass()
	})
	assert.Equal(t, []model.CopiedIndex{{Name: f.installation.IndexName(tasklisttest.Tasks), Documents: total, Rejected: 1}}, f.copyAll().Indices)
	assert.Equal(t, total-2, f.countDocuments(f.store.Aliases.ForKind(projection.KindTask)))
	rejected, err := f.store.Rejections.List(t.Context(), elastic.MatchAll(), "", 10)
	require.NoError(t, err)
	require.Len(t, rejected, 1)
	assert.Equal(t, last, rejected[0].SourceID)
}

func TestSizeBytes_IncludesDecodedDocuments(t *testing.T) {
	f := newFixture(t)
	const size = 30_000
	f.writeTasklist(tasklisttest.Data{}.Add(tasklisttest.Tasks, newOpenTask(1, 10, "assignee", strings.Repeat("x", size))))
	require.NoError(t, f.copier.Begin(t.Context(), f.installation.Prefix))
	fetched, err := f.copier.Fetch(t.Context(), batch.Request{WithSlot: runImmediately})
	require.NoError(t, err)
	assert.Greater(t, fetched.SizeBytes(), 2*size)
}

func TestRunState_StoredFormat(t *testing.T) {
	const stored = `{"id":"a","from":"tasklist","repeat":true,
		"cursors":[{"partitionId":1,"aliasName":"job","position":7,"sequence":3,"indexName":"b","passed":true}],
		"place":{"stage":3,"index":"c","superseded":true,"drained":true,"partition":2,"after":"1","width":150},
		"result":{"changed":1,"cursorsSaved":0,"cursorsKept":0}}`
	var run runState
	require.NoError(t, jsoncodec.Unmarshal([]byte(stored), &run))
	assert.Equal(t, stageCompleteInstances, run.Checkpoint.Stage)
	encoded, err := jsoncodec.Marshal(run)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(encoded))
}
