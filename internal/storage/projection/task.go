package projection

import "slices"

// State is the state of a task, process instance, element instance or incident.
type State string

// StateCreated and StateFailed apply only to tasks, StateTerminated to element instances, and StateResolved to incidents.
const (
	StateActive     State = "ACTIVE"
	StateCreated    State = "CREATED"
	StateFailed     State = "FAILED"
	StateCompleted  State = "COMPLETED"
	StateCanceled   State = "CANCELED"
	StateTerminated State = "TERMINATED"
	StateResolved   State = "RESOLVED"
)

// IsFinished reports whether s is a terminal state of a task or process instance.
func (s State) IsFinished() bool { return s == StateCompleted || s == StateCanceled }

// Values of Task.Implementation.
const (
	ImplementationJob    = "JOB_WORKER"
	ImplementationNative = "ZEEBE_USER_TASK"
)

// DefaultPriority is the priority of a task whose record has none.
const DefaultPriority = 50

// Task is a user task. Its name and its linked form's id are looked up when it is read.
type Task struct {
	Header
	FlowNodeInstanceID string `json:"flowNodeInstanceId"`
	Implementation     string `json:"implementation"`

	CreationTime *Instant `json:"creationTime"`
	TaskLifecycle
	TaskDefinition
	TaskAttributes
	// Assignee is nil for an unassigned task.
	Assignee *string `json:"assignee"`

	FieldVersions TaskFieldVersions `json:"stamps"`
}

// TaskLifecycle is the field group of a task's state.
type TaskLifecycle struct {
	State          State    `json:"state"`
	CompletionTime *Instant `json:"completionTime"`
}

// IsFinished reports whether the task is completed or cancelled.
func (l TaskLifecycle) IsFinished() bool { return l.State.IsFinished() }

// TaskDefinition is the field group that a process instance migration changes.
type TaskDefinition struct {
	FlowNodeBpmnID           string `json:"flowNodeBpmnId"`
	BpmnProcessID            string `json:"bpmnProcessId"`
	ProcessDefinitionID      string `json:"processDefinitionId"`
	ProcessDefinitionVersion int32  `json:"processDefinitionVersion"`
}

// TaskAttributes is the field group that the BPMN model or a task update sets.
type TaskAttributes struct {
	CandidateGroups       []string          `json:"candidateGroups,omitempty"`
	CandidateUsers        []string          `json:"candidateUsers,omitempty"`
	DueDate               *Instant          `json:"dueDate"`
	FollowUpDate          *Instant          `json:"followUpDate"`
	Priority              int32             `json:"priority"`
	FormKey               string            `json:"formKey,omitempty"`
	IsFormEmbedded        *bool             `json:"isFormEmbedded,omitzero"`
	ExternalFormReference string            `json:"externalFormReference,omitempty"`
	CustomHeaders         map[string]string `json:"customHeaders,omitempty"`
	// HasLongCandidate marks a task with a candidate name that may be too long to index. SetCandidates sets it.
	HasLongCandidate bool `json:"hasLongCandidate,omitzero"`
	// HasInvalidCandidates marks a task whose record has a candidate list that cannot be parsed.
	HasInvalidCandidates bool `json:"hasInvalidCandidates,omitzero"`
}

// SetCandidates sets the candidate users and groups, and HasLongCandidate.
func (a *TaskAttributes) SetCandidates(users, groups []string) {
	isLong := func(name string) bool { return len(name) > MaxPreviewLength }
	a.CandidateUsers, a.CandidateGroups = users, groups
	a.HasLongCandidate = slices.ContainsFunc(users, isLong) || slices.ContainsFunc(groups, isLong)
}

// TaskFieldVersions has the version of each field group of a task.
type TaskFieldVersions struct {
	Creation   FieldVersion `json:"birth"`
	Lifecycle  FieldVersion `json:"lifecycle"`
	Definition FieldVersion `json:"definition"`
	Attributes FieldVersion `json:"attributes"`
	Assignee   FieldVersion `json:"assignee"`
}

// NextLocalVersion returns the version for a local change, which is one that Zeebe's log does not record. It is higher
// than the version of every record merged into the task, and lower than that of any later record.
func (v TaskFieldVersions) NextLocalVersion() FieldVersion {
	newest := versionAt(1)
	for _, version := range []FieldVersion{v.Creation, v.Lifecycle, v.Definition, v.Attributes, v.Assignee} {
		if version.Compare(newest) > 0 {
			newest = version
		}
	}
	newest.Revision++
	return newest
}

func (t *Task) mergeFrom(document Document) {
	stored := document.(*Task)
	keepNewer(&t.CreationTime, &t.FieldVersions.Creation, stored.CreationTime, stored.FieldVersions.Creation)
	keepFinished(&t.TaskLifecycle, &t.FieldVersions.Lifecycle, stored.TaskLifecycle, stored.FieldVersions.Lifecycle)
	keepNewer(&t.TaskDefinition, &t.FieldVersions.Definition, stored.TaskDefinition, stored.FieldVersions.Definition)
	keepNewer(&t.TaskAttributes, &t.FieldVersions.Attributes, stored.TaskAttributes, stored.FieldVersions.Attributes)
	keepNewer(&t.Assignee, &t.FieldVersions.Assignee, stored.Assignee, stored.FieldVersions.Assignee)
}
