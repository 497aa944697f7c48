package operations

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// transition is one assignment, update or completion in a task's events.
type transition struct {
	// first has the requested values. last is nil while a listener runs, and equals first for a job.
	first, last *zeebe.TaskEvent
	// corrected lists the attributes that listeners corrected.
	corrected []string
}

func (t transition) isCompletion() bool {
	return t.first.Intent == "COMPLETING" || t.first.Intent == "COMPLETED"
}

func (t transition) isUpdate() bool {
	return t.first.Intent == "UPDATING" || t.first.Intent == "UPDATED"
}

func (t transition) isApplied() bool {
	return t.last != nil && (t.last.Intent == "ASSIGNED" || t.last.Intent == "UPDATED" || t.last.Intent == "COMPLETED")
}

// listTransitions groups events, which are in log order. Zeebe runs one transition of a task at a time.
func listTransitions(events []zeebe.TaskEvent) (transitions []transition) {
	isOpen := false
	for i := range events {
		event := &events[i]
		switch event.Intent {
		case "ASSIGNING", "CLAIMING", "UPDATING", "COMPLETING":
			transitions, isOpen = append(transitions, transition{first: event}), true
		case "CORRECTED":
			if isOpen {
				open := &transitions[len(transitions)-1]
				open.corrected = append(open.corrected, event.Value.ChangedAttributes...)
			}
		case "ASSIGNED", "UPDATED", "COMPLETED":
			if !isOpen {
				transitions = append(transitions, transition{first: event})
			}
			transitions[len(transitions)-1].last, isOpen = event, false
		case "ASSIGNMENT_DENIED", "UPDATE_DENIED", "COMPLETION_DENIED":
			if isOpen {
				transitions[len(transitions)-1].last, isOpen = event, false
			}
		case "CANCELING", "CANCELED":
			if isOpen {
				transitions, isOpen = transitions[:len(transitions)-1], false
			}
		}
	}
	return transitions
}

// mayResultFrom reports whether t agrees with all that is known about operation. Zeebe's records do not identify a request.
func (t transition) mayResultFrom(operation *projection.Operation) bool {
	isPending := operation.State == projection.StatePending
	switch {
	case operation.Positions.Record > 0:
		return t.first.Position == operation.Positions.Record
	case t.first.Position <= operation.Positions.Baseline || t.isCompletion() != (operation.Type == projection.OperationComplete),
		t.isUpdate() != (operation.Type == projection.OperationUpdate):
		return false
	case !isPending && (t.last == nil || t.isApplied() != (operation.Outcome == string(model.OutcomeApplied))):
		return false
	case t.isUpdate():
		value := t.first.Value
		return operation.Parameters.Changes.IsAppliedTo(projection.TaskAttributes{
			DueDate: projection.ParseInstant(value.DueDate), FollowUpDate: projection.ParseInstant(value.FollowUpDate),
			CandidateUsers: value.CandidateUsers, CandidateGroups: value.CandidateGroups, Priority: value.Priority,
		})
	case !t.isCompletion():
		return t.first.Value.Assignee == operation.Assignee
	}
	return !isPending || maps.EqualFunc(t.first.Value.Variables, operation.Command.Variables,
		func(exported jsontext.Value, submitted string) bool { return isEqualJSON(string(exported), submitted) })
}

// listOwnTransitions returns the transitions that may result from operation and from no other operation in history.
// The records of an earlier, identical command may have been exported after operation was sent.
func listOwnTransitions(operation *projection.Operation, history []*projection.Operation, transitions []transition) []transition {
	var earlier []*projection.Operation
	transitions = slices.Clone(transitions)
	for _, other := range history {
		switch {
		case other.ID == operation.ID:
		case other.Positions.Record > 0:
			transitions = slices.DeleteFunc(transitions, func(t transition) bool { return t.mayResultFrom(other) })
		case other.AwaitsRecord && (operation.EndDate == nil || *other.EndDate < *operation.EndDate):
			earlier = append(earlier, other)
		}
	}
	slices.SortFunc(earlier, func(a, b *projection.Operation) int { return cmp.Compare(*a.EndDate, *b.EndDate) })
	for _, other := range earlier {
		if index := slices.IndexFunc(transitions, func(t transition) bool { return t.mayResultFrom(other) }); index >= 0 {
			transitions = slices.Delete(transitions, index, index+1)
		}
	}
	return slices.DeleteFunc(transitions, func(t transition) bool { return !t.mayResultFrom(operation) })
}
