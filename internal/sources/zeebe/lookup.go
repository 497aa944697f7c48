package zeebe

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// FindEndedInstances returns the instanceIDs for which the source has an end record with a timestamp of at most endedBy.
func (s *Source) FindEndedInstances(ctx context.Context, instanceIDs []string, endedBy time.Time) (map[string]bool, error) {
	ended := map[string]bool{}
	// After an upgrade the same record can be in two indices.
	for part := range slices.Chunk(instanceIDs, max(int(s.resultWindow.Load())/2, 1)) {
		search := s.newSearch(record.ProcessInstance, elastic.And(
			elastic.Terms("key", part...),
			elastic.Terms("intent", "ELEMENT_COMPLETED", "ELEMENT_TERMINATED"),
			elastic.Range("timestamp", elastic.Bounds{LTE: endedBy.UnixMilli()}),
		))
		search.Size, search.Source = 2*len(part), []string{"key"}
		result, err := s.client.Search(ctx, search)
		if err != nil {
			return nil, fmt.Errorf("find the end records of instances: %w", err)
		}
		for _, key := range listKeys(result.Hits.Hits) {
			ended[key] = true
		}
	}
	return ended, nil
}

// FindInstancesWithRecordsAfter returns those of instanceIDs that have a process instance record after position.
// The instances must belong to one partition. The result may contain duplicates.
func (s *Source) FindInstancesWithRecordsAfter(ctx context.Context, instanceIDs []string, position int64) (found []string, err error) {
	search := s.newSearch(record.ProcessInstance, elastic.And(elastic.Terms("key", instanceIDs...), elastic.Range("position", elastic.Bounds{GT: position})))
	search.Source, search.Size, search.Sort = []string{"key"}, elastic.DefaultResultWindow, []elastic.Sort{elastic.Ascending("position")}
	for hits, err := range s.client.SearchPages(ctx, search) {
		if err != nil {
			return nil, fmt.Errorf("find process instance records after position %d: %w", position, err)
		}
		found = append(found, listKeys(hits)...)
	}
	return found, nil
}

// listKeys omits the records that cannot be decoded.
func listKeys(hits []elastic.Hit) (keys []string) {
	for _, hit := range hits {
		var envelope record.Envelope
		if jsoncodec.Unmarshal(hit.Source, &envelope) == nil {
			keys = append(keys, strconv.FormatInt(envelope.Key, 10))
		}
	}
	return keys
}

// FindRecords returns the current version of the records of valueType with the given _ids. It omits deleted records.
func (s *Source) FindRecords(ctx context.Context, valueType record.ValueType, ids []string) ([]elastic.Hit, error) {
	search := s.newSearch(valueType, elastic.IDs(ids...))
	search.Size = 2 * len(ids) // After an upgrade the same record can be in two indices.
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("look up %s records: %w", valueType, err)
	}
	return result.Hits.Hits, nil
}

// FindElementRecords returns the records of valueType that belong to the element instances elementIDs, without their
// variables and in position order for each element. If intents are given, it returns only those.
func (s *Source) FindElementRecords(ctx context.Context, valueType record.ValueType, elementIDs []string, intents ...string) ([]elastic.Hit, error) {
	return s.searchElementRecords(ctx, valueType, []string{s.Alias(valueType)}, elementIDs, intents)
}

// FindReadElementRecords is FindElementRecords for the indices from which cursor has read a record that follows position.
func (s *Source) FindReadElementRecords(ctx context.Context, cursor Cursor, position int64, elementIDs []string, intents ...string) ([]elastic.Hit, error) {
	var indices []string
	for _, index := range cursor.Indices {
		if index.getSpanStart(len(index.Spans)) > position {
			indices = append(indices, index.Name)
		}
	}
	if len(indices) == 0 {
		return nil, nil
	}
	return s.searchElementRecords(ctx, cursor.Type, indices, elementIDs, intents)
}

func (s *Source) searchElementRecords(ctx context.Context, valueType record.ValueType, indices, elementIDs, intents []string) (records []elastic.Hit, err error) {
	const pageSize = 500
	field := "value.elementInstanceKey"
	if valueType == record.ProcessInstance {
		field = "key"
	}
	for part := range slices.Chunk(elementIDs, elastic.DefaultResultWindow) {
		query := elastic.Terms(field, part...)
		if len(intents) > 0 {
			query = elastic.And(query, elastic.Terms("intent", intents...))
		}
		search := s.newIndexSearch(query, indices...)
		search.Sort, search.Source = []elastic.Sort{elastic.Ascending("position")}, map[string][]string{"excludes": {"value.variables"}}
		err := s.searchAllPages(ctx, search, pageSize, func(hits []elastic.Hit) error {
			records = append(records, hits...)
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("look up the %s records of element instances: %w", valueType, err)
		}
	}
	return records, nil
}
