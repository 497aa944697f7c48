package workflows

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/model"
)

// registerWorkflow registers run so that an invalid input fails the workflow before its first command.
// Temporal's converter ignores unknown fields, which would turn a misspelled dryRun into a real run.
func registerWorkflow[Input, Result any](registry Registry, name string, run func(workflow.Context, Input) (Result, error)) {
	registry.RegisterWorkflowWithOptions(func(ctx workflow.Context, encoded jsontext.Value) (result Result, err error) {
		input, err := decodeInput[Input](encoded)
		if err != nil {
			return result, model.NonRetryableError(fmt.Sprintf("%s did not run because its input is invalid: %.300s. Its fields are: %s",
				name, strings.TrimPrefix(err.Error(), "json: "), strings.Join(listFieldNames[Input](), ", ")))
		}
		return run(ctx, input)
	}, workflow.RegisterOptions{Name: name})
}

// decodeInput matches field names case-insensitively, as Temporal's converter does.
func decodeInput[Input any](encoded jsontext.Value) (input Input, err error) {
	if len(encoded) == 0 {
		return input, nil
	}
	// MatchCaseInsensitiveNames also ignores '_' and '-', so the names are checked first.
	var members map[string]jsontext.Value
	if err := jsoncodec.Unmarshal(encoded, &members); err != nil {
		return input, err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.ContainsFunc(listFieldNames[Input](), func(field string) bool { return strings.EqualFold(field, name) }) {
			return input, fmt.Errorf("unknown field %q", name)
		}
	}
	err = jsoncodec.Unmarshal(encoded, &input, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	return input, err
}

func listFieldNames[Input any]() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Input]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}
