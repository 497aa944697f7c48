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

var (
	isActive         = elastic.Term("state", projection.StateActive)
	isInstance       = matchKind(projection.KindProcessInstance)
	isActiveInstance = elastic.And(isInstance, isActive)
	isActiveIncident = elastic.And(matchKind(projection.KindIncident), isActive)
)

// callTree contains process instances by id. The entry of an instance that is not stored is nil.
type callTree map[string]*projection.ProcessInstance

// listPath returns the stored instances from id to the root of its call tree.
func (t callTree) listPath(id string) (path []*projection.ProcessInstance) {
	for t[id] != nil && len(path) < len(t) {
		path, id = append(path, t[id]), t[id].ParentProcessInstanceID
	}
	return path
}

func (t callTree) findRoot(id string) string {
	if path := t.listPath(id); len(path) > 0 && path[len(path)-1].ParentProcessInstanceID == "" {
		return path[len(path)-1].ID
	}
	return ""
}

// loadCallTree returns the instances of documents and all of their callers, with one search for each level.
func (p *planner) loadCallTree[D projection.Document](ctx context.Context, documents []D) (callTree, error) {
	tree := callTree{}
	var level []string
	for _, document := range documents {
		if instance, isInstance := any(document).(*projection.ProcessInstance); isInstance {
			tree[instance.ID], level = instance, append(level, instance.ParentProcessInstanceID)
		} else {
			level = append(level, document.Head().ProcessInstanceID)
		}
	}
	for {
		level = slices.DeleteFunc(newKeySet(level), func(id string) bool {
			_, isLoaded := tree[id]
			return isLoaded || id == ""
		})
		if len(level) == 0 {
			return tree, nil
		}
		fields := []string{"kind", "id", "parentProcessInstanceId", "processDefinitionId", "bpmnProcessId", "tags", "businessId"}
		instances, err := p.searchByIDs[projection.ProcessInstance](ctx, p.includesArchive, projection.KindProcessInstance, level, fields)
		if err != nil {
			return nil, fmt.Errorf("read the call tree: %w", err)
		}
		for _, id := range level {
			tree[id] = nil
		}
		level = nil
		for _, instance := range instances {
			tree[instance.ID], level = instance, append(level, instance.ParentProcessInstanceID)
		}
	}
}

// traversal describes a step in a tree: from the documents that match filter and have a known key in the field from, to
// the keys in their field to.
type traversal struct {
	filter   elastic.Query
	from, to string
}

var (
	toCalledInstances       = traversal{isInstance, "parentProcessInstanceId", "id"}
	toActiveCalledInstances = traversal{isActiveInstance, "parentProcessInstanceId", "id"}
	toActiveCallers         = traversal{isActiveInstance, "id", "parentProcessInstanceId"}
	toChildScopes           = traversal{matchKind(projection.KindFlowNode), "parentFlowNodeId", "id"}
)

// listReachable returns start and all keys that repeated steps reach from it without passing through one of excluded.
func (r *Reader) listReachable(ctx context.Context, includeArchive bool, step traversal, start, excluded keySet) (keySet, error) {
	visited := start
	for level := start; len(level) > 0; {
		next, err := r.listKeys(ctx, includeArchive, step.to, step.filter, level.toQuery(step.from))
		if err != nil {
			return nil, err
		}
		level = slices.DeleteFunc(next, func(key string) bool { return visited.contains(key) || excluded.contains(key) })
		visited = newKeySet(visited, level)
	}
	return visited, nil
}

// listCallersOfIncidents returns the instances with an active incident that matches clauses, and all of their callers.
func (p *planner) listCallersOfIncidents(ctx context.Context, clauses ...elastic.Query) (keySet, error) {
	ids, err := p.listKeys(ctx, false, "processInstanceId", append(clauses, isActiveIncident, p.caller.TenantFilter())...)
	if err != nil {
		return nil, err
	}
	return p.listReachable(ctx, false, toActiveCallers, ids, nil)
}

// findInstancesWithIncident returns a set whose active members are the instances with ProcessInstance.HasIncident.
func (p *planner) findInstancesWithIncident(ctx context.Context) (_ keySet, err error) {
	if p.instancesWithIncident == nil {
		p.instancesWithIncident, err = p.listCallersOfIncidents(ctx)
	}
	return p.instancesWithIncident, err
}

// findIncidentsBelow is findInstancesWithIncident for ids only. Its cost does not depend on other call trees.
func (p *planner) findIncidentsBelow(ctx context.Context, ids []string) (keySet, error) {
	if len(ids) == 0 || p.instancesWithIncident != nil {
		return p.instancesWithIncident, nil
	}
	subtree, err := p.listReachable(ctx, false, toActiveCalledInstances, newKeySet(ids), nil)
	if err != nil {
		return nil, err
	}
	return p.listCallersOfIncidents(ctx, subtree.toQuery("processInstanceId"))
}

func matchInstancesWithIncident(ctx context.Context, p *planner, _ predicate) (elastic.Query, error) {
	ids, err := p.findInstancesWithIncident(ctx)
	return elastic.And(isActive, ids.toQuery("id")), err
}

