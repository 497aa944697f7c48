package query

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// oracleItem is the expected view of one item. It is built with its document, and without any code of Reader.
type oracleItem struct {
	key, root string
	// fields has the API's values of each field. A field without a value is absent.
	fields map[string][]string
	// variables and localVariables have the JSON texts by name.
	variables, localVariables map[string][]string
	// related has the instance's elements and active incidents, or a task's instance, with the item's field names.
	related []*oracleItem
}

func (i *oracleItem) setFields(namesAndValues ...string) *oracleItem {
	for pair := range slices.Chunk(namesAndValues, 2) {
		if delete(i.fields, pair[0]); pair[1] != "" {
			i.fields[pair[0]] = pair[1:]
		}
	}
	return i
}

func (i *oracleItem) getField(name string) string { return strings.Join(i.fields[name], ",") }

// processModel is a random installation with its oracle.
type processModel struct {
	random                      *rand.Rand
	lastKey                     int64
	definitions, live, archived []projection.Document
	items                       map[*schema][]*oracleItem
}

var (
	longLeaf       = `"` + strings.Repeat("long ", 60)
	variableValues = []string{
		`1000`, `1000.0`, `-2.5`, `9007199254740992`, `9007199254740993`, `"rail"`, `"road"`, `true`, `null`, `[1000]`,
		`{"id":4711,"to":{"city":"Köln"}}`, `{"id":9007199254740993,"to":{}}`, `{"id":"rail","items":[{"n":1},{"n":1e3}]}`,
		`{"id":` + longLeaf + `a"}`, `{"id":` + longLeaf + `b"}`,
	}
)

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newItem returns a key that has 16 digits in one partition and 17 in the other, so that text order is not numeric order.
func (m *processModel) newItem(s *schema, tenantID, instanceID string) (*oracleItem, projection.Header) {
	m.lastKey++
	key := pickOne[int64](m.random, 1, 5)<<51 + m.lastKey
	item := &oracleItem{key: strconv.FormatInt(key, 10), fields: map[string][]string{}, variables: map[string][]string{}, localVariables: map[string][]string{}}
	m.items[s] = append(m.items[s], item)
	header := projection.Header{Kind: s.kind, ID: item.key, Key: key, TenantID: tenantID, PartitionID: 1, ProcessInstanceID: cmp.Or(instanceID, item.key)}
	return item.setFields("tenantId", tenantID, "processInstanceKey", header.ProcessInstanceID), header
}

func (m *processModel) newDate(item *oracleItem, name string, isSet bool) *projection.Instant {
	if !isSet {
		return nil
	}
	date := projection.Instant(m.random.IntN(8) * 500)
	item.setFields(name, date.Time().Format("2006-01-02T15:04:05.000Z"))
	return &date
}

func (m *processModel) addDefinition(tenantID, id string, version int32, isLatest bool) *projection.Process {
	item, header := m.newItem(definitionSchema, tenantID, "")
	header.ProcessInstanceID, header.PartitionID = "", 0
	process := &projection.Process{Header: header, ProcessContent: projection.ProcessContent{
		BpmnProcessID: id, Version: version, Name: pickOne(m.random, "", "Order", "Claim"), VersionTag: pickOne(m.random, "", "v1", "v2"),
		ResourceName: id + ".bpmn", FormID: pickOne(m.random, "", "start"), BpmnXML: "<xml/>",
		Elements: []projection.NamedElement{{ID: pickOne(m.random, "check", "ship"), Name: pickOne(m.random, "Check it", "ship")}},
	}}
	item.setFields("processDefinitionKey", item.key, "processDefinitionId", id, "name", process.Name, "version", fmt.Sprint(version), "versionTag", process.VersionTag,
		"resourceName", process.ResourceName, "hasStartForm", fmt.Sprint(process.FormID != ""), "isLatestVersion", fmt.Sprint(isLatest), "state", "ACTIVE")
	m.definitions = append(m.definitions, process)
	return process
}

