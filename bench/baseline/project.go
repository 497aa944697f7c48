package baseline

import (
	"cmp"
	"encoding/json/jsontext"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/projection/bpmn"
)

const previewLength = 8191

// record has the fields that the import needs, of every value type.
type record struct {
	PartitionID int    `json:"partitionId"`
	Position    int64  `json:"position"`
	Sequence    int64  `json:"sequence"`
	Key         int64  `json:"key"`
	Timestamp   int64  `json:"timestamp"`
	RecordType  string `json:"recordType"`
	Intent      string `json:"intent"`
	Value       struct {
		TenantID             string `json:"tenantId"`
		BpmnProcessID        string `json:"bpmnProcessId"`
		ProcessDefinitionKey int64  `json:"processDefinitionKey"`
		ProcessInstanceKey   int64  `json:"processInstanceKey"`
		ElementInstanceKey   int64  `json:"elementInstanceKey"`
		ElementID            string `json:"elementId"`
		BpmnElementType      string `json:"bpmnElementType"`
		FlowScopeKey         int64  `json:"flowScopeKey"`

		ParentProcessInstanceKey int64 `json:"parentProcessInstanceKey"`
		ParentElementInstanceKey int64 `json:"parentElementInstanceKey"`

		JobKey       int64  `json:"jobKey"`
		ErrorType    string `json:"errorType"`
		ErrorMessage string `json:"errorMessage"`

		Version  int    `json:"version"`
		Resource []byte `json:"resource"`
		FormID   string `json:"formId"`
		FormKey  int64  `json:"formKey"`

		Name     string `json:"name"`
		Value    string `json:"value"`
		ScopeKey int64  `json:"scopeKey"`

		Type          string                    `json:"type"`
		Retries       int                       `json:"retries"`
		RetryBackoff  int64                     `json:"retryBackoff"`
		CustomHeaders map[string]string         `json:"customHeaders"`
		Variables     map[string]jsontext.Value `json:"variables"`

		Assignee        string   `json:"assignee"`
		CandidateGroups []string `json:"candidateGroupsList"`
		CandidateUsers  []string `json:"candidateUsersList"`
		DueDate         string   `json:"dueDate"`
		FollowUpDate    string   `json:"followUpDate"`
		Priority        *int     `json:"priority"`
	} `json:"value"`
}

// upsert sets some fields of a document, and creates the document if it is absent.
type upsert struct {
	kind, id string
	fields   any
}

type projectFunc func(*record) ([]upsert, error)

// newProjections returns a projection for each value type, for use on one partition.
func newProjections() map[string]projectFunc {
	return map[string]projectFunc{
		"process": projectProcess, "form": projectForm, "process-instance": newElementProjection(),
		"variable": projectVariable, "job": projectJob, "user-task": projectUserTask, "incident": projectIncident,
	}
}

type identity struct {
	ID          string `json:"id"`
	Key         int64  `json:"key"`
	PartitionID int    `json:"partitionId"`
	TenantID    string `json:"tenantId"`
}

func (r *record) newIdentity(id string) identity {
	return identity{id, r.Key, r.PartitionID, cmp.Or(r.Value.TenantID, "<default>")}
}

func (r *record) formatTimestamp() string {
	return time.UnixMilli(r.Timestamp).UTC().Format(time.RFC3339Nano)
}

// formatKey returns "" for -1, which means no key.
func formatKey(key int64) string {
	if key < 0 {
		return ""
	}
	return strconv.FormatInt(key, 10)
}

type formDocument struct {
	identity
	BpmnID              string `json:"bpmnId"`
	ProcessDefinitionID string `json:"processDefinitionId,omitempty"`
	Schema              string `json:"schema"`
	Embedded            bool   `json:"embedded"`
	IsDeleted           bool   `json:"isDeleted"`
}

func projectForm(r *record) ([]upsert, error) {
	id := formatKey(r.Key)
	form := formDocument{identity: r.newIdentity(id), BpmnID: r.Value.FormID, Schema: string(r.Value.Resource), IsDeleted: r.Intent == "DELETED"}
	return []upsert{{kindForm, id, form}}, nil
}

func projectProcess(r *record) ([]upsert, error) {
	if r.Intent != "CREATED" && r.Intent != "DELETED" {
		return nil, nil
	}
	process, err := bpmn.Parse(r.Value.Resource, r.Value.BpmnProcessID)
	if err != nil {
		return nil, err
	}
	type flowNode struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	var flowNodes, elements []flowNode
	for _, task := range process.UserTasks {
		flowNodes = append(flowNodes, flowNode(task))
	}
	for _, element := range process.Elements {
		elements = append(elements, flowNode(element))
	}
	id := formatKey(r.Key)
	upserts := []upsert{{kindProcess, id, struct {
		identity
		BpmnProcessID string     `json:"bpmnProcessId"`
		Version       int        `json:"version"`
		Name          string     `json:"name"`
		FlowNodes     []flowNode `json:"flowNodes"`
		Elements      []flowNode `json:"elements"`
		BpmnXML       string     `json:"bpmnXml"`
		IsDeleted     bool       `json:"isDeleted"`
	}{r.newIdentity(id), r.Value.BpmnProcessID, r.Value.Version, process.Name, flowNodes, elements, string(r.Value.Resource), r.Intent == "DELETED"}}}
	for _, form := range process.Forms {
		formID := id + "_" + form.ID
		upserts = append(upserts, upsert{kindForm, formID, formDocument{
			identity: r.newIdentity(formID), BpmnID: form.ID, ProcessDefinitionID: id, Schema: form.Schema, Embedded: true,
		}})
	}
	return upserts, nil
}

type variableDocument struct {
	identity
	ProcessInstanceID string  `json:"processInstanceId"`
	ScopeFlowNodeID   string  `json:"scopeFlowNodeId,omitempty"`
	TaskID            string  `json:"taskId,omitempty"`
	Name              string  `json:"name"`
	Value             string  `json:"value"`
	FullValue         *string `json:"fullValue"`
	IsPreview         bool    `json:"isPreview"`
	// Leaves is null if the value has no terms, so that an update removes those of the previous value.
	Leaves     *[]string `json:"leaves"`
	UpdateTime string    `json:"updateTime,omitempty"`
}

func (r *record) newVariable(ownerID, name, value string) variableDocument {
	v := variableDocument{identity: r.newIdentity(ownerID + "-" + name), ProcessInstanceID: formatKey(r.Value.ProcessInstanceKey), Name: name, Value: value}
	if len(value) > previewLength {
		if characters := []rune(value); len(characters) > previewLength {
			v.Value, v.FullValue, v.IsPreview = string(characters[:previewLength]), &value, true
		}
	}
	indexed := projection.Variable{VariableValue: projection.Projector{}.NewVariableValue(value)}
	if indexed.IndexLeaves(); indexed.Leaves != nil {
		v.Leaves = &indexed.Leaves
	}
	return v
}

func projectVariable(r *record) ([]upsert, error) {
	if r.Intent == "MIGRATED" {
		return nil, nil
	}
	scope := formatKey(r.Value.ScopeKey)
	v := r.newVariable(scope, r.Value.Name, r.Value.Value)
	v.ScopeFlowNodeID, v.UpdateTime = scope, r.formatTimestamp()
	return []upsert{{kindVariable, v.ID, v}}, nil
}
