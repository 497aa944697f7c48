package elastic_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

const allocationSetting = "index.routing.allocation.require._name"

func createUnassignedIndex(t *testing.T, name string) {
	body := strings.NewReader(fmt.Sprintf(`{"settings":{%q:"absent-node"}}`, allocationSetting))
	assert.NoError(t, testutil.NewClient(t).Do(t.Context(), esapi.IndicesCreateRequest{Index: name, Body: body, WaitForActiveShards: "0"}, nil))
}

func allowAllocation(t *testing.T, name string) {
	settings := strings.NewReader(fmt.Sprintf(`{%q:null}`, allocationSetting))
	assert.NoError(t, testutil.NewClient(t).Do(t.Context(), esapi.IndicesPutSettingsRequest{Index: []string{name}, Body: settings}, nil))
}

func TestSearch_WaitsForConsecutiveStartingShards(t *testing.T) {
	client, proxy, index := newFixture(t)
	client.SetShardWaitTimeout(time.Minute)
	writeAndRefresh(t, client, index, newCreateOperation("a", `{"n":1}`))
	search := elastic.Search{Indices: []string{index + "*"}, Size: 1}
	createUnassignedIndex(t, index+"-new")
	// The first index starts before the first probe. The second is created before the first retry, and starts after it.
	var searchCount atomic.Int32
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "/_search") {
			switch searchCount.Add(1) {
			case 1:
				return faultproxy.Action{After: func(*faultproxy.Response) { allowAllocation(t, index+"-new") }}
			case 2:
				createUnassignedIndex(t, index+"-newer")
				return faultproxy.Action{After: func(*faultproxy.Response) { allowAllocation(t, index+"-newer") }}
			}
		}
		return faultproxy.Pass()
	})
	result, err := client.Search(t.Context(), search)
	require.NoError(t, err)
	assert.Len(t, result.Hits.Hits, 1)
	assert.EqualValues(t, 3, searchCount.Load())

	createUnassignedIndex(t, index+"-newest")
	proxy.SetHook(faultproxy.ApplyToFirst(1, "_msearch", faultproxy.Action{After: func(*faultproxy.Response) { allowAllocation(t, index+"-newest") }}))
	results, err := client.MultiSearch(t.Context(), []elastic.Search{{Indices: []string{index}}, search})
	require.NoError(t, err)
	assert.Len(t, results[1].Hits.Hits, 1)
}

func TestSearch_ShortDeadlineAndRejectedProbeDoNotSuspendWaiting(t *testing.T) {
	client, proxy, index := newFixture(t)
	client.SetShardWaitTimeout(time.Minute)
	createUnassignedIndex(t, index+"-new")
	search := elastic.Search{Indices: []string{index + "*"}}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := client.Search(ctx, search)
	require.Error(t, err)

	rejection := faultproxy.Respond(http.StatusTooManyRequests, "{}")
	rejection.Before = func() { allowAllocation(t, index+"-new") }
	proxy.SetHook(faultproxy.ApplyToFirst(1, "_msearch", rejection))
	_, err = client.Search(t.Context(), search)
	assert.NoError(t, err)
}

func TestSearch_WaitsOnlyOnceForLostShard(t *testing.T) {
	client, proxy, index := newFixture(t)
	client.SetShardWaitTimeout(200 * time.Millisecond)
	createUnassignedIndex(t, index+"-lost")
	search := elastic.Search{Indices: []string{index + "*"}}
	_, err := client.Search(t.Context(), search)
	require.True(t, elastic.IsShardUnavailable(err), err)

	var hasProbed atomic.Bool
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(string(request.Body), `"routing":"second"`) {
			hasProbed.Store(true)
		}
		return faultproxy.Pass()
	})
	search.Routing = "second" // Only a multi-search has it in its body.
	_, err = client.Search(t.Context(), search)
	assert.True(t, elastic.IsShardUnavailable(err), err)
	assert.False(t, hasProbed.Load())
}
