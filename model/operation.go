package model

import "time"

// OperationTimeout is how long an operation is retried before it ends with OutcomeUnknown.
const OperationTimeout = 5 * time.Minute

// OperationInput identifies a stored operation, whose variables never enter Temporal.
type OperationInput struct {
	OperationID string `json:"operationId"`
	// VariableKey decrypts the excluded variables of the stored operation, if it has any.
	VariableKey []byte `json:"variableKey,omitempty"`
	// TriesLocally makes the first attempt a local activity. It is absent from the workflows that release 1 started.
	// workflow.GetVersion would cost two more history events and an update of the search attributes per operation.
	TriesLocally bool `json:"triesLocally,omitzero"`
}

// Outcome is the final state of an operation.
type Outcome string

// Only OutcomeApplied is a success. After OutcomeUnknown, the command may or may not have been applied.
const (
	OutcomeApplied                  Outcome = "APPLIED"
	OutcomeNotActive                Outcome = "TASK_IS_NOT_ACTIVE"
	OutcomeNotAssigned              Outcome = "TASK_NOT_ASSIGNED"
	OutcomeAlreadyAssigned          Outcome = "TASK_ALREADY_ASSIGNED"
	OutcomeNotAssignedToCurrentUser Outcome = "TASK_NOT_ASSIGNED_TO_CURRENT_USER"
	// OutcomeNotFound and OutcomeInvalidState apply to operations on a process instance. Like Zeebe's rejection types,
	// they mean that the target does not exist or has ended, and that its state does not permit the command.
	OutcomeNotFound     Outcome = "NOT_FOUND"
	OutcomeInvalidState Outcome = "INVALID_STATE"
	// OutcomeRejected means that the command is invalid or Zeebe rejected it, and OutcomeForbidden that Zeebe denied permission.
	OutcomeRejected  Outcome = "REFUSED"
	OutcomeForbidden Outcome = "GATEWAY_FORBIDDEN"
	// OutcomeDenied means that a task listener denied the change.
	OutcomeDenied Outcome = "DENIED_BY_LISTENER"
	// OutcomeNotSent means that no command reached Zeebe, or that its records show no effect, so the caller may retry.
	OutcomeNotSent Outcome = "NOT_SENT"
	OutcomeUnknown Outcome = "UNKNOWN"
)

// OperationResult is the result of a TaskOperation. The stored operation has the details.
type OperationResult struct {
	Outcome Outcome `json:"outcome"`
}
