// Package identity tests processes whose settings differ, and pauses that outlast Temporal's state.
package identity

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

const (
	prefixVariable   = "CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_PREFIX"
	temporalVariable = "TIDEMARK_TEMPORAL_ADDRESS"
)

func TestRun_NodesAndCommandsWithOtherSettings(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 1})
	env.ExportRecords(broker.RunInstances(3))
	mistyped := env.WithEnv(prefixVariable, env.SourcePrefix+"x").StartService("run")
	mistyped.WaitForLog("waiting for the first record")
	env.StartService("run")
	env.WaitForImport(broker)
	mistyped.WaitForLog("does not serve a job")
	assert.Regexp(t, `settings-mismatch",\s+"message": "in the process \d+@.*zeebeElasticsearch.prefix`, env.ReadStatus("--json"))
	require.Zero(t, mistyped.Stop())
	assert.NotContains(t, env.ReadStatus("--json"), "settings-mismatch")

	for variable, value := range map[string]string{"ILMENABLED": "true", "WAITPERIODBEFOREARCHIVING": "1s"} {
		output := env.WithEnv("CAMUNDA_TASKLIST_ARCHIVER_"+variable, value).Run(2, "archive").Stderr.String()
		assert.Contains(t, strings.ToUpper(output), variable)
	}
	assert.Empty(t, env.DiffDocuments(broker))
}

func TestCommands_DoNotRunOnAnotherCluster(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.StartService("run")

	// The proxy is a cluster in which the node is not registered.
	other := env.WithEnv()
	other.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "_mget") {
			return faultproxy.Respond(http.StatusNotFound, `{"error":{"type":"index_not_found_exception","reason":"no such index"}}`)
		}
		return faultproxy.Pass()
	})
	env.WaitUntil(func(c *assert.CollectT) {
		workers, _ := env.Jobs.ListWorkers(t.Context())
		assert.NotEmpty(c, workers)
	})
	for _, command := range []string{"pause", "archive", "run"} {
		assert.Contains(t, other.Run(2, command).Stderr.String(), "for a cluster other than", command)
	}

	sameCluster := env.WithEnv()
	sameCluster.StartProxy()
	sameCluster.Run(0, "pause", "archive")
}

func TestMigrate_DryRunNeedsNoTemporal(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.StartWorkflow(env.Jobs.Prefix.JobID(model.JobMigrate), model.WorkflowMigrate, model.MigrateInput{})
	assert.Contains(t, env.Run(0, "migrate", "--dry-run").Stdout.String(), "step 1")
	plan, err := env.Store.Schema.Plan(t.Context())
	require.NoError(t, err)
	assert.Zero(t, plan.StoredVersion, "the pending migration has no worker")
	workers, err := env.Jobs.ListWorkers(t.Context())
	require.NoError(t, err)
	assert.Empty(t, workers)
}

func TestCommands_BeforeFirstMigration(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	for _, command := range []string{"rejected list", "rejected dismiss ID", "archive --dry-run", "export --local-changes", "erase --resume"} {
		assert.Contains(t, env.Run(1, strings.Fields(command)...).Stderr.String(), "no indices exist under the prefix", command)
	}
	assert.Contains(t, env.Run(0, "acknowledge", "data-missing").Stdout.String(), "so they were created empty")
	assert.Contains(t, env.Run(0, "acknowledge", "data-missing").Stdout.String(), "There is no data-missing problem")
}

func waitForState(env *testenv.Environment, partition int, expected model.State) {
	env.WaitUntil(func(c *assert.CollectT) {
		status, _ := env.Jobs.QueryStatus(env.T.Context(), env.Jobs.Prefix.PartitionID(model.JobImport, partition))
		assert.Equal(c, expected, status.State)
	})
}

func TestPause_OutlastsWorkflowsAndSchedules(t *testing.T) {
	t.Parallel()
	env, ctx := testenv.New(t), t.Context()
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}})
	env.ExportRecords(broker.StartInstances(4))
	node := env.StartService("run")
	env.WaitForImport(broker)
	childID := env.Jobs.Prefix.PartitionID(model.JobImport, 2)
	require.NoError(t, env.Jobs.Temporal.SignalWorkflow(ctx, childID, "", model.SignalPause, nil))
	schedule := env.Jobs.Temporal.ScheduleClient().GetHandle(ctx, env.Jobs.Prefix.JobID(model.JobArchive))
	require.NoError(t, schedule.Pause(ctx, client.SchedulePauseOptions{}))
	waitForState(env, 2, model.StatePaused)

	paused, err := env.Jobs.Temporal.DescribeWorkflow(ctx, childID, "")
	require.NoError(t, err)
	require.NoError(t, env.Jobs.Temporal.CancelWorkflow(ctx, childID, ""))
	env.WaitUntil(func(c *assert.CollectT) {
		restarted, err := env.Jobs.Temporal.DescribeWorkflow(ctx, childID, "")
		require.NoError(c, err)
		assert.NotEqual(c, paused.WorkflowExecution.RunID, restarted.WorkflowExecution.RunID)
		isStored, _ := env.Store.State.IsPaused(ctx, model.SourceID{Job: model.JobArchive})
		assert.True(c, isStored)
	})
	waitForState(env, 2, model.StatePaused)

	require.Zero(t, node.Stop())
	require.NoError(t, schedule.Delete(ctx))
	require.NoError(t, env.Jobs.Temporal.TerminateWorkflow(ctx, env.Jobs.Prefix.JobID(model.JobImport), "", "Temporal loses its database"))
	waitForState(env, 2, model.StateStopped)
	assert.Contains(t, env.Run(1, "import").Stderr.String(), "partition 2 is paused")
	node = env.StartService("run")
	waitForState(env, 1, model.StateIdle)
	waitForState(env, 2, model.StatePaused)
	description, err := schedule.Describe(ctx)
	require.NoError(t, err)
	assert.True(t, description.Schedule.State.Paused)

	require.Zero(t, node.Stop())
	require.NoError(t, env.Jobs.Temporal.TerminateWorkflow(ctx, env.Jobs.Prefix.JobID(model.JobImport), "", "Temporal loses its database"))
	waitForState(env, 2, model.StateStopped)
	env.WithEnv(temporalVariable, "").Run(0, "resume")
	env.ExportRecords(broker.FinishInstances())
	env.Run(0, "import")
	assert.Empty(t, env.DiffDocuments(broker))
}
