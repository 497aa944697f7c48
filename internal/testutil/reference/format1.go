package reference

import "slices"

// scopeTypes are the simulated element types that can be a variable scope of a task.
var scopeTypes = []string{"PROCESS", "SUB_PROCESS", "MULTI_INSTANCE_BODY", "USER_TASK", "SERVICE_TASK"}

// ListScopes returns, by id, the flow nodes that format 1 and Tasklist store, with the fields that they have there.
func (e Expected) ListScopes() map[string]FlowNode {
	scopes := map[string]FlowNode{}
	for id, node := range e.FlowNodes {
		if slices.Contains(scopeTypes, node.Type) {
			scopes[id] = FlowNode{ParentFlowNodeID: node.ParentFlowNodeID, Type: node.Type, ProcessInstanceID: node.ProcessInstanceID}
		}
	}
	return scopes
}
