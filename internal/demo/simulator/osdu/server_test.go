package osdu_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

type hit struct {
	ID string `json:"id"`
}

type searchResponse struct {
	Status     int    `json:"-"`
	Results    []hit  `json:"results"`
	Cursor     string `json:"cursor"`
	TotalCount int    `json:"totalCount"`
}

// newSearchFunc returns a naive client, with which the tests show that the simulator has the real service's pitfalls.
func newSearchFunc(t *testing.T, options osdusim.Options) func(endpoint, fields string, args ...any) searchResponse {
	server := osdusim.Start(options)
	t.Cleanup(server.Close)
	server.Put(osdusim.GenerateWells(10_500)...)
	return func(endpoint, fields string, args ...any) searchResponse {
		body := fmt.Sprintf(`{"kind":"osdu:wks:master-data--well:*","returnedFields":["id"],`+fields+`}`, args...)
		request, err := http.NewRequest(http.MethodPost, server.URL+"/api/search/v2/"+endpoint, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+osdusim.Token)
		request.Header.Set("data-partition-id", osdusim.Partition)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		result := searchResponse{Status: response.StatusCode}
		require.NoError(t, jsoncodec.Read(response.Body, &result))
		return result
	}
}

func TestQuery_ResultWindowCappedCountAndUnstableOrder(t *testing.T) {
	search := newSearchFunc(t, osdusim.Options{})
	assert.Len(t, search("query", `"offset":9000,"limit":5000`).Results, 1000)
	assert.Equal(t, http.StatusBadRequest, search("query", `"offset":9001,"limit":1000`).Status)
	assert.Equal(t, 10_000, search("query", `"limit":1`).TotalCount)
	assert.Equal(t, 10_500, search("query", `"trackTotalCount":true`).TotalCount)
	const unknownSort = `"sort":{"field":["id.keyword"],"order":["ASC"]}`
	assert.NotEqual(t, search("query", unknownSort).Results, search("query", unknownSort).Results)
}

func TestScroll_KeepsFirstPageSize(t *testing.T) {
	search := newSearchFunc(t, osdusim.Options{})
	first := search("query_with_cursor", `"limit":1000`)
	second := search("query_with_cursor", `"limit":5,"cursor":%q`, first.Cursor)
	assert.Len(t, second.Results, 1000)
	assert.Equal(t, first.Cursor, second.Cursor)
	assert.NotEqual(t, second.Results[0], search("query_with_cursor", `"limit":5,"cursor":%q`, first.Cursor).Results[0], "a repeated request returns the next page")
}

func TestSearchAfter_ClosesEarlyAndDoesNotRetainQuery(t *testing.T) {
	search := newSearchFunc(t, osdusim.Options{SearchAfter: true})
	first := search("query_with_cursor", `"limit":1005`)
	assert.Len(t, first.Results, 1000)
	end := search("query_with_cursor", `"limit":1005,"cursor":%q`, first.Cursor)
	assert.Equal(t, searchResponse{Status: http.StatusOK, Results: []hit{}, TotalCount: 10_500}, end)
	assert.Equal(t, http.StatusBadRequest, search("query_with_cursor", `"cursor":%q`, first.Cursor).Status)

	first = search("query_with_cursor", `"limit":1,"query":"id:[* TO \"opendes:master-data--Well:1\"]","sort":{"field":["id"],"order":["DESC"]}`)
	assert.Len(t, search("query_with_cursor", `"cursor":%q`, first.Cursor).Results, 10)
}
