package tasklistcopy

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// keyBits is the number of bits below the partition ID in a Zeebe key.
const keyBits = 51

// sourceDocument is a decoded Tasklist document. A conversion error may quote its content.
type sourceDocument interface {
	convert(p *page) (projection.Document, error)
}

func newSourceDocument(table tasklist.Table) sourceDocument {
	switch table {
	case tasklist.Processes:
		return &process{}
	case tasklist.Forms:
		return &form{}
	case tasklist.FlowNodes:
		return &flowNode{}
	case tasklist.Variables:
		return &variable{}
	case tasklist.Tasks:
		return &task{}
	case tasklist.Snapshots:
		return &taskVariable{kind: projection.KindTaskVariable}
	case tasklist.Drafts:
		return &taskVariable{kind: projection.KindDraftVariable}
	}
	return &instance{}
}

func parseKey(field, text string) (int64, error) {
	key, err := strconv.ParseInt(text, 10, 64)
	if err != nil || key <= 0 || strconv.FormatInt(key, 10) != text {
		return 0, fmt.Errorf("%s is %.40q, which is not a valid key", field, text)
	}
	return key, nil
}

func convertHeader(source tasklist.Header, kind projection.Kind) projection.Header {
	return projection.Header{Kind: kind, ID: source.ID, TenantID: cmp.Or(source.TenantID, projection.DefaultTenant)}
}

// convertInstanceHeader is convertHeader for a document that belongs to a process instance.
func convertInstanceHeader(source tasklist.Header, kind projection.Kind, instanceID string) (projection.Header, error) {
	header := convertHeader(source, kind)
	instanceKey, err := parseKey("processInstanceId", instanceID)
	header.ProcessInstanceID, header.PartitionID = instanceID, cmp.Or(max(source.PartitionID, 0), max(int(instanceKey>>keyBits), 1))
	if err == nil && kind != projection.KindVariable {
		header.Key, err = parseKey("id", source.ID)
	}
	return header, err
}

type process struct {
	tasklist.Header
	projection.ProcessContent
}

func (p *process) convert(*page) (_ projection.Document, err error) {
	converted := &projection.Process{Header: convertHeader(p.Header, projection.KindProcess), ProcessContent: p.ProcessContent, FieldVersion: definitionVersion}
	converted.ParseElements()
	converted.Key, err = parseKey("id", p.ID)
	return converted, err
}

type form struct {
	tasklist.Header
	projection.FormContent
	IsDeleted bool `json:"isDeleted"`
}

func (f *form) convert(*page) (projection.Document, error) {
	if f.ID == "" {
		return nil, errors.New("the form has no id")
	}
	converted := &projection.Form{Header: convertHeader(f.Header, projection.KindForm), FormContent: f.FormContent, IsDeleted: f.IsDeleted, FieldVersion: definitionVersion}
	// Only a deployed form has a key as its ID. Tasklist versions without deployed forms do not set embedded.
	key, err := parseKey("id", f.ID)
	converted.Key, converted.Embedded = key, err != nil
	return converted, nil
}

type flowNode struct {
	tasklist.Header
	ProcessInstanceID string `json:"processInstanceId"`
	ParentFlowNodeID  string `json:"parentFlowNodeId"`
	Type              string `json:"type"`
	Position          int64  `json:"position"`
}

func (n *flowNode) convert(*page) (projection.Document, error) {
	header, err := convertInstanceHeader(n.Header, projection.KindFlowNode, n.ProcessInstanceID)
	converted := &projection.FlowNode{Header: header, Type: n.Type, Position: n.Position}
	if n.ParentFlowNodeID != "-1" {
		converted.ParentFlowNodeID = n.ParentFlowNodeID
	}
	return converted, err
}

type namedValue struct {
	Name string `json:"name"`
	projection.VariableValue
}

func (v namedValue) getFullText() (string, error) {
	if v.IsPreview && v.FullValue == "" {
		return "", errors.New("the value is a preview, and fullValue is missing")
	}
	return cmp.Or(v.FullText(), "null"), nil
}

type variable struct {
	tasklist.Header
	namedValue
	Key               int64  `json:"key"`
	ProcessInstanceID string `json:"processInstanceId"`
	ScopeFlowNodeID   string `json:"scopeFlowNodeId"`
}

func (v *variable) convert(p *page) (projection.Document, error) {
	header, err := convertInstanceHeader(v.Header, projection.KindVariable, v.ProcessInstanceID)
	header.ID, header.Key = v.ScopeFlowNodeID+"-"+v.Name, max(v.Key, 0)
	_, scopeErr := parseKey("scopeFlowNodeId", v.ScopeFlowNodeID)
	value, valueErr := v.getFullText()
	converted := &projection.Variable{
		Header: header, ScopeFlowNodeID: v.ScopeFlowNodeID, Name: v.Name,
		VariableValue: p.projector.NewVariableValue(value), FieldVersion: p.getStreamVersion(header.PartitionID, record.Variable),
	}
	converted.IndexLeaves()
	return converted, cmp.Or(err, scopeErr, valueErr)
}

// taskVariable is a snapshot or draft variable. It refers to its task, but not to its process instance.
type taskVariable struct {
	kind projection.Kind
	namedValue
	TaskID string `json:"taskId"`
}

