package gateway

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The error of a failed command matches exactly one of ErrNotDelivered, ErrOutcomeUnknown and *RejectionError.
var (
	// ErrNotDelivered means that the command had no effect, so it is safe to retry.
	ErrNotDelivered = errors.New("the command did not reach Zeebe")
	// ErrOutcomeUnknown means that the command may have been applied, or may still be. Only exported records show which.
	ErrOutcomeUnknown = errors.New("it is unknown whether Zeebe applied the command")
)

// Reason is Zeebe's rejection type. A RejectionError may also have a type that is not listed here.
type Reason string

const (
	// ReasonNotFound is also returned for a finished task, and for a task of the other implementation.
	ReasonNotFound Reason = "NOT_FOUND"
	// ReasonInvalidState is returned for claiming another user's task, for completing a failed job, for a task that
	// waits for a listener, and for a listener's denial.
	ReasonInvalidState Reason = "INVALID_STATE"
	// ReasonInvalidArgument means that the command is malformed or too large.
	ReasonInvalidArgument Reason = "INVALID_ARGUMENT"
	// ReasonForbidden means that Tidemark's account lacks a permission.
	ReasonForbidden Reason = "FORBIDDEN"
)

// RejectionError means that the command was rejected and had no effect.
type RejectionError struct {
	Reason  Reason
	Message string
}

func (e *RejectionError) Error() string {
	return fmt.Sprintf("the command was rejected with %s: %s", e.Reason, e.Message)
}

// Zeebe distinguishes these cases only by the text of its message.
var (
	rejectionPattern = regexp.MustCompile(`rejected with code '([A-Z_]+)'`)
	denialPattern    = regexp.MustCompile(`(?s)was denied by Task Listener(?:\. Reason to deny: '(.*?)'?$)?`)
)

// ParseDenial reports whether a task listener denied the command, and returns the listener's reason, which may be empty.
func (e *RejectionError) ParseDenial() (reason string, isDenied bool) {
	match := denialPattern.FindStringSubmatch(e.Message)
	if match == nil || e.Reason != ReasonInvalidState {
		return "", false
	}
	return match[1], true
}

// IsAlreadyAssigned reports whether a claim was rejected because the task has another assignee.
func (e *RejectionError) IsAlreadyAssigned() bool {
	return e.Reason == ReasonInvalidState && strings.HasSuffix(e.Message, "it has already been assigned")
}

// parseRejection returns nil unless message reports a rejection by the broker. The gateway maps some rejection types,
// such as EXCEEDED_BATCH_RECORD_SIZE, to the status of an internal error, so the status does not identify a rejection.
func parseRejection(message string) error {
	match := rejectionPattern.FindStringSubmatch(message)
	switch {
	case match == nil:
		return nil
	case match[1] == "UNAUTHORIZED":
		return newRejectionError(ReasonForbidden, message)
	}
	return newRejectionError(Reason(match[1]), message)
}

func newRejectionError(reason Reason, message string) error {
	return &RejectionError{Reason: reason, Message: fmt.Sprintf("%.1000s", message)}
}

func wrapNotDelivered(cause error) error { return fmt.Errorf("%w: %w", ErrNotDelivered, cause) }

func wrapOutcomeUnknown(cause error) error { return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause) }
