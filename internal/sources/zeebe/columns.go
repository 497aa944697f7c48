package zeebe

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Most records describe elements, and the exporter maps every field of them that Tidemark needs. The cluster returns
// these fields as sort values for a third of the cost of a source, for which it must decompress a block of documents.

const (
	// minColumnWindowSize is the number of records from which sort values save more than a second request costs.
	minColumnWindowSize = 1000
	// columnRetryWindowCount is the number of windows that are read as sources after one had unusable sort values.
	columnRetryWindowCount = 20
	// hitOverheadBytes approximates the memory of a hit without its source.
	hitOverheadBytes = 200
)

var errColumnsIncomplete = errors.New("the sort values do not suffice to build the window's records")

// column is a field that is read as a sort value.
type column struct {
	name      string
	isKeyword bool
	// isKey marks a number without which the record is rejected unless it is positive.
	isKey bool
}

var (
	envelopeColumns = []column{
		{name: "position"}, {name: "partitionId"}, {name: "key", isKey: true}, {name: "timestamp"},
		{name: "recordType", isKeyword: true}, {name: "intent", isKeyword: true},
	}
	// valueColumns omit businessId and tags, which the projection reads only from the records of the element of type PROCESS.
	valueColumns = []column{
		{name: "bpmnElementType", isKeyword: true}, {name: "elementId", isKeyword: true}, {name: "flowScopeKey"},
		{name: "processInstanceKey", isKey: true}, {name: "parentProcessInstanceKey"}, {name: "parentElementInstanceKey"},
		{name: "bpmnProcessId", isKeyword: true}, {name: "processDefinitionKey"}, {name: "version"}, {name: "tenantId", isKeyword: true},
	}
)

// prefersColumns reports whether a window of request with at most size records should be read as sort values.
func (s *Source) prefersColumns(request windowRequest, size int) bool {
	isLarge := size >= minColumnWindowSize && (request.expectedCount == 0 || request.expectedCount >= minColumnWindowSize)
	return request.allowsColumns && request.stream.Type == record.ProcessInstance && isLarge
}

// searchHits runs the search of a window. With useColumns, a hit's source may have only the fields of the columns.
func (s *Source) searchHits(ctx context.Context, search elastic.Search, useColumns bool) (*elastic.SearchResult, error) {
	if useColumns && s.columnRetryCountdown.Add(-1) < 0 {
		result, err := s.searchColumns(ctx, search)
		// A custom mapping may have a field that cannot be sorted by. In a multi-search that fails only its shards.
		_, isRejected := errors.AsType[*elastic.Error](err)
		needsSources := errors.Is(err, errColumnsIncomplete) || errors.Is(err, elastic.ErrPartialResponse) || isRejected
		if !needsSources || elastic.HasStatus(err, http.StatusTooManyRequests) {
			return result, err
		}
		s.columnRetryCountdown.Store(columnRetryWindowCount)
	}
	return s.client.Search(ctx, search)
}

func (s *Source) searchColumns(ctx context.Context, search elastic.Search) (*elastic.SearchResult, error) {
	byColumns := search
	byColumns.StoredFields, byColumns.Sort = "_none_", slices.Concat(sortByColumns("", envelopeColumns), sortByColumns("value.", valueColumns))
	result, err := s.client.Search(ctx, byColumns)
	if err != nil {
		return nil, err
	}
	hits := result.Hits.Hits
	var incomplete []*elastic.Hit
	var buffer []byte
	for i := range hits {
		var isComplete bool
		buffer, isComplete = appendRecord(buffer[:0], hits[i].Sort)
		if !isComplete {
			incomplete = append(incomplete, &hits[i])
			continue
		}
		hits[i].ID, hits[i].Source, hits[i].Sort = string(hits[i].Sort[1])+"-"+string(hits[i].Sort[0]), bytes.Clone(buffer), nil
	}
	if len(incomplete) > len(hits)/2 {
		return nil, errColumnsIncomplete // Before 8.3, for example, no record has a tenantId.
	}
	if err := s.loadSources(ctx, search, incomplete); err != nil {
		return nil, err
	}
	result.ResponseBytes = 0
	for _, hit := range hits {
		result.ResponseBytes += len(hit.Source) + hitOverheadBytes
	}
	return result, nil
}

// sortByColumns makes a missing value sort as 0 or null.
func sortByColumns(prefix string, columns []column) []elastic.Sort {
	sorts := make([]elastic.Sort, len(columns))
	for i, column := range columns {
		options := elastic.SortOptions{Order: "asc", Missing: 0, UnmappedType: "long"}
		if column.isKeyword {
			options = elastic.SortOptions{Order: "asc", UnmappedType: "keyword"}
		}
		sorts[i] = elastic.Sort{prefix + column.name: options}
	}
	return sorts
}

// appendRecord appends the record that has the sort values. It returns false if the record's source is needed.
func appendRecord(source []byte, values []jsontext.Value) (_ []byte, isComplete bool) {
	if len(values) != len(envelopeColumns)+len(valueColumns) || string(values[len(envelopeColumns)]) == `"PROCESS"` {
		return source, false
	}
	source, hasEnvelope := appendMembers(append(source, '{'), envelopeColumns, values)
	source, hasValue := appendMembers(append(source, `,"value":{`...), valueColumns, values[len(envelopeColumns):])
	return append(source, "}}"...), hasEnvelope && hasValue
}

func appendMembers(source []byte, columns []column, values []jsontext.Value) (_ []byte, isComplete bool) {
	for i, column := range columns {
		if !column.accepts(values[i]) {
			return source, false
		}
		if i > 0 {
			source = append(source, ',')
		}
		source = append(append(append(append(source, '"'), column.name...), `":`...), values[i]...)
	}
	return source, true
}

// accepts reports whether value is present, and has the type that the exporter's mapping gives the column.
func (c column) accepts(value jsontext.Value) bool {
	if c.isKeyword {
		return value.Kind() == jsontext.KindString
	}
	number, err := strconv.ParseInt(string(value), 10, 64)
	return err == nil && (number > 0 || number < 0 && !c.isKey)
}

// loadSources replaces hits of search, whose first sort value is their position, by their complete versions. It returns
// errColumnsIncomplete if the records at these positions are not exactly those, because the source has changed or has duplicates.
func (s *Source) loadSources(ctx context.Context, search elastic.Search, hits []*elastic.Hit) error {
	if len(hits) == 0 {
		return nil
	}
	type location struct{ index, position string }
	hitsByLocation, positions := map[location]*elastic.Hit{}, make([]jsontext.Value, len(hits))
	for i, hit := range hits {
		if len(hit.Sort) == 0 {
			return errColumnsIncomplete
		}
		hitsByLocation[location{hit.Index, string(hit.Sort[0])}], positions[i] = hit, hit.Sort[0]
	}
	search.Query = elastic.And(search.Query.(elastic.Query), elastic.Terms("position", positions...))
	search.Aggregations, search.Sort = nil, sortByColumns("", envelopeColumns[:1])
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return fmt.Errorf("load the sources: %w", err)
	}
	if len(result.Hits.Hits) != len(hits) || len(hitsByLocation) != len(hits) {
		return errColumnsIncomplete
	}
	for _, loaded := range result.Hits.Hits {
		key := location{loaded.Index, string(loaded.Sort[0])}
		if hitsByLocation[key] == nil {
			return errColumnsIncomplete
		}
		*hitsByLocation[key] = loaded
		delete(hitsByLocation, key)
	}
	return nil
}
