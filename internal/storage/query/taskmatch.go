package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// TaskMatch selects the tasks that meet all of its non-empty fields.
type TaskMatch struct {
	// Key is the key of the task, of its process instance, or of an instance above that in the call tree.
	Key string
	// Each of Words must occur in the name of the task, or in the name or id of its process, ignoring case.
	Words []string
	// Name is the task's name, or its element id if it has none.
	Name, BpmnProcessID string
	// Variables applies to the variables that the task sees in any of its enclosing scopes.
	Variables []VariableFilter
}

// FindTasks is SearchTasks among the tasks that meet match. It also returns Result.PartiallySearched.
// Unlike in SearchTasks, an empty request.State includes cancelled tasks.
func (r *Reader) FindTasks(ctx context.Context, caller access.Principal, request PageRequest, match TaskMatch) (rows []Row, partiallySearched []string, err error) {
	p := r.newPlanner(caller, taskSchema, Criteria{})
	p.includesArchive, request.includesCanceled = request.includesArchive(), true
	if request.extraClauses, err = p.buildNameAndKeyClauses(ctx, match); err != nil {
		return nil, nil, fmt.Errorf("match keys and names: %w", err)
	}
	rows, isComplete, err := p.findTasksInWindow(ctx, request, match.Variables)
	if err == nil && !isComplete {
		rows, err = p.searchTasksByVariables(ctx, request, match.Variables)
	}
	if err != nil {
		return nil, nil, err
	}
	partiallySearched, err = p.listPartiallySearched(ctx)
	return rows, partiallySearched, err
}

func (p *planner) searchTasksByVariables(ctx context.Context, request PageRequest, filters []VariableFilter) ([]Row, error) {
	for _, filter := range filters {
		clause, err := p.matchVisibleVariable(ctx, filter, request.State, elastic.And(request.toClauses(p.caller)...))
		if err != nil {
			return nil, err
		}
		request.extraClauses = append(request.extraClauses, clause)
	}
	return p.SearchTasks(ctx, p.caller, request)
}

func (p *planner) buildNameAndKeyClauses(ctx context.Context, match TaskMatch) (clauses []elastic.Query, err error) {
	if match.BpmnProcessID != "" {
		clauses = append(clauses, elastic.Term("bpmnProcessId", match.BpmnProcessID))
	}
	if match.Key != "" {
		instances, err := p.listReachable(ctx, p.includesArchive, toCalledInstances, keySet{match.Key}, nil)
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, elastic.Or(elastic.Term("id", match.Key), instances.toQuery("processInstanceId")))
	}
	if match.Name != "" {
		condition := Condition{Field: "name", Operator: OperatorEqual, Values: []string{match.Name}}
		clause, err := p.buildCondition(ctx, newElementNameField("flowNodeBpmnId", true), condition)
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, clause)
	}
	if len(match.Words) == 0 {
		return clauses, nil
	}
	clause, err := p.matchWords(ctx, match.Words)
	return append(clauses, clause), err
}

// matchWords applies TaskMatch.Words. A task without a name is found by its whole element id.
func (p *planner) matchWords(ctx context.Context, words []string) (elastic.Query, error) {
	processes, err := p.listProcesses(ctx, []string{"name", "flowNodes"})
	removeContained := func(words []string, text string) []string {
		text = strings.ToLower(text)
		return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(text, strings.ToLower(word)) })
	}
	var definitionIDs []string
	names := elementNames{}
	for _, process := range processes {
		remaining := removeContained(words, process.Name+"\n"+process.BpmnProcessID)
		if len(remaining) == 0 {
			definitionIDs = append(definitionIDs, process.ID)
			continue
		}
		matching := map[string]string{}
		if len(remaining) == 1 {
			matching[remaining[0]] = remaining[0]
		}
		for _, task := range process.FlowNodes {
			if len(removeContained(remaining, task.Name)) == 0 {
				matching[task.ID] = task.Name
			}
		}
		if len(matching) > 0 {
			names[process.ID] = matching
		}
	}
	return elastic.Or(newKeySet(definitionIDs).toQuery("processDefinitionId"), names.toQuery("flowNodeBpmnId")), err
}