func (v *taskVariable) convert(p *page) (projection.Document, error) {
	owner, found := p.owners[v.TaskID]
	if !found {
		return nil, fmt.Errorf("task %.40q exists neither in Tasklist nor in Tidemark", v.TaskID)
	}
	header, err := convertInstanceHeader(owner.Header, projection.KindTask, owner.ProcessInstanceID)
	value, valueErr := v.getFullText()
	return p.projector.NewTaskVariable(v.kind, &projection.Task{Header: header}, v.Name, value, p.getLocalVersion()), cmp.Or(err, valueErr)
}

type task struct {
	tasklist.Header
	projection.TaskDefinition
	ProcessInstanceID     string           `json:"processInstanceId"`
	FlowNodeInstanceID    string           `json:"flowNodeInstanceId"`
	Implementation        string           `json:"implementation"`
	State                 projection.State `json:"state"`
	Assignee              string           `json:"assignee"`
	CreationTime          string           `json:"creationTime"`
	CompletionTime        string           `json:"completionTime"`
	DueDate               string           `json:"dueDate"`
	FollowUpDate          string           `json:"followUpDate"`
	CandidateGroups       stringList       `json:"candidateGroups"`
	CandidateUsers        stringList       `json:"candidateUsers"`
	Priority              *int32           `json:"priority"`
	FormKey               string           `json:"formKey"`
	ExternalFormReference string           `json:"externalFormReference"`
	CustomHeaders         jsontext.Value   `json:"customHeaders"`
}

// stringList is a keyword field, which holds a string or an array of strings.
type stringList []string

func (l *stringList) UnmarshalJSON(source []byte) error {
	if source[0] != '"' {
		return jsoncodec.Unmarshal(source, (*[]string)(l))
	}
	*l = make(stringList, 1)
	return jsoncodec.Unmarshal(source, &(*l)[0])
}

var taskStates = []projection.State{projection.StateCreated, projection.StateFailed, projection.StateCompleted, projection.StateCanceled}

func (t *task) convert(p *page) (projection.Document, error) {
	header, err := convertInstanceHeader(t.Header, projection.KindTask, t.ProcessInstanceID)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(taskStates, t.State) {
		return nil, fmt.Errorf("unknown task state %.40q", t.State)
	}
	converted := &projection.Task{
		Header:             header,
		FlowNodeInstanceID: t.FlowNodeInstanceID,
		Implementation:     cmp.Or(t.Implementation, projection.ImplementationJob),
		CreationTime:       projection.ParseInstant(t.CreationTime),
		TaskLifecycle:      projection.TaskLifecycle{State: t.State, CompletionTime: projection.ParseInstant(t.CompletionTime)},
		TaskDefinition:     t.TaskDefinition,
		TaskAttributes: projection.TaskAttributes{
			DueDate: projection.ParseInstant(t.DueDate), FollowUpDate: projection.ParseInstant(t.FollowUpDate),
			Priority:              *cmp.Or(t.Priority, new(int32(projection.DefaultPriority))),
			ExternalFormReference: t.ExternalFormReference,
		},
	}
	if jsoncodec.Unmarshal(t.CustomHeaders, &converted.CustomHeaders) != nil {
		converted.CustomHeaders = nil // Like an invalid date, invalid headers clear only their own field.
	}
	converted.SetCandidates(t.CandidateUsers, t.CandidateGroups)
	converted.SetForm(t.FormKey)
	if t.Assignee != "" {
		converted.Assignee = &t.Assignee
	}
	if definition, ok := p.definitions[projection.StoredID(projection.KindProcess, t.ProcessDefinitionID)].(*projection.Process); ok {
		converted.ProcessDefinitionVersion = cmp.Or(t.ProcessDefinitionVersion, definition.Version)
	}
	converted.FieldVersions = p.getTaskVersions(converted)
	return converted, nil
}

// instance is a process instance. Tasklist writes it only when the instance ends.
type instance struct {
	tasklist.Header
	State   projection.State `json:"state"`
	EndDate string           `json:"endDate"`
}

func (i *instance) convert(p *page) (projection.Document, error) {
	header, err := convertInstanceHeader(i.Header, projection.KindProcessInstance, i.ID)
	converted := newActiveInstance(header)
	if err != nil || i.State == projection.StateActive {
		return converted, err
	}
	converted.State, converted.EndDate = i.State, projection.ParseInstant(i.EndDate)
	if !converted.IsFinished() || converted.EndDate == nil {
		return nil, fmt.Errorf("state %.40q and endDate %.40q do not describe a finished instance", i.State, i.EndDate)
	}
	// An end is immutable, so let its record override this: the record has the position that the archiver waits for.
	converted.FieldVersions.Lifecycle = p.getLocalVersion()
	return converted, nil
}

// newActiveInstance returns the process instance of the document with the header, assuming that it is active.
func newActiveInstance(header projection.Header) *projection.ProcessInstance {
	header.Kind, header.ID = projection.KindProcessInstance, header.ProcessInstanceID
	header.Key, _ = parseKey("", header.ID) // convertInstanceHeader has validated it.
	return &projection.ProcessInstance{
		Header:            header,
		InstanceLifecycle: projection.InstanceLifecycle{State: projection.StateActive},
		FieldVersions:     projection.InstanceFieldVersions{Lifecycle: assumedVersion},
	}
}
