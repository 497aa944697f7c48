package projection

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	reservedHeaderPrefix = "io.camunda.zeebe:"
	// EmbeddedFormKeyPrefix precedes the form ID in the form key of a form that is embedded in the BPMN file.
	EmbeddedFormKeyPrefix = "camunda-forms:bpmn:"
)

// taskValue contains the value fields that JOB and USER_TASK records share.
type taskValue struct {
	instanceValue
	ElementInstanceKey       int64                     `json:"elementInstanceKey"`
	ElementID                string                    `json:"elementId"`
	BpmnProcessID            string                    `json:"bpmnProcessId"`
	ProcessDefinitionKey     int64                     `json:"processDefinitionKey"`
	ProcessDefinitionVersion int32                     `json:"processDefinitionVersion"`
	CustomHeaders            map[string]string         `json:"customHeaders"`
	Variables                map[string]jsontext.Value `json:"variables"`
}

type jobValue struct {
	taskValue
	Type         string `json:"type"`
	Retries      int64  `json:"retries"`
	RetryBackoff int64  `json:"retryBackoff"`
}

type userTaskValue struct {
	taskValue
	Assignee            string   `json:"assignee"`
	CandidateGroupsList []string `json:"candidateGroupsList"`
	CandidateUsersList  []string `json:"candidateUsersList"`
	// Zeebe 8.4 wrote these two lists as JSON inside a string.
	CandidateGroups       jsontext.Value `json:"candidateGroups"`
	CandidateUsers        jsontext.Value `json:"candidateUsers"`
	DueDate               string         `json:"dueDate"`
	FollowUpDate          string         `json:"followUpDate"`
	Priority              *int32         `json:"priority"`
	FormKey               int64          `json:"formKey"`
	ExternalFormReference string         `json:"externalFormReference"`
	CreationTimestamp     int64          `json:"creationTimestamp"`
}

// newTask sets the field groups that JOB and USER_TASK records set in the same way.
func newTask(envelope *record.Envelope, value *taskValue, implementation string) (*Task, error) {
	header, err := value.newHeader(KindTask, envelope)
	if err != nil {
		return nil, err
	}
	version := versionAt(envelope.Position)
	task := &Task{
		Header:             header,
		FlowNodeInstanceID: formatKey(value.ElementInstanceKey),
		Implementation:     implementation,
		TaskLifecycle:      TaskLifecycle{State: StateCreated},
		TaskDefinition: TaskDefinition{
			FlowNodeBpmnID:           value.ElementID,
			BpmnProcessID:            value.BpmnProcessID,
			ProcessDefinitionID:      formatKey(value.ProcessDefinitionKey),
			ProcessDefinitionVersion: value.ProcessDefinitionVersion,
		},
		FieldVersions: TaskFieldVersions{Lifecycle: version, Definition: version},
	}
	switch envelope.Intent {
	case "CREATED":
		task.CreationTime, task.FieldVersions.Creation = newStorableInstant(envelope.Timestamp), version
	case "COMPLETED", "CANCELED":
		task.TaskLifecycle = TaskLifecycle{State: State(envelope.Intent), CompletionTime: newStorableInstant(envelope.Timestamp)}
	case "MIGRATED":
		task.FieldVersions.Lifecycle = impliedVersion
	}
	return task, nil
}

