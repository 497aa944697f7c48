package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Entities.
var (
	UserTasks          = newEntity(taskSchema, joinTasks)
	ProcessInstances   = newEntity(instanceSchema, joinInstances)
	ElementInstances   = newEntity(elementSchema, joinElements)
	ScopeVariables     = newEntity(variableSchema, joinVariables)
	Incidents          = newEntity(incidentSchema, joinIncidents)
	ProcessDefinitions = newEntity(definitionSchema, joinDefinitions)
)

// In all items, a name is empty if the definition has none or is not imported yet. RootProcessInstanceID is the root of
// the call tree, and is empty if an instance on the path to it is not stored.

// UserTask is an item of UserTasks. Tags and BusinessID are those of its process instance.
type UserTask struct {
	*projection.Task
	Name, ProcessName                 string
	RootProcessInstanceID, BusinessID string
	Tags                              []string
}

// ProcessInstance is an item of ProcessInstances. Filters and sorts call its state CANCELED "TERMINATED".
type ProcessInstance struct {
	*projection.ProcessInstance
	ProcessName, VersionTag string
	RootProcessInstanceID   string
	// HasIncident is true if the instance, or one that it calls directly or indirectly, has an active incident.
	HasIncident bool
}

// ElementInstance is an item of ElementInstances. A process is not an element of itself.
type ElementInstance struct {
	*projection.FlowNode
	// Name defaults to the element's id.
	Name                  string
	RootProcessInstanceID string
	// IncidentID is the element's own active incident. HasIncident is also true if its called instance has HasIncident.
	IncidentID  string
	HasIncident bool
}

// ScopeVariable is an item of ScopeVariables.
type ScopeVariable struct {
	*projection.Variable
	RootProcessInstanceID string
}

// Incident is an item of Incidents.
type Incident struct {
	*projection.Incident
	RootProcessInstanceID string
}

// ProcessDefinition is an item of ProcessDefinitions. Only Reader.Get loads its BpmnXML.
type ProcessDefinition struct{ *projection.Process }

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func joinTasks(ctx context.Context, p *planner, tasks []*projection.Task) ([]UserTask, error) {
	if p.isLookup && slices.ContainsFunc(tasks, func(task *projection.Task) bool { return !p.caller.CanAccessTask(task) }) {
		return nil, ErrForbidden
	}
	tree, treeErr := p.loadCallTree(ctx, tasks)
	processes, err := p.loadProcesses(ctx, collectDistinct(tasks, func(task *projection.Task) string { return task.ProcessDefinitionID }))
	if err := cmp.Or(treeErr, err); err != nil {
		return nil, err
	}
	return mapSlice(tasks, func(task *projection.Task) UserTask {
		process := processes[task.ProcessDefinitionID]
		item := UserTask{Task: task, Name: findElementName(process, task.FlowNodeBpmnID), ProcessName: process.Name, RootProcessInstanceID: tree.findRoot(task.ProcessInstanceID)}
		if instance := tree[task.ProcessInstanceID]; instance != nil {
			item.Tags, item.BusinessID = instance.Tags, instance.BusinessID
		}
		return item
	}), nil
}

func joinInstances(ctx context.Context, p *planner, instances []*projection.ProcessInstance) ([]ProcessInstance, error) {
	var activeIDs []string
	for _, instance := range instances {
		if !instance.IsFinished() {
			activeIDs = append(activeIDs, instance.ID)
		}
	}
	tree, treeErr := p.loadCallTree(ctx, instances)
	withIncident, incidentErr := p.findIncidentsBelow(ctx, activeIDs)
	processes, err := p.loadProcesses(ctx, collectDistinct(instances, func(instance *projection.ProcessInstance) string { return instance.ProcessDefinitionID }))
	if err := cmp.Or(treeErr, incidentErr, err); err != nil {
		return nil, err
	}
	return mapSlice(instances, func(instance *projection.ProcessInstance) ProcessInstance {
		process := processes[instance.ProcessDefinitionID]
		return ProcessInstance{instance, process.Name, process.VersionTag, tree.findRoot(instance.ID), !instance.IsFinished() && withIncident.contains(instance.ID)}
	}), nil
}

func joinElements(ctx context.Context, p *planner, elements []*projection.FlowNode) ([]ElementInstance, error) {
	elements = slices.DeleteFunc(elements, func(element *projection.FlowNode) bool { return !isElementItem(element) })
	if len(elements) == 0 {
		return nil, nil
	}
	incidentIDs, incidentErr := p.findElementIncidents(ctx, elements)
	tree, treeErr := p.loadCallTree(ctx, elements)
	processes, err := p.loadProcesses(ctx, collectDistinct(elements, func(element *projection.FlowNode) string { return element.ProcessDefinitionID }))
	if err := cmp.Or(incidentErr, treeErr, err); err != nil {
		return nil, err
	}
	return mapSlice(elements, func(element *projection.FlowNode) ElementInstance {
		name := cmp.Or(findElementName(processes[element.ProcessDefinitionID], element.FlowNodeID), element.FlowNodeID)
		incidentID, hasIncident := incidentIDs[element.ID]
		return ElementInstance{element, name, tree.findRoot(element.ProcessInstanceID), incidentID, hasIncident}
	}), nil
}

func joinVariables(ctx context.Context, p *planner, variables []*projection.Variable) ([]ScopeVariable, error) {
	if p.loadsFullValues || p.isLookup {
		sets := mapSlice(variables, func(variable *projection.Variable) Variables { return Variables{"": variable} })
		if err := p.loadFullValues(ctx, sets, selectFullValues().needsFullValue); err != nil {
			return nil, err
		}
		variables = slices.DeleteFunc(mapSlice(sets, func(set Variables) *projection.Variable { return set[""] }), func(variable *projection.Variable) bool { return variable == nil })
	}
	tree, err := p.loadCallTree(ctx, variables)
	return mapSlice(variables, func(variable *projection.Variable) ScopeVariable {
		return ScopeVariable{variable, tree.findRoot(variable.ProcessInstanceID)}
	}), err
}

func joinIncidents(ctx context.Context, p *planner, incidents []*projection.Incident) ([]Incident, error) {
	tree, err := p.loadCallTree(ctx, incidents)
	return mapSlice(incidents, func(incident *projection.Incident) Incident {
		return Incident{incident, tree.findRoot(incident.ProcessInstanceID)}
	}), err
}

func joinDefinitions(_ context.Context, _ *planner, processes []*projection.Process) ([]ProcessDefinition, error) {
	return mapSlice(processes, func(process *projection.Process) ProcessDefinition { return ProcessDefinition{process} }), nil
}
