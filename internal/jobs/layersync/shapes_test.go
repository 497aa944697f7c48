package layersync_test

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func requireAllStored(f *fixture, records []osdusim.Record) {
	f.startSimulator(osdusim.Options{}, records...)
	f.requireSync()
	for _, rejection := range f.listRejections() {
		assert.Fail(f.t, "rejected", "%s: %s", rejection.SourceID, rejection.Reason)
	}
	f.requireEqualsSource()
}

func testSampleGeometries(f *fixture) {
	directory := testutil.SharedData(f.t, "osdu/geometry")
	files, err := os.ReadDir(directory)
	require.NoError(f.t, err)
	var records []osdusim.Record
	for _, file := range files {
		geometry, err := os.ReadFile(filepath.Join(directory, file.Name()))
		require.NoError(f.t, err)
		records = append(records, osdusim.Record{ID: file.Name(), Kind: f.kind.Kind, Data: `{"SpatialArea.Wgs84Coordinates":` + string(geometry) + `}`})
	}
	requireAllStored(f, records)
}

func testGeometryQueries(f *fixture) {
	var records []osdusim.Record
	addRecord := func(id, data string) {
		records = append(records, osdusim.Record{ID: id, Kind: f.kind.Kind, Data: data})
	}
	addRecord("dateline", osdusim.FormatLocatedData("", `{"type":"polygon","coordinates":[[[170,-60],[170,-50],[-170,-50],[-170,-60],[170,-60]]]}`))
	addRecord("cable", osdusim.FormatLocatedData("", `{"type":"linestring","coordinates":[[178,-70],[-178,-70]]}`))
	addRecord("vertical", osdusim.FormatLocatedData("", `{"type":"linestring","coordinates":[[20,-70,0],[20,-70,-900],[21,-70,-950]]}`))
	addRecord("shaft", osdusim.FormatLocatedData("", `{"type":"linestring","coordinates":[[30,-70,0],[30,-70,-900]]}`))
	addRecord("mixed", osdusim.FormatLocatedData("", `{"type":"point","coordinates":[40,-70,5]}`, `{"type":"polygon","coordinates":[[[50,-70],[50,-69],[50,-69],[51,-69],[50,-70]]]}`))
	addRecord("uneven", osdusim.FormatLocatedData("", `{"type":"linestring","coordinates":[[60,-70,0],[61,-70]]}`))
	addRecord("unindexed", "")
	requireAllStored(f, records)

	for location, expected := range map[[2]float64]string{
		{175, -55}: "dateline", {-175, -55}: "dateline", {0, -55}: "", {179, -70}: "cable", {0, -70}: "",
		{20.5, -70}: "vertical", {30, -70}: "shaft", {40, -70}: "mixed", {50.2, -69.2}: "mixed", {60.5, -70}: "uneven",
	} {
		actual := ""
		box := geojson.Bounds{West: location[0] - 0.1, South: location[1] - 0.1, East: location[0] + 0.1, North: location[1] + 0.1}
		for feature, err := range f.layer.Features(f.t.Context(), layer.InBox(box)) {
			require.NoError(f.t, err)
			actual += feature.ID
		}
		assert.Equal(f.t, expected, actual, "at %v", location)
	}
}
