package ogc

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

// GDAL opens each page as a file of its own, infers that file's field types from its values, and only then converts the
// values to the types of the schema. If every name in a page resembles a date, 15/12-19 thus becomes 2015/12/19.
// GeoJSON cannot prevent this. GDAL also opens Esri JSON, which declares its types, so it gets such a page in that format.
//
// In both formats the record ID is the first property, and a feature has no member id. With that member, GDAL would
// evaluate any condition that contains id = 'x', even under OR or NOT, by requesting only the feature x.
const (
	gdalAcceptHeader = "application/geo+json, application/json"
	// maxBufferedPageBytes ends a page early, because the whole page is examined before it is written.
	maxBufferedPageBytes = 16 << 20
)

var (
	// dateCandidatePattern matches a superset of the JSON strings that GDAL parses as a date or a time.
	dateCandidatePattern = regexp.MustCompile(`^" *(T\d|[-+:\d\\])`)
	objectListPattern    = regexp.MustCompile(`^\[\s*\{`)
	// nullTestPattern matches a text literal, or else GDAL's test for null, whose field name it captures.
	nullTestPattern = regexp.MustCompile(`'[^']*'|\(([^()'"]+) IS NULL\)`)
)

// errPageFull ends the reading of a page before its limit.
var errPageFull = errors.New("the page has reached its size limit")

// isGDAL reports whether GDAL's OAPIF driver sent r. GDAL 3.6 sends no User-Agent. The parameter f always selects GeoJSON.
func isGDAL(r *http.Request) bool {
	return r.Header.Get("Accept") == gdalAcceptHeader && (r.UserAgent() == "" || strings.HasPrefix(r.UserAgent(), "GDAL/")) && !r.URL.Query().Has("f")
}

// quoteNullTests quotes the field in each (Spud Date IS NULL) of filter. GDAL sends this test for every field, and
// never quotes a name.
func quoteNullTests(l *gisapi.Layer, filter string) string {
	return nullTestPattern.ReplaceAllStringFunc(filter, func(match string) string {
		name := nullTestPattern.FindStringSubmatch(match)[1]
		if _, err := l.FindField(name); name == "" || err != nil {
			return match
		}
		return `("` + name + `" IS NULL)`
	})
}

// writeFeaturesForGDAL is writeFeatures for a request of the OAPIF driver.
func (s *service) writeFeaturesForGDAL(ctx context.Context, w *gisapi.ResponseWriter, l *gisapi.Layer, query layer.Query) (page layer.Page, err error) {
	var buffered bufferedPage
	if buffered.schemas, err = s.loadSchemas(ctx, l); err != nil {
		return page, err
	}
	page, err = l.Storage.ReadPage(ctx, query, newRenamer(l).wrapVisitor(buffered.addFeature))
	if errors.Is(err, errPageFull) {
		page.HasMore = true
	} else if err != nil {
		return page, err
	}
	isWritten, err := buffered.writeEsri(w)
	if isWritten || err != nil {
		return page, err
	}
	return page, buffered.writeGeoJSON(w)
}

// bufferedPage holds served features until the format of the response is chosen.
type bufferedPage struct {
	schemas   map[string]jsonSchema
	features  []layer.Feature
	sizeBytes int
	// properties[i] holds the decoded properties of features[i].
	properties []map[string]jsontext.Value
}

func (p *bufferedPage) addFeature(feature layer.Feature) error {
	if p.sizeBytes > maxBufferedPageBytes {
		return errPageFull
	}
	var properties map[string]jsontext.Value
	err := jsoncodec.Unmarshal(feature.Properties, &properties)
	p.features, p.properties = append(p.features, feature), append(p.properties, properties)
	p.sizeBytes += len(feature.Geometry) + len(feature.Properties)
	return err
}

// isMisread reports whether GDAL may infer another type than text for a field that the schema declares as text.
func (p *bufferedPage) isMisread() bool {
	hasOtherType, hasPlainText := map[string]bool{}, map[string]bool{}
	for _, properties := range p.properties {
		for name, value := range properties {
			switch kind := value.Kind(); {
			case !p.schemas[name].isText() || kind == 'n' || kind == '{' || objectListPattern.Match(value):
			case kind == '[':
				return true
			case kind == '"' && !dateCandidatePattern.Match(value):
				hasPlainText[name] = true
			default:
				hasOtherType[name] = true
			}
		}
	}
	maps.DeleteFunc(hasOtherType, func(name string, _ bool) bool { return hasPlainText[name] })
	return len(hasOtherType) > 0
}

// writeGeoJSON starts the response and writes the features as GeoJSON.
func (p *bufferedPage) writeGeoJSON(w *gisapi.ResponseWriter) error {
	type properties struct {
		ID     string                    `json:"id"`
		Others map[string]jsontext.Value `json:",embed"`
	}
	beginFeatureCollection(w)
	for i, feature := range p.features {
		delete(p.properties[i], "id")
		if err := w.WriteElement(&struct {
			Type       string         `json:"type"`
			Geometry   jsontext.Value `json:"geometry"`
			Properties properties     `json:"properties"`
		}{feature.Type, feature.Geometry, properties{feature.ID, p.properties[i]}}); err != nil {
			return err
		}
	}
	return nil
}
