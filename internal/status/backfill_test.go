package status_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

func TestReport_ShowsPendingBackfill(t *testing.T) {
	f, ctx, source := newFixture(t), t.Context(), model.SourceID{Job: model.JobBackfill}
	f.reader.Jobs = f.Jobs
	require.NoError(t, f.Store.Schema.Migrate(ctx))
	assert.Nil(t, f.readReport().Backfill)

	require.NoError(t, f.Store.State.UpdateBackfill(ctx, func(state *store.BackfillState) error {
		state.IsPending = true
		return nil
	}))
	require.NoError(t, f.Store.State.SavePause(ctx, model.PauseState{Source: source, Paused: true, ChangedAt: time.Now()}))
	assert.Regexp(t, `Backfill +paused`, f.readReport().FormatTable())
	require.NoError(t, f.Jobs.SetPaused(ctx, source, false))
	assert.Equal(t, &status.JobState{State: model.StateStopped}, f.readReport().Backfill, "a resume needs no running workflow")

	failing := worker.New(f.Jobs.Temporal, string(f.Jobs.Prefix), worker.Options{})
	failing.RegisterWorkflowWithOptions(func(workflow.Context, model.LoopInput) error { return errors.New("the index is closed") },
		workflow.RegisterOptions{Name: model.WorkflowBackfill})
	require.NoError(t, failing.Start())
	t.Cleanup(failing.Stop)
	_, err := f.Jobs.StartBackfill(ctx)
	require.NoError(t, err)
	require.Error(t, f.Jobs.WaitForResult(ctx, f.Jobs.Prefix.JobID(model.JobBackfill), nil))
	assert.Regexp(t, "the backfill of variables failed: .*the index is closed", joinProblems(f.readReport(), status.ProblemRunFailed))
}
