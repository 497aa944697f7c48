package ogc

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

const (
	defaultSearchLimit = 20
	// maxNameFields limits the cost of a search, which scans the distinct values of each name field.
	maxNameFields = 5
)

// listNameFields returns the non-numeric properties whose stored or served name ends in "name", starting with
// FacilityName and Name. If there are none, it returns the record ID.
func listNameFields(l *gisapi.Layer) (fields []gisapi.Field) {
	isName := func(name string) bool { return strings.HasSuffix(strings.ToLower(name), "name") }
	for _, field := range l.Fields {
		if field.Origin != gisapi.FromProperty || field.IsNumber() || !isName(field.Name) && !isName(field.Property.Name) {
			continue
		}
		if field.Name == "Name" || field.Property.Name == "Name" || field.Property.Name == "FacilityName" {
			fields = slices.Insert(fields, 0, field)
		} else {
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 {
		return l.Fields[1:2]
	}
	return fields[:min(len(fields), maxNameFields)]
}

// buildRankFilters returns disjoint filters for the features whose name equals text or whose ID does, for those whose
// name starts with it, and for those whose name contains it. Names are compared ignoring case.
func buildRankFilters(fields []gisapi.Field, text string) (ranks []layer.Filter, err error) {
	escaped, previous := layer.EscapePattern(text), layer.MatchNone()
	for _, pattern := range []string{escaped, escaped + "%", "%" + escaped + "%"} {
		alternatives := []layer.Filter{layer.IDIn(text)}
		for _, field := range fields {
			filter, err := field.Like(pattern, true)
			if err != nil {
				return nil, err
			}
			alternatives = append(alternatives, filter)
		}
		current := layer.Or(alternatives...)
		ranks, previous = append(ranks, layer.And(current, layer.Not(previous))), current
	}
	return ranks, nil
}

func parseSearch(r *http.Request) (text string, limit int, err error) {
	parameters, err := parseParameters(r)
	if err != nil {
		return "", 0, err
	}
	for name := range parameters {
		if name != "q" && name != "limit" {
			return "", 0, httpjson.BadRequestf("unknown parameter %.80q", name)
		}
	}
	text = strings.TrimSpace(parameters.Get("q"))
	if text == "" || !utf8.ValidString(text) {
		return "", 0, httpjson.BadRequestf("q must be a part of a name, or a record id, in UTF-8")
	}
	limit, err = gisapi.ParseCount("limit", cmp.Or(parameters.Get("limit"), strconv.Itoa(defaultSearchLimit)), 1, maxLimit)
	return text, limit, err
}

// searchItems returns the best matches for a name. It skips the more expensive ranks once it has enough features.
func (s *service) searchItems(w *gisapi.ResponseWriter, r *http.Request, l *gisapi.Layer) error {
	text, limit, err := parseSearch(r)
	if err != nil {
		return err
	}
	fields := listNameFields(l)
	ranks, err := buildRankFilters(fields, text)
	if err != nil {
		return err
	}
	beginFeatureCollection(w)
	write := newRenamer(l).wrapVisitor(func(served layer.Feature) error { return w.WriteElement(&served) })
	var tail struct {
		ReturnedCount int  `json:"numberReturned"`
		HasMore       bool `json:"hasMore"`
	}
	order := []layer.SortKey{fields[0].SortKey(false)}
	for _, rank := range ranks {
		query := layer.Query{Filters: []layer.Filter{rank}, Order: order, Limit: limit - tail.ReturnedCount}
		page, err := l.Storage.ReadPage(r.Context(), query, write)
		if errors.Is(err, layer.ErrNotSortable) { // The order within a rank is only a convenience.
			order, query.Order = nil, nil
			page, err = l.Storage.ReadPage(r.Context(), query, write)
		}
		if err != nil {
			return err
		}
		tail.ReturnedCount, tail.HasMore = tail.ReturnedCount+page.ReturnedCount, page.HasMore
		if tail.HasMore {
			break
		}
	}
	w.EndArray(tail)
	return nil
}