// matchElementsWithIncident matches the elements with ElementInstance.HasIncident.
func matchElementsWithIncident(ctx context.Context, p *planner, _ predicate) (elastic.Query, error) {
	instanceIDs, err := p.findInstancesWithIncident(ctx)
	if err != nil || len(instanceIDs) == 0 {
		return elastic.Or(), err
	}
	return p.matchIncidentElements(ctx, instanceIDs, elastic.MatchAll())
}

// matchIncidentElements matches the active elements that have an active incident that matches incidents, or that have
// called one of instanceIDs.
func (p *planner) matchIncidentElements(ctx context.Context, instanceIDs keySet, incidents elastic.Query) (elastic.Query, error) {
	own, ownErr := p.listKeys(ctx, false, "flowNodeInstanceId", isActiveIncident, p.caller.TenantFilter(), incidents)
	calling, err := p.listKeys(ctx, false, "parentFlowNodeInstanceId", isActiveInstance, instanceIDs.toQuery("id"))
	return elastic.And(isActive, newKeySet(own, calling).toQuery("id")), cmp.Or(ownErr, err)
}

func matchElementsByIncidentKey(ctx context.Context, p *planner, key predicate) (elastic.Query, error) {
	ids, err := p.listKeys(ctx, false, "flowNodeInstanceId", isActiveIncident, p.caller.TenantFilter(), key.toQuery("id"))
	return elastic.And(isActive, ids.toQuery("id")), err
}

// mapIncidentsByElement returns the id of the newest active incident that matches clauses, by element instance id.
func (p *planner) mapIncidentsByElement(ctx context.Context, clauses ...elastic.Query) (map[string]string, error) {
	search := p.newSearch(false, 0, append(clauses, isActiveIncident, p.caller.TenantFilter())...)
	search.Source = []string{"kind", "id", "key", "flowNodeInstanceId"}
	incidents, err := p.searchAll[projection.Incident](ctx, search)
	slices.SortFunc(incidents, func(a, b *projection.Incident) int { return cmp.Compare(a.Key, b.Key) })
	incidentIDs := map[string]string{}
	for _, incident := range incidents {
		incidentIDs[incident.FlowNodeInstanceID] = incident.ID
	}
	return incidentIDs, err
}

// findElementIncidents returns ElementInstance.IncidentID by element id, for those of elements that have HasIncident.
func (p *planner) findElementIncidents(ctx context.Context, elements []*projection.FlowNode) (map[string]string, error) {
	var activeIDs, callActivityIDs []string
	for _, element := range elements {
		if element.State != projection.StateActive {
			continue
		}
		activeIDs = append(activeIDs, element.ID)
		if element.Type == "CALL_ACTIVITY" {
			callActivityIDs = append(callActivityIDs, element.ID)
		}
	}
	if len(activeIDs) == 0 {
		return nil, nil
	}
	incidentIDs, err := p.mapIncidentsByElement(ctx, elastic.Terms("flowNodeInstanceId", activeIDs...))
	if err != nil || len(callActivityIDs) == 0 {
		return incidentIDs, err
	}
	called, err := p.searchAll[projection.ProcessInstance](ctx, p.newSearch(false, 0, isActiveInstance, elastic.Terms("parentFlowNodeInstanceId", callActivityIDs...)))
	if err != nil {
		return nil, err
	}
	withIncident, err := p.findIncidentsBelow(ctx, mapSlice(called, func(instance *projection.ProcessInstance) string { return instance.ID }))
	for _, instance := range called {
		if _, hasOwn := incidentIDs[instance.ParentFlowNodeInstanceID]; !hasOwn && withIncident.contains(instance.ID) {
			incidentIDs[instance.ParentFlowNodeInstanceID] = ""
		}
	}
	return incidentIDs, err
}

// CallHierarchyEntry is one instance of a call hierarchy. ProcessName defaults to the BPMN process id.
type CallHierarchyEntry struct{ ProcessInstanceID, ProcessDefinitionID, ProcessName string }

// ListCallHierarchy returns the instances from the root of the call tree to the instance key. It is empty for a root.
func (r *Reader) ListCallHierarchy(ctx context.Context, caller access.Principal, key string) ([]CallHierarchyEntry, error) {
	instance, err := r.Get(ctx, caller, ProcessInstances, key)
	if err != nil || instance.ParentProcessInstanceID == "" {
		return nil, err
	}
	p := r.newPlanner(caller, instanceSchema, Criteria{})
	tree, err := p.loadCallTree(ctx, []*projection.ProcessInstance{instance.ProcessInstance})
	if err != nil {
		return nil, err
	}
	path := tree.listPath(instance.ID)
	slices.Reverse(path)
	processes, err := p.loadProcesses(ctx, collectDistinct(path, func(member *projection.ProcessInstance) string { return member.ProcessDefinitionID }))
	if err != nil {
		return nil, err
	}
	return mapSlice(path, func(member *projection.ProcessInstance) CallHierarchyEntry {
		return CallHierarchyEntry{member.ID, member.ProcessDefinitionID, cmp.Or(processes[member.ProcessDefinitionID].Name, member.BpmnProcessID)}
	}), nil
}
