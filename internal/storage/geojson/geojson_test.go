package geojson_test

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidemark-project/tidemark/internal/config"
	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func formatGeometry(geometryType, coordinates string) string {
	return fmt.Sprintf(`{"type":%q,"coordinates":%s}`, geometryType, coordinates)
}

func convertGeometries(kind config.Kind, members ...string) (geojson.Feature, error) {
	return geojson.NewConverter(kind).Convert([]byte(`{"data":` + osdusim.FormatLocatedData("A", members...) + `}`))
}

func encodeJSON(t require.TestingT, value any) string {
	encoded, err := jsoncodec.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

// parseValidGeometry fails the test if geometry is invalid.
func parseValidGeometry(t require.TestingT, geometry *geojson.Geometry) geom.Geometry {
	parsed, err := geom.UnmarshalGeoJSON([]byte(encodeJSON(t, geometry)))
	require.NoError(t, err)
	return parsed
}

func TestConvert_Geometries(t *testing.T) {
	point, line := formatGeometry("point", "[1,2]"), formatGeometry("linestring", "[[0,0],[1,1]]")
	for name, test := range map[string]struct {
		members      []string
		geometryType string
		expected     string
	}{
		"none":      {expected: "null"},
		"empty":     {members: []string{formatGeometry("multipolygon", "[]")}, expected: "null"},
		"elevation": {members: []string{formatGeometry("point", "[1,2,-30.5,7]")}, expected: formatGeometry("Point", "[1,2,-30.5]")},
		"geo-point": {members: []string{`{"lat":2,"lon":1}`}, expected: formatGeometry("Point", "[1,2]")},
		"same type": {members: []string{point, formatGeometry("MultiPoint", "[[3,4]]")}, expected: formatGeometry("MultiPoint", "[[1,2],[3,4]]")},
		"mixed": {members: []string{line, point},
			expected: `{"type":"GeometryCollection","geometries":[` + formatGeometry("Point", "[1,2]") + "," + formatGeometry("LineString", "[[0,0],[1,1]]") + `]}`},
		"configured type":            {members: []string{line, point}, geometryType: "MultiLineString", expected: formatGeometry("MultiLineString", "[[[0,0],[1,1]]]")},
		"no part of configured type": {members: []string{point}, geometryType: "Polygon", expected: "null"},
		"duplicate positions":        {members: []string{formatGeometry("linestring", "[[0,0,0],[0,0,0],[0,0,-9],[1,1,-9]]")}, expected: formatGeometry("LineString", "[[0,0,0],[0,0,-9],[1,1,-9]]")},
		"winding order": {members: []string{formatGeometry("polygon", "[[[0,0,5],[0,9,6],[0,9,6],[9,0,7],[0,0,5]],[[1,1,5],[2,1,5],[1,2,5],[1,1,5]]]")},
			expected: formatGeometry("Polygon", "[[[0,0,5],[9,0,7],[0,9,6],[0,0,5]],[[1,1,5],[1,2,5],[2,1,5],[1,1,5]]]")},
		"wide box": {members: []string{formatGeometry("polygon", "[[[-100,0],[-100,9],[100,9],[100,0],[-100,0]]]")},
			expected: formatGeometry("Polygon", "[[[-100,0],[100,0],[100,9],[-100,9],[-100,0]]]")},
		"entire globe": {members: []string{formatGeometry("polygon", "[[[-180,-90],[180,-90],[180,90],[-180,90],[-180,-90]]]")},
			expected: formatGeometry("Polygon", "[[[-180,-90],[180,-90],[180,90],[-180,90],[-180,-90]]]")},
		"line across antimeridian": {members: []string{formatGeometry("linestring", "[[170,0,0],[-170,10,100]]")},
			expected: formatGeometry("MultiLineString", "[[[170,0,0],[180,5,50]],[[-180,5,50],[-170,10,100]]]")},
		"line with edge from 180 to -180": {members: []string{formatGeometry("linestring", "[[170,0],[180,1],[-180,1],[-170,2]]")},
			expected: formatGeometry("MultiLineString", "[[[170,0],[180,1]],[[-180,1],[-170,2]]]")},
	} {
		t.Run(name, func(t *testing.T) {
			feature, err := convertGeometries(config.Kind{GeometryType: test.geometryType}, test.members...)
			require.NoError(t, err)
			assert.JSONEq(t, test.expected, encodeJSON(t, feature.Geometry))
			assert.JSONEq(t, `{"FacilityName":"A"}`, encodeJSON(t, feature.Properties))
		})
	}
}

func TestConvert_CutsPolygonsAtAntimeridian(t *testing.T) {
	const box = "MULTIPOLYGON(((170 0,180 0,180 10,170 10,170 0)),((-180 0,-170 0,-170 10,-180 10,-180 0)))"
	for rings, expected := range map[string]string{
		"[[[170,0],[-170,0],[-170,10],[170,10],[170,0]]]":                                     box,
		"[[[-170,0],[170,0],[170,10],[-170,10],[-170,0]]]":                                    box,
		"[[[170,0],[180,0],[-180,0],[-170,0],[-170,10],[-180,10],[180,10],[170,10],[170,0]]]": box,
		"[[[170,0],[-180,0],[-180,10],[170,10],[170,0]]]":                                     "POLYGON((170 0,180 0,180 10,170 10,170 0))",
		"[[[0,80],[120,80],[170,80],[-170,80],[-120,80],[0,80]]]":                             "POLYGON((-180 80,180 80,180 90,-180 90,-180 80))",
		"[[[170,0],[-170,0],[-170,10],[170,10],[170,0]],[[-175,2],[-174,2],[-174,3],[-175,2]]]": strings.TrimSuffix(box, "))") +
			",(-175 2,-174 2,-174 3,-175 2)))",
	} {
		feature, err := convertGeometries(config.Kind{}, formatGeometry("polygon", rings))
		require.NoError(t, err, rings)
		expectedGeometry, err := geom.UnmarshalWKT(expected)
		require.NoError(t, err)
		actual := parseValidGeometry(t, feature.Geometry)
		equal, err := geom.Equals(expectedGeometry, actual)
		require.NoError(t, err)
		assert.True(t, equal && actual.IsCCW(), "%s became %s", rings, actual.AsText())
	}
}

func TestConvert_CutPreservesAreaVerticesAndElevations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawDegrees := func(low, high int) float64 { return float64(rapid.IntRange(low*1e6, high*1e6).Draw(t, "")) / 1e6 }
		west, east, south, north := drawDegrees(150, 179), drawDegrees(-179, -150), drawDegrees(-60, -1), drawDegrees(1, 60)
		vertices := [][]float64{{west, south, 1}, {east, south, 2}, {east, north, 3}, {west, south, 1}}
		feature, err := convertGeometries(config.Kind{}, formatGeometry("polygon", encodeJSON(t, [][][]float64{vertices})))
		require.NoError(t, err)
		actual := parseValidGeometry(t, feature.Geometry)
		assert.InEpsilon(t, (east+360-west)*(north-south)/2, actual.Area(), 1e-9)
		assert.Equal(t, geom.DimXYZ, actual.CoordinatesType())
		for _, vertex := range vertices {
			assert.Contains(t, encodeJSON(t, feature.Geometry), encodeJSON(t, vertex))
		}
	})
}

