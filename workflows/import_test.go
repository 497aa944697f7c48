package workflows

import (
	"encoding/json/jsontext"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

const importID, secondPartitionID = "p-import", "p-import-2"

func getPauseStates(input model.ImportInput) map[int]bool {
	paused := map[int]bool{}
	for _, child := range input.PartitionStates {
		paused[child.Partition] = child.State.Paused
	}
	return paused
}

func TestImport_ContinueAsNewPreservesPause(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	env.signalAt(1, model.SignalResume, model.SignalPause)
	env.expectStateAt(2, secondPartitionID, model.StatePaused)
	env.growHistoryAt(3)
	env.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{1, 2}})
	input := getContinueAsNewInput[model.ImportInput](env)
	assert.True(t, input.Paused)
	assert.Equal(t, map[int]bool{1: true, 2: true}, getPauseStates(input))

	next := newWorkflowEnv(t, importID)
	next.runAt(5, func() { assert.Zero(t, next.getWriteCount(1)+next.getWriteCount(2)) })
	next.signalAt(6, model.SignalResume)
	next.growHistoryAt(9)
	next.ExecuteWorkflow(Import, input)
	assert.Equal(t, map[int]bool{1: false, 2: false}, getPauseStates(getContinueAsNewInput[model.ImportInput](next)))
	assert.Positive(t, next.getWriteCount(1)*next.getWriteCount(2))
}

func TestImport_ContinueAsNewPreservesPartitionPause(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	env.runAt(1, func() { assert.NoError(t, env.SignalWorkflowByID(secondPartitionID, model.SignalPause, nil)) })
	env.growHistoryAt(3)
	env.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{1, 2}})
	input := getContinueAsNewInput[model.ImportInput](env)
	assert.False(t, input.Paused)

	next := newWorkflowEnv(t, importID)
	next.growHistoryAt(3)
	next.ExecuteWorkflow(Import, input)
	assert.Equal(t, map[int]bool{1: false, 2: true}, getPauseStates(getContinueAsNewInput[model.ImportInput](next)))
	assert.Positive(t, next.getWriteCount(1))
	assert.Zero(t, next.getWriteCount(2))
}

func TestImport_PauseAppliesToRestartingChild(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	env.OnWorkflow("ImportPartition", mock.Anything, mock.Anything).Return(func(ctx workflow.Context, _ jsontext.Value) (model.LoopState, error) {
		return model.LoopState{}, errors.Join(workflow.Sleep(ctx, 29*time.Second), errors.New("ended"))
	})
	env.signalAt(0, model.SignalPause)
	env.growHistoryAt(0)
	env.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{1}})
	assert.Equal(t, map[int]bool{1: true}, getPauseStates(getContinueAsNewInput[model.ImportInput](env)))
}

func TestImport_NewPartitionInheritsPause(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	env.OnActivity(model.ActivityFindPartitions, mock.Anything, model.PartitionsInput{Wait: true}).After(2*time.Minute).Return([]int{2}, nil)
	env.OnActivity(model.ActivityFindPartitions, mock.Anything, mock.Anything).After(time.Hour).Return(nil, nil)
	env.signalAt(1, model.SignalPause)
	env.expectStateAt(5, secondPartitionID, model.StatePaused)
	env.runAt(6, env.CancelWorkflow)
	env.ExecuteWorkflow(Import, model.ImportInput{})
	require.True(t, temporal.IsCanceledError(env.GetWorkflowError()))
	assert.Empty(t, env.fetches)
}
