package projection_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// key belongs to partition 9, so it is too large to be exact as a float64.
const key = "20266198323167233"

// newEvent returns a record whose timestamp is its position in seconds. fields are the members of its value.
func newEvent(valueType string, position int64, intent, fields string) []byte {
	return fmt.Appendf(nil, `{"partitionId":9,"position":%d,"key":%s,"timestamp":%d,"recordType":"EVENT","valueType":%q,"intent":%q,"value":{"processInstanceKey":7,%s}}`,
		position, key, position*1000, valueType, intent, fields)
}

func newJobRecord(position int64, intent, fields string) []byte {
	return newEvent("JOB", position, intent, `"type":"io.camunda.zeebe:userTask",`+fields)
}

func newUserTaskRecord(position int64, intent, fields string) []byte {
	return newEvent("USER_TASK", position, intent, fields)
}

func newVariableRecord(position int64, intent, name, valueJSON string) []byte {
	return newEvent("VARIABLE", position, intent, `"scopeKey":7,"name":`+quoteJSON(name)+`,"value":`+valueJSON)
}

func newProcessRecord(id string, file []byte) []byte {
	return newEvent("PROCESS", 1, "CREATED", `"bpmnProcessId":`+quoteJSON(id)+`,"resource":`+quoteJSON(base64.StdEncoding.EncodeToString(file)))
}

func quoteJSON(text string) string {
	quoted, _ := jsoncodec.Marshal(text)
	return string(quoted)
}

func instantAtSecond(n int64) *projection.Instant { return new(projection.Instant(n * 1000)) }

func TestProject_PreservesFullVariableValue(t *testing.T) {
	t.Parallel()
	const limit = projection.MaxPreviewLength
	for name, test := range map[string]struct{ fullValue, preview string }{
		"null":                               {fullValue: "null"},
		"empty":                              {fullValue: ""},
		"empty string":                       {fullValue: `""`},
		"escapes":                            {fullValue: "\"<a>\\\n\u2028\x00\""},
		"at the limit":                       {fullValue: strings.Repeat("😀", limit)},
		"multi-byte at the truncation point": {strings.Repeat("a", limit-1) + "😀😀", strings.Repeat("a", limit-1) + "😀"},
		"4 MB":                               {strings.Repeat("é", 2<<20), strings.Repeat("é", limit)},
	} {
		index := fakeIndex{}
		index.importRecords(t, newVariableRecord(1, "CREATED", "v", `"0"`))
		index.importRecords(t, newVariableRecord(2, "UPDATED", "v", quoteJSON(test.fullValue)))
		index.importRecords(t, newVariableRecord(3, "MIGRATED", "v", `"null"`), newVariableRecord(4, "MIGRATED", "v", "null"))
		expected := projection.VariableValue{Value: test.fullValue}
		if test.preview != "" {
			expected = projection.VariableValue{Value: test.preview, IsPreview: true, FullValue: test.fullValue}
		}
		assert.True(t, expected == getDocument[*projection.Variable](t, index, projection.KindVariable, "7-v").VariableValue, name)
	}
	index := fakeIndex{}
	index.importRecords(t, newVariableRecord(1, "CREATED", "v", "null"))
	assert.Equal(t, "null", getDocument[*projection.Variable](t, index, projection.KindVariable, "7-v").Value)
}

func TestStoredID_LongNamesAreHashedAndDistinct(t *testing.T) {
	long := strings.Repeat("n", 8<<10)
	index := fakeIndex{}
	index.importRecords(t, newVariableRecord(1, "CREATED", long+"a", `"1"`), newVariableRecord(2, "CREATED", long+"b", `"2"`))
	require.Len(t, index, 2)
	for id := range index {
		assert.Less(t, len(id), 512)
	}
	actual := getDocument[*projection.Variable](t, index, projection.KindVariable, "7-"+long+"a")
	assert.Equal(t, []string{long + "a", "1"}, []string{actual.Name, actual.Value})
}

func TestProject_PreservesCompletionVariablesExactly(t *testing.T) {
	index := fakeIndex{}
	index.importRecords(t, newJobRecord(2, "COMPLETED", `"variables":{"big":`+key+`,"none":null,"text":"","list":[{"a":1.50}]}`))
	for name, expected := range map[string]string{"big": key, "none": "null", "text": `""`, "list": `[{"a":1.50}]`} {
		assert.Equal(t, expected, getDocument[*projection.Variable](t, index, projection.KindTaskVariable, key+"-"+name).Value)
	}
}