func TestConvert_RejectsInvalidGeometries(t *testing.T) {
	for shape, reason := range map[string]string{
		formatGeometry("point", "[500000,6000000]"):                    "position [500000, 6000000] is outside",
		formatGeometry("point", "[5,95]"):                              "outside",
		formatGeometry("point", "[5]"):                                 "fewer than two numbers",
		formatGeometry("point", "[5,null]"):                            "invalid coordinates for type point",
		formatGeometry("linestring", "[[1,1],[1,1]]"):                  "fewer than two distinct",
		formatGeometry("polygon", "[[0,0],[1,0],[1,1],[0,0]]"):         "invalid coordinates for type polygon",
		formatGeometry("polygon", "[[]]"):                              "fewer than three",
		formatGeometry("polygon", "[[[0,0],[1,0],[1,1],[0,1]]]"):       "not closed",
		formatGeometry("polygon", "[[[0,0],[1,1],[2,2],[0,0]]]"):       "invalid polygon",
		formatGeometry("polygon", "[[[0,0],[1,1],[1,0],[0,1],[0,0]]]"): "invalid polygon",
		formatGeometry("circle", "[0,0]"):                              `unknown geometry type "circle"`,
		`7`:                                                            "not a geometry",
		strings.Repeat(`{"type":"geometrycollection","geometries":[`, 9) + strings.Repeat("]}", 9): "nested",
	} {
		_, err := convertGeometries(config.Kind{}, shape)
		assert.ErrorContains(t, err, "SpatialLocation.Wgs84Coordinates: ", shape)
		assert.ErrorContains(t, err, reason, shape)
	}
}

