package projection

// TaskEvent is a change of a task's state that Zeebe may report only in a record of another value type: the termination
// of the task's element, or the resolution of its job's incident. Applying events is idempotent and order-independent.
type TaskEvent struct {
	ProcessInstanceID, FlowNodeInstanceID string
	// Position is the position of the record that reported the event.
	Position int64

	// jobKey restricts the event to one task of the element, unless it is 0.
	jobKey    int64
	lifecycle TaskLifecycle
	version   FieldVersion
}

// newTaskEvent returns the event that document implies for the tasks of its element, if there is one.
func newTaskEvent(document Document) (TaskEvent, bool) {
	switch source := document.(type) {
	case *FlowNode:
		// A service task's job is a task if it has the job type of user tasks.
		if source.State == StateTerminated && (source.Type == "USER_TASK" || source.Type == "SERVICE_TASK") {
			// initialVersion lets the task's own end take precedence: an element can be terminated after its task has completed.
			return TaskEvent{
				ProcessInstanceID: source.ProcessInstanceID, FlowNodeInstanceID: source.ID, Position: source.FieldVersion.Position,
				lifecycle: TaskLifecycle{StateCanceled, source.EndDate}, version: initialVersion,
			}, true
		}
	case *Incident:
		if source.State == StateResolved && source.JobKey > 0 && source.FlowNodeInstanceID != "" {
			return TaskEvent{
				ProcessInstanceID: source.ProcessInstanceID, FlowNodeInstanceID: source.FlowNodeInstanceID, Position: source.FieldVersions.Status.Position,
				jobKey: source.JobKey, lifecycle: TaskLifecycle{State: StateCreated}, version: source.FieldVersions.Status,
			}, true
		}
	}
	return TaskEvent{}, false
}

// ListTaskEvents returns the events that the set's documents imply.
func (s *DocumentSet) ListTaskEvents() (events []TaskEvent) {
	for _, entry := range s.Entries {
		if event, exists := newTaskEvent(entry.Document); exists {
			events = append(events, event)
		}
	}
	return events
}

// ListTasks returns the set's tasks.
func (s *DocumentSet) ListTasks() (tasks []*Task) {
	for _, entry := range s.Entries {
		if task, isTask := entry.Document.(*Task); isTask {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// ApplyTaskEvents applies each event to its task, and returns the events whose task is not among tasks.
func ApplyTaskEvents(events []TaskEvent, tasks []*Task) (unmatched []TaskEvent) {
	tasksByElement := map[string][]*Task{}
	for _, task := range tasks {
		tasksByElement[task.FlowNodeInstanceID] = append(tasksByElement[task.FlowNodeInstanceID], task)
	}
	for _, event := range events {
		isMatched := false
		for _, task := range tasksByElement[event.FlowNodeInstanceID] {
			if task.ProcessInstanceID == event.ProcessInstanceID && (event.jobKey == 0 || event.jobKey == task.Key) {
				keepFinished(&task.TaskLifecycle, &task.FieldVersions.Lifecycle, event.lifecycle, event.version)
				isMatched = true
			}
		}
		if !isMatched {
			unmatched = append(unmatched, event)
		}
	}
	return unmatched
}
