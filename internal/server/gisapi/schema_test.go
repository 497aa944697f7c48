package gisapi_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
)

func TestGDAL_KeepsValuesThatDifferFromFirstPage(t *testing.T) {
	t.Parallel()
	storage := openStorage(t, testutil.ClusterURL(t), testutil.NewIndexPrefix(t))
	const commonProperties = `"Year":1990,"Time":"1990-01-02T03:04:05+0000","List":["a,b","c"],"Flag":true,`
	var wells []osdusim.Record
	for i := range 2000 { // These fill the first page of both protocols.
		wells = append(wells, newRecord(fmt.Sprint(i), commonProperties+`"Mixed":7,"Depth":2,"Version":1,"Spud":"1990-01-02T03:04:05Z"`, formatPoint(0, 0)))
	}
	wells = append(wells, newRecord("last", commonProperties+`"Mixed":"unknown","Depth":2.5,"Version":9007199254740993,"Spud":"soon","Rare":"here"`, formatPoint(0, 0)))
	require.NoError(t, layertest.LoadRecords(t.Context(), storage.layers.Open("wells"), wells...))
	server := startServer(t, storage)

	const commonExpected = `"id":"last","Mixed":"unknown","Depth":2.5,"Rare":"here"`
	queryURL := server.url + wellsLayer + "/query?outFields=id,Mixed,Depth,Rare&f="
	for source, expected := range map[string]string{
		"OAPIF:" + server.url + "/ogc/collections/wells": commonExpected +
			`,"Version":"9007199254740993","Spud":"soon","Year":1990,"Time":"1990-01-02T03:04:05Z","List":["a,b","c"],"Flag":true`,
		"ESRIJSON:" + queryURL + "json": commonExpected + `,"OBJECTID":2001`,
		queryURL + "geojson":            commonExpected + `,"OBJECTID":2001`,
	} {
		output, stderr := layertest.RunGDAL(t, "ogr2ogr", "-f", "GeoJSON", "/vsistdout/", source)
		assert.Empty(t, stderr, source)
		var collection struct {
			Features []struct{ Properties jsontext.Value }
		}
		require.NoError(t, jsoncodec.Unmarshal(output, &collection, json.MatchCaseInsensitiveNames(true)))
		require.Equal(t, len(wells), len(collection.Features), source)
		assert.JSONEq(t, "{"+expected+"}", string(collection.Features[len(wells)-1].Properties), source)
	}
}

func TestGetSchema_OneSearchPerPublication(t *testing.T) {
	t.Parallel()
	_, proxy := testutil.NewProxiedClient(t)
	storage := openStorage(t, proxy.URL, testutil.NewIndexPrefix(t))
	wells := storage.layers.Open("wells")
	server := startServer(t, storage)
	for spud, expected := range map[string]string{"1990-01-02T03:04:05Z": `{"type":"string","format":"date-time"}`, "soon": `{"type":"string"}`} {
		require.NoError(t, layertest.LoadRecords(t.Context(), wells, newRecord("a", `"Year":1990,"Names":["a"],"Depths":[1],"Spud":"`+spud+`"`, formatPoint(0, 0))))
		proxy.SetHook(faultproxy.ApplyToFirst(1, "search", faultproxy.Respond(http.StatusTooManyRequests, `{}`)))
		require.NotEqual(t, http.StatusOK, server.get("/ogc/collections/wells/schema").status)

		var searchCount atomic.Int32
		proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
			if strings.HasSuffix(request.Path, "search") {
				searchCount.Add(1)
			}
			return faultproxy.Pass()
		})
		for range 2 {
			assert.JSONEq(t, `{"type":"object","properties":{"properties":{"type":"object","properties":{"Year":{"type":"integer"},
				"Names":{"type":"array","items":{"type":"string"}},"Depths":{"type":["array","object"]},"Spud":`+expected+`}}}}`,
				server.get("/ogc/collections/wells/schema").body)
		}
		assert.EqualValues(t, 1, searchCount.Load())
	}
}

func TestQueryLayer_ValuesThatDifferFromPublishedType(t *testing.T) {
	t.Parallel()
	storage := openStorage(t, testutil.ClusterURL(t), testutil.NewIndexPrefix(t))
	wells := storage.layers.Open("wells")
	require.NoError(t, layertest.LoadRecords(t.Context(), wells, newRecord("a", `"Depth":2.5`, formatPoint(0, 0))))
	before, err := wells.Describe(t.Context())
	require.NoError(t, err)
	require.NoError(t, layertest.LoadRecords(t.Context(), wells,
		newRecord("b", `"Depth":"n/a"`, formatPoint(0, 0)), newRecord("c", `"Depth":[1]`, formatPoint(0, 0)), newRecord("d", `"Depth":-3`, formatPoint(0, 0))))
	// Restoring the old description simulates a sync in progress.
	require.NoError(t, storage.store.State.Update(t.Context(), "layer:wells", func(published *layer.Description) error {
		*published = before
		return nil
	}))
	server := startServer(t, storage)
	var depths []string
	for _, feature := range decodeResponse[struct {
		Features []struct {
			Properties struct{ Depth jsontext.Value }
		}
	}](server, server.query(wellsLayer, "f", "geojson")).Features {
		depths = append(depths, string(feature.Properties.Depth))
	}
	assert.Equal(t, []string{"2.5", `"n/a"`, "[1]", "-3.0"}, depths)
}