func TestConvert_SelectsLocationAndProperties(t *testing.T) {
	const hit = `{"kind":"osdu:wks:master-data--Wellbore:1.0.0","createTime":"2024","data":{
		"Name":"A","Names":[1],"Big":9007199254740993,"SpatialLocation.Note":null,
		"SpatialLocation.Wgs84Coordinates":{"type":"point","coordinates":[1,1]},
		"GeographicBottomHoleLocation.Wgs84Coordinates":{"type":"point","coordinates":[2,2]}}}`
	const all = `{"Big":9007199254740993,"Name":"A","Names":[1],"SpatialLocation.Note":null}`
	for _, test := range []struct {
		kind       config.Kind
		west       float64
		properties string
	}{
		{config.Kind{}, 2, all},
		{config.Kind{GeometryField: "SpatialLocation"}, 1, all},
		{config.Kind{GeometryField: "data.SpatialLocation.Wgs84Coordinates"}, 1, all},
		{config.Kind{Properties: []string{"data.Name", "SpatialLocation", "createTime", "Absent"}}, 2, `{"Name":"A","SpatialLocation.Note":null,"createTime":"2024"}`},
	} {
		feature, err := geojson.NewConverter(test.kind).Convert([]byte(hit))
		require.NoError(t, err)
		assert.Equal(t, test.west, feature.Bounds.West)
		assert.Equal(t, test.properties, encodeJSON(t, feature.Properties))
	}

	feature, err := geojson.NewConverter(config.Kind{}).Convert([]byte(`{"id":"no data"}`))
	require.NoError(t, err)
	assert.Equal(t, geojson.Feature{Properties: map[string]jsontext.Value{}}, feature)
}

func TestConvert_RealRecords(t *testing.T) {
	directory := testutil.SharedData(t, "osdu")
	readFile := func(name string) string {
		content, err := os.ReadFile(filepath.Join(directory, name))
		require.NoError(t, err)
		return string(content)
	}
	for _, expected := range []string{"MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"} {
		feature, err := convertGeometries(config.Kind{}, readFile("geometry/"+strings.ToLower(expected)+".json"))
		require.NoError(t, err, expected)
		assert.Equal(t, expected, feature.Geometry.Type)
		assert.True(t, parseValidGeometry(t, feature.Geometry).IsCCW(), expected)
	}
	feature, err := geojson.NewConverter(config.Kind{}).Convert([]byte(`{"data":` + readFile("search-form/nz-wellbore-kongahu-1.data.json") + `}`))
	require.NoError(t, err)
	assert.JSONEq(t, formatGeometry("Point", "[171.8745361,-41.2456122]"), encodeJSON(t, feature.Geometry))
	assert.Contains(t, slices.Collect(maps.Keys(feature.Properties)), "VerticalMeasurements")
}
