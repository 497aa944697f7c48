package workflows

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// runNextImport runs a new Import for a few minutes on the stored pauses of env, as after the loss of Temporal's database.
func runNextImport(t *testing.T, env *workflowEnv) *workflowEnv {
	next := newWorkflowEnv(t, importID)
	next.pauses = env.pauses
	next.SetStartTime(env.Now().Add(time.Minute))
	next.runAt(3, next.CancelWorkflow)
	next.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{1, 2}})
	return next
}

func TestImport_PauseOutlastsWorkflow(t *testing.T) {
	type signal struct{ workflowID, name string }
	for name, test := range map[string]struct {
		signals      []signal
		startsPaused bool
		// expectedWrites tells whether partitions 1 and 2 are imported afterwards.
		expectedWrites [2]bool
	}{
		"import":            {signals: []signal{{importID, model.SignalPause}}},
		"input":             {startsPaused: true},
		"partition":         {signals: []signal{{secondPartitionID, model.SignalPause}}, expectedWrites: [2]bool{true, false}},
		"resumed partition": {signals: []signal{{secondPartitionID, model.SignalPause}, {importID, model.SignalResume}}, expectedWrites: [2]bool{true, true}},
		"resumed import":    {signals: []signal{{importID, model.SignalPause}, {importID, model.SignalResume}}, expectedWrites: [2]bool{true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newWorkflowEnv(t, importID)
			for i, signal := range test.signals {
				env.runAt(i+1, func() { assert.NoError(t, env.SignalWorkflowByID(signal.workflowID, signal.name, nil)) })
			}
			env.runAt(4, env.CancelWorkflow)
			env.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{1, 2}, Paused: test.startsPaused})
			next := runNextImport(t, env)
			assert.Equal(t, test.expectedWrites, [2]bool{next.getWriteCount(1) > 0, next.getWriteCount(2) > 0})
		})
	}
}

func TestImportPartition_PauseIsStoredBeforeCancellation(t *testing.T) {
	env := newWorkflowEnv(t, secondPartitionID)
	env.runAt(1, func() {
		env.SignalWorkflow(model.SignalPause, nil)
		env.CancelWorkflow()
	})
	env.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 2, Follow: true})
	assert.True(t, env.pauses.IsPaused(2))
}

func TestImportPartition_EarlierRunStoresNewSignals(t *testing.T) {
	env := newWorkflowEnv(t, secondPartitionID)
	env.OnGetVersion(storedPauseChangeID, workflow.DefaultVersion, 1).Return(workflow.DefaultVersion)
	env.signalAt(1, model.SignalPause)
	env.runAt(2, env.CancelWorkflow)
	env.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 2, Follow: true})
	assert.True(t, env.pauses.IsPaused(2))
}

func TestImportPartition_PausesWhileClusterIsUnavailable(t *testing.T) {
	env := newWorkflowEnv(t, secondPartitionID)
	env.saveError = errors.New("the cluster is unavailable")
	env.signalAt(1, model.SignalPause)
	env.expectStateAt(2, secondPartitionID, model.StatePaused)
	env.runAt(3, func() {
		env.mu.Lock()
		defer env.mu.Unlock()
		env.saveError = nil
	})
	env.runAt(4, env.CancelWorkflow)
	env.ExecuteWorkflow(ImportPartition, model.LoopInput{Partition: 2, Follow: true})
	assert.True(t, env.pauses.IsPaused(2))
}

func TestImport_IgnoresUnknownAndInternalSignals(t *testing.T) {
	env := newWorkflowEnv(t, importID)
	env.signalAt(1, model.SignalPause)
	env.runAt(2, func() {
		for _, payload := range []any{nil, model.SignalResume, 7} {
			env.SignalWorkflow(orderedSignalChannel, payload)
			env.SignalWorkflow("unknown", payload)
			env.SignalWorkflow(model.SignalDrain, payload)
		}
	})
	env.expectStateAt(3, importID, model.StatePaused)
	env.expectStateAt(3, secondPartitionID, model.StatePaused)
	env.runAt(4, env.CancelWorkflow)
	env.ExecuteWorkflow(Import, model.ImportInput{Partitions: []int{2}})
	assert.True(t, env.pauses.IsPaused(2))
}

func TestVerifyPartition_DrainSignalDoesNotEndRun(t *testing.T) {
	env := newWorkflowEnv(t, "p-verify-1")
	env.fetchesUntilCaughtUp = 5
	env.signalAt(1, model.SignalDrain)
	env.ExecuteWorkflow(VerifyPartition, model.LoopInput{Partition: 1})
	require.NoError(t, env.GetWorkflowError())
	assert.Equal(t, 5, env.getWriteCount(1))
}