var dateTestCases = map[string]string{
	"2023-02-17T00:00Z":                            "2023-02-17T00:00:00Z",
	"2023-02-17T10:31:10+02:00":                    "2023-02-17T08:31:10Z",
	"2023-02-17T10:31+01:00[Europe/Berlin]":        "2023-02-17T09:31:00Z",
	"2023-02-17T10:31:10.123+01:00[Europe/Berlin]": "2023-02-17T09:31:10.123Z",
	"2023-02-17T10:31:10.123456789Z[UTC]":          "2023-02-17T10:31:10.123Z",
	"2024-03-28T03:17:38.340+0000":                 "2024-03-28T03:17:38.34Z",
	"1890-01-01T00:00+00:53:28[Europe/Berlin]":     "1889-12-31T23:06:32Z",
	"tomorrow":               "",
	"2023-02-30T00:00Z":      "",
	"2023-02-17T10:31:10":    "",
	"+12023-02-17T00:00Z":    "",
	"9999-12-31T23:59-02:00": "",
}

func TestProject_InvalidDateOmitsOnlyThatField(t *testing.T) {
	for text, expected := range dateTestCases {
		for _, envelope := range [][]byte{
			newUserTaskRecord(1, "CREATED", `"assignee":"a","dueDate":`+quoteJSON(text)),
			newJobRecord(1, "CREATED", `"customHeaders":{"io.camunda.zeebe:assignee":"a","io.camunda.zeebe:dueDate":`+quoteJSON(text)+`}`),
		} {
			index := fakeIndex{}
			index.importRecords(t, envelope)
			task := getDocument[*projection.Task](t, index, projection.KindTask, key)
			var actual string
			if task.DueDate != nil {
				actual = task.DueDate.Time().Format(time.RFC3339Nano)
			}
			assert.Equal(t, expected, actual, text)
			assert.Equal(t, new("a"), task.Assignee)
		}
	}
}

func TestProject_FinishedTaskIgnoresCreationOrder(t *testing.T) {
	for _, newRecord := range []func(int64, string, string) []byte{newJobRecord, newUserTaskRecord} {
		for _, end := range []string{"COMPLETED", "CANCELED"} {
			finished := projection.TaskLifecycle{State: projection.State(end), CompletionTime: instantAtSecond(20)}
			index := fakeIndex{}
			index.importRecords(t, newRecord(20, end, `"elementId":"check"`))
			task := getDocument[*projection.Task](t, index, projection.KindTask, key)
			assert.Equal(t, finished, task.TaskLifecycle)
			assert.Equal(t, "check", task.FlowNodeBpmnID)
			assert.Nil(t, task.CreationTime)

			for _, position := range []int64{10, 30} {
				index.importRecords(t, newRecord(position, "CREATED", `"elementId":"check"`))
				task = getDocument[*projection.Task](t, index, projection.KindTask, key)
				assert.Equal(t, finished, task.TaskLifecycle)
				assert.Equal(t, instantAtSecond(position), task.CreationTime)
			}
		}
	}
}

func TestProject_PreservesTenant(t *testing.T) {
	index := fakeIndex{}
	for i, tenant := range []string{"north", "south"} {
		fields := fmt.Sprintf(`"tenantId":%q,"formId":"same","formKey":%d,"name":"same","scopeKey":%[2]d`, tenant, i+1)
		index.importRecords(t, newEvent("FORM", 1, "CREATED", fields), newEvent("VARIABLE", 2, "CREATED", fields))
	}
	for id, tenant := range map[string]string{"1": "north", "2": "south"} {
		assert.Equal(t, tenant, getDocument[*projection.Form](t, index, projection.KindForm, id).TenantID)
		assert.Equal(t, tenant, getDocument[*projection.Variable](t, index, projection.KindVariable, id+"-same").TenantID)
	}
}

