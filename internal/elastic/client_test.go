package elastic_test

import (
	"context"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// newFixture returns a client that reaches the real cluster through a proxy, and a new strict index.
func newFixture(t *testing.T) (*elastic.Client, *faultproxy.Proxy, string) {
	t.Parallel()
	index := testutil.NewIndexPrefix(t) + "-index"
	proxy, err := faultproxy.Start(testutil.ClusterURL(t))
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	client, err := elastic.New(elastic.Options{URL: proxy.URL})
	require.NoError(t, err)
	const mappings = `{"mappings":{"dynamic":"strict","properties":{"n":{"type":"long"},"word":{"type":"keyword"},"raw":{"enabled":false}}}}`
	require.NoError(t, client.Do(t.Context(), esapi.IndicesCreateRequest{Index: index, Body: strings.NewReader(mappings)}, nil))
	return client, proxy, index
}

func writeAndRefresh(t *testing.T, client *elastic.Client, index string, operations ...elastic.Operation) []elastic.ItemResult {
	t.Helper()
	results, err := client.Bulk(t.Context(), elastic.BulkOptions{Index: index, Refresh: true}, operations)
	require.NoError(t, err)
	require.Len(t, results, len(operations))
	return results
}

func newCreateOperation(id, document string) elastic.Operation {
	return elastic.Operation{Action: elastic.Create, ID: id, Document: []byte(document)}
}

func TestSearchPages_ExactAbove2To53(t *testing.T) {
	client, _, index := newFixture(t)
	writeAndRefresh(t, client, index, newCreateOperation("c", `{"n":20266198323167235}`), newCreateOperation("a", `{"n":20266198323167233}`),
		newCreateOperation("b", `{"n":20266198323167234}`), newCreateOperation("zero", `{"n":0}`))
	search := elastic.Search{
		Indices: []string{index}, Query: elastic.Range("n", elastic.Bounds{GT: 0}), Size: 1, Source: false, Sort: []elastic.Sort{elastic.Ascending("n")},
	}
	var ids []string
	for hits, err := range client.SearchPages(t.Context(), search) {
		require.NoError(t, err)
		assert.Empty(t, hits[0].Source)
		ids = append(ids, hits[0].ID)
	}
	assert.Equal(t, []string{"a", "b", "c"}, ids)

	search.MaxBytes = 10
	_, err := client.Search(t.Context(), search)
	assert.ErrorIs(t, err, elastic.ErrResponseTooLarge)
}

func TestSearch_MissingIndex(t *testing.T) {
	client, _, index := newFixture(t)
	missing := index + "-missing"
	_, err := client.Search(t.Context(), elastic.Search{Indices: []string{missing}})
	assert.True(t, elastic.IsIndexMissing(err), err)
	_, err = client.MultiSearch(t.Context(), []elastic.Search{{Indices: []string{index}}, {Indices: []string{missing}}})
	assert.True(t, elastic.IsIndexMissing(err), err)
	_, err = client.MultiGet(t.Context(), missing, []string{"a"}, 0)
	assert.True(t, elastic.IsIndexMissing(err), err)
	count, err := client.Count(t.Context(), missing, elastic.MatchAll())
	require.NoError(t, err)
	assert.Zero(t, count)
}

func TestClient_PartialResponseIsError(t *testing.T) {
	client, proxy, index := newFixture(t)
	client.SetShardWaitTimeout(time.Millisecond)
	search := elastic.Search{Indices: []string{index}}
	for complete, partial := range map[string]string{
		`"timed_out":false`: `"timed_out":true`,
		`"successful":1`:    `"successful":0`,
		`"failed":0`:        `"failed":1,"failures":[{"reason":{"type":"node_not_connected_exception"}}]`,
	} {
		proxy.SetHook(faultproxy.ApplyToFirst(math.MaxInt32, "search", faultproxy.RewriteBody(func(body []byte) []byte {
			return []byte(strings.Replace(string(body), complete, partial, 1))
		})))
		result, err := client.Search(t.Context(), search)
		assert.ErrorIs(t, err, elastic.ErrPartialResponse, partial)
		assert.Nil(t, result)
		_, err = client.MultiSearch(t.Context(), []elastic.Search{search, search})
		assert.ErrorIs(t, err, elastic.ErrPartialResponse, partial)
	}
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		return faultproxy.Respond(http.StatusOK, `{"_shards":{"failed":1}}`)
	})
	assert.ErrorIs(t, client.Refresh(t.Context(), index), elastic.ErrPartialResponse)
	_, err := client.MultiGet(t.Context(), index, []string{"a"}, 0)
	assert.ErrorIs(t, err, elastic.ErrPartialResponse)
	_, err = client.Bulk(t.Context(), elastic.BulkOptions{Index: index}, []elastic.Operation{newCreateOperation("a", "{}")})
	assert.ErrorIs(t, err, elastic.ErrPartialResponse)
}

func TestClient_MalformedResponseIsNotQuoted(t *testing.T) {
	client, proxy, index := newFixture(t)
	for cause, action := range map[string]faultproxy.Action{
		"502 Bad Gateway":       faultproxy.Respond(http.StatusBadGateway, "<html>secret</html>"),
		"not the expected JSON": faultproxy.Respond(http.StatusOK, `{"hits":{"hits":[{"_source":secret`),
		"the response to":       faultproxy.Respond(http.StatusOK, `{"hits":{"hits":[{"_source":`+strings.Repeat("[", 8<<20)),
	} {
		proxy.SetHook(faultproxy.ApplyToFirst(1, "_search", action))
		_, err := client.Count(t.Context(), index, elastic.MatchAll())
		require.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, proxy.URL)
		assert.NotContains(t, err.Error(), "secret")
	}

	proxy.SetHook(faultproxy.ApplyToFirst(1, "_search", faultproxy.Hang()))
	shortTimeoutClient, err := elastic.New(elastic.Options{URL: proxy.URL, Timeout: 50 * time.Millisecond})
	require.NoError(t, err)
	_, err = shortTimeoutClient.Count(t.Context(), index, elastic.MatchAll())
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
