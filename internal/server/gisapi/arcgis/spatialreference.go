package arcgis

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
)

const (
	earthRadius      = 6378137.0
	degreesPerRadian = 180 / math.Pi
	// mercatorLimit is the latitude at which positions are clamped, because the poles project to infinity.
	mercatorLimit = 89.0
)

type spatialReference struct {
	WKID       int `json:"wkid"`
	LatestWKID int `json:"latestWkid"`
}

var (
	wgs84       = spatialReference{4326, 4326}
	webMercator = spatialReference{102100, 3857}
)

// parseSpatialReference parses a well-known ID, as a number or in an object. The default is WGS 84.
func parseSpatialReference(name, text string) (spatialReference, error) {
	if text == "" || text == "null" {
		return wgs84, nil
	}
	id, err := strconv.Atoi(text)
	if err != nil {
		var parsed spatialReference
		if err := jsoncodec.Unmarshal([]byte(text), &parsed, json.MatchCaseInsensitiveNames(true)); err == nil {
			id = cmp.Or(parsed.LatestWKID, parsed.WKID)
		}
	}
	switch id {
	case 4326:
		return wgs84, nil
	case 3857, 102100, 102113, 900913:
		return webMercator, nil
	}
	return spatialReference{}, httpjson.BadRequestf("%s must be 4326 or 3857 (102100), not %.80q", name, text)
}

type position [2]float64

// UnmarshalJSONFrom discards the elevation, if there is one.
func (p *position) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	ordinates := make([]float64, 0, 3)
	err := json.UnmarshalDecode(decoder, &ordinates)
	copy(p[:], ordinates)
	return err
}

func (s spatialReference) fromDegrees(p position) position {
	if s == wgs84 {
		return p
	}
	latitude := max(-mercatorLimit, min(p[1], mercatorLimit))
	return position{earthRadius * p[0] / degreesPerRadian, earthRadius * math.Asinh(math.Tan(latitude/degreesPerRadian))}
}

func (s spatialReference) toDegrees(p position) position {
	if s == wgs84 {
		return p
	}
	longitude := p[0] / earthRadius * degreesPerRadian
	if math.Abs(math.Abs(longitude)-180) < 1e-7 {
		longitude = math.Copysign(180, longitude) // Clients round the x coordinate of the antimeridian.
	}
	return position{longitude, math.Atan(math.Sinh(p[1]/earthRadius)) * degreesPerRadian}
}

// envelope has null corners when it is empty.
type envelope struct {
	XMin      *float64         `json:"xmin"`
	YMin      *float64         `json:"ymin"`
	XMax      *float64         `json:"xmax"`
	YMax      *float64         `json:"ymax"`
	Reference spatialReference `json:"spatialReference"`
}

func (s spatialReference) newEnvelope(box *geojson.Bounds) envelope {
	if box == nil {
		return envelope{Reference: s}
	}
	lower, upper := s.fromDegrees(position{box.West, box.South}), s.fromDegrees(position{box.East, box.North})
	return envelope{&lower[0], &lower[1], &upper[0], &upper[1], s}
}