func (p Projector) projectJob(envelope *record.Envelope, value *jobValue, emit emitFunc) error {
	if value.Type != record.UserTaskJobType {
		return nil
	}
	task, err := newTask(envelope, &value.taskValue, ImplementationJob)
	if err != nil {
		return err
	}
	if envelope.Intent == "FAILED" && (value.Retries <= 0 || value.RetryBackoff > 0) {
		task.State = StateFailed
	}
	headers := value.CustomHeaders
	task.Assignee = nilIfEmpty(headers[reservedHeaderPrefix+"assignee"])
	task.TaskAttributes = TaskAttributes{
		DueDate:       ParseInstant(headers[reservedHeaderPrefix+"dueDate"]),
		FollowUpDate:  ParseInstant(headers[reservedHeaderPrefix+"followUpDate"]),
		Priority:      DefaultPriority,
		CustomHeaders: headers,
	}
	task.SetCandidates(task.parseCandidates(headers[reservedHeaderPrefix+"candidateUsers"]), task.parseCandidates(headers[reservedHeaderPrefix+"candidateGroups"]))
	task.SetForm(headers[reservedHeaderPrefix+"formKey"])
	maps.DeleteFunc(headers, func(name, _ string) bool { return strings.HasPrefix(name, reservedHeaderPrefix) })

	// Every record of a job repeats the assignee of the BPMN model, and none reflects a claim. A version below every
	// position prevents these records from overwriting a claim.
	version := impliedVersion
	if envelope.Intent == "CREATED" {
		version = initialVersion
	}
	task.FieldVersions.Attributes, task.FieldVersions.Assignee = version, version
	p.emitTask(envelope, task, value.Variables, emit)
	return nil
}

// projectUserTask sets every field group, because each applied USER_TASK event contains the complete task.
func (p Projector) projectUserTask(envelope *record.Envelope, value *userTaskValue, emit emitFunc) error {
	task, err := newTask(envelope, &value.taskValue, ImplementationNative)
	if err != nil {
		return err
	}
	if envelope.Intent != "CREATED" && value.CreationTimestamp > 0 {
		task.CreationTime, task.FieldVersions.Creation = newStorableInstant(value.CreationTimestamp), impliedVersion
	}
	task.Assignee = nilIfEmpty(value.Assignee)
	task.TaskAttributes = TaskAttributes{
		DueDate:               ParseInstant(value.DueDate),
		FollowUpDate:          ParseInstant(value.FollowUpDate),
		Priority:              *cmp.Or(value.Priority, new(int32(DefaultPriority))),
		ExternalFormReference: value.ExternalFormReference,
		CustomHeaders:         value.CustomHeaders,
	}
	task.SetCandidates(task.selectCandidates(value.CandidateUsersList, value.CandidateUsers), task.selectCandidates(value.CandidateGroupsList, value.CandidateGroups))
	task.SetForm(formatKey(value.FormKey))
	task.FieldVersions.Attributes, task.FieldVersions.Assignee = versionAt(envelope.Position), versionAt(envelope.Position)
	p.emitTask(envelope, task, value.Variables, emit)
	return nil
}

// emitTask emits the task and, if the record completes it, the variables that it was completed with.
func (p Projector) emitTask(envelope *record.Envelope, task *Task, variables map[string]jsontext.Value, emit emitFunc) {
	emit(task, envelope.Intent == "CREATED")
	if envelope.Intent != "COMPLETED" {
		return
	}
	for name, value := range variables {
		emit(p.NewTaskVariable(KindTaskVariable, task, name, string(value), versionAt(envelope.Position)), true)
	}
}

// SetForm sets the form key, and whether it names an embedded form.
func (t *Task) SetForm(formKey string) {
	if formKey != "" {
		t.FormKey, t.IsFormEmbedded = formKey, new(isEmbeddedFormKey(formKey))
	}
}

// parseCandidates sets HasInvalidCandidates if text is neither empty nor a JSON array of strings. The record is not
// rejected, because the task's assignee, its other candidates and API users must still find the task.
func (a *TaskAttributes) parseCandidates(text string) []string {
	var list []string
	if text != "" && jsoncodec.Unmarshal([]byte(text), &list) != nil {
		a.HasInvalidCandidates = true
		return nil
	}
	return list
}

func (a *TaskAttributes) selectCandidates(list []string, legacyList jsontext.Value) []string {
	if len(list) > 0 || len(legacyList) == 0 {
		return list
	}
	var text string
	if jsoncodec.Unmarshal(legacyList, &text) != nil {
		text = string(legacyList)
	}
	return a.parseCandidates(text)
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func isEmbeddedFormKey(formKey string) bool { return strings.HasPrefix(formKey, EmbeddedFormKeyPrefix) }
