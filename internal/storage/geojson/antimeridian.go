package geojson

import (
	"errors"
	"math"
	"slices"

	"github.com/peterstace/simplefeatures/geom"
)

// crossingSpan is the longitude difference above which an edge is assumed to cross the antimeridian. Winding order
// cannot decide this, because OSDU does not preserve it. An edge from 170 to -170 crosses the antimeridian; an edge
// from -100 to 100, as in a regional bounding box, crosses the prime meridian.
const crossingSpan = 270

// detectCrossing returns 1 if an edge crosses the antimeridian eastward, -1 if westward, and otherwise 0.
func detectCrossing(from, to position) float64 {
	if span := from[0] - to[0]; math.Abs(span) > crossingSpan {
		return math.Copysign(1, span)
	}
	return 0
}

// hasCrossing reports whether any edge crosses the antimeridian, except one from -180 to 180, which may span the globe.
func hasCrossing(positions path) bool {
	for i := 1; i < len(positions); i++ {
		if detectCrossing(positions[i-1], positions[i]) != 0 && math.Abs(positions[i-1][0]-positions[i][0]) != 360 {
			return true
		}
	}
	return false
}

// cutLine cuts a line at the antimeridian, as RFC 7946 section 3.1.9 recommends.
func cutLine(line path) []path {
	if len(line) == 2 && !hasCrossing(line) {
		return []path{line}
	}
	pieces := []path{{line[0]}}
	for i, to := range line[1:] {
		from, last := line[i], len(pieces)-1
		if direction := detectCrossing(from, to); direction != 0 {
			crossing := interpolateAt(from, shiftLongitude(to, 360*direction), 180*direction)
			pieces[last] = append(pieces[last], crossing)
			pieces, last = append(pieces, path{shiftLongitude(crossing, -360*direction)}), last+1
		}
		pieces[last] = append(pieces[last], to)
	}
	for i := range pieces {
		pieces[i] = slices.CompactFunc(pieces[i], slices.Equal)
	}
	return slices.DeleteFunc(pieces, func(piece path) bool { return len(piece) < 2 })
}

func shiftLongitude(p position, degrees float64) position {
	p = slices.Clone(p)
	p[0] += degrees
	return p
}

// interpolateAt returns the intersection of an edge with the meridian at longitude lon.
func interpolateAt(from, to position, lon float64) position {
	switch lon {
	case from[0]:
		return from
	case to[0]:
		return to
	}
	fraction := (lon - from[0]) / (to[0] - from[0])
	p := position{lon}
	for axis := 1; axis < min(len(from), len(to)); axis++ {
		p = append(p, from[axis]+fraction*(to[axis]-from[axis]))
	}
	return p
}

// cutPolygon validates a polygon and cuts it at the antimeridian.
func cutPolygon(rings polygon) ([]polygon, error) {
	if !slices.ContainsFunc(rings, hasCrossing) {
		err := toPlanar(rings).Validate()
		// An invalid polygon may be one that crosses the antimeridian with an edge from 180 to -180.
		if err == nil || !slices.ContainsFunc(rings[0], func(p position) bool { return p[0] == -180 }) {
			return []polygon{rings}, err
		}
	}
	originals := map[geom.XY]position{}
	var area geom.Geometry
	for i, ring := range rings {
		interior, err := computeInterior(ring, originals)
		if err == nil && i > 0 {
			interior, err = geom.Difference(area, interior)
		}
		if err != nil {
			return nil, err
		}
		area = interior
	}
	pieces := extractPolygons(area, originals)
	if len(pieces) == 0 {
		return nil, errors.New("the area is zero")
	}
	return pieces, nil
}

// computeInterior returns the area inside ring, within ±180. It records in originals the source position,
// including its elevation, of each vertex.
func computeInterior(ring path, originals map[geom.XY]position) (geom.Geometry, error) {
	unwrapped, err := unwrapRing(ring, originals)
	if err != nil {
		return geom.Geometry{}, err
	}
	var pieces []geom.Geometry
	for _, shift := range []float64{-360, 0, 360} {
		world := geom.NewEnvelope(geom.XY{X: shift - 180, Y: -90}, geom.XY{X: shift + 180, Y: 90})
		piece, err := geom.Intersection(unwrapped.AsGeometry(), world.AsGeometry())
		if err != nil {
			return geom.Geometry{}, err
		}
		pieces = append(pieces, piece.TransformXY(func(xy geom.XY) geom.XY { return geom.XY{X: xy.X - shift, Y: xy.Y} }))
	}
	return geom.UnionMany(pieces)
}

// unwrapRing extends longitudes beyond ±180, so that ring is continuous. A ring that then ends 360° from its start
// encloses the nearer pole.
func unwrapRing(ring path, originals map[geom.XY]position) (geom.Polygon, error) {
	var line path
	addVertex := func(p position, shift float64) {
		shifted := shiftLongitude(p, shift)
		originals[geom.XY{X: shifted[0] - shift, Y: p[1]}] = p // The key includes the rounding error of both shifts.
		line = append(line, shifted)
	}
	shift := 0.0
	addVertex(ring[0], shift)
	for i, to := range ring[1:] {
		if direction := detectCrossing(ring[i], to); direction != 0 {
			crossing := interpolateAt(ring[i], shiftLongitude(to, 360*direction), 180*direction)
			addVertex(crossing, shift)
			shift += 360 * direction
			addVertex(shiftLongitude(crossing, -360*direction), shift)
		}
		if math.Abs(shift) > 360 {
			return geom.Polygon{}, errors.New("a ring circles the globe more than once")
		}
		addVertex(to, shift)
	}
	if shift != 0 {
		pole := math.Copysign(90, ring[0][1])
		line = append(line, position{ring[0][0] + shift, pole}, position{ring[0][0], pole}, line[0])
	}
	unwrapped := toPlanar(polygon{slices.CompactFunc(line, equalXY)})
	return unwrapped, unwrapped.Validate()
}

func extractPolygons(area geom.Geometry, originals map[geom.XY]position) (polygons []polygon) {
	for _, part := range area.Dump() {
		piece, ok := part.AsPolygon()
		if !ok || piece.IsEmpty() {
			continue // A ring that only touches the antimeridian produces a line.
		}
		var rings polygon
		for _, vertices := range piece.Coordinates() {
			ring := make(path, vertices.Length())
			for i := range ring {
				xy := vertices.GetXY(i)
				ring[i] = originals[xy]
				if ring[i] == nil {
					ring[i] = position{xy.X, xy.Y}
				}
			}
			rings = append(rings, slices.CompactFunc(ring, equalXY))
		}
		polygons = append(polygons, rings)
	}
	return polygons
}

// toPlanar converts rings to a two-dimensional geom.Polygon.
func toPlanar(rings polygon) geom.Polygon {
	lines := make([]geom.LineString, len(rings))
	for i, ring := range rings {
		ordinates := make([]float64, 0, 2*len(ring))
		for _, p := range ring {
			ordinates = append(ordinates, p[0], p[1])
		}
		lines[i] = geom.NewLineString(geom.NewSequence(ordinates, geom.DimXY))
	}
	return geom.NewPolygon(lines)
}
