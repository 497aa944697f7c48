package bpmn_test

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection/bpmn"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

//go:embed testdata/two-processes.bpmn
var twoProcesses []byte

func wrapInDefinitions(body string) string {
	return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">` + body + `</definitions>`
}

func TestParse_ReadsOnlyRequestedProcess(t *testing.T) {
	for id, expected := range map[string]bpmn.Process{
		"order": {
			Name:         "Order & ship",
			UserTasks:    []bpmn.Element{{ID: "check", Name: "Check"}, {ID: "pack", Name: "Pack"}},
			Elements:     []bpmn.Element{{ID: "check", Name: "Check"}, {ID: "inner", Name: "Packing"}, {ID: "pack", Name: "Pack"}},
			Forms:        []bpmn.Form{{ID: "start", Schema: `{"a":"<b>"}`}, {ID: "pack", Schema: `{"b":"<i>"}`}},
			StartFormKey: "camunda-forms:bpmn:start",
			IsPublic:     true,
		},
		"refund": {UserTasks: []bpmn.Element{{ID: "repay", Name: "Repay"}}, Elements: []bpmn.Element{{ID: "repay", Name: "Repay"}}, StartFormID: "refund-form"},
	} {
		actual, err := bpmn.Parse(twoProcesses, id)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	_, err := bpmn.Parse(twoProcesses, "absent")
	require.ErrorIs(t, err, bpmn.ErrProcessNotFound)
}

func TestParse_DeclaredEncoding(t *testing.T) {
	for _, file := range []string{
		`<?xml version="1.0" encoding="ISO-8859-1"?>` + wrapInDefinitions("<process id='p' name='Pr\xfcfen'/>"),
		"\ufeff" + `<?xml version="1.0" encoding="UTF-8"?>` + wrapInDefinitions("<process id='p' name='Prüfen'/>"),
	} {
		actual, err := bpmn.Parse([]byte(file), "p")
		require.NoError(t, err)
		assert.Equal(t, "Prüfen", actual.Name)
	}
}

func TestParse_InvalidFiles(t *testing.T) {
	for expectedError, file := range map[string]string{
		"DTD entities":        `<!DOCTYPE d [<!ENTITY a "aaaa">]>` + wrapInDefinitions(`<process id="p" name="&a;"/>`),
		"nested deeper":       wrapInDefinitions(`<process id="p">` + strings.Repeat("<subProcess>", bpmn.MaxDepth)),
		"the limit is":        strings.Repeat(" ", bpmn.MaxBytes+1),
		"unexpected EOF":      strings.TrimSuffix(wrapInDefinitions(`<process id="p">`), "</definitions>"),
		"unsupported charset": `<?xml version="1.0" encoding="unknown"?>` + wrapInDefinitions(`<process id="p"/>`),
		"not in the BPMN":     `<definitions><process id="p"/></definitions>`,
	} {
		_, err := bpmn.Parse([]byte(file), "p")
		assert.ErrorContains(t, err, expectedError)
	}
}

func TestParse_RealModels(t *testing.T) {
	dir := testutil.SharedData(t, "bpmn")
	for _, model := range []struct {
		file, id, name string
		taskCount      int
		lastTaskName   string
		forms          []string
	}{
		{"job-three-form-kinds", "simpleUserTask", "", 3, "Embedded form", []string{"UserTaskForm_0e64hjp"}},
		{"job-multi-instance-subprocess-call-activity", "scopeParallel", "", 0, "", nil},
		{"job-multi-instance-task-timer", "userTaskTimer", "", 0, "", nil},
		{"job-solos-transport", "solos-transport-process", "Solo's transport process", 4, "Load cargo", []string{"userTaskForm_39kcfnp"}},
		{"job-embedded-form-send-email", "send-email", "Send Email", 1, "Enter Message", []string{"userTaskForm_15j79nd"}},
		{"native-linked-form", "test-tasks-query", "Test Tasks Query", 1, "Enter customer details", nil},
		{"native-task-listeners", "TaskListenersTest", "Task Listeners Test", 3, "NonZeebeUserTask", nil},
		{"mixed-17-user-tasks", "Process_1", "", 17, "UserTask_13", []string{"UserTaskForm_1", "UserTaskForm_2", "UserTaskForm_3"}},
	} {
		t.Run(model.file, func(t *testing.T) {
			file, err := os.ReadFile(filepath.Join(dir, model.file+".bpmn"))
			require.NoError(t, err)
			actual, err := bpmn.Parse(file, model.id)
			require.NoError(t, err)
			assert.Equal(t, model.name, actual.Name)
			require.Len(t, actual.UserTasks, model.taskCount)
			if model.taskCount > 0 {
				assert.Equal(t, model.lastTaskName, actual.UserTasks[model.taskCount-1].Name)
			}
			require.Len(t, actual.Forms, len(model.forms))
			for i, form := range actual.Forms {
				assert.Equal(t, model.forms[i], form.ID)
				assert.Regexp(t, `(?s)^\{.*\}$`, form.Schema)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(twoProcesses, "order")
	f.Add(twoProcesses, "refund")
	f.Add(twoProcesses[:600], "order")
	f.Fuzz(func(t *testing.T, file []byte, id string) {
		actual, err := bpmn.Parse(file, id)
		if err != nil {
			require.Zero(t, actual)
		}
		for _, task := range actual.UserTasks {
			require.NotEmpty(t, task.Name)
		}
	})
}
