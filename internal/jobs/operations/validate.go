package operations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// Failure is the error of an operation that failed or whose outcome is unknown.
type Failure struct {
	Outcome model.Outcome
	Detail  string
}

func (f *Failure) Error() string { return f.Detail }

// The messages are identical to Tasklist's, because clients match on them.
var (
	errNotActive       = &Failure{model.OutcomeNotActive, "Task is not active"}
	errNotAssigned     = &Failure{model.OutcomeNotAssigned, "Task is not assigned"}
	errAlreadyAssigned = &Failure{model.OutcomeAlreadyAssigned, "Task is already assigned"}
)

// validateTaskState requires that task is open and, if requireAssignee is set, assigned to user.
func validateTaskState(task *projection.Task, user string, requireAssignee bool) *Failure {
	switch {
	case task == nil || task.State != projection.StateCreated:
		return errNotActive
	case requireAssignee && task.Assignee == nil:
		return errNotAssigned
	case requireAssignee && *task.Assignee != user:
		return &Failure{model.OutcomeNotAssignedToCurrentUser, "Task is not assigned to " + user}
	}
	return nil
}

// validateOperation returns nil if the state of task permits operation.
func validateOperation(operation *projection.Operation, task *projection.Task) *Failure {
	if failure := validateTaskState(task, operation.User, operation.Command.RequireAssignee); failure != nil {
		return failure
	}
	switch expected := operation.Command.ExpectedAssignee; {
	case expected != "" && task.Assignee == nil:
		return errNotAssigned
	case expected != "" && *task.Assignee != expected:
		return errAlreadyAssigned
	case operation.Type == projection.OperationAssign && task.Assignee != nil && !operation.Command.Override:
		return errAlreadyAssigned
	case operation.Type == projection.OperationUnassign && task.Assignee == nil:
		return errNotAssigned
	case operation.Type == projection.OperationUpdate:
		return validateChanges(operation.Parameters.Changes)
	}
	return nil
}

// Limits of a task update.
const (
	maxPriority       = 100
	maxCandidateCount = 1000
	maxCandidateBytes = 1024
)

func validateChanges(changes *projection.TaskChanges) *Failure {
	if changes == nil || *changes == (projection.TaskChanges{}) {
		return newInvalidArgument("the changeset is empty: set dueDate, followUpDate, priority, candidateUsers or candidateGroups")
	}
	if changes.Priority != nil && (*changes.Priority < 0 || *changes.Priority > maxPriority) {
		return newInvalidArgument("priority is %d, expected 0 to %d", *changes.Priority, maxPriority)
	}
	return cmp.Or(validateDate("dueDate", changes.DueDate), validateDate("followUpDate", changes.FollowUpDate),
		validateCandidates("candidateUsers", changes.CandidateUsers), validateCandidates("candidateGroups", changes.CandidateGroups))
}

func validateDate(field string, text *string) *Failure {
	if text == nil || *text == "" {
		return nil
	}
	if _, err := time.Parse(time.RFC3339, *text); err != nil || projection.ParseInstant(*text) == nil {
		return newInvalidArgument("%s is %.60q, expected an RFC 3339 date such as 2030-01-31T12:00:00Z, or an empty string", field, *text)
	}
	return nil
}

func validateCandidates(field string, names *[]string) *Failure {
	isInvalid := func(name string) bool { return strings.TrimSpace(name) == "" || len(name) > maxCandidateBytes }
	if names != nil && (len(*names) > maxCandidateCount || slices.ContainsFunc(*names, isInvalid)) {
		return newInvalidArgument("%s may have at most %d names, each of 1 to %d bytes", field, maxCandidateCount, maxCandidateBytes)
	}
	return nil
}

func newInvalidArgument(format string, arguments ...any) *Failure {
	return &Failure{model.OutcomeRejected, fmt.Sprintf(format, arguments...)}
}
