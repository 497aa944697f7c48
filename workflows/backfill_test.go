package workflows

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/model"
)

func TestBackfill_RestoresAndStoresPause(t *testing.T) {
	env := newWorkflowEnv(t, "p-backfill")
	env.fetchesUntilCaughtUp, env.pauses[0] = 1, model.PauseState{Paused: true}
	env.expectStateAt(0, "p-backfill", model.StatePaused)
	env.signalAt(5, model.SignalResume)
	env.ExecuteWorkflow(model.WorkflowBackfill, model.LoopInput{})
	require.NoError(t, env.GetWorkflowError())
	assert.Equal(t, model.SourceID{Job: model.JobBackfill}, env.pauses[0].Source)
	assert.False(t, env.pauses.IsPaused(0))
}
