package arcgis

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"math"
	"slices"

	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

const (
	// version is an ArcGIS release that supports paging and GeoJSON. Clients check it before they use either.
	version        = 10.51
	maxRecordCount = 2000
)

var worldBounds = geojson.Bounds{West: -180, South: -90, East: 180, North: 90}

// commonMetadata holds the members that the service description and the layer descriptions share.
type commonMetadata struct {
	Version        float64 `json:"currentVersion"`
	Capabilities   string  `json:"capabilities"`
	Formats        string  `json:"supportedQueryFormats"`
	MaxRecordCount int     `json:"maxRecordCount"`
	CopyrightText  string  `json:"copyrightText"`
	HasStaticData  bool    `json:"hasStaticData"`
}

var readOnlyMetadata = commonMetadata{Version: version, Capabilities: "Query", Formats: "JSON, geoJSON", MaxRecordCount: maxRecordCount}

func getServerInfo(_ context.Context, w *gisapi.ResponseWriter, _ request) error {
	// Tidemark issues no tokens, so clients must not look for a token service.
	return w.WriteValue(struct {
		Version  float64         `json:"currentVersion"`
		AuthInfo map[string]bool `json:"authInfo"`
	}{version, map[string]bool{"isTokenBasedSecurity": false}})
}

func listServices(_ context.Context, w *gisapi.ResponseWriter, _ request) error {
	return w.WriteValue(struct {
		Version  float64             `json:"currentVersion"`
		Folders  []string            `json:"folders"`
		Services []map[string]string `json:"services"`
	}{version, []string{}, []map[string]string{{"name": "gcz", "type": "FeatureServer"}}})
}

type layerSummary struct {
	ID                int          `json:"id"`
	Name              string       `json:"name"`
	Type              string       `json:"type"`
	GeometryType      geometryType `json:"geometryType"`
	ParentLayerID     int          `json:"parentLayerId"`
	SubLayerIDs       []int        `json:"subLayerIds"`
	DefaultVisibility bool         `json:"defaultVisibility"`
	MinScale          int          `json:"minScale"`
	MaxScale          int          `json:"maxScale"`
}

func summarizeLayer(l *gisapi.Layer) layerSummary {
	return layerSummary{
		ID: l.ID, Name: l.Kind.Layer, Type: "Feature Layer", GeometryType: selectGeometryType(l), ParentLayerID: -1, DefaultVisibility: true,
	}
}

func (s service) getService(ctx context.Context, w *gisapi.ResponseWriter, _ request) error {
	layers, err := s.catalog.ListLayers(ctx)
	if err != nil {
		return err
	}
	summaries := make([]layerSummary, len(layers))
	var union *geojson.Bounds
	for i, l := range layers {
		summaries[i] = summarizeLayer(l)
		if box := l.Description.Extent; box != nil {
			union = new(box.Union(*cmp.Or(union, box)))
		}
	}
	extent := wgs84.newEnvelope(cmp.Or(union, &worldBounds))
	return w.WriteValue(struct {
		commonMetadata
		Description      string           `json:"serviceDescription"`
		SpatialReference spatialReference `json:"spatialReference"`
		InitialExtent    envelope         `json:"initialExtent"`
		FullExtent       envelope         `json:"fullExtent"`
		Units            string           `json:"units"`
		Layers           []layerSummary   `json:"layers"`
		Tables           []layerSummary   `json:"tables"`
	}{readOnlyMetadata, "Tidemark layers", wgs84, extent, extent, "esriDecimalDegrees", summaries, []layerSummary{}})
}

type layerDescription struct {
	commonMetadata
	layerSummary
	Description             string             `json:"description"`
	Extent                  envelope           `json:"extent"`
	ObjectIDField           string             `json:"objectIdField"`
	DisplayField            string             `json:"displayField"`
	Fields                  []fieldDescription `json:"fields"`
	DrawingInfo             jsontext.Value     `json:"drawingInfo"`
	HasZ                    bool               `json:"hasZ"`
	HasM                    bool               `json:"hasM"`
	HasAttachments          bool               `json:"hasAttachments"`
	Relationships           []struct{}         `json:"relationships"`
	Types                   []struct{}         `json:"types"`
	UseStandardizedQueries  bool               `json:"useStandardizedQueries"`
	SupportsStatistics      bool               `json:"supportsStatistics"`
	SupportsAdvancedQueries bool               `json:"supportsAdvancedQueries"`
	QueryCapabilities       map[string]bool    `json:"advancedQueryCapabilities"`
}

