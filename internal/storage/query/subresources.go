package query

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// SearchInstanceIncidents searches the incidents of the instance key and of all instances that it calls.
func (r *Reader) SearchInstanceIncidents(ctx context.Context, caller access.Principal, key string, request Request) (*Result[Incident], error) {
	instance, err := r.Get(ctx, caller, ProcessInstances, key)
	if err != nil {
		return nil, err
	}
	instanceIDs, err := r.listReachable(ctx, true, toCalledInstances, keySet{instance.ID}, nil)
	if err != nil {
		return nil, err
	}
	return r.searchWithin(ctx, caller, Incidents, request, instanceIDs.toQuery("processInstanceId"))
}

// SearchElementIncidents searches the incidents of the element instance key, of the elements within it, and of all
// instances that they call.
func (r *Reader) SearchElementIncidents(ctx context.Context, caller access.Principal, key string, request Request) (*Result[Incident], error) {
	element, err := r.Get(ctx, caller, ElementInstances, key)
	if err != nil {
		return nil, err
	}
	toChildren := toChildScopes
	toChildren.filter = elastic.And(toChildren.filter, elastic.Term("processInstanceId", element.ProcessInstanceID))
	elementIDs, err := r.listReachable(ctx, true, toChildren, keySet{element.ID}, nil)
	if err != nil {
		return nil, err
	}
	instanceIDs, err := r.listKeys(ctx, true, "id", isInstance, elementIDs.toQuery("parentFlowNodeInstanceId"))
	if err == nil {
		instanceIDs, err = r.listReachable(ctx, true, toCalledInstances, instanceIDs, nil)
	}
	if err != nil {
		return nil, err
	}
	return r.searchWithin(ctx, caller, Incidents, request, elastic.Or(elementIDs.toQuery("flowNodeInstanceId"), instanceIDs.toQuery("processInstanceId")))
}

// SearchTaskVariables searches the variables in all scopes of the task key that access to the task reveals to caller.
// If isEffective is set, it omits those that an inner scope shadows.
func (r *Reader) SearchTaskVariables(ctx context.Context, caller access.Principal, key string, isEffective bool, request Request) (*Result[ScopeVariable], error) {
	task, err := r.GetTask(ctx, caller, key)
	if err != nil {
		return nil, err
	}
	tasks, inInstance := []*projection.Task{task}, elastic.Term("processInstanceId", task.ProcessInstanceID)
	isRestricted := task.IsFinished() && !caller.AllTasks
	if !isEffective && !isRestricted {
		parents, err := r.loadScopeTree(ctx, task.IsFinished(), tasks)
		if err != nil {
			return nil, err
		}
		return r.searchWithin(ctx, caller, ScopeVariables, request, inInstance, elastic.Terms("scopeFlowNodeId", parents.listScopes(task)...))
	}
	byTask, err := r.listVariablesInScope(ctx, task.IsFinished(), tasks, nil)
	if err != nil {
		return nil, err
	}
	visible := slices.DeleteFunc(slices.Collect(maps.Values(byTask[task.ID])), func(variable *projection.Variable) bool {
		return isRestricted && !access.TaskReveals(task, variable)
	})
	return r.searchWithin(ctx, caller, ScopeVariables, request, inInstance, elastic.IDs(mapSlice(visible, (*projection.Variable).StoredID)...))
}
