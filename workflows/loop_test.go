package workflows

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/model"
)

const firstPartitionID = "p-import-1"

func newFollowInput(state model.LoopState) model.LoopInput {
	return model.LoopInput{Partition: 1, SourceOptions: model.SourceOptions{Follow: true}, State: state}
}

func TestBatchLoop_PrefetchesUntilCaughtUp(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.fetchesUntilCaughtUp = maxChainLength + 1
	env.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 1})

	var state model.LoopState
	require.NoError(t, env.GetWorkflowResult(&state))
	assert.Equal(t, model.Counts{Batches: 17, Records: 170, Documents: 34, Written: 34}, state.Totals)
	assert.True(t, env.fetches[0].First)
	assert.Equal(t, "batch", env.fetches[1].PreviousBatchID)
	assert.Empty(t, env.fetches[maxChainLength].PreviousBatchID, "any node may fetch the next chain")
}

func TestBatchLoop_RetriesFailureAndRefetchesLostBatch(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.fetchesUntilCaughtUp = 1
	env.writeErrors = []error{errors.New("unavailable"), temporal.NewApplicationError("lost", model.ErrorTypeBatchLost)}
	env.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 1})

	require.NoError(t, env.GetWorkflowError())
	require.Len(t, env.fetches, 2)
	assert.True(t, env.fetches[1].First)
	assert.Equal(t, 1, env.getWriteCount(1))
}

func TestBatchLoop_NonRetryableErrorFailsUnlessFollowing(t *testing.T) {
	expectedError := temporal.NewApplicationError("invalid mapping", model.ErrorTypeNonRetryable)
	oneOff := newWorkflowEnv(t, firstPartitionID)
	oneOff.writeErrors = []error{expectedError}
	oneOff.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 1})
	assert.ErrorContains(t, oneOff.GetWorkflowError(), "invalid mapping")

	continuous := newWorkflowEnv(t, firstPartitionID)
	continuous.writeErrors = []error{expectedError}
	continuous.signalAt(1, model.SignalDrain)
	continuous.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))
	require.NoError(t, continuous.GetWorkflowError())
	assert.Equal(t, 1, continuous.getWriteCount(1))
}

func TestBatchLoop_RunsLocalStepsUntilOneFails(t *testing.T) {
	const stepsPerBatch = 3
	for name, test := range map[string]struct {
		fetchesUntilCaughtUp, expectedLocalCount int
		writeErrors                              []error
	}{
		"caught up":      {fetchesUntilCaughtUp: 1, expectedLocalCount: 3 * stepsPerBatch},
		"backlog":        {},
		"failed attempt": {fetchesUntilCaughtUp: 1, expectedLocalCount: 2, writeErrors: []error{temporal.NewApplicationError("lost", model.ErrorTypeBatchLost)}},
	} {
		t.Run(name, func(t *testing.T) {
			env, localCount := newWorkflowEnv(t, firstPartitionID), 0
			env.fetchesUntilCaughtUp, env.writeErrors = test.fetchesUntilCaughtUp, test.writeErrors
			env.SetOnLocalActivityStartedListener(func(*activity.Info, context.Context, []any) { localCount++ })
			env.signalAt(3, model.SignalDrain)
			env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))

			var state model.LoopState
			require.NoError(t, env.GetWorkflowResult(&state))
			assert.Equal(t, model.Counts{Batches: 3, Records: 30, Documents: 6, Written: 6}, state.Totals)
			assert.Equal(t, test.expectedLocalCount, localCount)
		})
	}
}

func TestBatchLoop_PauseWaitsForTimedOutLocalStep(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.fetchesUntilCaughtUp, env.writeErrors = 1, []error{temporal.NewTimeoutError(enums.TIMEOUT_TYPE_START_TO_CLOSE, nil)}
	env.OnActivity(model.ActivityWaitForStep, mock.Anything, mock.Anything).After(2 * time.Minute).Return(nil)
	env.signalAt(1, model.SignalPause)
	env.expectStateAt(2, firstPartitionID, model.StatePausing)
	env.expectStateAt(3, firstPartitionID, model.StatePaused)
	env.signalAt(4, model.SignalDrain)
	env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))

	require.NoError(t, env.GetWorkflowError())
	assert.Zero(t, env.getWriteCount(1))
}

func TestBatchLoop_NoWritesWhilePaused(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.signalAt(2, model.SignalPause)
	env.expectStateAt(3, firstPartitionID, model.StatePaused)
	env.runAt(59, func() { assert.Equal(t, 2, env.getWriteCount(1)) })
	env.signalAt(60, model.SignalResume)
	env.signalAt(64, model.SignalDrain)
	env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))

	require.NoError(t, env.GetWorkflowError())
	assert.Greater(t, env.getWriteCount(1), 2)
}

func TestSignals_OrderedWithinOneWorkflowTask(t *testing.T) {
	const pause, resume = model.SignalPause, model.SignalResume
	for _, signals := range [][]string{{pause, resume}, {resume, pause}, {pause, resume, pause}, {pause, pause, resume}} {
		env := newWorkflowEnv(t, firstPartitionID)
		env.signalAt(1, signals...)
		env.signalAt(5, model.SignalDrain)
		env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))

		var state model.LoopState
		require.NoError(t, env.GetWorkflowResult(&state))
		paused := signals[len(signals)-1] == pause
		assert.Equal(t, paused, state.Paused, signals)
		assert.Equal(t, paused, env.getWriteCount(1) == 1, signals)
	}
}

func TestBatchLoop_ContinueAsNewPreservesPauseAndTotals(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.signalAt(2, model.SignalPause)
	env.growHistoryAt(3)
	env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))
	input := getContinueAsNewInput[model.LoopInput](env)
	assert.Equal(t, newFollowInput(model.LoopState{Paused: true, Totals: model.Counts{Batches: 2, Records: 20, Documents: 4, Written: 4}}), input)

	next := newWorkflowEnv(t, firstPartitionID)
	next.expectStateAt(5, firstPartitionID, model.StatePaused)
	next.runAt(6, next.CancelWorkflow)
	next.ExecuteWorkflow(ImportPartition, input)
	assert.True(t, temporal.IsCanceledError(next.GetWorkflowError()))
	assert.Empty(t, next.fetches)
}

func TestBatchLoop_ContinuesAsNewBetweenChains(t *testing.T) {
	env := newWorkflowEnv(t, firstPartitionID)
	env.growHistoryAt(1)
	env.ExecuteWorkflow(ImportPartition, newFollowInput(model.LoopState{}))
	state := getContinueAsNewInput[model.LoopInput](env).State
	assert.False(t, state.Paused)
	assert.EqualValues(t, maxChainLength, state.Totals.Batches)
}