func listQueryCapabilities(isSortable bool) map[string]bool {
	return map[string]bool{
		"useStandardizedQueries": true, "supportsPagination": true, "supportsReturningQueryExtent": true,
		"supportsOrderBy": isSortable, "supportsDistinct": isSortable, "supportsCountDistinct": isSortable,
		"supportsStatistics": false, "supportsQueryWithDistance": false,
	}
}

func describeLayer(l *gisapi.Layer) layerDescription {
	display := l.Fields[1]
	for _, name := range []string{"Name", "FacilityName"} {
		if index := slices.IndexFunc(l.Fields, func(f gisapi.Field) bool { return f.Property.Name == name }); index >= 0 {
			display = l.Fields[index]
		}
	}
	return layerDescription{
		commonMetadata: readOnlyMetadata, layerSummary: summarizeLayer(l), Description: l.Kind.Kind,
		Extent:        wgs84.newEnvelope(cmp.Or(l.Description.Extent, &worldBounds)),
		ObjectIDField: gisapi.ObjectIDName, DisplayField: display.Name, Fields: describeFields(l.Fields, false),
		DrawingInfo:   jsontext.Value(`{"renderer":{"type":"simple","symbol":` + symbols[selectGeometryType(l)] + `}}`),
		Relationships: []struct{}{}, Types: []struct{}{},
		UseStandardizedQueries: true, SupportsAdvancedQueries: l.Description.IsSortable,
		QueryCapabilities: listQueryCapabilities(l.Description.IsSortable),
	}
}

func (s service) getLayer(ctx context.Context, w *gisapi.ResponseWriter, r request) error {
	l, err := s.findLayer(ctx, r)
	if err != nil {
		return err
	}
	return w.WriteValue(describeLayer(l))
}

func (s service) listLayers(ctx context.Context, w *gisapi.ResponseWriter, _ request) error {
	layers, err := s.catalog.ListLayers(ctx)
	if err != nil {
		return err
	}
	descriptions := make([]layerDescription, len(layers))
	for i, l := range layers {
		descriptions[i] = describeLayer(l)
	}
	return w.WriteValue(map[string][]layerDescription{"layers": descriptions, "tables": {}})
}

type fieldDescription struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Alias    string `json:"alias"`
	Length   int    `json:"length,omitzero"`
	Editable bool   `json:"editable"`
	Nullable bool   `json:"nullable"`
}

// isDouble is false for a numeric field with an integer that a double would round. Such a field is served as text.
func isDouble(field gisapi.Field) bool {
	return field.IsNumber() && field.Property.Type() != layer.TypeLargeInteger
}

// describeFields declares dates as strings if keepsDateText is set, because the length of a date field would truncate the text.
func describeFields(fields []gisapi.Field, keepsDateText bool) []fieldDescription {
	descriptions := make([]fieldDescription, len(fields))
	for i, field := range fields {
		descriptions[i] = fieldDescription{Name: field.Name, Alias: field.Name, Nullable: field.Origin == gisapi.FromProperty}
		switch {
		case field.Origin == gisapi.FromObjectID:
			descriptions[i].Type = "esriFieldTypeOID"
		case field.IsDate() && !keepsDateText:
			descriptions[i].Type, descriptions[i].Length = "esriFieldTypeDate", 8
		case isDouble(field):
			// ArcGIS integers have 32 bits, which is too few for a record's version.
			descriptions[i].Type = "esriFieldTypeDouble"
		default:
			descriptions[i].Type, descriptions[i].Length = "esriFieldTypeString", math.MaxInt32
		}
	}
	return descriptions
}

// The symbols with which clients draw a layer by default.
const (
	lineSymbol   = `{"type":"esriSLS","style":"esriSLSSolid","color":[11,83,120,255],"width":1}`
	markerSymbol = `{"type":"esriSMS","style":"esriSMSCircle","color":[42,157,203,255],"size":6,"outline":` + lineSymbol + `}`
	fillSymbol   = `{"type":"esriSFS","style":"esriSFSSolid","color":[42,157,203,90],"outline":` + lineSymbol + `}`
)

var symbols = map[geometryType]string{point: markerSymbol, multipoint: markerSymbol, polyline: lineSymbol, polygon: fillSymbol}