// addInstance adds an instance with its elements, and those that it calls. It returns whether it has an incident.
func (m *processModel) addInstance(process *projection.Process, isActive bool, callingElement *oracleItem, depth int) (hasIncident bool) {
	var documents []projection.Document
	item, header := m.newItem(instanceSchema, process.TenantID, "")
	instance := &projection.ProcessInstance{Header: header, BusinessID: pickOne(m.random, "", "b1", "b2"), Tags: pickOne(m.random, nil, []string{"x"}, []string{"x", "y"})}
	instance.InstanceDefinition = projection.InstanceDefinition{BpmnProcessID: process.BpmnProcessID, ProcessDefinitionID: process.ID, ProcessDefinitionVersion: process.Version}
	instance.StartDate, instance.EndDate = m.newDate(item, "startDate", m.random.IntN(8) > 0), m.newDate(item, "endDate", !isActive)
	instance.State = pickOne(m.random, projection.StateCompleted, projection.StateCanceled)
	if isActive {
		instance.State = projection.StateActive
	}
	item.root = item.key
	if callingElement != nil {
		item.root, instance.ParentProcessInstanceID, instance.ParentFlowNodeInstanceID = callingElement.root, callingElement.getField("processInstanceKey"), callingElement.key
	}
	newChild := func(s *schema) (*oracleItem, projection.Header) {
		child, header := m.newItem(s, process.TenantID, item.key)
		child.root = item.root
		return child.setFields("processDefinitionKey", process.ID, "processDefinitionId", process.BpmnProcessID), header
	}
	addVariables := func(scopeID string) map[string][]string {
		added := map[string][]string{}
		for _, name := range pickOne(m.random, nil, []string{"order"}, []string{"order", "amount"}, []string{"order.id"}) {
			child, header := newChild(variableSchema)
			header.ID, added[name] = scopeID+"-"+name, []string{pickOne(m.random, variableValues...)}
			variable := &projection.Variable{Header: header, ScopeFlowNodeID: scopeID, Name: name, VariableValue: projection.Projector{PreviewLength: 100}.NewVariableValue(added[name][0])}
			variable.UpdateTime = m.newDate(child, "updateTime", m.random.IntN(4) > 0)
			variable.IndexLeaves()
			child.setFields("variableKey", child.key, "scopeKey", scopeID, "name", name, "value", variable.Value, "isTruncated", fmt.Sprint(variable.IsPreview))
			documents, child.variables[name], item.variables[name] = append(documents, variable), added[name], append(item.variables[name], added[name]...)
		}
		return added
	}
	rootVariables := addVariables(item.key)
	processNode := &projection.FlowNode{Header: header, FlowNodeStatus: projection.FlowNodeStatus{Type: "PROCESS", FlowNodeID: "check", ProcessDefinitionID: process.ID, State: instance.State}}
	processNode.Kind = projection.KindFlowNode
	documents = append(documents, instance, processNode)
	for range 1 + m.random.IntN(3) {
		element, header := newChild(elementSchema)
		isElementActive, name := isActive && m.random.IntN(3) > 0, ""
		node := &projection.FlowNode{Header: header, FlowNodeStatus: projection.FlowNodeStatus{
			ParentFlowNodeID: item.key, Type: pickOne(m.random, "USER_TASK", "USER_TASK", "CALL_ACTIVITY"), FlowNodeID: pickOne(m.random, "check", "ship", "pay"),
			BpmnProcessID: process.BpmnProcessID, ProcessDefinitionID: process.ID, State: pickOne(m.random, projection.StateCompleted, projection.StateTerminated),
			EndDate: m.newDate(element, "endDate", !isElementActive),
		}}
		node.StartDate = m.newDate(element, "startDate", true)
		if isElementActive {
			node.State = projection.StateActive
		}
		if process.Elements[0].ID == node.FlowNodeID {
			name = process.Elements[0].Name
		}
		switch node.State {
		case projection.StateCompleted:
			instance.CompletedElements = newKeySet(instance.CompletedElements, []string{node.FlowNodeID})
		case projection.StateTerminated:
			instance.TerminatedElements = newKeySet(instance.TerminatedElements, []string{node.FlowNodeID})
		}
		documents = append(documents, node)
		localVariables, elementHasIncident := addVariables(element.key), false
		if m.random.IntN(3) == 0 {
			child, header := newChild(incidentSchema)
			message := pickOne(m.random, "no retries left", "no such variable")
			incident := &projection.Incident{Header: header, CreationTime: m.newDate(child, "creationTime", true), IncidentStatus: projection.IncidentStatus{
				State: projection.StateResolved, ErrorType: pickOne(m.random, "JOB_NO_RETRIES", "IO_MAPPING_ERROR"), ErrorMessage: message, ErrorHashCode: projection.HashErrorMessage(message),
				FlowNodeID: node.FlowNodeID, FlowNodeInstanceID: element.key, JobKey: pickOne(m.random, 0, header.Key+1), BpmnProcessID: process.BpmnProcessID, ProcessDefinitionID: process.ID,
			}}
			elementHasIncident = isElementActive && m.random.IntN(4) > 0
			if elementHasIncident {
				incident.State = projection.StateActive
				element.setFields("incidentKey", child.key)
				item.related = append(item.related, child)
			}
			child.setFields("incidentKey", child.key, "elementInstanceKey", element.key, "elementId", node.FlowNodeID, "jobKey", strings.TrimPrefix(fmt.Sprint(incident.JobKey), "0"),
				"errorType", incident.ErrorType, "errorMessage", message, "incidentErrorHashCode", fmt.Sprint(incident.ErrorHashCode), "state", string(incident.State))
			documents = append(documents, incident)
		}
		if node.Type == "CALL_ACTIVITY" && depth < 3 {
			elementHasIncident = m.addInstance(process, isElementActive, element, depth+1) || elementHasIncident
		} else if node.Type == "USER_TASK" {
			child, header := newChild(taskSchema)
			task := &projection.Task{Header: header, FlowNodeInstanceID: element.key, CreationTime: m.newDate(child, "creationDate", true), Assignee: pickOne(m.random, nil, new("ana"), new("bo"))}
			task.TaskDefinition = projection.TaskDefinition{FlowNodeBpmnID: node.FlowNodeID, BpmnProcessID: process.BpmnProcessID, ProcessDefinitionID: process.ID}
			task.State = map[projection.State]projection.State{"ACTIVE": "CREATED", "COMPLETED": "COMPLETED", "TERMINATED": "CANCELED"}[node.State]
			task.CompletionTime, task.DueDate = m.newDate(child, "completionDate", !isElementActive), m.newDate(child, "dueDate", m.random.IntN(2) == 0)
			task.Priority, task.CandidateGroups = m.random.Int32N(12), pickOne(m.random, nil, []string{"sales"}, []string{"legal", "sales"}, []string{"legal"})
			child.setFields("userTaskKey", child.key, "state", string(task.State), "name", name, "assignee", *cmp.Or(task.Assignee, new("")), "priority", fmt.Sprint(task.Priority),
				"elementId", node.FlowNodeID, "elementInstanceKey", element.key)
			child.fields["candidateGroup"], child.variables, child.localVariables, child.related = task.CandidateGroups, rootVariables, localVariables, []*oracleItem{item}
			documents = append(documents, task)
		}
		element.setFields("elementInstanceKey", element.key, "elementInstanceScopeKey", item.key, "elementId", node.FlowNodeID, "elementName", cmp.Or(name, node.FlowNodeID), "type", node.Type,
			"state", string(node.State), "elementInstanceState", string(node.State), "hasIncident", fmt.Sprint(elementHasIncident), "hasElementInstanceIncident", fmt.Sprint(elementHasIncident))
		item.related, hasIncident = append(item.related, element), hasIncident || elementHasIncident
	}
	item.setFields("processDefinitionKey", process.ID, "processDefinitionId", process.BpmnProcessID, "processDefinitionVersion", fmt.Sprint(process.Version),
		"processDefinitionName", process.Name, "processDefinitionVersionTag", process.VersionTag, "businessId", instance.BusinessID, "hasIncident", fmt.Sprint(hasIncident),
		"parentProcessInstanceKey", instance.ParentProcessInstanceID, "parentElementInstanceKey", instance.ParentFlowNodeInstanceID,
		"state", strings.Replace(string(instance.State), "CANCELED", "TERMINATED", 1)).fields["tags"] = instance.Tags
	// A finished instance is live, in both indices, or archived.
	stage := m.random.IntN(3)
	if isActive || stage < 2 {
		m.live = append(m.live, documents...)
	}
	if !isActive && stage > 0 {
		m.archived = append(m.archived, documents...)
	}
	return hasIncident
}

