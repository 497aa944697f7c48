package projection

import (
	"cmp"
	"errors"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// MaxPreviewLength is the largest number of characters that always fits in one Lucene term.
const MaxPreviewLength = 8191

// Variable is a variable of a scope or, with TaskID set, of one task.
type Variable struct {
	Header
	ScopeFlowNodeID string `json:"scopeFlowNodeId,omitempty"`
	TaskID          string `json:"taskId,omitempty"`
	Name            string `json:"name"`

	VariableValue
	// Leaves has the search terms for the parts of the value. IndexLeaves sets it. A draft has none.
	Leaves []string `json:"leaves,omitempty"`
	// UpdateTime is the time of the record that set the value, or nil if it is unknown.
	UpdateTime *Instant `json:"updateTime,omitzero"`
	// IsDeleted marks the tombstone of a deleted draft.
	IsDeleted    bool         `json:"isDeleted,omitzero"`
	FieldVersion FieldVersion `json:"stamp"`
}

// VariableValue is JSON text. If IsPreview is set, Value is truncated and FullValue is the complete text.
type VariableValue struct {
	Value     string `json:"value"`
	IsPreview bool   `json:"isPreview"`
	FullValue string `json:"fullValue,omitempty"`
}

// FullText returns the untruncated value.
func (v VariableValue) FullText() string { return cmp.Or(v.FullValue, v.Value) }

func (v *Variable) mergeFrom(document Document) {
	stored := document.(*Variable)
	switch order := stored.FieldVersion.Compare(v.FieldVersion); {
	case order == 0:
		v.UpdateTime = cmp.Or(v.UpdateTime, stored.UpdateTime)
	case order > 0:
		v.Leaves, v.UpdateTime = stored.Leaves, stored.UpdateTime
		v.Key, v.VariableValue, v.IsDeleted, v.FieldVersion = stored.Key, stored.VariableValue, stored.IsDeleted, stored.FieldVersion
	}
}

// NewVariableValue truncates text at a character boundary if it is longer than p.PreviewLength.
func (p Projector) NewVariableValue(text string) VariableValue {
	remaining := cmp.Or(p.PreviewLength, MaxPreviewLength)
	if len(text) > remaining {
		for offset := range text {
			if remaining == 0 {
				return VariableValue{Value: text[:offset], IsPreview: true, FullValue: text}
			}
			remaining--
		}
	}
	return VariableValue{Value: text}
}

// NewTaskVariable returns a variable of task. kind is KindTaskVariable or KindDraftVariable.
func (p Projector) NewTaskVariable(kind Kind, task *Task, name, value string, version FieldVersion) *Variable {
	header := task.Header
	header.Kind, header.ID, header.Key = kind, task.ID+"-"+name, 0
	variable := &Variable{Header: header, TaskID: task.ID, Name: name, VariableValue: p.NewVariableValue(value), FieldVersion: version}
	if kind == KindTaskVariable {
		variable.IndexLeaves()
	}
	return variable
}

type variableValue struct {
	instanceValue
	Name     string  `json:"name"`
	Value    *string `json:"value"`
	ScopeKey int64   `json:"scopeKey"`
}

func (p Projector) projectVariable(envelope *record.Envelope, value *variableValue, emit emitFunc) error {
	header, err := value.newHeader(KindVariable, envelope)
	if err != nil {
		return err
	}
	if value.ScopeKey <= 0 {
		return errors.New("the record has no scopeKey")
	}
	scopeID := formatKey(value.ScopeKey)
	header.ID = scopeID + "-" + value.Name
	text := "null"
	if value.Value != nil {
		text = *value.Value
	}
	variable := &Variable{
		Header:          header,
		ScopeFlowNodeID: scopeID,
		Name:            value.Name,
		VariableValue:   p.NewVariableValue(text),
		UpdateTime:      newStorableInstant(envelope.Timestamp),
		FieldVersion:    versionAt(envelope.Position),
	}
	variable.IndexLeaves()
	emit(variable, envelope.Intent == "CREATED")
	return nil
}
