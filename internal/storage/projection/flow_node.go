package projection

import "github.com/tidemark-project/tidemark/internal/sources/zeebe/record"

// FlowNode is an element instance of any type. Its chain of parents ends at the one of type PROCESS, whose ID is the
// process instance's.
//
// A document of format 1, or one that was copied from Tasklist, has only ParentFlowNodeID, Type and Position until a
// record of its element is imported.
type FlowNode struct {
	Header
	FlowNodeStart
	FlowNodeStatus
	// Duration is the time from StartDate to EndDate in milliseconds, or nil unless both are known.
	Duration *int64 `json:"duration,omitzero"`
	// FieldVersion is the version of FlowNodeStatus.
	FieldVersion FieldVersion `json:"stamp,omitzero"`
}

// FlowNodeStart is the field group that the activation of an element sets.
type FlowNodeStart struct {
	// Position is the position of the record that activated the element, and serves as the group's version.
	Position  int64    `json:"position,omitzero"`
	StartDate *Instant `json:"startDate"`
}

// FlowNodeStatus is the field group that every applied record of an element sets.
type FlowNodeStatus struct {
	ParentFlowNodeID string `json:"parentFlowNodeId,omitempty"`
	Type             string `json:"type"`
	// FlowNodeID is the element's id in the BPMN file.
	FlowNodeID          string `json:"flowNodeId,omitempty"`
	BpmnProcessID       string `json:"bpmnProcessId,omitempty"`
	ProcessDefinitionID string `json:"processDefinitionId,omitempty"`
	// State is ACTIVE, COMPLETED or TERMINATED, or empty if it is unknown.
	State   State    `json:"state,omitempty"`
	EndDate *Instant `json:"endDate"`
}

func (n *FlowNode) mergeFrom(document Document) {
	stored := document.(*FlowNode)
	if stored.Position > n.Position || stored.Position == n.Position && n.StartDate == nil {
		n.FlowNodeStart = stored.FlowNodeStart
	}
	if stored.FieldVersion.Compare(n.FieldVersion) > 0 {
		n.Header = stored.Header // A flow node that was copied from Tasklist may have no tenant.
	}
	keepNewer(&n.FlowNodeStatus, &n.FieldVersion, stored.FlowNodeStatus, stored.FieldVersion)
	n.Duration = nil
	if n.StartDate != nil && n.EndDate != nil {
		// The clock of a partition's new leader can be behind that of the previous one.
		n.Duration = new(max(int64(*n.EndDate-*n.StartDate), 0))
	}
}

func newFlowNode(header Header, envelope *record.Envelope, value *elementValue) *FlowNode {
	node := &FlowNode{Header: header, FieldVersion: versionAt(envelope.Position), FlowNodeStatus: FlowNodeStatus{
		ParentFlowNodeID:    formatKey(value.FlowScopeKey),
		Type:                value.BpmnElementType,
		FlowNodeID:          value.ElementID,
		BpmnProcessID:       value.BpmnProcessID,
		ProcessDefinitionID: formatKey(value.ProcessDefinitionKey),
		State:               StateActive,
	}}
	switch envelope.Intent {
	case "ELEMENT_ACTIVATING":
		node.FlowNodeStart = FlowNodeStart{envelope.Position, newStorableInstant(envelope.Timestamp)}
	case "ELEMENT_COMPLETED":
		node.State, node.EndDate = StateCompleted, newStorableInstant(envelope.Timestamp)
	case "ELEMENT_TERMINATED":
		node.State, node.EndDate = StateTerminated, newStorableInstant(envelope.Timestamp)
	}
	return node
}