func newProcessModel(t *testing.T) (*processModel, *store.Store) {
	m := &processModel{random: rand.New(rand.NewPCG(3, 4)), items: map[*schema][]*oracleItem{}}
	for i := range 8 {
		process := m.addDefinition([]string{"north", "south"}[i/4], []string{"order", "claim"}[i/2%2], int32(9+i%2), i%2 == 1)
		for instance := range 4 {
			m.addInstance(process, instance%2 == 0, nil, 0)
		}
	}
	target, day := store.New(testutil.NewClient(t), store.Options{Prefix: testutil.NewIndexPrefix(t)}), time.Unix(0, 0)
	require.NoError(t, target.Schema.Migrate(t.Context()))
	require.NoError(t, target.Indices.Ensure(t.Context(), target.Indices.DefineArchive(day)))
	require.NoError(t, target.Archive.BeginMove(t.Context(), 1, day.Add(time.Hour)))
	writeDocuments(t, target, target.Aliases.Definitions(), m.definitions...)
	writeDocuments(t, target, target.Aliases.Live(), m.live...)
	writeDocuments(t, target, target.Aliases.ForArchiveDay(day), m.archived...)
	return m, target
}

func writeDocuments(t *testing.T, target *store.Store, alias string, documents ...projection.Document) {
	result, err := target.Writer.Write(t.Context(), mapSlice(documents, func(document projection.Document) store.Write {
		source, err := projection.Encode(document)
		require.NoError(t, err)
		return store.Write{Alias: alias, ID: document.Head().StoredID(), Source: source}
	}), nil)
	require.NoError(t, err)
	require.Empty(t, result.Invalid)
	require.NoError(t, target.Searcher.Refresh(t.Context(), alias))
}
