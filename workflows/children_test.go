package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

func newPartitionRange(last int) (partitions []int) {
	for partition := range last {
		partitions = append(partitions, partition+1)
	}
	return partitions
}

func TestChildLimit_FailsBeforeStartingChildren(t *testing.T) {
	partitions := newPartitionRange(2001)
	for name, test := range map[string]struct {
		id, expectedError string
		workflow, input   any
	}{
		"backlog":             {importID, "2001 partitions, and the limit is 2000", Import, model.ImportInput{Partitions: partitions, UntilCaughtUp: true}},
		"explicit partitions": {importID, "2001 partitions, and the limit is 2000", Import, model.ImportInput{Partitions: partitions}},
		"layers":              {"p-sync", "1001 layers, and the limit is 1000", Sync, model.SyncInput{}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newWorkflowEnv(t, test.id)
			env.OnActivity(model.ActivityListLayers, mock.Anything, mock.Anything).Return(make([]string, 1001), nil)
			env.runAt(0, env.CancelWorkflow)
			env.ExecuteWorkflow(test.workflow, test.input)
			assert.ErrorContains(t, env.GetWorkflowError(), test.expectedError)
			assert.Empty(t, env.fetches)
		})
	}
}

func TestImport_SkipsPartitionBeyondLimit(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	// The test environment cannot run 2,000 children, so the import starts with them marked as supervised and drained.
	importAtLimit := func(ctx workflow.Context) error {
		controller, err := newPauseController(ctx, false)
		if err != nil {
			return err
		}
		known := newPartitionRange(2001)[1:]
		return (&continuousImport{controller: controller, supervised: known, drained: newPartitionInputs(known, model.SourceOptions{})}).run(ctx)
	}
	hasKnownCount := func(count int) any {
		return mock.MatchedBy(func(input model.PartitionsInput) bool { return len(input.Known) == count })
	}
	env.OnActivity(model.ActivityFindPartitions, mock.Anything, hasKnownCount(2000)).After(time.Second).Return([]int{1}, nil).Once()
	env.OnActivity(model.ActivityFindPartitions, mock.Anything, hasKnownCount(2001)).After(time.Hour).Return(nil, nil)
	growAt := func(minute, eventCountPerChild int) {
		env.runAt(minute, func() {
			env.SetCurrentHistoryLength(eventCountPerChild * 2000)
			env.SetContinueAsNewSuggested(true)
			env.SignalWorkflow("filler", nil)
		})
	}
	start := env.Now()
	growAt(0, 5) // Starting the children may add this many events.
	growAt(1, 7)
	env.RegisterWorkflowWithOptions(importAtLimit, workflow.RegisterOptions{Name: "ImportAtLimit"})
	env.ExecuteWorkflow("ImportAtLimit")
	running := getPauseStates(getContinueAsNewInput[model.ImportInput](env))
	assert.Equal(t, 2000, len(running))
	assert.NotContains(t, running, 1)
	assert.Empty(t, env.fetches)
	assert.Greater(t, env.Now().Sub(start), time.Minute, "starting the children must not trigger continue-as-new")
}
