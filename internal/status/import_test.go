package status

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/model"
)

func TestSummarizeImport_PartitionAboveLimit(t *testing.T) {
	running := JobState{State: model.StateRunning}
	parent := workflowState{id: "p-import", JobState: running}
	var partitions []partitionState
	for id := 1; id <= model.MaxPartitions; id++ {
		parent.children = append(parent.children, fmt.Sprint("p-import-", id))
		partitions = append(partitions, partitionState{Partition: Partition{ID: id, JobState: running}})
	}
	partitions = append(partitions, partitionState{Partition: Partition{ID: 2001, JobState: JobState{State: model.StateStopped}}})
	var r reportBuilder
	assert.Equal(t, model.StateStalled, r.summarizeImport(t.Context(), parent, partitions).State)
	assert.Equal(t, []Problem{{ProblemStalled, "partition 2001 is stalled: the import already runs 2000 partitions, which is its limit"}}, r.report.Problems)
}
