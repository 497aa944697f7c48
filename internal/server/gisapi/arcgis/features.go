package arcgis

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

// transferLimit tells a client that there is a next page.
type transferLimit struct {
	Exceeded bool `json:"exceededTransferLimit,omitzero"`
}

// featureSet holds the output options of one query.
type featureSet struct {
	layer            layer.Layer
	fields           []gisapi.Field
	geometryType     geometryType
	reference        spatialReference
	includesGeometry bool
	// forcesDecimalPoint is set for GeoJSON, whose clients infer field types from the values in the first page.
	forcesDecimalPoint bool
	// keepsDateText serves dates as they are stored, instead of as milliseconds since the epoch.
	keepsDateText bool
}

func (s featureSet) writeEsri(ctx context.Context, w *gisapi.ResponseWriter, query layer.Query) error {
	w.BeginArray(struct {
		ObjectIDField string             `json:"objectIdFieldName"`
		GeometryType  geometryType       `json:"geometryType"`
		Reference     spatialReference   `json:"spatialReference"`
		Fields        []fieldDescription `json:"fields"`
	}{gisapi.ObjectIDName, s.geometryType, s.reference, describeFields(s.fields, s.keepsDateText)}, "features")
	page, err := s.readFeatures(ctx, query, func(_ int64, attributes jsontext.Value, parts shape) error {
		return w.WriteElement(&struct {
			Attributes jsontext.Value `json:"attributes"`
			Geometry   *esriGeometry  `json:"geometry,omitzero"`
		}{attributes, parts.toEsri(s.geometryType)})
	})
	w.EndArray(transferLimit{page.HasMore})
	return err
}

type namedCRS struct {
	Type       string            `json:"type"`
	Properties map[string]string `json:"properties"`
}

func (s featureSet) writeGeoJSON(ctx context.Context, w *gisapi.ResponseWriter, query layer.Query) error {
	head := struct {
		Type string    `json:"type"`
		CRS  *namedCRS `json:"crs,omitzero"`
	}{Type: "FeatureCollection"}
	if s.reference != wgs84 {
		head.CRS = &namedCRS{"name", map[string]string{"name": "EPSG:" + strconv.Itoa(s.reference.LatestWKID)}}
	}
	w.ContentType, s.forcesDecimalPoint, s.keepsDateText = gisapi.ContentTypeGeoJSON, true, true
	w.BeginArray(head, "features")
	page, err := s.readFeatures(ctx, query, func(objectID int64, attributes jsontext.Value, parts shape) error {
		return w.WriteElement(&struct {
			Type       string            `json:"type"`
			ID         int64             `json:"id"`
			Geometry   *geojson.Geometry `json:"geometry"`
			Properties jsontext.Value    `json:"properties"`
		}{"Feature", objectID, parts.toGeoJSON(s.geometryType), attributes})
	})
	// ArcGIS Server sets the flag at the top level, and ArcGIS Online under properties.
	w.EndArray(struct {
		transferLimit
		Properties transferLimit `json:"properties"`
	}{transferLimit{page.HasMore}, transferLimit{page.HasMore}})
	return err
}

// readFeatures calls visit with the object ID, attributes and shape of each feature. The attributes buffer is reused.
func (s featureSet) readFeatures(ctx context.Context, query layer.Query, visit func(int64, jsontext.Value, shape) error) (layer.Page, error) {
	var attributes []byte
	properties, partType := map[string]jsontext.Value{}, partTypes[s.geometryType]
	return s.layer.ReadPage(ctx, query, func(feature layer.Feature) (err error) {
		clear(properties)
		if err := jsoncodec.Unmarshal(feature.Properties, &properties); err != nil {
			return err
		}
		attributes = attributes[:0]
		for _, field := range s.fields {
			attributes = append(appendQuoted(append(attributes, ','), field.Name), ':')
			attributes = s.appendValue(attributes, field, feature, properties[field.Property.Name])
		}
		attributes = append(attributes, '}')
		attributes[0] = '{'
		var parts shape
		if s.includesGeometry {
			if parts, err = decodeShape(feature.Geometry, partType, s.reference); err != nil {
				return err
			}
		}
		return visit(feature.ObjectID, attributes, parts)
	})
}

// appendValue converts value to the type of field. In a text field, a value of another type becomes its JSON text.
func (s featureSet) appendValue(buffer []byte, field gisapi.Field, feature layer.Feature, value jsontext.Value) []byte {
	switch {
	case field.Origin == gisapi.FromObjectID:
		return strconv.AppendInt(buffer, feature.ObjectID, 10)
	case field.Origin == gisapi.FromRecordID:
		return appendQuoted(buffer, feature.ID)
	case len(value) == 0 || value[0] == 'n':
		return append(buffer, "null"...)
	// During a sync a field may have values that differ from its published type.
	case s.forcesDecimalPoint && field.Property.Type() == layer.TypeNumber && len(bytes.TrimLeft(value, "-0123456789")) == 0:
		return append(append(buffer, value...), ".0"...)
	case field.IsDate() && !s.keepsDateText:
		return appendEpochMilliseconds(buffer, value)
	case isDouble(field) || value[0] == '"':
		return append(buffer, value...)
	}
	return appendQuoted(buffer, string(value))
}

// appendEpochMilliseconds appends null if value is not a date, because clients would read any other value as 1970.
func appendEpochMilliseconds(buffer []byte, value jsontext.Value) []byte {
	text, _ := jsontext.AppendUnquote(nil, value) // A value that is not a string is not a date either.
	instant, isDate := layer.ParseDate(string(text))
	if !isDate {
		return append(buffer, "null"...)
	}
	return strconv.AppendInt(buffer, instant.UnixMilli(), 10)
}

func appendQuoted(buffer []byte, text string) []byte {
	buffer, _ = jsontext.AppendQuote(buffer, text) // Invalid UTF-8 becomes U+FFFD.
	return buffer
}
