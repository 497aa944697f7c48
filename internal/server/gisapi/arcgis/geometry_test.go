package arcgis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

func TestDecodeShape_KeepsAllPointsOfCollection(t *testing.T) {
	layerType := selectGeometryType(&gisapi.Layer{Description: layer.Description{GeometryTypes: map[string]int64{"Point": 9, "GeometryCollection": 1}}})
	parts, err := decodeShape([]byte(`{"type":"GeometryCollection","geometries":[
		{"type":"MultiPoint","coordinates":[[1,2],[3,4]]},{"type":"LineString","coordinates":[[0,0],[1,1]]}]}`), partTypes[layerType], wgs84)
	require.NoError(t, err)
	assert.Equal(t, &esriGeometry{Points: []position{{1, 2}, {3, 4}}}, parts.toEsri(layerType))
}
