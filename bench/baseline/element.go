package baseline

import (
	"slices"
	"strings"
)

// elementProjector keeps the start times and sequence flows of one stream's active elements in memory, so that its
// upserts need no script.
type elementProjector struct {
	startTimestamps map[int64]int64
	sequenceFlows   map[int64][]string
}

func newElementProjection() projectFunc {
	return elementProjector{map[int64]int64{}, map[int64][]string{}}.project
}

type elementLifecycle struct {
	State     string `json:"state,omitempty"`
	StartDate string `json:"startDate,omitempty"`
	EndDate   string `json:"endDate,omitempty"`
}

type flowNodeDocument struct {
	identity
	elementLifecycle
	ProcessInstanceID   string `json:"processInstanceId"`
	ParentFlowNodeID    string `json:"parentFlowNodeId,omitempty"`
	Type                string `json:"type"`
	FlowNodeID          string `json:"flowNodeId"`
	BpmnProcessID       string `json:"bpmnProcessId"`
	ProcessDefinitionID string `json:"processDefinitionId"`
	Position            int64  `json:"position,omitzero"`
	Duration            *int64 `json:"duration,omitzero"`
}

type instanceDocument struct {
	identity
	elementLifecycle
	ProcessDefinitionID      string   `json:"processDefinitionId"`
	ParentProcessInstanceID  string   `json:"parentProcessInstanceId,omitempty"`
	ParentFlowNodeInstanceID string   `json:"parentFlowNodeInstanceId,omitempty"`
	SequenceFlows            []string `json:"sequenceFlows,omitempty"`
}

func (p elementProjector) project(r *record) ([]upsert, error) {
	v := &r.Value
	node := flowNodeDocument{
		identity: r.newIdentity(formatKey(r.Key)), ProcessInstanceID: formatKey(v.ProcessInstanceKey), ParentFlowNodeID: formatKey(v.FlowScopeKey),
		Type: v.BpmnElementType, FlowNodeID: v.ElementID, BpmnProcessID: v.BpmnProcessID, ProcessDefinitionID: formatKey(v.ProcessDefinitionKey),
	}
	instance := instanceDocument{
		identity: r.newIdentity(node.ProcessInstanceID), ProcessDefinitionID: node.ProcessDefinitionID,
		ParentProcessInstanceID: formatKey(v.ParentProcessInstanceKey), ParentFlowNodeInstanceID: formatKey(v.ParentElementInstanceKey),
	}
	instance.Key = v.ProcessInstanceKey
	switch r.Intent {
	case "SEQUENCE_FLOW_TAKEN":
		flows := append(slices.Clone(p.sequenceFlows[instance.Key]), v.ElementID)
		slices.Sort(flows)
		instance.SequenceFlows = slices.Compact(flows)
		p.sequenceFlows[instance.Key] = instance.SequenceFlows
		return []upsert{{kindInstance, instance.ID, instance}}, nil
	case "ELEMENT_ACTIVATING":
		node.State, node.StartDate, node.Position = "ACTIVE", r.formatTimestamp(), r.Position
		p.startTimestamps[r.Key] = r.Timestamp
	case "ELEMENT_COMPLETED", "ELEMENT_TERMINATED":
		node.State, node.EndDate = strings.TrimPrefix(r.Intent, "ELEMENT_"), r.formatTimestamp()
		if start, isKnown := p.startTimestamps[r.Key]; isKnown {
			node.Duration = new(r.Timestamp - start)
		}
		delete(p.startTimestamps, r.Key)
		delete(p.sequenceFlows, r.Key)
	case "ELEMENT_MIGRATED":
	default:
		return nil, nil
	}
	upserts := []upsert{{kindFlowNode, node.ID, node}}
	if v.BpmnElementType != "PROCESS" {
		return upserts, nil
	}
	instance.elementLifecycle = node.elementLifecycle
	if node.State == "TERMINATED" {
		instance.State = "CANCELED"
	}
	return append(upserts, upsert{kindInstance, instance.ID, instance}), nil
}

type incidentDocument struct {
	identity
	ProcessInstanceID   string `json:"processInstanceId"`
	ProcessDefinitionID string `json:"processDefinitionId"`
	BpmnProcessID       string `json:"bpmnProcessId"`
	FlowNodeID          string `json:"flowNodeId"`
	FlowNodeInstanceID  string `json:"flowNodeInstanceId"`
	JobKey              int64  `json:"jobKey,omitzero"`
	ErrorType           string `json:"errorType"`
	ErrorMessage        string `json:"errorMessage"`
	State               string `json:"state,omitempty"`
	CreationTime        string `json:"creationTime,omitempty"`
	EndDate             string `json:"endDate,omitempty"`
}

func projectIncident(r *record) ([]upsert, error) {
	v := &r.Value
	incident := incidentDocument{
		identity: r.newIdentity(formatKey(r.Key)), ProcessInstanceID: formatKey(v.ProcessInstanceKey),
		ProcessDefinitionID: formatKey(v.ProcessDefinitionKey), BpmnProcessID: v.BpmnProcessID,
		FlowNodeID: v.ElementID, FlowNodeInstanceID: formatKey(v.ElementInstanceKey),
		JobKey: max(v.JobKey, 0), ErrorType: v.ErrorType, ErrorMessage: v.ErrorMessage,
	}
	switch r.Intent {
	case "CREATED":
		incident.State, incident.CreationTime = "ACTIVE", r.formatTimestamp()
	case "RESOLVED":
		incident.State, incident.EndDate = "RESOLVED", r.formatTimestamp()
	}
	return []upsert{{kindIncident, incident.ID, incident}}, nil
}
