package zeebe

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	lookupPageSize = 500
	// valuePageSize is the number of variable records per request. Each may have 4 MB.
	valuePageSize = 16
)

var (
	isEvent              = elastic.Term("recordType", "EVENT")
	withoutTaskVariables = map[string][]string{"excludes": {"value.variables"}}
)

// TaskEvent is an event of a user task or of a job. For any other value type, its Value has no task attributes.
type TaskEvent struct {
	record.Envelope
	BrokerVersion string `json:"brokerVersion"`
	Value         struct {
		Assignee          string                    `json:"assignee"`
		Priority          int32                     `json:"priority"`
		DueDate           string                    `json:"dueDate"`
		FollowUpDate      string                    `json:"followUpDate"`
		CandidateUsers    []string                  `json:"candidateUsersList"`
		CandidateGroups   []string                  `json:"candidateGroupsList"`
		Retries           int32                     `json:"retries"`
		ChangedAttributes []string                  `json:"changedAttributes"`
		DeniedReason      string                    `json:"deniedReason"`
		Variables         map[string]jsontext.Value `json:"variables"`
	} `json:"value"`
	// Source is the record's JSON, without its variables unless they were requested.
	Source []byte `json:"-"`
}

// ListTaskEvents returns the events of the user task or job key in log order. Only those whose position exceeds
// variablesAfter have their variables; with 0, none has.
func (s *Source) ListTaskEvents(ctx context.Context, valueType record.ValueType, key, variablesAfter int64) ([]TaskEvent, error) {
	newSearch := func(positions elastic.Bounds) elastic.Search {
		return s.newSearch(valueType, elastic.And(elastic.Term("key", key), isEvent, elastic.Range("position", positions)))
	}
	searches := []elastic.Search{newSearch(elastic.Bounds{GT: 0})}
	if variablesAfter > 0 {
		searches = []elastic.Search{newSearch(elastic.Bounds{LTE: variablesAfter}), newSearch(elastic.Bounds{GT: variablesAfter})}
	}
	searches[0].Source = withoutTaskVariables
	var events []TaskEvent
	for _, search := range searches {
		err := s.visitInLogOrder(ctx, search, func(hit elastic.Hit, event TaskEvent) {
			event.Source = hit.Source
			events = append(events, event)
		})
		if err != nil {
			return nil, fmt.Errorf("read the %s records of key %d: %w", valueType, key, err)
		}
	}
	// After an upgrade the same record can be in two indices.
	return slices.CompactFunc(events, func(a, b TaskEvent) bool { return a.Position == b.Position }), nil
}

// FindNewestTaskEvent returns the last exported event of valueType on partition, without its value, or the zero TaskEvent.
func (s *Source) FindNewestTaskEvent(ctx context.Context, valueType record.ValueType, partition int) (TaskEvent, error) {
	search := s.newSearch(valueType, elastic.And(elastic.Term("partitionId", partition), isEvent))
	search.Source = []string{"position", "timestamp", "brokerVersion"}
	return s.findLastRecord[TaskEvent](ctx, search)
}

// Owner is the process instance that an element instance, job or incident belongs to.
type Owner struct {
	ProcessInstanceKey int64 `json:"processInstanceKey"`
	// TenantID is empty before Zeebe 8.3.
	TenantID string `json:"tenantId"`
}

// FindOwner returns the zero Owner if the source has no event of valueType with key.
func (s *Source) FindOwner(ctx context.Context, valueType record.ValueType, key int64) (Owner, error) {
	search := s.newSearch(valueType, elastic.And(elastic.Term("key", key), isEvent))
	search.Source = []string{"value.processInstanceKey", "value.tenantId"}
	event, err := s.findLastRecord[struct {
		Value Owner `json:"value"`
	}](ctx, search)
	return event.Value, err
}

// FindFlowScopeKey returns the key of the parent of the element instance key, or 0 if the source has no record of it.
func (s *Source) FindFlowScopeKey(ctx context.Context, key int64) (int64, error) {
	search := s.newSearch(record.ProcessInstance, elastic.And(elastic.Term("key", key), isEvent))
	search.Source = []string{"value.flowScopeKey"}
	element, err := s.findLastRecord[struct {
		Value struct {
			FlowScopeKey int64 `json:"flowScopeKey"`
		} `json:"value"`
	}](ctx, search)
	return max(element.Value.FlowScopeKey, 0), err
}

// VariableWrite identifies the record that set a variable.
type VariableWrite struct {
	Position int64 `json:"position"`
	Value    struct {
		Name     string `json:"name"`
		ScopeKey int64  `json:"scopeKey"`
	} `json:"value"`
	RecordID string `json:"-"`
}

// VisitVariableWrites calls visit, in log order, for each write to a variable of scopeKeys whose position is below before.
func (s *Source) VisitVariableWrites(ctx context.Context, scopeKeys []int64, before int64, visit func(VariableWrite)) error {
	search := s.newSearch(record.Variable, elastic.And(
		elastic.Terms("value.scopeKey", scopeKeys...), isEvent, elastic.Terms("intent", "CREATED", "UPDATED"),
		elastic.Range("position", elastic.Bounds{LT: before})))
	search.Source = []string{"position", "value.name", "value.scopeKey"}
	err := s.visitInLogOrder(ctx, search, func(hit elastic.Hit, write VariableWrite) {
		write.RecordID = hit.ID
		visit(write)
	})
	if err != nil {
		return fmt.Errorf("read the variable records of a task's scopes: %w", err)
	}
	return nil
}

// VisitVariableRecords calls visit with the JSON of each variable record in recordIDs that the source still has.
func (s *Source) VisitVariableRecords(ctx context.Context, recordIDs []string, visit func(source []byte)) error {
	for ids := range slices.Chunk(recordIDs, valuePageSize) {
		hits, err := s.FindRecords(ctx, record.Variable, ids)
		if err != nil {
			return err
		}
		for _, hit := range hits {
			visit(hit.Source)
		}
	}
	return nil
}

// visitInLogOrder skips the records that cannot be decoded. The import reports them.
func (s *Source) visitInLogOrder[Record any](ctx context.Context, search elastic.Search, visit func(elastic.Hit, Record)) error {
	search.Sort = []elastic.Sort{elastic.Ascending("position")}
	return s.searchAllPages(ctx, search, lookupPageSize, func(hits []elastic.Hit) error {
		for _, hit := range hits {
			var decoded Record
			if jsoncodec.Unmarshal(hit.Source, &decoded) == nil {
				visit(hit, decoded)
			}
		}
		return nil
	})
}

// findLastRecord returns the match with the highest position, or the zero Record.
func (s *Source) findLastRecord[Record any](ctx context.Context, search elastic.Search) (last Record, err error) {
	search.Size, search.Sort = 1, []elastic.Sort{elastic.Descending("position")}
	result, err := s.client.Search(ctx, search)
	if err == nil && len(result.Hits.Hits) > 0 {
		err = jsoncodec.Unmarshal(result.Hits.Hits[0].Source, &last)
	}
	return last, err
}
