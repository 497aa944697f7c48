package arcgis

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/server/gisapi/where"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

// unsupportedParameters would change the rows of a response. Other unknown parameters are ignored, as in ArcGIS.
var unsupportedParameters = []string{
	"distance", "fullText", "gdbVersion", "groupByFieldsForStatistics", "having", "havingClause", "historicMoment",
	"outStatistics", "relationParam", "returnUniqueIdsOnly", "text", "uniqueIds",
}

func (s service) queryLayer(ctx context.Context, w *gisapi.ResponseWriter, r request) error {
	l, err := s.findLayer(ctx, r)
	if err != nil {
		return err
	}
	query, fields, err := parseQuery(l, r)
	if err != nil {
		return err
	}
	outputReference, err := parseSpatialReference("outSR", r.get("outSR"))
	switch {
	case err != nil:
		return err
	case r.isTrue("returnCountOnly") || r.isTrue("returnExtentOnly"):
		return writeSummary(ctx, w, r, l.Storage, query, outputReference)
	case query.IDsOnly:
		w.BeginArray(map[string]string{"objectIdFieldName": gisapi.ObjectIDName}, "objectIds")
		page, err := l.Storage.ReadPage(ctx, query, func(feature layer.Feature) error { return w.WriteElement(feature.ObjectID) })
		w.EndArray(transferLimit{page.HasMore})
		return err
	}
	set := featureSet{
		layer: l.Storage, fields: fields, geometryType: selectGeometryType(l), reference: outputReference,
		includesGeometry: !strings.EqualFold(r.get("returnGeometry"), "false") && !r.isTrue("returnDistinctValues"),
		keepsDateText:    r.isFromOldGDAL,
	}
	if strings.EqualFold(r.get("f"), "geojson") {
		return set.writeGeoJSON(ctx, w, query)
	}
	return set.writeEsri(ctx, w, query)
}

func writeSummary(ctx context.Context, w *gisapi.ResponseWriter, r request, l layer.Layer, query layer.Query, reference spatialReference) error {
	var summary struct {
		Count  *int64    `json:"count,omitzero"`
		Extent *envelope `json:"extent,omitzero"`
	}
	if r.isTrue("returnCountOnly") {
		count, err := countRows(ctx, l, query)
		if err != nil {
			return err
		}
		summary.Count = &count
	}
	if r.isTrue("returnExtentOnly") {
		box, err := l.ComputeExtent(ctx, query.Filters...)
		if err != nil {
			return err
		}
		summary.Extent = new(reference.newEnvelope(box))
	}
	return w.WriteValue(summary)
}

func countRows(ctx context.Context, l layer.Layer, query layer.Query) (int64, error) {
	if query.Distinct {
		return l.CountDistinct(ctx, query)
	}
	return l.Count(ctx, query.Filters...)
}

func validateParameters(r request) error {
	for _, name := range unsupportedParameters {
		value := strings.ToLower(r.get(name))
		if number, ok := gisapi.ParseNumber(value); (!ok || number != 0) && !slices.Contains([]string{"", "false", "[]", "null"}, value) {
			return httpjson.BadRequestf("parameter %s is not supported", name)
		}
	}
	for _, name := range []string{"returnGeometry", "returnCountOnly", "returnIdsOnly", "returnExtentOnly", "returnDistinctValues"} {
		if !slices.Contains([]string{"", "true", "false"}, strings.ToLower(r.get(name))) {
			return httpjson.BadRequestf("%s must be true or false", name)
		}
	}
	return nil
}

// parseQuery also returns the fields of the response.
func parseQuery(l *gisapi.Layer, r request) (query layer.Query, fields []gisapi.Field, err error) {
	if err := validateParameters(r); err != nil {
		return query, nil, err
	}
	if query, err = parsePaging(r); err != nil {
		return query, nil, err
	}
	if query.Filters, err = parseFilters(l, r); err != nil {
		return query, nil, err
	}
	order, err := parseOrderByFields(l, r.get("orderByFields"))
	if err != nil {
		return query, nil, err
	}
	isDistinct := r.isTrue("returnDistinctValues") && !query.IDsOnly
	if isDistinct || !query.IDsOnly && !r.isTrue("returnCountOnly") && !r.isTrue("returnExtentOnly") {
		if fields, err = parseOutFields(l, r.get("outFields"), !isDistinct); err != nil {
			return query, nil, err
		}
	}
	// The object ID and the record ID are unique, so with either of them every row is distinct.
	if isDistinct && !slices.ContainsFunc(fields, func(field gisapi.Field) bool { return field.Origin != gisapi.FromProperty }) {
		err = applyDistinct(&query, order, fields)
	} else {
		applyOrder(&query, order)
	}
	return query, fields, err
}

func parsePaging(r request) (query layer.Query, err error) {
	query = layer.Query{Limit: maxRecordCount, IDsOnly: r.isTrue("returnIdsOnly")}
	if query.IDsOnly {
		query.Limit = math.MaxInt32 // Clients expect all IDs in one response.
	}
	if text := r.get("resultRecordCount"); text != "" {
		if query.Limit, err = gisapi.ParseCount("resultRecordCount", text, 1, query.Limit); err != nil {
			return query, err
		}
	}
	if text := r.get("resultOffset"); text != "" {
		query.Offset, err = gisapi.ParseCount("resultOffset", text, 0, math.MaxInt32)
	}
	return query, err
}

func parseFilters(l *gisapi.Layer, r request) ([]layer.Filter, error) {
	filter, err := where.Parse(r.get("where"), l.FindField)
	if err != nil {
		return nil, err
	}
	filters := []layer.Filter{filter}
	if list := strings.Trim(r.get("objectIds"), "[]"); list != "" {
		var ids []gisapi.Literal
		for _, id := range strings.SplitN(list, ",", gisapi.MaxListLength+1) {
			ids = append(ids, gisapi.Literal{Text: id, IsNumber: true})
		}
		if filter, err = l.Fields[0].In(ids...); err != nil {
			return nil, err
		}
		filters = append(filters, filter)
	}
	if r.get("geometry") != "" {
		if filter, err = parseSpatialFilter(r); err != nil {
			return nil, err
		}
		// A feature of another type is served without a geometry, so it must not match.
		partType := partTypes[selectGeometryType(l)]
		filters = append(filters, filter, layer.OfType(partType, "Multi"+partType, "GeometryCollection"))
	}
	return filters, nil
}

// parseOutFields returns the listed fields. addsObjectID includes the object ID, which clients need to identify features.
func parseOutFields(l *gisapi.Layer, list string, addsObjectID bool) (fields []gisapi.Field, _ error) {
	if list == "" {
		return l.Fields, nil
	}
	isIncluded := map[string]bool{gisapi.ObjectIDName: addsObjectID}
	if addsObjectID {
		fields = append(fields, l.Fields[0])
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "*" {
			return l.Fields, nil
		}
		field, err := l.FindField(name)
		if err != nil {
			return nil, err
		}
		if !isIncluded[field.Name] {
			fields, isIncluded[field.Name] = append(fields, field), true
		}
	}
	return fields, nil
}
