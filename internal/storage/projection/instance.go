package projection

import (
	"cmp"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// ProcessInstance is the document of an active or finished process instance.
type ProcessInstance struct {
	Header
	// ParentProcessInstanceID and ParentFlowNodeInstanceID identify the calling instance and its call activity.
	ParentProcessInstanceID  string `json:"parentProcessInstanceId,omitempty"`
	ParentFlowNodeInstanceID string `json:"parentFlowNodeInstanceId,omitempty"`
	// BusinessID and Tags are set when the instance is created, by recent versions of Zeebe.
	BusinessID string   `json:"businessId,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	// SequenceFlows are the sorted, distinct BPMN ids of the sequence flows taken, except those that a migration deleted.
	SequenceFlows []string `json:"sequenceFlows,omitempty"`
	// CompletedElements and TerminatedElements are the sorted, distinct BPMN ids of the elements that have ended in that state.
	// They let a terms aggregation count process instances per element exactly, which a cardinality aggregation does not.
	CompletedElements  []string `json:"completedElements,omitempty"`
	TerminatedElements []string `json:"terminatedElements,omitempty"`

	StartDate *Instant `json:"startDate"`
	InstanceLifecycle
	InstanceDefinition

	FieldVersions InstanceFieldVersions `json:"stamps"`
}

// InstanceLifecycle is the field group of an instance's state.
type InstanceLifecycle struct {
	State   State    `json:"state"`
	EndDate *Instant `json:"endDate"`
	// EndPosition is the position of the record that ended the instance. The archiver waits until the import reaches it.
	EndPosition int64 `json:"endPosition,omitzero"`
}

// IsFinished reports whether the instance is completed or cancelled.
func (l InstanceLifecycle) IsFinished() bool { return l.State.IsFinished() }

// InstanceDefinition is the field group that a process instance migration changes.
type InstanceDefinition struct {
	BpmnProcessID            string `json:"bpmnProcessId"`
	ProcessDefinitionID      string `json:"processDefinitionId"`
	ProcessDefinitionVersion int32  `json:"processDefinitionVersion"`
}

// InstanceFieldVersions has the version of each field group of an instance.
type InstanceFieldVersions struct {
	Creation   FieldVersion `json:"birth"`
	Lifecycle  FieldVersion `json:"lifecycle"`
	Definition FieldVersion `json:"definition"`
	// TakenFlows has the version of each element of SequenceFlows. A missing version counts as zero.
	TakenFlows []FieldVersion `json:"takenFlows,omitempty"`
	// DeletedFlows are tombstones, which keep a replayed record from restoring a deleted flow.
	DeletedFlows []FlowVersion `json:"deletedFlows,omitempty"`
}

func (i *ProcessInstance) mergeFrom(document Document) {
	stored := document.(*ProcessInstance)
	// An instance that was copied from Tasklist has no parent ID, and may have no tenant.
	i.ParentProcessInstanceID = cmp.Or(i.ParentProcessInstanceID, stored.ParentProcessInstanceID)
	i.ParentFlowNodeInstanceID = cmp.Or(i.ParentFlowNodeInstanceID, stored.ParentFlowNodeInstanceID)
	i.BusinessID = cmp.Or(i.BusinessID, stored.BusinessID)
	i.Tags = mergeSets(i.Tags, stored.Tags)
	i.CompletedElements = mergeSets(i.CompletedElements, stored.CompletedElements)
	i.TerminatedElements = mergeSets(i.TerminatedElements, stored.TerminatedElements)
	i.mergeFlowsFrom(stored)
	if i.TenantID == DefaultTenant {
		i.TenantID = cmp.Or(stored.TenantID, DefaultTenant)
	}
	keepNewer(&i.StartDate, &i.FieldVersions.Creation, stored.StartDate, stored.FieldVersions.Creation)
	keepFinished(&i.InstanceLifecycle, &i.FieldVersions.Lifecycle, stored.InstanceLifecycle, stored.FieldVersions.Lifecycle)
	keepNewer(&i.InstanceDefinition, &i.FieldVersions.Definition, stored.InstanceDefinition, stored.FieldVersions.Definition)
}

// mergeSets returns the sorted union of a and b, without modifying either. b must be sorted and distinct.
func mergeSets(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	union := slices.Concat(a, b)
	slices.Sort(union)
	return slices.Compact(union)
}

type elementValue struct {
	instanceValue
	BpmnElementType          string   `json:"bpmnElementType"`
	FlowScopeKey             int64    `json:"flowScopeKey"`
	BpmnProcessID            string   `json:"bpmnProcessId"`
	ProcessDefinitionKey     int64    `json:"processDefinitionKey"`
	Version                  int32    `json:"version"`
	ParentProcessInstanceKey int64    `json:"parentProcessInstanceKey"`
	ParentElementInstanceKey int64    `json:"parentElementInstanceKey"`
	ElementID                string   `json:"elementId"`
	BusinessID               string   `json:"businessId"`
	Tags                     []string `json:"tags"`
}

func (p Projector) projectElement(envelope *record.Envelope, value *elementValue, emit emitFunc) error {
	header, err := value.newHeader(KindFlowNode, envelope)
	if err != nil {
		return err
	}
	isActivating := envelope.Intent == "ELEMENT_ACTIVATING"
	isCompleted, isTerminated := envelope.Intent == "ELEMENT_COMPLETED", envelope.Intent == "ELEMENT_TERMINATED"
	isProcess := value.BpmnElementType == "PROCESS"
	switch {
	case envelope.Intent == "SEQUENCE_FLOW_TAKEN", envelope.Intent == "SEQUENCE_FLOW_DELETED":
	case value.BpmnElementType == "SEQUENCE_FLOW":
		// Some versions of Zeebe write ELEMENT_MIGRATED for a taken flow, under a new key that no record ever ends.
		return nil
	default:
		emit(newFlowNode(header, envelope, value), isActivating)
		if !isProcess && (!isCompleted && !isTerminated || value.ElementID == "") {
			return nil
		}
	}
	if !isProcess {
		header.ID, header.Key = header.ProcessInstanceID, value.ProcessInstanceKey
	}
	header.Kind = KindProcessInstance
	version := versionAt(envelope.Position)
	instance := &ProcessInstance{
		Header:                   header,
		ParentProcessInstanceID:  formatKey(value.ParentProcessInstanceKey),
		ParentFlowNodeInstanceID: formatKey(value.ParentElementInstanceKey),
		InstanceLifecycle:        InstanceLifecycle{State: StateActive},
		InstanceDefinition: InstanceDefinition{
			BpmnProcessID:            value.BpmnProcessID,
			ProcessDefinitionID:      formatKey(value.ProcessDefinitionKey),
			ProcessDefinitionVersion: value.Version,
		},
		FieldVersions: InstanceFieldVersions{Lifecycle: version, Definition: version},
	}
	if isProcess {
		// Other elements may repeat these fields, but the import does not always load them.
		instance.BusinessID, instance.Tags = value.BusinessID, mergeSets(value.Tags, nil)
	}
	switch {
	case isActivating:
		instance.StartDate, instance.FieldVersions.Creation = newStorableInstant(envelope.Timestamp), version
	case envelope.Intent == "SEQUENCE_FLOW_TAKEN":
		instance.SequenceFlows, instance.FieldVersions.TakenFlows = []string{value.ElementID}, []FieldVersion{version}
	case envelope.Intent == "SEQUENCE_FLOW_DELETED":
		// The record names the migration's source definition, although it follows the instance's ELEMENT_MIGRATED.
		instance.FieldVersions.Definition, instance.FieldVersions.DeletedFlows = impliedVersion, []FlowVersion{{value.ElementID, version}}
	case isCompleted && !isProcess:
		instance.CompletedElements = []string{value.ElementID}
	case isTerminated && !isProcess:
		instance.TerminatedElements = []string{value.ElementID}
	case isCompleted:
		instance.InstanceLifecycle = InstanceLifecycle{StateCompleted, newStorableInstant(envelope.Timestamp), envelope.Position}
	case isTerminated:
		instance.InstanceLifecycle = InstanceLifecycle{StateCanceled, newStorableInstant(envelope.Timestamp), envelope.Position}
	}
	emit(instance, isActivating)
	return nil
}
