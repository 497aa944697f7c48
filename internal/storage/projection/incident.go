package projection

import (
	"unicode/utf16"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Incident is an active or resolved incident of one element instance.
type Incident struct {
	Header
	CreationTime *Instant `json:"creationTime"`
	IncidentStatus

	FieldVersions IncidentFieldVersions `json:"stamps"`
}

// IncidentStatus is the field group that every applied record of an incident sets.
type IncidentStatus struct {
	// State is ACTIVE or RESOLVED. EndDate is the time of the resolution.
	State   State    `json:"state"`
	EndDate *Instant `json:"endDate"`

	ErrorType    string `json:"errorType"`
	ErrorMessage string `json:"errorMessage"`
	// ErrorHashCode is HashErrorMessage(ErrorMessage).
	ErrorHashCode int32 `json:"errorHashCode"`

	// FlowNodeID is the element's id in the BPMN file, and FlowNodeInstanceID the ID of its FlowNode.
	FlowNodeID         string `json:"flowNodeId"`
	FlowNodeInstanceID string `json:"flowNodeInstanceId"`
	// ScopeFlowNodeID is the scope in which variables must be corrected.
	ScopeFlowNodeID string `json:"scopeFlowNodeId,omitempty"`
	// JobKey is 0 for an incident without a job.
	JobKey              int64  `json:"jobKey,omitzero"`
	BpmnProcessID       string `json:"bpmnProcessId"`
	ProcessDefinitionID string `json:"processDefinitionId"`
}

// IncidentFieldVersions has the version of each field group of an incident.
type IncidentFieldVersions struct {
	Creation FieldVersion `json:"creation"`
	Status   FieldVersion `json:"status"`
}

func (i *Incident) mergeFrom(document Document) {
	stored := document.(*Incident)
	keepNewer(&i.CreationTime, &i.FieldVersions.Creation, stored.CreationTime, stored.FieldVersions.Creation)
	keepNewer(&i.IncidentStatus, &i.FieldVersions.Status, stored.IncidentStatus, stored.FieldVersions.Status)
}

// HashErrorMessage returns Java's String.hashCode of message, by which Camunda's API groups incidents.
func HashErrorMessage(message string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(message)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

type incidentValue struct {
	instanceValue
	ErrorType            string `json:"errorType"`
	ErrorMessage         string `json:"errorMessage"`
	ElementID            string `json:"elementId"`
	ElementInstanceKey   int64  `json:"elementInstanceKey"`
	VariableScopeKey     int64  `json:"variableScopeKey"`
	JobKey               int64  `json:"jobKey"`
	BpmnProcessID        string `json:"bpmnProcessId"`
	ProcessDefinitionKey int64  `json:"processDefinitionKey"`
}

func (p Projector) projectIncident(envelope *record.Envelope, value *incidentValue, emit emitFunc) error {
	header, err := value.newHeader(KindIncident, envelope)
	if err != nil {
		return err
	}
	incident := &Incident{Header: header, IncidentStatus: IncidentStatus{
		State:               StateActive,
		ErrorType:           value.ErrorType,
		ErrorMessage:        value.ErrorMessage,
		ErrorHashCode:       HashErrorMessage(value.ErrorMessage),
		FlowNodeID:          value.ElementID,
		FlowNodeInstanceID:  formatKey(value.ElementInstanceKey),
		ScopeFlowNodeID:     formatKey(value.VariableScopeKey),
		JobKey:              max(value.JobKey, 0),
		BpmnProcessID:       value.BpmnProcessID,
		ProcessDefinitionID: formatKey(value.ProcessDefinitionKey),
	}}
	incident.FieldVersions.Status = versionAt(envelope.Position)
	switch envelope.Intent {
	case "CREATED":
		incident.CreationTime, incident.FieldVersions.Creation = newStorableInstant(envelope.Timestamp), versionAt(envelope.Position)
	case "RESOLVED":
		incident.State, incident.EndDate = StateResolved, newStorableInstant(envelope.Timestamp)
	}
	emit(incident, envelope.Intent == "CREATED")
	return nil
}
