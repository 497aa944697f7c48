package arcgis

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
)

type geometryType string

const (
	point      geometryType = "esriGeometryPoint"
	multipoint geometryType = "esriGeometryMultipoint"
	polyline   geometryType = "esriGeometryPolyline"
	polygon    geometryType = "esriGeometryPolygon"
)

// partTypes maps a layer's type to the GeoJSON type of one part.
var partTypes = map[geometryType]string{point: "Point", multipoint: "Point", polyline: "LineString", polygon: "Polygon"}

// selectGeometryType returns the configured type, or else the most frequent one. A point layer is a multipoint layer
// if any feature is a MultiPoint or a GeometryCollection, which may contain one.
func selectGeometryType(l *gisapi.Layer) geometryType {
	counts, configured := l.Description.GeometryTypes, l.Kind.GeometryType
	countFeatures := func(t geometryType) int64 { return counts[partTypes[t]] + counts["Multi"+partTypes[t]] }
	candidates := []geometryType{point, polyline, polygon}
	selected := slices.MaxFunc(candidates, func(a, b geometryType) int { return cmp.Compare(countFeatures(a), countFeatures(b)) })
	if configured != "" {
		selected = candidates[slices.IndexFunc(candidates, func(t geometryType) bool { return strings.HasSuffix(configured, partTypes[t]) })]
	}
	if selected == point && (configured == "MultiPoint" || counts["MultiPoint"]+counts["GeometryCollection"] > 0) {
		return multipoint
	}
	return selected
}

// shape holds the parts of a stored geometry that have the layer's type, without elevations.
type shape struct {
	points   []position
	paths    [][]position
	polygons [][][]position
}

func decodeShape(stored jsontext.Value, partType string, reference spatialReference) (s shape, err error) {
	var root geojson.RawGeometry
	if err := jsoncodec.Unmarshal(stored, &root); err != nil {
		return s, err
	}
	for _, member := range append(root.Geometries, root) {
		if strings.TrimPrefix(member.Type, "Multi") != partType {
			continue
		}
		switch partType {
		case "Point":
			s.points, err = member.DecodeParts[position]()
		case "LineString":
			s.paths, err = member.DecodeParts[[]position]()
		default:
			s.polygons, err = member.DecodeParts[[][]position]()
		}
	}
	for _, path := range slices.Concat(append(s.polygons, s.paths, [][]position{s.points})...) {
		for i := range path {
			path[i] = reference.fromDegrees(path[i])
		}
	}
	return s, err
}

// esriGeometry is any ArcGIS geometry. Only the members of one type are set.
type esriGeometry struct {
	X      *float64     `json:"x,omitzero"`
	Y      *float64     `json:"y,omitzero"`
	Points []position   `json:"points,omitempty"`
	Paths  [][]position `json:"paths,omitempty"`
	Rings  [][]position `json:"rings,omitempty"`
}

// toEsri reverses the rings in place: exterior rings are clockwise in ArcGIS, and counter-clockwise in GeoJSON.
func (s shape) toEsri(layerType geometryType) *esriGeometry {
	switch {
	case len(s.points)+len(s.paths)+len(s.polygons) == 0:
		return nil
	case layerType == point:
		return &esriGeometry{X: &s.points[0][0], Y: &s.points[0][1]}
	}
	rings := slices.Concat(s.polygons...)
	for _, ring := range rings {
		slices.Reverse(ring)
	}
	return &esriGeometry{Points: s.points, Paths: s.paths, Rings: rings}
}

func (s shape) toGeoJSON(layerType geometryType) *geojson.Geometry {
	switch layerType {
	case polyline:
		return geojson.CombineParts("LineString", s.paths, false)
	case polygon:
		return geojson.CombineParts("Polygon", s.polygons, false)
	}
	return geojson.CombineParts("Point", s.points, layerType == multipoint)
}
