package tasklisttest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

const dateLayout = "2006-01-02T15:04:05.000-0700"

// BuildData returns the documents of a Tasklist that has imported all of a broker's records.
func BuildData(expected reference.Expected) Data {
	data := Data{}
	for id, process := range expected.Processes {
		if !process.IsDeleted {
			data.Add(Processes, Document{
				"id": id, "key": parseKey(id), "tenantId": process.TenantID,
				"name": process.Name, "bpmnProcessId": process.BpmnProcessID, "version": process.Version, "flowNodes": process.FlowNodes,
			})
		}
	}
	for id, form := range expected.Forms {
		_, bpmnID, embedded := strings.Cut(id, "_")
		data.Add(Forms, Document{"id": id, "tenantId": form.TenantID, "bpmnId": bpmnID, "embedded": embedded, "schema": form.Schema, "isDeleted": form.IsDeleted})
	}
	for id, node := range expected.ListScopes() {
		data.Add(FlowNodes, addKeyFields(id, Document{
			"processInstanceId": node.ProcessInstanceID, "parentFlowNodeId": cmp.Or(node.ParentFlowNodeID, "-1"), "type": node.Type, "position": 1,
		}))
	}
	for id, variable := range expected.Variables {
		data.Add(Variables, addValueFields(id, variable.NamedValue, Document{"scopeFlowNodeId": variable.ScopeFlowNodeID, "processInstanceId": variable.ProcessInstanceID}))
	}
	for id, variable := range expected.TaskVariables {
		data.Add(Snapshots, addValueFields(id, variable.NamedValue, Document{"taskId": variable.TaskID}))
	}
	for id, task := range expected.Tasks {
		data.Add(Tasks, addKeyFields(id, Document{
			"state": task.State, "assignee": nullIfZero(task.Assignee), "implementation": task.Implementation, "tenantId": task.TenantID,
			"creationTime": formatDate(task.CreationTime), "completionTime": formatDate(task.CompletionTime), "dueDate": formatDate(task.DueDate), "followUpDate": formatDate(task.FollowUpDate),
			"candidateGroups": task.CandidateGroups, "candidateUsers": task.CandidateUsers, "priority": nullIfZero(task.Priority), "formKey": nullIfZero(task.FormKey),
			"flowNodeBpmnId": task.FlowNodeBpmnID, "flowNodeInstanceId": task.FlowNodeInstanceID, "processInstanceId": task.ProcessInstanceID,
			"processDefinitionId": task.ProcessDefinitionID, "bpmnProcessId": task.BpmnProcessID,
		}))
	}
	for id, instance := range expected.ProcessInstances {
		if !instance.EndDate.IsZero() {
			data.Add(Instances, addKeyFields(id, Document{"state": instance.State, "endDate": formatDate(instance.EndDate)}))
		}
	}
	return data
}

// WithCursors adds the cursors after records to index, which is Positions or OldPositions. The latter has no sequences.
func (d Data) WithCursors(index string, records []zeebesim.Record) Data {
	for _, exported := range records {
		stream := zeebe.Stream{Partition: exported.PartitionID, Type: record.ValueType(strings.ReplaceAll(strings.ToLower(exported.ValueType), "_", "-"))}
		if !slices.Contains(record.ValueTypes, stream.Type) || stream.Type == record.Incident || stream.Type == record.Process && stream.Partition != 1 {
			continue
		}
		cursor := Document{
			"id": stream.ID(), "aliasName": stream.Type, "partitionId": stream.Partition, "position": exported.Position,
			"indexName": fmt.Sprintf("zeebe-record_%s_%s_%s", stream.Type, exported.BrokerVersion, time.UnixMilli(exported.Timestamp).UTC().Format(time.DateOnly)),
		}
		if index != OldPositions {
			cursor["sequence"] = exported.Sequence
		}
		d.Add(index, cursor)
	}
	return d
}

// Archive simulates Tasklist's archiver: it moves finished tasks and their snapshots to dated indices, and deletes
// finished instances with their flow nodes and variables.
func (d Data) Archive() Data {
	days := map[any]string{}
	for id, task := range d[Tasks] {
		if completed, finished := task["completionTime"].(string); finished {
			days[id] = completed[:len(time.DateOnly)]
			d.Add(Tasks+days[id], task)
			delete(d[Tasks], id)
		}
	}
	for id, snapshot := range d[Snapshots] {
		if day, moved := days[snapshot["taskId"]]; moved {
			d.Add(Snapshots+day, snapshot)
			delete(d[Snapshots], id)
		}
	}
	for _, index := range []string{FlowNodes, Variables} {
		maps.DeleteFunc(d[index], func(_ string, document Document) bool {
			return d[Instances][fmt.Sprint(document["processInstanceId"])] != nil
		})
	}
	clear(d[Instances])
	return d
}

func parseKey(id string) int64 {
	parsed, _ := strconv.ParseInt(id, 10, 64) // Every ID from the simulated broker is a key.
	return parsed
}

func addKeyFields(id string, document Document) Document {
	document["id"], document["key"], document["partitionId"] = id, parseKey(id), parseKey(id)>>51
	return document
}

func addValueFields(id string, value reference.NamedValue, document Document) Document {
	maps.Copy(document, Document{
		"id": id, "name": value.Name, "tenantId": value.TenantID,
		"value": value.Value, "isPreview": value.IsPreview, "fullValue": cmp.Or(value.FullValue, value.Value),
	})
	return document
}

func formatDate(instant time.Time) any {
	if instant.IsZero() {
		return nil
	}
	return instant.UTC().Format(dateLayout)
}

func nullIfZero[Value comparable](value Value) any {
	var zero Value
	if value == zero {
		return nil
	}
	return value
}
