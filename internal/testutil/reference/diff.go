package reference

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Diff returns one line for each missing, unexpected or duplicate id and for each field with a wrong value, sorted.
// It returns nil if actual matches. Fields that Expected does not model are ignored.
func (e Expected) Diff(actual Documents) []string {
	lines := slices.Concat(
		diffKind("task", e.Tasks, actual),
		diffKind("variable", e.Variables, actual),
		diffKind("task-variable", e.TaskVariables, actual),
		diffKind("process-instance", e.ProcessInstances, actual),
		diffKind("flownode-instance", e.FlowNodes, actual),
		diffKind("incident", e.Incidents, actual),
		diffKind("process", e.Processes, actual),
		diffKind("form", e.Forms, actual),
	)
	slices.Sort(lines)
	return lines
}

func diffKind[T any](kind string, expectedByID map[string]T, actual Documents) []string {
	var lines []string
	addLine := func(id, problem string) { lines = append(lines, fmt.Sprintf("%s %.120s: %s", kind, id, problem)) }
	fields := slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(field reflect.StructField) bool { return field.Anonymous })
	seen := map[string]bool{}
	for _, source := range actual[kind] {
		var document map[string]jsontext.Value
		var id string
		if jsoncodec.Unmarshal(source, &document) != nil || jsoncodec.Unmarshal(document["id"], &id) != nil {
			addLine(string(source), "has no string id")
			continue
		}
		expected, isExpected := expectedByID[id]
		switch {
		case seen[id]:
			addLine(id, "duplicate")
		case !isExpected:
			addLine(id, "unexpected")
		default:
			for _, field := range fields {
				name, value := field.Tag.Get("json"), reflect.ValueOf(expected).FieldByIndex(field.Index)
				if !matchesField(value, document[name], field.Tag.Get("unset")) {
					addLine(id, fmt.Sprintf("%s is %.120s, expected %.120s", name, cmp.Or(string(document[name]), "absent"), formatExpected(value)))
				}
			}
		}
		seen[id] = true
	}
	for id := range expectedByID {
		if !seen[id] {
			addLine(id, "missing")
		}
	}
	return lines
}

// matchesField compares one field. A zero expected value matches an absent field, null, false, []
// and the JSON text unsetValue, but not an empty string.
func matchesField(expected reflect.Value, actual jsontext.Value, unsetValue string) bool {
	if expected.IsZero() {
		return slices.Contains([]string{"", "null", "false", "[]", unsetValue}, string(actual))
	}
	decoded := reflect.New(expected.Type())
	if jsoncodec.Unmarshal(actual, decoded.Interface()) != nil {
		return false
	}
	if instant, ok := decoded.Interface().(*time.Time); ok {
		return expected.Equal(reflect.ValueOf(instant.UTC()))
	}
	return reflect.DeepEqual(expected.Interface(), decoded.Elem().Interface())
}

func formatExpected(expected reflect.Value) string {
	if expected.IsZero() {
		return "no value"
	}
	text, _ := jsoncodec.Marshal(expected.Interface()) // Every field type of the model can be marshalled.
	return string(text)
}
