package projection

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Projector converts records to documents. The zero value uses the defaults.
type Projector struct {
	// PreviewLength is the number of characters to which a variable's value is truncated. It defaults to MaxPreviewLength.
	PreviewLength int
}

// emitFunc receives the documents of a record. isNew is set if no earlier record can have created the document.
type emitFunc func(document Document, isNew bool)

// Project calls emit for each of the zero or more documents that the record source produces.
// If it returns an error, which may quote the record, it has not called emit.
func (p Projector) Project(valueType record.ValueType, source []byte, emit func(document Document, isNew bool)) error {
	_, err := p.ProjectWithEnvelope(valueType, source, emit)
	return err
}

// ProjectWithEnvelope is Project, and also returns the record's envelope. That is not nil if it has called emit.
func (p Projector) ProjectWithEnvelope(valueType record.ValueType, source []byte, emit func(document Document, isNew bool)) (*record.Envelope, error) {
	switch valueType {
	case record.ProcessInstance:
		return decodeAndProject(valueType, source, emit, p.projectElement)
	case record.Variable:
		return decodeAndProject(valueType, source, emit, p.projectVariable)
	case record.Job:
		return decodeAndProject(valueType, source, emit, p.projectJob)
	case record.UserTask:
		return decodeAndProject(valueType, source, emit, p.projectUserTask)
	case record.Incident:
		return decodeAndProject(valueType, source, emit, p.projectIncident)
	case record.Process:
		return decodeAndProject(valueType, source, emit, p.projectProcess)
	case record.Form:
		return decodeAndProject(valueType, source, emit, p.projectForm)
	}
	return nil, nil
}

func decodeAndProject[Value any](valueType record.ValueType, source []byte, emit emitFunc, project func(*record.Envelope, *Value, emitFunc) error) (*record.Envelope, error) {
	envelope, value, valueErr := record.DecodeWithValue[Value](source)
	if valueErr != nil {
		// An invalid value is an error only if the record is applied, so decode the envelope alone.
		var err error
		envelope, err = record.Decode(source)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case !valueType.IsApplied(envelope):
		return envelope, nil
	case valueErr != nil:
		return nil, fmt.Errorf("value: %w", valueErr)
	case value == nil:
		return nil, errors.New("the record has no value")
	}
	return envelope, project(envelope, value, emit)
}

// instanceValue contains the value fields that all records of a process instance have.
type instanceValue struct {
	ProcessInstanceKey int64  `json:"processInstanceKey"`
	TenantID           string `json:"tenantId"`
}

func (v instanceValue) newHeader(kind Kind, envelope *record.Envelope) (Header, error) {
	if envelope.Key <= 0 || v.ProcessInstanceKey <= 0 {
		return Header{}, errors.New("the record has no key or no processInstanceKey")
	}
	return Header{
		Kind:              kind,
		ID:                formatKey(envelope.Key),
		Key:               envelope.Key,
		TenantID:          cmp.Or(v.TenantID, DefaultTenant),
		PartitionID:       envelope.PartitionID,
		ProcessInstanceID: formatKey(v.ProcessInstanceKey),
	}, nil
}

// formatKey returns "" for a key that is not positive; Zeebe writes -1 for an absent key.
func formatKey(key int64) string {
	if key <= 0 {
		return ""
	}
	return strconv.FormatInt(key, 10)
}
