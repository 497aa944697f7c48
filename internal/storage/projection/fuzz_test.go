package projection_test

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func FuzzProject(f *testing.F) {
	f.Add(newJobRecord(1, "COMPLETED", `"variables":{"a":[1]},"customHeaders":{"io.camunda.zeebe:candidateGroups":"[\"g\"]","own":"é"}`))
	f.Add(newUserTaskRecord(1, "UPDATED", `"assignee":"a","dueDate":"2023-02-17T00:00Z","candidateUsers":"[\"u\"]","formKey":3,"priority":1`))
	f.Add(newVariableRecord(1, "CREATED", "v", `"\"\ud83d\ude00\""`))
	f.Add(newEvent("PROCESS_INSTANCE", 1, "ELEMENT_ACTIVATING", `"bpmnElementType":"PROCESS","flowScopeKey":-1`))
	f.Add(newProcessRecord("p", []byte(`<process xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="p"><userTask id="t" name="T"/></process>`)))
	f.Fuzz(func(t *testing.T, envelope []byte) {
		for _, valueType := range record.ValueTypes {
			var set projection.DocumentSet
			if err := (projection.Projector{}).Project(valueType, envelope, set.Add); err != nil {
				require.Empty(t, set.Entries)
			}
			for _, entry := range set.Entries {
				source, err := projection.Encode(entry.Document)
				require.NoError(t, err)
				require.True(t, jsontext.Value(source).IsValid())
				require.NotContains(t, string(source), "\n")
				decoded, err := projection.Decode(source)
				require.NoError(t, err)
				require.Equal(t, entry.Head().StoredID(), decoded.Head().StoredID())
			}
		}
	})
}

func FuzzParseInstant(f *testing.F) {
	for text := range dateTestCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if instant := projection.ParseInstant(text); instant != nil {
			written, err := instant.MarshalText()
			require.NoError(t, err)
			require.Equal(t, instant, projection.ParseInstant(string(written)))
		}
	})
}
