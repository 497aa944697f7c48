// Package geojson converts OSDU Search hits to RFC 7946 Features.
package geojson

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// maxNesting limits the depth of geometry collections. OSDU Search never nests them.
const maxNesting = 8

// Geometry is a valid RFC 7946 geometry.
type Geometry struct {
	Type        string      `json:"type"`
	Coordinates any         `json:"coordinates,omitzero"`
	Geometries  []*Geometry `json:"geometries,omitempty"`
}

// Bounds is a bounding box, in degrees.
type Bounds struct {
	West  float64 `json:"west"`
	South float64 `json:"south"`
	East  float64 `json:"east"`
	North float64 `json:"north"`
}

// Union returns the smallest box that contains b and other.
func (b Bounds) Union(other Bounds) Bounds {
	return Bounds{West: min(b.West, other.West), South: min(b.South, other.South), East: max(b.East, other.East), North: max(b.North, other.North)}
}

type (
	// position is longitude, latitude and an optional elevation.
	position []float64
	path     = []position
	polygon  = []path
)

// UnmarshalJSON rejects null, which would otherwise decode as 0°.
func (p *position) UnmarshalJSON(text []byte) error {
	if slices.Contains(text, 'n') {
		return errors.New("a position contains null")
	}
	return jsoncodec.Unmarshal(text, (*[]float64)(p))
}

// shape holds the validated parts of a geometry, grouped by type.
type shape struct {
	points   []position
	lines    []path
	polygons []polygon
	// requiredType is the part type to keep: Point, LineString, Polygon, or empty for all.
	requiredType string
	// isMulti marks the part types that are encoded as Multi* even if there is only one part.
	isMulti map[string]bool
}

// RawGeometry is an unvalidated geometry: GeoJSON, whose types OSDU Search writes in lower case, or a geo-point.
type RawGeometry struct {
	Type        string         `json:"type"`
	Coordinates jsontext.Value `json:"coordinates"`
	Geometries  []RawGeometry  `json:"geometries"`
	Lat         *float64       `json:"lat"`
	Lon         *float64       `json:"lon"`
}

// DecodeParts decodes the coordinates of a single or Multi geometry as a list of parts.
func (g RawGeometry) DecodeParts[Part any]() (parts []Part, err error) {
	if strings.HasPrefix(strings.ToLower(g.Type), "multi") {
		err = jsoncodec.Unmarshal(g.Coordinates, &parts)
		return parts, err
	}
	parts = make([]Part, 1)
	return parts, jsoncodec.Unmarshal(g.Coordinates, &parts[0])
}

// ParseGeometry validates a GeoJSON geometry and cuts it at the antimeridian, as Convert does. It returns nil for an empty one.
func ParseGeometry(text []byte) (*Geometry, error) {
	parts, err := parseShape(text, "")
	if err != nil {
		return nil, err
	}
	return parts.toGeometry(), nil
}

// parseShape parses a RawGeometry and keeps the parts that match geometryType, or all parts if that is empty.
func parseShape(text []byte, geometryType string) (shape, error) {
	requiredType, isMulti := strings.CutPrefix(geometryType, "Multi")
	s := shape{requiredType: requiredType, isMulti: map[string]bool{requiredType: isMulti}}
	var source RawGeometry
	if err := jsoncodec.Unmarshal(text, &source, json.MatchCaseInsensitiveNames(true)); err != nil {
		return shape{}, errors.New("the value is not a geometry")
	}
	err := s.addGeometry(source, 0)
	s.dropPartialElevations()
	return s, err
}

// dropPartialElevations keeps elevations only if every position has one: the cluster rejects mixed dimensions.
func (s *shape) dropPartialElevations() {
	paths := s.listPaths()
	is2D := func(p position) bool { return len(p) == 2 }
	if !slices.ContainsFunc(paths, func(positions path) bool { return slices.ContainsFunc(positions, is2D) }) {
		return
	}
	for _, positions := range paths {
		for i := range positions {
			positions[i] = positions[i][:2]
		}
	}
	for i, line := range s.lines {
		// A vertical segment is now a duplicate position. Remove it, unless fewer than two positions would remain.
		if distinct := slices.CompactFunc(slices.Clone(line), equalXY); len(distinct) > 1 {
			s.lines[i] = distinct
		}
	}
}

func (s *shape) addGeometry(source RawGeometry, depth int) error {
	switch strings.ToLower(source.Type) {
	case "geometrycollection":
		if depth == maxNesting {
			return fmt.Errorf("collections are nested more than %d levels deep", maxNesting)
		}
		for _, member := range source.Geometries {
			if err := s.addGeometry(member, depth+1); err != nil {
				return err
			}
		}
		return nil
	case "point", "multipoint":
		return addParts(s, source, "Point", s.addPoint)
	case "linestring", "multilinestring":
		return addParts(s, source, "LineString", s.addLine)
	case "polygon", "multipolygon":
		return addParts(s, source, "Polygon", s.addPolygon)
	}
	if source.Lat == nil || source.Lon == nil {
		return fmt.Errorf("unknown geometry type %.40q", source.Type)
	}
	if !s.acceptsType("Point") {
		return nil
	}
	return s.addPoint(position{*source.Lon, *source.Lat})
}

