package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// mapEntryBytes is the memory of one entry of Variables, without the variable, which many tasks may share.
const mapEntryBytes = 56

// listVariablesInScope returns the previews of the variables of each task's scopes, by task id.
// Inner scopes shadow outer ones.
func (r *Reader) listVariablesInScope(ctx context.Context, includeArchive bool, tasks []*projection.Task, names []string) (map[string]Variables, error) {
	byTask := make(map[string]Variables, len(tasks))
	if len(tasks) == 0 {
		return byTask, nil
	}
	variables, parents, err := r.loadScopeVariables(ctx, includeArchive, tasks, names)
	if err != nil {
		return nil, fmt.Errorf("read the variables of tasks: %w", err)
	}
	byScope := map[string][]*projection.Variable{}
	for _, variable := range variables {
		byScope[variable.ScopeFlowNodeID] = append(byScope[variable.ScopeFlowNodeID], variable)
	}
	for _, task := range tasks {
		visible := Variables{}
		for _, scope := range slices.Backward(parents.listScopes(task)) {
			for _, variable := range byScope[scope] {
				visible[variable.Name] = variable
			}
		}
		if err := memory.Reserve(ctx, len(visible)*mapEntryBytes); err != nil {
			return nil, err
		}
		byTask[task.ID] = visible
	}
	return byTask, nil
}

// loadScopeVariables returns a superset of the variables in the tasks' scopes, and the tree that resolves their visibility.
// One search is usually enough, because most variables belong to the process instance or to the task itself.
func (r *Reader) loadScopeVariables(ctx context.Context, includeArchive bool, tasks []*projection.Task, names []string) ([]*projection.Variable, scopeTree, error) {
	instances := collectDistinct(tasks, func(task *projection.Task) string { return task.ProcessInstanceID })
	search := r.newVariableSearch(includeArchive, names, projection.KindVariable, "processInstanceId", instances)
	variables, isComplete, err := r.searchFirstPage[projection.Variable](ctx, search)
	if err != nil {
		return nil, nil, err
	}
	if isComplete {
		parents, err := r.loadScopeTree(ctx, includeArchive, filterTasksNeedingScopeTree(tasks, variables))
		return variables, parents, err
	}
	// An instance may have thousands of scopes that contain none of the tasks.
	parents, err := r.loadScopeTree(ctx, includeArchive, tasks)
	if err != nil {
		return nil, nil, err
	}
	var scopes []string
	for _, task := range tasks {
		scopes = append(scopes, parents.listScopes(task)...)
	}
	slices.Sort(scopes)
	scopes = slices.Compact(scopes)
	variables, err = r.searchAll[projection.Variable](ctx, r.newVariableSearch(includeArchive, names, projection.KindVariable, "scopeFlowNodeId", scopes))
	return variables, parents, err
}

// filterTasksNeedingScopeTree returns the tasks whose instance has a variable in a scope that may be an intermediate one.
func filterTasksNeedingScopeTree(tasks []*projection.Task, variables []*projection.Variable) []*projection.Task {
	known, needsTree := map[string]bool{}, map[string]bool{}
	for _, task := range tasks {
		known[task.FlowNodeInstanceID], known[task.ProcessInstanceID] = true, true
	}
	for _, variable := range variables {
		if !known[variable.ScopeFlowNodeID] {
			needsTree[variable.ProcessInstanceID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(task *projection.Task) bool { return !needsTree[task.ProcessInstanceID] })
}

// scopeTree maps the id of a scope to the id of its parent.
type scopeTree map[string]string

// listScopes returns task's scopes, innermost first. It includes the instance even if a parent link is not imported yet.
func (t scopeTree) listScopes(task *projection.Task) (scopes []string) {
	scope := task.FlowNodeInstanceID
	for scope != "" && scope != task.ProcessInstanceID && !slices.Contains(scopes, scope) {
		scopes, scope = append(scopes, scope), t[scope]
	}
	return append(scopes, task.ProcessInstanceID)
}

// loadScopeTree reads the ancestor scopes of tasks, with one search for each level.
func (r *Reader) loadScopeTree(ctx context.Context, includeArchive bool, tasks []*projection.Task) (scopeTree, error) {
	parents := scopeTree{}
	level := collectDistinct(tasks, func(task *projection.Task) string { return task.FlowNodeInstanceID })
	for len(level) > 0 {
		nodes, err := r.searchByIDs[projection.FlowNode](ctx, includeArchive, projection.KindFlowNode, newKeySet(level), nil)
		if err != nil {
			return nil, err
		}
		level = nil
		for _, node := range nodes {
			parents[node.ID] = node.ParentFlowNodeID
			if _, seen := parents[node.ParentFlowNodeID]; !seen && node.ParentFlowNodeID != node.ProcessInstanceID {
				level = append(level, node.ParentFlowNodeID)
			}
		}
	}
	return parents, nil
}

// matchTasksInScopes returns a query for a superset of the tasks within scopes, all of which belong to instanceIDs.
// The query excludes the tasks of other scopes unless scopes contain about elastic.DefaultResultWindow elements or more.
func (r *Reader) matchTasksInScopes(ctx context.Context, includeArchive bool, instanceIDs, scopes []string) (elastic.Query, error) {
	var roots, level, descendants []string
	for _, scope := range scopes {
		if slices.Contains(instanceIDs, scope) {
			roots = append(roots, scope)
		} else {
			level = append(level, scope)
		}
	}
	for len(level) > 0 {
		descendants = append(descendants, level...)
		if len(descendants) >= elastic.DefaultResultWindow {
			return elastic.Terms("processInstanceId", instanceIDs...), nil
		}
		children := r.newSearch(includeArchive, 0, matchKind(projection.KindFlowNode),
			elastic.Terms("parentFlowNodeId", level...), elastic.Not(elastic.Terms("id", descendants...)))
		var err error
		if level, err = r.findDistinct(ctx, children, "id"); err != nil {
			return elastic.Query{}, err
		}
	}
	return elastic.Or(elastic.Terms("processInstanceId", roots...), elastic.Terms("flowNodeInstanceId", descendants...)), nil
}
