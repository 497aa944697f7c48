package projection_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func newFlowRecord(position int64, intent, flowID string, definitionKey int) []byte {
	return fmt.Appendf(nil, `{"valueType":"PROCESS_INSTANCE","recordType":"EVENT","partitionId":1,"position":%d,"key":%d,"intent":%q,"value":`+
		`{"processInstanceKey":7,"bpmnElementType":"SEQUENCE_FLOW","elementId":%q,"processDefinitionKey":%d}}`, position, 100+position, intent, flowID, definitionKey)
}

func TestMerge_AppliesFlowDeletionsInAnyOrder(t *testing.T) {
	log := [][]byte{
		newFlowRecord(10, "SEQUENCE_FLOW_TAKEN", "kept", 1),
		newFlowRecord(11, "SEQUENCE_FLOW_TAKEN", "old", 1),
		newFlowRecord(20, "SEQUENCE_FLOW_DELETED", "kept", 1),
		newFlowRecord(21, "SEQUENCE_FLOW_TAKEN", "kept", 2),
		newFlowRecord(22, "SEQUENCE_FLOW_DELETED", "old", 1),
		newFlowRecord(23, "SEQUENCE_FLOW_TAKEN", "new", 2),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for recordCount, expectedFlows := range map[int][]string{5: {"kept"}, 6: {"kept", "new"}} {
		expected := fakeIndex{}
		expected.importRecords(t, log[:recordCount]...)
		instance := getDocument[*projection.ProcessInstance](t, expected, projection.KindProcessInstance, "7")
		assert.Equal(t, expectedFlows, instance.SequenceFlows)
		assert.Equal(t, "2", instance.ProcessDefinitionID, "a deletion does not revert the migration")
		for range 50 {
			records, actual := slices.Repeat(log[:recordCount], 2), fakeIndex{}
			random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
			for batch := range slices.Chunk(records, 1+random.IntN(4)) {
				actual.importRecords(t, batch...)
			}
			require.Equal(t, expected, actual)
		}
	}
}

func TestProject_MigratedFlowIsNoElementInstance(t *testing.T) {
	index := fakeIndex{}
	index.importRecords(t, newFlowRecord(10, "ELEMENT_MIGRATED", "flow", 2))
	assert.Empty(t, index)
}
