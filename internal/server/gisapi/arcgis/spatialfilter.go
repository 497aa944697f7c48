package arcgis

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/peterstace/simplefeatures/geom"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

const (
	maxGeometryBytes = 1 << 20
	maxCollections   = 8
	maxRings         = 1000
)

var supportedRelations = []string{"", "esrispatialrelintersects", "esrispatialrelenvelopeintersects", "esrispatialrelindexintersects"}

// inputGeometry is any ArcGIS geometry. Its members, matched ignoring case, determine the type, so the parameter
// geometryType is not needed.
type inputGeometry struct {
	XMin, YMin, XMax, YMax, X, Y *float64
	Points                       []inputPosition
	Paths, Rings                 [][]inputPosition
	SpatialReference             jsontext.Value
}

// inputPosition may include an elevation and a measure, either of which may be null.
type inputPosition []*float64

// parseSpatialFilter parses the parameter geometry: comma-separated numbers, ArcGIS JSON, or WKT.
func parseSpatialFilter(r request) (layer.Filter, error) {
	if relation := r.get("spatialRel"); !slices.Contains(supportedRelations, strings.ToLower(relation)) {
		return layer.Filter{}, httpjson.BadRequestf("spatialRel must be esriSpatialRelIntersects, not %.40q", relation)
	}
	filter, err := parseGeometry(r.get("geometry"), r.get("inSR"))
	if err != nil {
		return filter, httpjson.BadRequestf("invalid geometry: %.200s", err)
	}
	return filter, nil
}

func parseGeometry(text, inSR string) (filter layer.Filter, err error) {
	var input inputGeometry
	var shape geom.Geometry
	if len(text) > maxGeometryBytes {
		return filter, fmt.Errorf("larger than %d MiB", maxGeometryBytes>>20)
	}
	switch numbers := gisapi.ParseNumbers(text); {
	case len(numbers) == 4:
		input = inputGeometry{XMin: &numbers[0], YMin: &numbers[1], XMax: &numbers[2], YMax: &numbers[3]}
	case len(numbers) == 2:
		input = inputGeometry{X: &numbers[0], Y: &numbers[1]}
	case numbers != nil:
		err = errors.New("an envelope is xmin,ymin,xmax,ymax and a point is x,y")
	case text[0] == '{':
		if err = jsoncodec.Unmarshal([]byte(text), &input, json.MatchCaseInsensitiveNames(true)); err == nil && input.XMin == nil && input.X == nil {
			shape, err = input.toGeometry()
		}
	case strings.Count(strings.ToUpper(text), "GEOMETRYCOLLECTION") > maxCollections:
		err = fmt.Errorf("more than %d collections", maxCollections)
	default:
		shape, err = geom.UnmarshalWKT(text, geom.NoValidate{})
	}
	if err != nil {
		return filter, err
	}
	reference, err := parseSpatialReference("the spatial reference", cmp.Or(string(input.SpatialReference), inSR))
	if err != nil {
		return filter, err
	}
	if input.X != nil {
		input.XMin, input.YMin, input.XMax, input.YMax = input.X, input.Y, input.X, input.Y
	}
	if input.XMin == nil {
		return newIntersectsFilter(shape, reference)
	}
	if input.YMin == nil || input.XMax == nil || input.YMax == nil {
		return filter, errors.New("missing coordinate")
	}
	lower, upper := reference.toDegrees(position{*input.XMin, *input.YMin}), reference.toDegrees(position{*input.XMax, *input.YMax})
	return gisapi.InViewport(geojson.Bounds{West: lower[0], South: lower[1], East: upper[0], North: upper[1]})
}

func newIntersectsFilter(shape geom.Geometry, reference spatialReference) (layer.Filter, error) {
	text, err := shape.Force2D().TransformXY(func(p geom.XY) geom.XY {
		converted := reference.toDegrees(position{p.X, p.Y})
		return geom.XY{X: converted[0], Y: converted[1]}
	}).MarshalJSON()
	if err != nil {
		return layer.Filter{}, err
	}
	valid, err := geojson.ParseGeometry(text)
	if err != nil || valid == nil {
		return layer.MatchNone(), err
	}
	return layer.Intersects(*valid), nil
}

func (g inputGeometry) toGeometry() (geom.Geometry, error) {
	var parts []geom.Geometry
	for _, path := range slices.Concat(g.Rings, g.Paths) {
		line, err := toSequence(path)
		if err != nil {
			return geom.Geometry{}, err
		}
		parts = append(parts, geom.NewLineString(line).AsGeometry())
	}
	switch {
	case len(g.Rings) > maxRings:
		return geom.Geometry{}, fmt.Errorf("more than %d rings", maxRings)
	case len(g.Rings) > 0:
		return computeInterior(parts[:len(g.Rings)])
	case g.Rings == nil && g.Paths == nil && g.Points == nil:
		return geom.Geometry{}, errors.New("expected one of xmin, x, points, paths or rings")
	}
	points, err := toSequence(g.Points)
	for i := range points.Length() {
		parts = append(parts, points.GetXY(i).AsPoint().AsGeometry())
	}
	return geom.NewGeometryCollection(parts).AsGeometry(), err
}

func toSequence(path []inputPosition) (geom.Sequence, error) {
	var numbers []float64
	for _, p := range path {
		if len(p) < 2 || p[0] == nil || p[1] == nil {
			return geom.Sequence{}, errors.New("a position has fewer than two numbers")
		}
		numbers = append(numbers, *p[0], *p[1])
	}
	return geom.NewSequence(numbers, geom.DimXY), nil
}

// computeInterior returns the area inside an odd number of rings. This is ArcGIS's even-odd rule for holes,
// which is independent of ring order and winding.
func computeInterior(rings []geom.Geometry) (geom.Geometry, error) {
	if len(rings) == 1 {
		area := geom.NewPolygon([]geom.LineString{rings[0].MustAsLineString()})
		return area.AsGeometry(), area.Validate()
	}
	first, firstErr := computeInterior(rings[:len(rings)/2])
	second, secondErr := computeInterior(rings[len(rings)/2:])
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return geom.Geometry{}, err
	}
	return geom.SymmetricDifference(first, second)
}
