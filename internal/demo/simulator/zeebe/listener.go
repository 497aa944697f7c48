package zeebe

import (
	"errors"
	"maps"
	"slices"
)

// ErrListenerPending is returned, with the records so far, for a command that waits for a slow task listener.
var ErrListenerPending = errors.New("a task listener has not completed")

// DeniedError is returned, with the records of the denial, for a command that a task listener has denied.
type DeniedError struct{ Reason string }

func (e *DeniedError) Error() string { return "a task listener denied the command: " + e.Reason }

// TransitionError rejects a command for a task that waits for a listener of an earlier command.
type TransitionError struct{ State string }

func (e *TransitionError) Error() string { return "the task is in state " + e.State }

// ListenerJob is the transition for which a task listener runs.
type ListenerJob struct {
	TaskKey int64
	// Action is claim, assign, unassign or complete.
	Action    string
	Assignee  string
	Variables Variables
}

// ListenerResult is a task listener's decision. The zero value accepts the transition immediately.
type ListenerResult struct {
	// Slow delays the decision until CompleteSlowListeners is called.
	Slow bool
	// DeniedReason denies the transition unless it is empty.
	DeniedReason string
	// Assignee and Priority are corrections unless they are zero.
	Assignee string
	Priority int
}

// transition is a command on a native task between its first event and the listener's decision.
type transition struct {
	ListenerJob
	state  string // the intent of the first event
	result ListenerResult
}

// SetTaskListener sets the listener that AssignTask, UnassignTask and CompleteTask run for native tasks from 8.8 on.
func (b *Broker) SetTaskListener(listener func(ListenerJob) ListenerResult) { b.listener = listener }

// CompleteSlowListeners applies the decisions of all slow listeners.
func (b *Broker) CompleteSlowListeners() []Record {
	for _, key := range slices.Sorted(maps.Keys(b.openTasksByKey)) {
		if t := b.openTasksByKey[key]; t != nil && t.transition != nil {
			_ = b.completeListener(t) // The gateway's request has timed out, so no client receives a denial.
		}
	}
	return b.flushRecords()
}

func (b *Broker) hasListener(t *task) bool {
	return t.native && b.listener != nil && b.release >= sinceListeners
}

// runListener writes the first event of a transition, and completes the transition unless the listener is slow.
func (b *Broker) runListener(t *task, job ListenerJob) ([]Record, error) {
	b.receiveRequest(t.getPartition())
	t.transition = &transition{ListenerJob: job, state: "ASSIGNING", result: b.listener(job)}
	switch job.Action {
	case "claim":
		t.transition.state = "CLAIMING"
	case "complete":
		t.transition.state = "COMPLETING"
	}
	proposed := *t
	proposed.assignee = job.Assignee
	b.writeTask(&proposed, t.transition.state, eventDetails{
		action: job.Action, variables: job.Variables, changedAttributes: listChangedAttributes(t, &proposed),
	})
	err := ErrListenerPending
	if !t.transition.result.Slow {
		err = b.completeListener(t)
	}
	return b.flushRecords(), err
}

func (b *Broker) completeListener(t *task) error {
	pending, isCompletion := t.transition, t.transition.state == "COMPLETING"
	t.transition = nil
	b.receiveRequest(t.getPartition())
	if reason := pending.result.DeniedReason; reason != "" {
		intent := "ASSIGNMENT_DENIED"
		if isCompletion {
			intent = "COMPLETION_DENIED"
		}
		b.writeTask(t, intent, eventDetails{deniedReason: reason})
		return &DeniedError{reason}
	}
	previous := *t
	t.assignee = pending.Assignee
	proposed := *t
	if pending.result.Assignee != "" {
		t.assignee = pending.result.Assignee
	}
	if pending.result.Priority != 0 {
		t.priority = new(pending.result.Priority)
	}
	details := eventDetails{action: pending.Action, variables: pending.Variables, changedAttributes: listChangedAttributes(&proposed, t)}
	if len(details.changedAttributes) > 0 {
		b.writeTask(t, "CORRECTED", details)
	}
	details.changedAttributes = listChangedAttributes(&previous, t)
	if isCompletion {
		t.finalVariables = t.element.collectVisibleVariables()
		b.finishCompletion(t, details)
		return nil
	}
	b.writeTask(t, "ASSIGNED", details)
	b.saveTask(t)
	return nil
}

func listChangedAttributes(before, after *task) (names []string) {
	if before.assignee != after.assignee {
		names = append(names, "assignee")
	}
	if before.getPriority() != after.getPriority() {
		names = append(names, "priority")
	}
	return names
}