func (s *shape) acceptsType(partType string) bool {
	return s.requiredType == "" || s.requiredType == partType
}

func addParts[Part ~[]E, E any](s *shape, source RawGeometry, partType string, addPart func(Part) error) error {
	if !s.acceptsType(partType) {
		return nil
	}
	if !strings.EqualFold(source.Type, partType) {
		s.isMulti[partType] = true
	}
	parts, err := source.DecodeParts[Part]()
	if err != nil {
		return fmt.Errorf("invalid coordinates for type %s", source.Type)
	}
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		if err := addPart(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) addPoint(point position) error {
	points, err := normalizePath(path{point}, slices.Equal)
	s.points = append(s.points, points...)
	return err
}

func (s *shape) addLine(line path) error {
	// Positions that differ only in elevation form a vertical segment, and are not duplicates.
	line, err := normalizePath(line, slices.Equal)
	if err != nil {
		return err
	}
	if len(line) < 2 {
		return errors.New("a line has fewer than two distinct positions")
	}
	s.lines = append(s.lines, cutLine(line)...)
	return nil
}

func (s *shape) addPolygon(rings polygon) error {
	for i := range rings {
		ring, err := normalizePath(rings[i], equalXY)
		switch {
		case err != nil:
			return err
		case len(ring) > 0 && !equalXY(ring[0], ring[len(ring)-1]):
			return errors.New("a ring is not closed")
		case len(ring) < 4:
			return errors.New("a ring has fewer than three distinct positions")
		}
		ring[len(ring)-1] = ring[0]
		rings[i] = ring
	}
	pieces, err := cutPolygon(rings)
	if err != nil {
		return fmt.Errorf("invalid polygon: %w", err)
	}
	for _, piece := range pieces {
		for i, ring := range piece {
			if toPlanar(polygon{ring}).IsCCW() != (i == 0) { // The exterior ring must be counter-clockwise, and holes clockwise.
				slices.Reverse(ring)
			}
		}
	}
	s.polygons = append(s.polygons, pieces...)
	return nil
}

func equalXY(a, b position) bool { return a[0] == b[0] && a[1] == b[1] }

// normalizePath removes consecutive duplicates. It rejects an out-of-range position, which the cluster would wrap
// around and index at the wrong location.
func normalizePath(positions path, isDuplicate func(a, b position) bool) (path, error) {
	for i, p := range positions {
		if len(p) < 2 {
			return nil, errors.New("a position has fewer than two numbers")
		}
		if math.Abs(p[0]) > 180 || math.Abs(p[1]) > 90 {
			return nil, fmt.Errorf("position [%.10g, %.10g] is outside longitude ±180 and latitude ±90", p[0], p[1])
		}
		positions[i] = p[:min(len(p), 3)]
	}
	return slices.CompactFunc(positions, isDuplicate), nil
}

// toGeometry returns the simplest geometry that contains all parts, or nil if there are none.
func (s *shape) toGeometry() *Geometry {
	members := slices.DeleteFunc([]*Geometry{
		CombineParts("Point", s.points, s.isMulti["Point"]),
		CombineParts("LineString", s.lines, s.isMulti["LineString"]),
		CombineParts("Polygon", s.polygons, s.isMulti["Polygon"]),
	}, func(member *Geometry) bool { return member == nil })
	switch len(members) {
	case 0:
		return nil
	case 1:
		return members[0]
	}
	return &Geometry{Type: "GeometryCollection", Geometries: members}
}

// CombineParts returns a geometry of partType, or of its Multi type if there are several parts or forceMulti is set.
// It returns nil if parts is empty.
func CombineParts[Part any](partType string, parts []Part, forceMulti bool) *Geometry {
	switch {
	case len(parts) == 0:
		return nil
	case len(parts) == 1 && !forceMulti:
		return &Geometry{Type: partType, Coordinates: parts[0]}
	}
	return &Geometry{Type: "Multi" + partType, Coordinates: parts}
}

func (s *shape) listPaths() []path {
	return slices.Concat([]path{s.points}, s.lines, slices.Concat(s.polygons...))
}

func (s *shape) computeBounds() *Bounds {
	box := Bounds{West: 180, South: 90, East: -180, North: -90}
	for _, positions := range s.listPaths() {
		for _, p := range positions {
			box = box.Union(Bounds{West: p[0], South: p[1], East: p[0], North: p[1]})
		}
	}
	return &box
}
