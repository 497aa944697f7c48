package projection

import (
	"encoding/json/jsontext"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// StatePending is the state of an operation without an outcome. A pending operation prevents archiving of its instance.
const StatePending State = "PENDING"

// OperationType is the change that an operation makes.
type OperationType string

// Types of the operations on a task.
const (
	OperationAssign   OperationType = "ASSIGN"
	OperationUnassign OperationType = "UNASSIGN"
	OperationComplete OperationType = "COMPLETE"
	OperationUpdate   OperationType = "UPDATE"
)

// Types of the operations on a process instance.
const (
	OperationStartInstance    OperationType = "START_INSTANCE"
	OperationCancelInstance   OperationType = "CANCEL_INSTANCE"
	OperationSetVariables     OperationType = "SET_VARIABLES"
	OperationUpdateJobRetries OperationType = "UPDATE_JOB_RETRIES"
	OperationResolveIncident  OperationType = "RESOLVE_INCIDENT"
)

// Operation is a change to a task or process instance that a user or API client requested. An OperationStartInstance
// has no ProcessInstanceID and no PartitionID unless Zeebe has responded with the instance's key.
type Operation struct {
	Header
	// TaskID is empty for an operation on a process instance.
	TaskID string        `json:"taskId,omitempty"`
	Type   OperationType `json:"type"`
	// User requested the operation. Assignee is the new assignee, after any correction by a task listener.
	User       string              `json:"user"`
	Assignee   string              `json:"assignee,omitempty"`
	StartDate  Instant             `json:"startDate"`
	Parameters OperationParameters `json:"parameters,omitzero"`

	// State changes from PENDING to COMPLETED or FAILED. Outcome and Detail give the reason.
	State   State    `json:"state"`
	EndDate *Instant `json:"endDate"`
	Outcome string   `json:"outcome,omitempty"`
	Detail  string   `json:"detail,omitempty"`

	// AwaitsRecord marks a finished operation whose exported record has not been read yet.
	AwaitsRecord bool               `json:"awaitsRecord,omitzero"`
	Positions    OperationPositions `json:"positions,omitzero"`

	// Command is removed when the operation finishes.
	Command *OperationCommand `json:"command,omitzero"`
}

// OperationParameters are the parameters that remain stored for the audit. They contain no variable values.
type OperationParameters struct {
	// Changes is set for an OperationUpdate.
	Changes *TaskChanges `json:"changes,omitzero"`
	// Definition is set for an OperationStartInstance. Zeebe's response completes it.
	Definition DefinitionReference `json:"definition,omitzero"`
	// TargetKey is the key of the process instance, element instance, job or incident that the command addresses.
	TargetKey int64 `json:"targetKey,string,omitzero"`
	// VariableNames is sorted. IsLocal restricts the variables to the scope TargetKey.
	VariableNames []string `json:"variableNames,omitempty"`
	IsLocal       bool     `json:"isLocal,omitzero"`
	// Retries is also set for an OperationResolveIncident that has had to update the retries of the incident's job.
	Retries int32 `json:"retries,omitzero"`
	// BulkActionID is set if a bulk action requested the operation.
	BulkActionID string `json:"bulkActionId,omitempty"`
}

// DefinitionReference selects a process definition by Key or, if that is 0, by BpmnProcessID and Version.
type DefinitionReference struct {
	Key           int64  `json:"key,string,omitzero"`
	BpmnProcessID string `json:"bpmnProcessId,omitempty"`
	// Version selects the latest version if it is 0 or -1.
	Version int32 `json:"version,omitzero"`
}

// OperationPositions locate an operation in Zeebe's log. They are zero for an operation that Zeebe has no part in.
type OperationPositions struct {
	// Baseline is the position of the newest record that is known to precede the command.
	Baseline int64 `json:"baseline,string"`
	// Record is the position of the first record that the command caused, once it is known.
	Record int64 `json:"record,string,omitzero"`
}

// NamedValues maps variable names to JSON text. It is stored as an array, because the cluster parses and interns the
// member names of every object, even of one that is not indexed.
type NamedValues map[string]string

type namedValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// MarshalJSON returns an array that is sorted by name.
func (v NamedValues) MarshalJSON() ([]byte, error) {
	items := make([]namedValue, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		items = append(items, namedValue{name, v[name]})
	}
	return jsoncodec.EncodeDocument(items)
}

// UnmarshalJSON also reads the object that format 1 stored.
func (v *NamedValues) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != jsontext.KindBeginArray {
		return jsoncodec.DecodeDocument(data, (*map[string]string)(v))
	}
	var items []namedValue
	err := jsoncodec.DecodeDocument(data, &items)
	*v = make(NamedValues, len(items))
	for _, item := range items {
		(*v)[item.Name] = item.Value
	}
	return err
}

// OperationCommand contains the executor's parameters, which must not appear in Temporal's history.
type OperationCommand struct {
	// Override allows an assignment to replace an existing one.
	Override bool `json:"override,omitzero"`
	// RequireAssignee requires that the task is assigned to User.
	RequireAssignee bool `json:"asAssignee,omitzero"`
	// ExpectedAssignee, unless it is empty, requires that the task is assigned to that user.
	ExpectedAssignee string `json:"expectedAssignee,omitempty"`
	// ExhaustedJobKey, if it is set, is the job that gets one retry if Zeebe rejects the resolution of its incident.
	ExhaustedJobKey int64 `json:"exhaustedJobKey,string,omitzero"`
	// Variables are sent to Zeebe, and Snapshot is stored with the completed task.
	Variables NamedValues `json:"variables,omitempty"`
	Snapshot  NamedValues `json:"snapshot,omitempty"`
	// Encrypted has the excluded variables, which the stored form of Variables omits.
	Encrypted EncryptedVariables `json:"encrypted,omitzero"`
	// FieldVersion is the version of the local change. It is set immediately before the command is first sent.
	FieldVersion FieldVersion `json:"stamp"`
	// SentAt is set immediately before each attempt to send the command.
	SentAt Instant `json:"sentAt,omitzero"`
	// AttemptID is set with SentAt. It distinguishes an attempt's repeated write from that of a concurrent attempt.
	AttemptID string `json:"attemptId,omitempty"`
}

// EncryptedVariables is the encrypted NamedValues of the variables Names.
type EncryptedVariables struct {
	Names      []string `json:"names"`
	Ciphertext []byte   `json:"ciphertext"`
}

// OperationStage orders the states of one operation.
type OperationStage int

// Operation stages, in ascending order.
const (
	// OperationQueued means that the command has not been sent.
	OperationQueued OperationStage = iota
	// OperationStarted means that the command may have been sent.
	OperationStarted
	OperationFinished
)

// Stage returns the stage that the operation has reached.
func (o *Operation) Stage() OperationStage {
	switch {
	case o.State != StatePending:
		return OperationFinished
	case o.Command != nil && o.Command.FieldVersion != FieldVersion{}:
		return OperationStarted
	}
	return OperationQueued
}

func (o *Operation) mergeFrom(document Document) {
	stored := document.(*Operation)
	isConfirmed := stored.Stage() == OperationFinished && !stored.AwaitsRecord
	if stored.Stage() > o.Stage() || isConfirmed && o.AwaitsRecord {
		*o = *stored
	}
}

// NewDraftTombstone returns the document that replaces a deleted draft, so that an older copy cannot restore the draft.
func NewDraftTombstone(draft *Variable, version FieldVersion) *Variable {
	return &Variable{Header: draft.Header, TaskID: draft.TaskID, Name: draft.Name, IsDeleted: true, FieldVersion: version}
}
