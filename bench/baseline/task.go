package baseline

import (
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const headerPrefix = "io.camunda.zeebe:"

// taskDocument has the fields that every task event carries, and the lifecycle fields that only some events set.
type taskDocument struct {
	identity
	FlowNodeBpmnID      string   `json:"flowNodeBpmnId"`
	FlowNodeInstanceID  string   `json:"flowNodeInstanceId"`
	ProcessInstanceID   string   `json:"processInstanceId"`
	ProcessDefinitionID string   `json:"processDefinitionId"`
	BpmnProcessID       string   `json:"bpmnProcessId"`
	Implementation      string   `json:"implementation"`
	FormKey             string   `json:"formKey,omitempty"`
	Priority            *int     `json:"priority,omitzero"`
	Assignee            *string  `json:"assignee"`
	CandidateGroups     []string `json:"candidateGroups"`
	CandidateUsers      []string `json:"candidateUsers"`
	DueDate             *string  `json:"dueDate"`
	FollowUpDate        *string  `json:"followUpDate"`

	State          string `json:"state,omitempty"`
	CreationTime   string `json:"creationTime,omitempty"`
	CompletionTime string `json:"completionTime,omitempty"`
}

func projectJob(r *record) ([]upsert, error) {
	if r.Value.Type != headerPrefix+"userTask" {
		return nil, nil
	}
	headers := r.Value.CustomHeaders
	task := taskDocument{
		Implementation: "JOB_WORKER", FormKey: headers[headerPrefix+"formKey"], Assignee: nilIfEmpty(headers[headerPrefix+"assignee"]),
		CandidateGroups: parseJSONList(headers[headerPrefix+"candidateGroups"]), CandidateUsers: parseJSONList(headers[headerPrefix+"candidateUsers"]),
		DueDate: convertJavaDate(headers[headerPrefix+"dueDate"]), FollowUpDate: convertJavaDate(headers[headerPrefix+"followUpDate"]),
	}
	return r.buildTaskUpserts(task), nil
}

func projectUserTask(r *record) ([]upsert, error) {
	v := &r.Value
	return r.buildTaskUpserts(taskDocument{
		Implementation: "ZEEBE_USER_TASK", FormKey: formatKey(v.FormKey), Assignee: nilIfEmpty(v.Assignee), Priority: v.Priority,
		CandidateGroups: v.CandidateGroups, CandidateUsers: v.CandidateUsers,
		DueDate: convertJavaDate(v.DueDate), FollowUpDate: convertJavaDate(v.FollowUpDate),
	}), nil
}

func (r *record) buildTaskUpserts(task taskDocument) []upsert {
	v := &r.Value
	switch r.Intent {
	case "CREATED":
		task.State, task.CreationTime = "CREATED", r.formatTimestamp()
	case "COMPLETED", "CANCELED":
		task.State, task.CompletionTime = r.Intent, r.formatTimestamp()
	case "FAILED":
		task.State = "FAILED"
		if v.Retries > 0 && v.RetryBackoff <= 0 {
			task.State = "CREATED"
		}
	case "RECURRED_AFTER_BACKOFF", "RETRIES_UPDATED": // The simulated operator resolves the incident after each update.
		task.State = "CREATED"
	case "ASSIGNED", "UPDATED", "MIGRATED":
	default:
		return nil
	}
	task.identity, task.FlowNodeBpmnID, task.BpmnProcessID = r.newIdentity(formatKey(r.Key)), v.ElementID, v.BpmnProcessID
	task.FlowNodeInstanceID, task.ProcessInstanceID = formatKey(v.ElementInstanceKey), formatKey(v.ProcessInstanceKey)
	task.ProcessDefinitionID = formatKey(v.ProcessDefinitionKey)
	upserts := []upsert{{kindTask, task.ID, task}}
	if r.Intent == "COMPLETED" {
		for name, value := range v.Variables {
			variable := r.newVariable(task.ID, name, string(value))
			variable.TaskID = task.ID
			upserts = append(upserts, upsert{kindTaskVariable, variable.ID, variable})
		}
	}
	return upserts
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// parseJSONList returns nil for invalid JSON, as Tasklist does.
func parseJSONList(text string) (items []string) {
	if text == "" || jsoncodec.Unmarshal([]byte(text), &items) != nil {
		return nil
	}
	return items
}

// convertJavaDate converts the text of a ZonedDateTime to ISO 8601. It returns nil for invalid text.
func convertJavaDate(text string) *string {
	text, _, _ = strings.Cut(text, "[")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return new(t.UTC().Format(time.RFC3339Nano))
		}
	}
	return nil
}
