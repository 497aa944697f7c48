package gis_test

import (
	"bytes"
	"encoding/csv"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/gisapi/arcgis"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

// row is a feature as GDAL reads it.
type row struct {
	id, name string
	shape    geom.Geometry
}

// readWithGDAL converts source to CSV with ogr2ogr, signed in as ann, and parses the result.
func readWithGDAL(t *testing.T, source string, options ...string) (rows []row) {
	output, stderr := layertest.RunGDAL(t, "ogr2ogr", slices.Concat([]string{
		"--config", "GDAL_HTTP_AUTH", "BASIC", "--config", "GDAL_HTTP_USERPWD", "ann:secret",
		"-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "/vsistdout/", source,
	}, options)...)
	require.NotContains(t, stderr, "ERROR")
	lines, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	require.NoError(t, err)
	idColumn, nameColumn := slices.Index(lines[0], "id"), slices.Index(lines[0], "Name")
	for _, line := range lines[1:] {
		parsed := row{id: line[idColumn], name: line[nameColumn]}
		if line[0] != "" {
			parsed.shape, err = geom.UnmarshalWKT(line[0])
			require.NoError(t, err)
		}
		rows = append(rows, parsed)
	}
	return rows
}

// buildExpectedRows parses records without Tidemark's converter.
func buildExpectedRows(t *testing.T, records []osdusim.Record) (rows []row) {
	types := strings.NewReplacer(`"geometrycollection"`, `"GeometryCollection"`, `"point"`, `"Point"`, `"polygon"`, `"Polygon"`,
		`"linestring"`, `"LineString"`, `"multilinestring"`, `"MultiLineString"`)
	for _, record := range records {
		var data struct {
			FacilityName, FieldName, ProjectName string
			Shape                                geom.Geometry `json:"SpatialLocation.Wgs84Coordinates"`
		}
		require.NoError(t, jsoncodec.Unmarshal([]byte(types.Replace(record.JSON())), &data))
		rows = append(rows, row{record.ID, data.FacilityName + data.FieldName + data.ProjectName, data.Shape})
	}
	return rows
}

func requireEqualRows(t *testing.T, expected, actual []row) {
	require.NotEmpty(t, expected)
	require.Equal(t, len(expected), len(actual))
	for i := range expected {
		require.Equal(t, expected[i].id+" "+expected[i].name, actual[i].id+" "+actual[i].name)
		require.True(t, geom.ExactEquals(flattenGeometry(expected[i].shape), flattenGeometry(actual[i].shape), geom.IgnoreOrder, geom.ToleranceXY(1e-8)),
			"%s is %s, not %s", expected[i].id, actual[i].shape.AsText(), expected[i].shape.AsText())
	}
}

func flattenGeometry(shape geom.Geometry) geom.Geometry {
	return geom.NewGeometryCollection(shape.Dump()).AsGeometry()
}

func TestGDAL_ReadsLayersThroughBothProtocols(t *testing.T) {
	hash, err := auth.HashPassword("secret")
	require.NoError(t, err)
	osduServer := osdusim.Start(osdusim.Options{})
	t.Cleanup(osduServer.Close)
	env := testenv.New(t).WithEnv(
		"TIDEMARK_OSDU_URL", osduServer.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_TOKEN", osdusim.Token,
		"TIDEMARK_OSDU_CRON", "0 0 29 2 *", "SERVER_SERVLET_CONTEXTPATH", "/maps",
		"TIDEMARK_WEB_USERS_0_NAME", "ann", "TIDEMARK_WEB_USERS_0_PASSWORDHASH", hash, "TIDEMARK_WEB_USERS_0_ROLES", "geologist,layer-fields,layer-surveys",
		"CAMUNDA_TASKLIST_IMPORTERENABLED", "false", "CAMUNDA_TASKLIST_ARCHIVERENABLED", "false",
	)
	configPath := filepath.Join(t.TempDir(), "tidemark.yml")
	require.NoError(t, os.WriteFile(configPath, []byte(`tidemark.osdu.kinds:
  - {layer: wells, layerId: 1, kind: "`+osdusim.WellKind+`", rename: {FacilityName: Name}, roles: [geologist]}
  - {layer: fields, layerId: 2, kind: "`+osdusim.FieldKind+`", rename: {FieldName: Name}}
  - {layer: surveys, layerId: 3, kind: "`+osdusim.SurveyKind+`", rename: {ProjectName: Name}}
`), 0o600))
	require.NoError(t, env.Store.Schema.Migrate(t.Context()))
	layers := map[string][]row{}
	for name, records := range map[string][]osdusim.Record{"wells": osdusim.GenerateWells(25_000), "fields": osdusim.GenerateFields(20), "surveys": osdusim.GenerateSurveys(20)} {
		require.NoError(t, layertest.LoadRecords(t.Context(), layer.NewRepository(env.Client, env.Store).Open(name), records...))
		layers[name] = buildExpectedRows(t, records)
	}
	service := env.StartService("worker", "--config", configPath)

	ogcSource := "OAPIF:" + service.URL() + "/ogc"
	formatEsriSource := func(layerID int, parameters string) string {
		return "ESRIJSON:" + service.URL() + arcgis.Root + "/" + strconv.Itoa(layerID) + "/query?f=json&outFields=*&" + parameters
	}
	box := geom.NewEnvelope(geom.XY{X: 1, Y: 55}, geom.XY{X: 2.5, Y: 58}).AsGeometry()
	wells := layers["wells"]
	inBox := slices.DeleteFunc(slices.Clone(wells), func(r row) bool { return !geom.Intersects(r.shape, box) })
	named := slices.DeleteFunc(slices.Clone(wells), func(r row) bool { return !strings.HasPrefix(r.name, "7/") })
	for name, test := range map[string]struct {
		expected []row
		source   string
		options  string
	}{
		"OAPIF all":         {wells, ogcSource, "wells"},
		"OAPIF box":         {inBox, ogcSource, "wells -spat 1 55 2.5 58"},
		"OAPIF property":    {wells[24_000:24_001], ogcSource, "wells -where Name='" + wells[24_000].name + "'"},
		"OAPIF polygons":    {layers["fields"], ogcSource, "fields"},
		"ESRIJSON all":      {wells, formatEsriSource(1, "where=1%3D1&orderByFields=OBJECTID+ASC"), ""},
		"ESRIJSON box":      {inBox, formatEsriSource(1, "geometryType=esriGeometryEnvelope&geometry=1,55,2.5,58"), ""},
		"ESRIJSON where":    {named, formatEsriSource(1, "where="+url.QueryEscape("Name LIKE '7/%'")), ""},
		"ESRIJSON polygons": {layers["fields"], formatEsriSource(2, "outSR=3857"), "-t_srs EPSG:4326"},
		"ESRIJSON lines":    {layers["surveys"], formatEsriSource(3, "token=url-secret&access_token=url-secret"), ""},
		"GeoJSON box":       {inBox, service.URL() + arcgis.Root + "/1/query?f=geojson&geometry=1,55,2.5,58", ""},
	} {
		t.Run(name, func(t *testing.T) {
			requireEqualRows(t, test.expected, readWithGDAL(t, test.source, strings.Fields(test.options)...))
		})
	}
	assert.Zero(t, service.Stop())
	assert.NotContains(t, service.Stderr.String(), "url-secret")
}
