// Package record describes and decodes the records that Zeebe exports. It performs no I/O.
package record

import (
	"encoding/json/jsontext"
	"errors"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// ValueType is a type of record, as the exporter spells it in index names.
type ValueType string

// The value types that produce documents.
const (
	Process         ValueType = "process"
	Form            ValueType = "form"
	ProcessInstance ValueType = "process-instance"
	Job             ValueType = "job"
	UserTask        ValueType = "user-task"
	Variable        ValueType = "variable"
	Incident        ValueType = "incident"
)

// ValueTypes lists the streams of a partition. Stored checkpoints have a position for each, so a new type is appended.
var ValueTypes = []ValueType{Process, Form, ProcessInstance, Job, UserTask, Variable, Incident}

// UserTaskJobType is the type of the jobs that are user tasks.
const UserTaskJobType = "io.camunda.zeebe:userTask"

// appliedIntents are the events that describe committed state. A listener may still deny the other events of a
// user task, and a variable's MIGRATED event has no value.
var appliedIntents = map[ValueType][]string{
	Process:         {"CREATED", "DELETED"},
	Form:            {"CREATED", "DELETED"},
	ProcessInstance: {"ELEMENT_ACTIVATING", "ELEMENT_COMPLETED", "ELEMENT_TERMINATED", "ELEMENT_MIGRATED", "SEQUENCE_FLOW_TAKEN", "SEQUENCE_FLOW_DELETED"},
	Job:             {"CREATED", "COMPLETED", "CANCELED", "FAILED", "RECURRED_AFTER_BACKOFF", "MIGRATED"},
	UserTask:        {"CREATED", "ASSIGNED", "UPDATED", "MIGRATED", "COMPLETED", "CANCELED"},
	Variable:        {"CREATED", "UPDATED"},
	Incident:        {"CREATED", "MIGRATED", "RESOLVED"},
}

// Envelope holds the fields that every exported record has.
type Envelope struct {
	PartitionID int    `json:"partitionId"`
	Position    int64  `json:"position"`
	Key         int64  `json:"key"`
	Timestamp   int64  `json:"timestamp"`
	RecordType  string `json:"recordType"`
	Intent      string `json:"intent"`
}

// Decode reads an envelope. The error may quote the record.
func Decode(source []byte) (*Envelope, error) {
	record, _, err := DecodeWithValue[jsontext.Value](source)
	return record, err
}

// DecodeWithValue reads an envelope and its value in one pass. The value is nil if the record has none.
func DecodeWithValue[Value any](source []byte) (*Envelope, *Value, error) {
	var decoded struct {
		Envelope
		Value *Value `json:"value"`
	}
	err := jsoncodec.DecodeDocument(source, &decoded)
	if err == nil && (decoded.RecordType == "" || decoded.Intent == "") {
		err = errors.New("the record has no recordType or no intent")
	}
	return &decoded.Envelope, decoded.Value, err
}

// IsApplied reports whether a record of this type is an event that may produce a document.
func (t ValueType) IsApplied(record *Envelope) bool {
	return record.RecordType == "EVENT" && slices.Contains(appliedIntents[t], record.Intent)
}
