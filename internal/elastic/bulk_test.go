package elastic_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func generateOperations(count, bytes int) []elastic.Operation {
	operations := make([]elastic.Operation, count)
	for i := range operations {
		operations[i] = newCreateOperation(strconv.Itoa(i), `{"raw":"`+strings.Repeat("x", bytes)+`"}`)
	}
	return operations
}

func rejectBodiesAbove(limit int, rejectedCount *atomic.Int32) faultproxy.Hook {
	return func(request faultproxy.Request) faultproxy.Action {
		if len(request.Body) <= limit {
			return faultproxy.Pass()
		}
		rejectedCount.Add(1)
		return faultproxy.Respond(http.StatusRequestEntityTooLarge, "")
	}
}

func TestBulk_SplitsByBytes(t *testing.T) {
	client, proxy, index := newFixture(t)
	var rejectedCount atomic.Int32
	proxy.SetHook(rejectBodiesAbove(elastic.MaxBulkBytes, &rejectedCount))
	for _, result := range writeAndRefresh(t, client, index, generateOperations(5, 1<<20)...) {
		assert.Equal(t, http.StatusCreated, result.Status)
	}
	assert.Zero(t, rejectedCount.Load())
}

func TestBulk_HalvesAfter413(t *testing.T) {
	client, proxy, index := newFixture(t)
	var rejectedCount atomic.Int32
	proxy.SetHook(rejectBodiesAbove(10_000, &rejectedCount))
	for i, result := range writeAndRefresh(t, client, index, generateOperations(40, 1000)...) {
		assert.Equal(t, elastic.Version{SeqNo: int64(i), PrimaryTerm: 1}, result.Version)
	}
	assert.Positive(t, rejectedCount.Load())

	_, err := client.Bulk(t.Context(), elastic.BulkOptions{Index: index}, generateOperations(2, 20_000))
	assert.ErrorContains(t, err, "http.max_content_length")
}

func TestBulk_CancellationCompletesOnlyRequestInFlight(t *testing.T) {
	client, proxy, index := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var sent atomic.Int32
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		sent.Add(1)
		return faultproxy.Action{After: func(*faultproxy.Response) { cancel() }}
	})
	_, err := client.Bulk(ctx, elastic.BulkOptions{Index: index}, generateOperations(2, 3<<20))
	assert.Equal(t, context.Canceled, err)
	assert.EqualValues(t, 1, sent.Load())
}

func TestItemResult_Classification(t *testing.T) {
	client, _, index := newFixture(t)
	const id = `a%2F"b`
	first := writeAndRefresh(t, client, index, newCreateOperation(id, `{"n":1}`))[0].Version
	hits, err := client.MultiGet(t.Context(), index, []string{"absent", id}, 0)
	require.NoError(t, err)
	assert.False(t, hits[0].Exists())
	assert.Equal(t, first, hits[1].Version)
	assert.JSONEq(t, `{"n":1}`, string(hits[1].Source))

	classify := func(result elastic.ItemResult) string {
		switch {
		case result.Succeeded():
			return "done"
		case result.IsConflict():
			return "conflict"
		case result.IsInvalidDocument():
			assert.NotContains(t, result.Err().Error(), "secret")
			return "document"
		}
		return "cluster"
	}
	check := func(expected string, operation elastic.Operation) {
		t.Helper()
		result := writeAndRefresh(t, client, index, operation)[0]
		assert.Equal(t, expected, classify(result), result.Cause)
	}
	check("conflict", newCreateOperation(id, `{}`))
	check("done", elastic.Operation{Action: elastic.Index, ID: id, IfVersion: first, Document: []byte(`{}`)})
	check("conflict", elastic.Operation{Action: elastic.Delete, ID: id, IfVersion: first})
	check("done", elastic.Operation{Action: elastic.Delete, ID: "absent"})
	check("document", newCreateOperation("b", `{"n":"secret"}`))
	check("document", newCreateOperation("b", `{"word":"`+strings.Repeat("secret", 6000)+`"}`))
	check("cluster", newCreateOperation("b", `{"unmapped":1}`))
	block := esapi.IndicesPutSettingsRequest{Index: []string{index}, Body: strings.NewReader(`{"index.blocks.write":true}`)}
	require.NoError(t, client.Do(t.Context(), block, nil))
	check("cluster", newCreateOperation("b", `{}`))
}

func TestBulk_RequireAliasCreatesNoIndex(t *testing.T) {
	client, _, index := newFixture(t)
	results, err := client.Bulk(t.Context(), elastic.BulkOptions{Index: index + "-alias", RequireAlias: true}, generateOperations(1, 1))
	require.NoError(t, err)
	assert.True(t, elastic.IsIndexMissing(results[0].Err()))
	_, err = client.Search(t.Context(), elastic.Search{Indices: []string{index + "-alias"}})
	assert.True(t, elastic.IsIndexMissing(err), err)
}