func TestProject_InvalidRecords(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", 8<<20)
	const model = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="p">`
	for _, test := range []struct {
		valueType     record.ValueType
		record        []byte
		expectedError string
	}{
		{record.Job, []byte(`{"position":1}`), "no recordType"},
		{record.Job, []byte(`{"recordType":"EVENT","intent":"CREATED"}`), "value"},
		{record.Variable, newEvent("VARIABLE", 1, "CREATED", `"name":"v"`), "no scopeKey"},
		{record.UserTask, newUserTaskRecord(1, "CREATED", `"priority":"high"`), "priority"},
		{record.Job, []byte(`{"skipped":` + deep), "exceeded max depth"},
		{record.Job, newJobRecord(1, "COMPLETED", `"variables":{"v":`+deep+strings.Repeat("]", len(deep))+`}`), "exceeded max depth"},
		{record.Process, newProcessRecord("p", []byte(model+strings.Repeat("<a>", 1<<20))), "nested deeper"},
		{record.Process, newProcessRecord("p", []byte(`<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>`+model+"&b;")), "entities"},
	} {
		err := projection.Projector{}.Project(test.valueType, test.record, func(projection.Document, bool) { t.Errorf("%s: emitted", test.expectedError) })
		assert.ErrorContains(t, err, test.expectedError)
	}
}

func TestProject_InvalidCandidateListOmitsOnlyThatField(t *testing.T) {
	t.Parallel()
	for _, list := range []string{"devs", `["a",1]`, strings.Repeat("[", 8<<20)} {
		index := fakeIndex{}
		index.importRecords(t, newJobRecord(1, "CREATED", `"customHeaders":{"io.camunda.zeebe:candidateUsers":"[\"u\"]","io.camunda.zeebe:candidateGroups":`+quoteJSON(list)+`}`))
		task := getDocument[*projection.Task](t, index, projection.KindTask, key)
		assert.Empty(t, task.CandidateGroups)
		assert.Equal(t, []string{"u"}, task.CandidateUsers)
	}
}

func TestProject_RealRecords(t *testing.T) {
	dir := testutil.SharedData(t, "zeebe")
	importFile := func(name string, lineCount int) fakeIndex {
		file, err := os.ReadFile(filepath.Join(dir, name+".ndjson"))
		require.NoError(t, err)
		index := fakeIndex{}
		index.importRecords(t, bytes.Split(file, []byte("\n"))[:lineCount]...)
		return index
	}
	mifos := importFile("mifos-8.1.8-samples", 8)
	assert.Equal(t, []string{
		"flownode-instance:2251799819651146", "flownode-instance:4503599631529114", "incident:2251799817574407",
		"process-instance:2251799819651146", "process-instance:4503599631529096", "variable:4503599631529114-currency",
	}, slices.Sorted(maps.Keys(mifos)))
	assert.Equal(t, projection.InstanceLifecycle{State: projection.StateCompleted, EndDate: new(projection.Instant(1681402195934)), EndPosition: 11927867},
		getDocument[*projection.ProcessInstance](t, mifos, projection.KindProcessInstance, "2251799819651146").InstanceLifecycle)

	zeevision := importFile("zeevision-8.2.15-samples", 9)
	require.Len(t, zeevision, 1)
	duration := getDocument[*projection.Variable](t, zeevision, projection.KindVariable, "11258999104522786-maximumDuration")
	assert.Equal(t, []string{`"PT168H"`, "11258999100189181"}, []string{duration.Value, duration.ProcessInstanceID})

	// Keys collide after the first 44 records.
	assert.NotEmpty(t, importFile("zeebe-chaos-1.2.0-full-log", 104))
	chaos := importFile("zeebe-chaos-1.2.0-full-log", 44).groupByKind(t)
	assert.Len(t, chaos["process"], 1)
	require.Len(t, chaos["process-instance"], 2)
	for _, instance := range chaos["process-instance"] {
		assert.Contains(t, string(instance), `"state":"COMPLETED"`)
	}
}

func TestProject_RealModels(t *testing.T) {
	dir := testutil.SharedData(t, "bpmn")
	for _, model := range []struct {
		file, id, form string
		tasks          map[string]string
	}{
		{"job-embedded-form-send-email", "send-email", "userTaskForm_15j79nd", map[string]string{"enterMessageTask": "Enter Message"}},
		{"job-multi-instance-task-timer", "userTaskTimer", "", map[string]string{}},
		{"native-linked-form", "test-tasks-query", "", map[string]string{"Activity_1nouls1": "Enter customer details"}},
		{"job-three-form-kinds", "simpleUserTask", "UserTaskForm_0e64hjp", map[string]string{
			"userTask": "User task", "userTaskWithLinkedForm": "Linked form", "userTaskWithEmbeddedForm": "Embedded form"}},
		{"job-solos-transport", "solos-transport-process", "userTaskForm_39kcfnp", map[string]string{
			"Activity_0n70dwj": "Prepare ship for take off", "Activity_13ouuxd": "aggressive negotiation",
			"Activity_1jc9ilh": "deliver cargo", "Activity_1vjd2np": "Load cargo"}},
	} {
		file, err := os.ReadFile(filepath.Join(dir, model.file+".bpmn"))
		require.NoError(t, err)
		index := fakeIndex{}
		index.importRecords(t, newProcessRecord(model.id, file))
		actual := getDocument[*projection.Process](t, index, projection.KindProcess, key)
		names := map[string]string{}
		for _, task := range actual.FlowNodes {
			names[task.ID] = task.Name
		}
		assert.Equal(t, model.tasks, names)
		assert.Equal(t, string(file), actual.BpmnXML)
		if model.form == "" {
			assert.Len(t, index, 1)
			continue
		}
		form := getDocument[*projection.Form](t, index, projection.KindForm, key+"_"+model.form)
		assert.True(t, jsontext.Value(form.Schema).IsValid(), model.file)
		assert.Equal(t, []string{model.form, key}, []string{form.BpmnID, form.ProcessDefinitionID})
	}
}
