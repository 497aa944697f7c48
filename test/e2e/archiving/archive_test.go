package archiving

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

const partitionIDsVariable = "CAMUNDA_TASKLIST_CLUSTERNODE_PARTITIONIDS"

// newImportedEnvironment returns an installation with finished and running instances on two partitions.
func newImportedEnvironment(t *testing.T) (*testenv.Environment, *zeebesim.Broker) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}})
	env.ExportRecords(slices.Concat(broker.StartInstances(10), broker.AdvanceInstances(40), broker.StartInstances(4)))
	env.Run(0, "import")
	return env, broker
}

// countFinishedInstances counts the finished instances of partition in alias.
func countFinishedInstances(env *testenv.Environment, alias string, partition int) int64 {
	count, err := env.Client.Count(env.T.Context(), alias,
		elastic.And(elastic.Term("kind", "process-instance"), elastic.Exists("endDate"), elastic.Term("partitionId", partition)))
	require.NoError(env.T, err)
	return count
}

func TestArchiveCommand_ArchivesConfiguredPartitionsAndAppliesRetention(t *testing.T) {
	env, broker := newImportedEnvironment(t)
	datedIndex := env.Store.Prefix + "-instances-v1_2024-03-28"
	withRetention := env.WithEnv("CAMUNDA_TASKLIST_ARCHIVER_ILMENABLED", "true")
	invalid := env.WithEnv("CAMUNDA_TASKLIST_ARCHIVER_WAITPERIODBEFOREARCHIVING", "1h30m").Run(2, "archive")
	assert.Contains(t, strings.ToLower(invalid.Stderr.String()), "waitperiodbeforearchiving")

	plan := withRetention.Run(0, "archive", "--dry-run").Stdout.String()
	assert.Contains(t, plan, "instances to "+datedIndex)
	assert.Contains(t, plan, "Would delete "+datedIndex)
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Archive(), 1))

	assert.Contains(t, env.WithEnv(partitionIDsVariable, "2").Run(0, "archive").Stdout.String(), "instances of 1 partition in")
	assert.Positive(t, countFinishedInstances(env, env.Store.Aliases.Live(), 1))
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Live(), 2))
	assert.Positive(t, countFinishedInstances(env, datedIndex, 2))
	assert.Empty(t, env.DiffDocuments(broker))

	assert.Contains(t, withRetention.Run(2, "archive").Stderr.String(), "acknowledge settings-mismatch")
	withRetention.AdoptSettings()
	assert.Contains(t, withRetention.Run(0, "archive").Stdout.String(), "Deleted "+datedIndex)
	assert.NotEmpty(t, env.DiffDocuments(broker))
	assert.Contains(t, env.Run(0, "verify", "--repair").Stdout.String(), " 0 documents were missing or differed")
}

func TestScheduledArchive_StallPauseAndConcurrentCommands(t *testing.T) {
	env, broker := newImportedEnvironment(t)
	var failing atomic.Bool
	failing.Store(true)
	env.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if failing.Load() && strings.HasSuffix(request.Path, "_bulk") && bytes.Contains(request.Body, []byte(env.Store.Aliases.Archive())) {
			return faultproxy.Respond(503, `{"error":{"type":"unavailable_shards_exception","reason":"the archive is down"}}`)
		}
		return faultproxy.Pass()
	})
	env.StartService("worker")
	id := env.Jobs.Prefix.JobID(model.JobArchive)
	schedule := env.Jobs.Temporal.ScheduleClient().GetHandle(t.Context(), id)
	description, err := schedule.Describe(t.Context())
	require.NoError(t, err)
	assert.True(t, description.Schedule.State.Paused)
	require.NoError(t, schedule.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	env.WaitUntil(func(c *assert.CollectT) {
		child, err := env.Jobs.Temporal.DescribeWorkflow(t.Context(), env.Jobs.Prefix.PartitionID(model.JobArchive, 1), "")
		require.NoError(c, err)
		require.Len(c, child.RawResponse.GetPendingActivities(), 1)
		assert.Contains(c, child.RawResponse.GetPendingActivities()[0].GetLastFailure().GetMessage(), "the archive is down")
	})

	env.Run(0, "pause", "archive")
	failing.Store(false)
	assert.Contains(t, env.Run(0, "archive", "--dry-run").Stdout.String(), "Would move")
	assert.Contains(t, env.Run(1, "archive").Stderr.String(), "paused")
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Archive(), 1)+countFinishedInstances(env, env.Store.Aliases.Archive(), 2))

	env.Run(0, "resume", "archive")
	assert.Contains(t, env.Run(0, "archive").Stdout.String(), "Nothing to archive", "the scheduled run completes first")
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Live(), 1)+countFinishedInstances(env, env.Store.Aliases.Live(), 2))
	assert.Empty(t, env.DiffDocuments(broker))
}

func TestArchiveWorkflow_UnservedPartitionFailsRunWithoutBlockingOthers(t *testing.T) {
	env, _ := newImportedEnvironment(t)
	env.WithEnv(partitionIDsVariable, "1").StartService("worker")
	run, err := env.Jobs.Temporal.ExecuteWorkflow(t.Context(),
		client.StartWorkflowOptions{TaskQueue: string(env.Jobs.Prefix), WorkflowExecutionTimeout: 2 * time.Minute}, "Archive")
	require.NoError(t, err)
	assert.ErrorContains(t, run.Get(t.Context(), nil), "no node started partition 2")
	assert.Zero(t, countFinishedInstances(env, env.Store.Aliases.Live(), 1))
	assert.Positive(t, countFinishedInstances(env, env.Store.Aliases.Live(), 2))
}