// matchVisibleVariable returns the clause for one of TaskMatch.Variables. As in matchTaskVariable, most callers find a
// finished task only by its snapshot.
func (p *planner) matchVisibleVariable(ctx context.Context, filter VariableFilter, state projection.State, candidates elastic.Query) (elastic.Query, error) {
	variable, isAbsent, err := buildVariableFilter(p.caller, filter)
	if err != nil {
		return elastic.Query{}, err
	}
	p.valueQueries = append(p.valueQueries, variable)
	var alternatives []elastic.Query
	if !state.IsFinished() || p.caller.AllTasks {
		inScope, err := p.matchInnermostVariable(ctx, filter.Name, variable.query, candidates)
		if err != nil {
			return elastic.Query{}, err
		}
		if !p.caller.AllTasks {
			inScope = elastic.And(inScope, elastic.Term("state", projection.StateCreated))
		}
		alternatives = append(alternatives, inScope)
	}
	if state != projection.StateCreated {
		inSnapshot, err := p.matchRelated(ctx, relation{"id", "taskId"}, elastic.And(matchKind(projection.KindTaskVariable), variable.query), candidates)
		if err != nil {
			return elastic.Query{}, err
		}
		alternatives = append(alternatives, inSnapshot)
	}
	return predicate{isNegated: isAbsent}.applyNegation(elastic.Or(alternatives...)), nil
}

// isLocalVariable matches the variables outside the root scope of their instance.
var isLocalVariable = elastic.MatchScript(elastic.Script{
	Source: `def scope = doc['scopeFlowNodeId']; def instance = doc['processInstanceId'];
return scope.size() > 0 && instance.size() > 0 && scope.value != instance.value;`,
})

// matchInnermostVariable matches the tasks for which variable matches in the innermost scope that defines the name of path.
func (p *planner) matchInnermostVariable(ctx context.Context, path string, variable, candidates elastic.Query) (elastic.Query, error) {
	isVariable := matchKind(projection.KindVariable)
	inInstances, err := p.matchRelated(ctx, relation{"processInstanceId", "processInstanceId"}, elastic.And(isVariable, variable), candidates)
	if err != nil {
		return elastic.Query{}, err
	}
	names := []string{path}
	for end := range len(path) {
		if path[end] == '.' {
			names = append(names, path[:end])
		}
	}
	matching, err := p.listKeys(ctx, p.includesArchive, "scopeFlowNodeId", isVariable, inInstances, variable, isLocalVariable)
	if err != nil {
		return elastic.Query{}, err
	}
	shadowing, err := p.listKeys(ctx, p.includesArchive, "scopeFlowNodeId", isVariable, inInstances, elastic.Terms("name", names...), elastic.Not(variable), isLocalVariable)
	if err != nil {
		return elastic.Query{}, err
	}
	inRoot := inInstances
	if len(matching) > 0 {
		roots, err := p.listKeys(ctx, p.includesArchive, "processInstanceId", isVariable, inInstances, variable, elastic.Not(isLocalVariable))
		if err != nil {
			return elastic.Query{}, err
		}
		inRoot = roots.toQuery("processInstanceId")
	}
	included, err := p.listReachable(ctx, p.includesArchive, toChildScopes, matching, shadowing)
	if err != nil {
		return elastic.Query{}, err
	}
	excluded, err := p.listReachable(ctx, p.includesArchive, toChildScopes, shadowing, matching)
	return elastic.Or(included.toQuery("flowNodeInstanceId"), elastic.And(inRoot, elastic.Not(excluded.toQuery("flowNodeInstanceId")))), err
}

// ListTaskNames returns a task for each process definition and element among the tasks that caller may access and that
// meet filter. Only the names, and the ids of the process and the element, are set.
func (r *Reader) ListTaskNames(ctx context.Context, caller access.Principal, filter Filter) ([]*NamedTask, error) {
	search := r.newSearch(filter.includesArchive(), 0, filter.toClauses(caller)...)
	var groups map[string]groupAggregation
	for _, field := range []string{"flowNodeBpmnId", "processDefinitionId", "bpmnProcessId"} {
		groups = map[string]groupAggregation{"groups": groupByFewValues(field, groups)}
	}
	search.Aggregations = groups
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("list task names: %w", err)
	}
	var root groupBucket
	if err := result.DecodeAggregations(&root); err != nil {
		return nil, err
	}
	var tasks []*NamedTask
	for _, process := range root.Groups.Buckets {
		for _, definition := range process.Groups.Buckets {
			for _, element := range definition.Groups.Buckets {
				task := &projection.Task{}
				task.BpmnProcessID, task.ProcessDefinitionID, task.FlowNodeBpmnID = process.Key, definition.Key, element.Key
				tasks = append(tasks, &NamedTask{Task: task})
			}
		}
	}
	return tasks, r.ResolveNames(ctx, tasks...)
}
