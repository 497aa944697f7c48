// Package baseline implements import, archiving and sync in plain Go, as the reference for Tidemark's benchmarks.
// It follows Tasklist's design and default sizes, without its pauses, and produces the same documents as Tidemark.
package baseline

import (
	"context"
	"fmt"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// Document kinds. Each has its own index, with the alias <prefix>-<kind>.
const (
	kindTask         = "task"
	kindTaskVariable = "task-variable"
	kindVariable     = "variable"
	kindFlowNode     = "flownode-instance"
	kindIncident     = "incident"
	kindInstance     = "process-instance"
	kindProcess      = "process"
	kindForm         = "form"
)

type mapping struct {
	Type       string             `json:"type,omitempty"`
	Dynamic    string             `json:"dynamic,omitempty"`
	Index      *bool              `json:"index,omitzero"`
	DocValues  *bool              `json:"doc_values,omitzero"`
	Properties map[string]mapping `json:"properties,omitempty"`
}

const (
	commonFields   = "id key:long partitionId:integer tenantId "
	variableFields = "processInstanceId name value fullValue:stored isPreview:boolean leaves:searched "
)

// fieldsByKind lists each kind's fields as name:type. The type is keyword unless given.
var fieldsByKind = map[string]string{
	kindTask: "state flowNodeBpmnId flowNodeInstanceId processInstanceId processDefinitionId bpmnProcessId assignee " +
		"candidateGroups candidateUsers formKey implementation priority:integer " +
		"creationTime:date completionTime:date dueDate:date followUpDate:date",
	kindTaskVariable: variableFields + "taskId",
	kindVariable:     variableFields + "scopeFlowNodeId updateTime:date",
	kindFlowNode:     "processInstanceId parentFlowNodeId type position:long flowNodeId bpmnProcessId processDefinitionId state startDate:date endDate:date duration:long",
	kindIncident: "processInstanceId processDefinitionId bpmnProcessId flowNodeId flowNodeInstanceId jobKey:long errorType errorMessage " +
		"state creationTime:date endDate:date",
	kindInstance: "state processDefinitionId startDate:date endDate:date parentProcessInstanceId parentFlowNodeInstanceId sequenceFlows:stored",
	kindProcess:  "bpmnProcessId version:integer name flowNodes:names elements:names bpmnXml:stored isDeleted:boolean",
	kindForm:     "bpmnId processDefinitionId schema:stored embedded:boolean isDeleted:boolean",
}

func buildStrictMapping(fieldList string) mapping {
	properties := map[string]mapping{}
	for field := range strings.FieldsSeq(fieldList) {
		name, fieldType, _ := strings.Cut(field, ":")
		switch fieldType {
		case "":
			properties[name] = mapping{Type: "keyword"}
		case "stored":
			properties[name] = mapping{Type: "keyword", Index: new(false), DocValues: new(false)}
		case "searched":
			properties[name] = mapping{Type: "keyword", DocValues: new(false)}
		case "names":
			properties[name] = buildStrictMapping("id name")
		default:
			properties[name] = mapping{Type: fieldType}
		}
	}
	return mapping{Dynamic: "strict", Properties: properties}
}

// target is one installation's indices.
type target struct {
	client *elastic.Client
	prefix string
}

// indexName returns the live index of kind if date is empty, and otherwise its archive index for date.
func (t target) indexName(kind, date string) string { return t.prefix + "-" + kind + "-1.0.0_" + date }

// createIndex does nothing if the index exists.
func (t target) createIndex(ctx context.Context, kind, date string) error {
	body := struct {
		Settings map[string]int      `json:"settings"`
		Aliases  map[string]struct{} `json:"aliases"`
		Mappings mapping             `json:"mappings"`
	}{
		map[string]int{"number_of_shards": 1, "number_of_replicas": 0},
		map[string]struct{}{t.prefix + "-" + kind: {}},
		buildStrictMapping(commonFields + fieldsByKind[kind]),
	}
	err := t.client.Do(ctx, esapi.IndicesCreateRequest{Index: t.indexName(kind, date), Body: elastic.EncodeBody(body)}, nil)
	if err != nil && !elastic.HasType(err, "resource_already_exists_exception") {
		return fmt.Errorf("create %s: %w", t.indexName(kind, date), err)
	}
	return nil
}

func (t target) refreshAliases(ctx context.Context) error {
	var aliases []string
	for kind := range fieldsByKind {
		aliases = append(aliases, t.prefix+"-"+kind)
	}
	return t.client.Refresh(ctx, aliases...)
}
