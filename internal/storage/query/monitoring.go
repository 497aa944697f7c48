package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// CountActiveElements returns Active and Incidents for the elements of the process definition key. Unlike
// CountDefinitionElements it counts element instances, and its cost does not grow with the history.
func (r *Reader) CountActiveElements(ctx context.Context, caller access.Principal, key string) ([]ElementStatistics, error) {
	if err := elementSchema.authorize(caller); err != nil {
		return nil, err
	}
	p := r.newPlanner(caller, instanceSchema, Criteria{})
	p.includesArchive = false
	hasIncident, err := matchElementsWithIncident(ctx, p, predicate{})
	if err != nil {
		return nil, err
	}
	return p.countElements(ctx, hasIncident, isActive, elastic.Term("processDefinitionId", key))
}

var operationSchema = &schema{
	name: "operation", kind: projection.KindOperation,
	fields: map[string]field{"startDate": newSortField(TypeDate, "startDate")},
}

// ListInstanceOperations returns one page of the operations on the process instance key and on its tasks, newest first.
func (r *Reader) ListInstanceOperations(ctx context.Context, caller access.Principal, key string, page Page) (*Result[*projection.Operation], error) {
	instance, err := r.Get(ctx, caller, ProcessInstances, key)
	if err != nil {
		return nil, err
	}
	entity := newEntity(operationSchema, func(_ context.Context, _ *planner, operations []*projection.Operation) ([]*projection.Operation, error) {
		return operations, nil
	})
	request := Request{Sort: []Sort{{Field: "startDate", Descending: true}}, Page: page}
	return r.searchWithin(ctx, caller, entity, request, elastic.Term("processInstanceId", instance.ID))
}

// ListIncidentScopes returns the keys of the scopes whose variables the failed step of the incident key reads, from the
// innermost to the process instance.
func (r *Reader) ListIncidentScopes(ctx context.Context, caller access.Principal, key string) ([]string, error) {
	incident, err := r.Get(ctx, caller, Incidents, key)
	if err != nil {
		return nil, err
	}
	var scopeKeys []string
	scopeKey := cmp.Or(incident.ScopeFlowNodeID, incident.FlowNodeInstanceID)
	for scopeKey != "" && scopeKey != incident.ProcessInstanceID && !slices.Contains(scopeKeys, scopeKey) {
		scopeKeys = append(scopeKeys, scopeKey)
		scope, err := r.GetDocument[projection.FlowNode](ctx, projection.KindFlowNode, scopeKey)
		if err != nil {
			return nil, fmt.Errorf("get the scope %s: %w", scopeKey, err)
		}
		if scope == nil {
			break
		}
		scopeKey = scope.ParentFlowNodeID
	}
	return append(scopeKeys, incident.ProcessInstanceID), nil
}
