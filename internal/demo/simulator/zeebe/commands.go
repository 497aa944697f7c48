package zeebe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Errors with which the broker rejects a command. A rejected command writes no record.
var (
	ErrUnknownTask = errors.New("no such task")
	// ErrTaskFinished is replaced by ErrUnknownTask if Options.NoHistory is set.
	ErrTaskFinished   = errors.New("task is finished")
	ErrAlreadyClaimed = errors.New("task is assigned to another user")
	ErrJobBased       = errors.New("task is a job, which Zeebe cannot assign or update")
	ErrJobFailed      = errors.New("task's job has failed and not recovered")
)

type OpenTask struct {
	Key int64
	// Native is true for a Zeebe user task and false for a job.
	Native   bool
	Assignee string
	// Blocked is true for a failed job, for which CompleteTask returns ErrJobFailed.
	Blocked bool
}

// OpenTasks lists the open tasks by ascending key.
func (b *Broker) OpenTasks() []OpenTask {
	tasks := make([]OpenTask, 0, len(b.openTasks))
	for _, key := range slices.Sorted(maps.Keys(b.openTasksByKey)) {
		t := b.openTasksByKey[key]
		tasks = append(tasks, OpenTask{Key: key, Native: t.native, Assignee: t.assignee, Blocked: t.isBlocked()})
	}
	return tasks
}

// AssignTask assigns a native task. Without override it is a claim, which fails if the task has another assignee.
func (b *Broker) AssignTask(key int64, assignee string, override bool) ([]Record, error) {
	if assignee == "" {
		return nil, fmt.Errorf("task %d: the assignee is empty", key)
	}
	if override {
		return b.assignByKey(key, assignee, "assign")
	}
	return b.assignByKey(key, assignee, "claim")
}

// UnassignTask removes the assignee of a native task.
func (b *Broker) UnassignTask(key int64) ([]Record, error) { return b.assignByKey(key, "", "unassign") }

func (b *Broker) assignByKey(key int64, assignee, action string) ([]Record, error) {
	t, err := b.findOpenTask(key)
	switch {
	case err != nil:
		return nil, err
	case !t.native:
		return nil, fmt.Errorf("task %d: %w", key, ErrJobBased)
	case t.transition != nil:
		return nil, &TransitionError{t.transition.state}
	case action == "claim" && t.assignee != "" && t.assignee != assignee:
		return nil, fmt.Errorf("task %d: %w", key, ErrAlreadyClaimed)
	case b.hasListener(t):
		return b.runListener(t, ListenerJob{TaskKey: key, Action: action, Assignee: assignee})
	}
	b.receiveRequest(t.getPartition())
	b.setAssignee(t, assignee, action)
	return b.flushRecords(), nil
}

// CompleteTask completes a native or job-based task, and runs its instance to the next user task or to its end.
func (b *Broker) CompleteTask(key int64, variables Variables) ([]Record, error) {
	t, err := b.findOpenTask(key)
	if err != nil {
		return nil, err
	}
	if t.isBlocked() {
		return nil, fmt.Errorf("task %d: %w", key, ErrJobFailed)
	}
	if t.transition != nil {
		return nil, &TransitionError{t.transition.state}
	}
	payload, err := variables.compact()
	if err != nil {
		return nil, fmt.Errorf("task %d: %w", key, err)
	}
	if b.hasListener(t) {
		return b.runListener(t, ListenerJob{TaskKey: key, Action: "complete", Assignee: t.assignee, Variables: payload})
	}
	t.finalVariables = t.element.collectVisibleVariables()
	b.completeTask(t, payload)
	return b.flushRecords(), nil
}

// SetTaskVariables sets each variable in the innermost scope of an open task that defines it, or else in the root scope.
func (b *Broker) SetTaskVariables(key int64, variables Variables) ([]Record, error) {
	t, err := b.findOpenTask(key)
	if err != nil {
		return nil, err
	}
	return b.SetVariables(t.element.key, variables, false)
}

func (b *Broker) findOpenTask(key int64) (*task, error) {
	if t := b.openTasksByKey[key]; t != nil {
		return t, nil
	}
	if _, known := b.history.UserTasks[key]; known {
		return nil, fmt.Errorf("task %d: %w", key, ErrTaskFinished)
	}
	return nil, fmt.Errorf("task %d: %w", key, ErrUnknownTask)
}
