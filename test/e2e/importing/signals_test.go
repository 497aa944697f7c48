package importing

import (
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

func runWorkflowCommand(t *testing.T, arguments ...string) {
	t.Helper()
	arguments = append(append([]string{"workflow"}, arguments...), "--address", testutil.TemporalAddress(t))
	output, err := exec.CommandContext(t.Context(), testutil.TemporalCLI(t), arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func getImportID(env *testenv.Environment) string { return env.Jobs.Prefix.JobID(model.JobImport) }

func getChildID(env *testenv.Environment, partition int) string {
	return env.Jobs.Prefix.PartitionID(model.JobImport, partition)
}

func waitForState(env *testenv.Environment, state model.State, ids ...string) {
	env.T.Helper()
	for _, id := range ids {
		env.WaitUntil(func(t *assert.CollectT) {
			status, err := env.Jobs.QueryStatus(env.T.Context(), id)
			assert.NoError(t, err)
			assert.Equal(t, state, status.State, id)
		})
	}
}

func getRunID(env *testenv.Environment, id string) string {
	description, err := env.Jobs.Temporal.DescribeWorkflow(env.T.Context(), id, "")
	if err != nil {
		return ""
	}
	return description.WorkflowExecution.RunID
}

func TestImport_ControlledByTemporalCLI(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	proxy := env.StartProxy()
	broker := env.NewBroker(zeebesim.Options{Seed: 4, Partitions: []int{1, 4}})
	worker := env.StartService("worker")
	startArguments := []string{"start", "--type", "Import", "--task-queue", string(env.Jobs.Prefix)}
	runWorkflowCommand(t, startArguments...)
	worker.WaitForLog("waiting for the first record")
	env.ExportRecords(broker.StartInstances(6))
	env.WaitForImport(broker)

	firstRunID, joiningID := getRunID(env, getImportID(env)), env.Store.Prefix+"-second"
	runWorkflowCommand(t, append(startArguments, "--workflow-id", joiningID)...)

	// Every write fails, so only the pause can stop the retries.
	var hasWritten atomic.Bool
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !isDataWrite(request) {
			return faultproxy.Pass()
		}
		hasWritten.Store(true)
		return faultproxy.Action{Delay: 200 * time.Millisecond, Response: &faultproxy.Response{Status: http.StatusServiceUnavailable}}
	})
	env.ExportRecords(broker.StartInstances(6))
	env.WaitUntil(func(t *assert.CollectT) { assert.True(t, hasWritten.Load()) })
	runWorkflowCommand(t, "signal", "--name", "pause", "--workflow-id", getImportID(env))
	waitForState(env, model.StatePaused, getChildID(env, 1), getChildID(env, 4))

	writes := countWrites(proxy)
	env.ExportRecords(broker.FinishInstances())
	assert.Contains(t, env.Run(1, "import").Stderr.String(), "paused")
	assert.Zero(t, writes.Load())
	runWorkflowCommand(t, "signal", "--name", "resume", "--workflow-id", joiningID)
	env.WaitForImport(broker)
	assert.Equal(t, firstRunID, getRunID(env, getImportID(env)), "the second workflow must join the first run")

	for _, command := range []string{"cancel", "terminate"} {
		runWorkflowCommand(t, command, "--workflow-id", getImportID(env))
		waitForState(env, model.StateStopped, getImportID(env), getChildID(env, 1), getChildID(env, 4), joiningID)
		if command == "cancel" {
			runWorkflowCommand(t, startArguments...)
			waitForState(env, model.StateIdle, getChildID(env, 1), getChildID(env, 4))
		}
	}
}

// forceContinueAsNew makes a workflow continue as new, by sending it signals that it ignores. Temporal suggests
// continuing as new once the history exceeds 4 MB.
func forceContinueAsNew(env *testenv.Environment, id string) {
	previousRunID := getRunID(env, id)
	env.WaitUntil(func(t *assert.CollectT) {
		assert.NoError(t, env.Jobs.Temporal.SignalWorkflow(env.T.Context(), id, "", "filler", make([]byte, 400<<10)))
		assert.NotContains(t, []string{"", previousRunID}, getRunID(env, id))
	})
}

func TestImport_PartitionPauseSurvivesWriteFailureKillAndContinueAsNew(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	proxy := env.StartProxy()
	broker := env.NewBroker(zeebesim.Options{Seed: 5, Partitions: []int{1, 4}})
	env.ExportRecords(broker.StartInstances(6))
	service := env.StartService("run")
	env.WaitForImport(broker)
	waitForState(env, model.StateIdle, getChildID(env, 1), getChildID(env, 4))

	// A write fails after the workflow has requested its cancellation, but before the activity receives the request.
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !strings.HasSuffix(request.Path, "_bulk") || !strings.Contains(string(request.Body), `"partitionId":4`) {
			return faultproxy.Pass()
		}
		_ = env.Jobs.Temporal.SignalWorkflow(t.Context(), getChildID(env, 4), "", model.SignalPause, nil) // The test waits for its effect.
		_, _ = env.Jobs.QueryStatus(t.Context(), getChildID(env, 4))                                      // The query returns after the signal is handled.
		return faultproxy.Respond(http.StatusServiceUnavailable, "")
	})
	childRunID := getRunID(env, getChildID(env, 4))
	env.ExportRecords(broker.StartInstances(6))
	waitForState(env, model.StatePaused, getChildID(env, 4))
	assert.Equal(t, childRunID, getRunID(env, getChildID(env, 4)))
	proxy.SetHook(nil)
	cursorsAtPause, err := env.Store.Cursors.Load(t.Context(), 4)
	require.NoError(t, err)

	forceContinueAsNew(env, getImportID(env))
	waitForState(env, model.StatePaused, getChildID(env, 4))
	service.Kill()
	env.ExportRecords(broker.FinishInstances())
	env.StartService("run")
	waitForState(env, model.StateIdle, getChildID(env, 1))
	waitForState(env, model.StatePaused, getChildID(env, 4))
	cursorsAfterRestart, err := env.Store.Cursors.Load(t.Context(), 4)
	require.NoError(t, err)
	assert.Equal(t, cursorsAtPause, cursorsAfterRestart)

	env.Run(0, "resume", "import", "--partition", "4")
	env.WaitForImport(broker)
}
