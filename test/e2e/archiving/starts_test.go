package archiving

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/tidemark-project/tidemark/model"
)

func TestArchiveWorkflow_RunsAfterNarrowerRunAndRejectsUnknownField(t *testing.T) {
	env, _ := newImportedEnvironment(t)
	ctx, id := t.Context(), env.Jobs.Prefix.JobID(model.JobArchive)
	// No worker runs yet, so the signal arrives before the first workflow task.
	env.StartWorkflow(id, "Archive", model.ArchiveInput{Partitions: []int{1}})
	require.NoError(t, env.Jobs.Temporal.SignalWorkflow(ctx, id, "", model.SignalPause, nil))
	env.StartService("worker")

	allPartitionsID := env.Store.Prefix + "-all-partitions"
	env.StartWorkflow(allPartitionsID, "Archive", model.ArchiveInput{})
	env.WaitUntil(func(c *assert.CollectT) {
		status, _ := env.Jobs.QueryStatus(ctx, allPartitionsID)
		assert.NotEmpty(c, status.Children, "the second workflow waits for the first")
	})
	require.NoError(t, env.Jobs.Temporal.SignalWorkflow(ctx, id, "", model.SignalResume, nil))
	var result model.ArchiveResult
	require.NoError(t, env.Jobs.WaitForResult(ctx, allPartitionsID, &result))
	assert.Len(t, result.Parts, 2)
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Live(), 2))

	env.StartWorkflow(id+"-invalid-input", "Archive", jsontext.Value(`{"dry_run":true}`))
	assert.ErrorContains(t, env.Jobs.WaitForResult(ctx, id+"-invalid-input", nil), `unknown field "dry_run"`)
}

// A dry run must not use the shared task queue: its worker could execute the service's activities with the dry run's
// retention settings and delete indices, and the service's worker could compute the plan with the service's settings.
func TestArchiveDryRun_UsesOwnSettingsAndPollsNoQueue(t *testing.T) {
	env, _ := newImportedEnvironment(t)
	datedIndex := env.Store.Prefix + "-instances-v1_2024-03-28"
	withRetention := env.WithEnv("CAMUNDA_TASKLIST_ARCHIVER_ILMENABLED", "true")
	plan := withRetention.WithEnv(partitionIDsVariable, "3").Run(0, "archive", "--dry-run").Stdout.String()
	assert.Contains(t, plan, "Would delete "+datedIndex)
	assert.NotContains(t, plan, "Would move")
	assert.Contains(t, env.Run(0, "archive", "--dry-run").Stdout.String(), "No index would be deleted")
	queue, err := env.Jobs.Temporal.DescribeTaskQueue(t.Context(), env.Jobs.Prefix.JobID(model.JobArchive), enums.TASK_QUEUE_TYPE_ACTIVITY)
	require.NoError(t, err)
	assert.Empty(t, queue.GetPollers())

	env.Run(0, "archive")
	assert.Contains(t, withRetention.Run(0, "archive", "--dry-run").Stdout.String(), "Would delete "+datedIndex)
	assert.Positive(t, countFinishedInstances(env, datedIndex, 1))
}
