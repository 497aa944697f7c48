package workflows

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// workflowEnv is Temporal's test environment with a source that returns a batch every minute.
type workflowEnv struct {
	*testsuite.TestWorkflowEnvironment
	t *testing.T

	mu      sync.Mutex
	fetches []model.FetchInput
	writes  map[int]int
	// fetchesUntilCaughtUp is the number of fetches after which the source has caught up, or 0 for never.
	fetchesUntilCaughtUp int
	// writeErrors are returned by the next writes, in order.
	writeErrors []error
	// pauses are the states in the cluster. While saveError is set, saving one fails.
	pauses    store.Pauses
	saveError error
	// runs is the history in the cluster. While recordError is set, recording a run fails.
	runs        store.RunHistory
	recordError error
	// differences are found by every write.
	differences []model.Difference
}

func newWorkflowEnv(t *testing.T, id string) *workflowEnv {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	env := &workflowEnv{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t, writes: map[int]int{}, pauses: store.Pauses{}}
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{Interceptors: Interceptors, DeadlockDetectionTimeout: time.Minute})
	env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: id, TaskQueue: "p"})
	Register(env)
	// Mocking an activity by name requires a registered signature.
	var runStep func(context.Context, model.StepInput) (model.Counts, error)
	for name, signature := range map[string]any{
		model.ActivityPlanMigration:          (func(context.Context) (model.MigrationPlan, error))(nil),
		model.ActivityRefresh:                (func(context.Context) error)(nil),
		model.ActivityListImportedPartitions: (func(context.Context) ([]int, error))(nil),
		model.ActivityFindPartitions:         (func(context.Context, model.PartitionsInput) ([]int, error))(nil),
		model.ActivityListLayers:             (func(context.Context, []string) ([]string, error))(nil),
		model.ActivityBeginErasure:           (func(context.Context, model.EraseInput) error)(nil),
		model.ActivityWaitForStep:            (func(context.Context, model.StepInput) error)(nil),
		model.ActivityRecordRun:              env.recordRun,
		model.ActivityLoadPause:              env.loadPause,
		model.ActivitySavePause:              env.savePause,
		model.ActivityFetchBatch:             env.fetchBatch,
		model.ActivityTransform:              runStep,
		model.ActivityBulkWrite:              runStep,
		model.ActivitySavePosition:           runStep,
	} {
		env.RegisterActivityWithOptions(signature, activity.RegisterOptions{Name: name})
	}
	env.OnActivity(model.ActivityPlanMigration, mock.Anything).Return(model.MigrationPlan{}, nil)
	env.OnActivity(model.ActivityRefresh, mock.Anything).Return(nil)
	env.OnActivity(model.ActivityFetchBatch, mock.Anything, mock.Anything).After(time.Minute).Return(env.fetchBatch)
	env.OnActivity(model.ActivityTransform, mock.Anything, mock.Anything).Return(model.Counts{Documents: 2}, nil)
	env.OnActivity(model.ActivityBulkWrite, mock.Anything, mock.Anything).Return(env.bulkWrite)
	env.OnActivity(model.ActivitySavePosition, mock.Anything, mock.Anything).Return(model.Counts{}, nil)
	return env
}

func (env *workflowEnv) fetchBatch(_ context.Context, input model.FetchInput) (model.FetchResult, error) {
	env.mu.Lock()
	defer env.mu.Unlock()
	env.fetches = append(env.fetches, input)
	return model.FetchResult{
		BatchRef:      model.BatchRef{Queue: "worker-queue", BatchID: "batch"},
		BatchMetadata: model.BatchMetadata{Records: 10, CaughtUp: env.fetchesUntilCaughtUp > 0 && len(env.fetches) >= env.fetchesUntilCaughtUp},
	}, nil
}

func (env *workflowEnv) bulkWrite(_ context.Context, input model.StepInput) (model.Counts, error) {
	env.mu.Lock()
	defer env.mu.Unlock()
	if len(env.writeErrors) > 0 {
		err := env.writeErrors[0]
		env.writeErrors = env.writeErrors[1:]
		return model.Counts{}, err
	}
	env.writes[input.Source.Partition]++
	return model.Counts{Written: 2, Differences: env.differences}, nil
}

func (env *workflowEnv) recordRun(_ context.Context, event model.RunEvent) error {
	env.mu.Lock()
	defer env.mu.Unlock()
	if env.recordError == nil {
		env.runs.Apply(event)
	}
	return env.recordError
}

func (env *workflowEnv) loadPause(_ context.Context, source model.SourceID) (bool, error) {
	env.mu.Lock()
	defer env.mu.Unlock()
	return env.pauses.IsPaused(source.Partition), nil
}

func (env *workflowEnv) savePause(_ context.Context, state model.PauseState) error {
	env.mu.Lock()
	defer env.mu.Unlock()
	if env.saveError == nil {
		env.pauses[state.Source.Partition] = state
	}
	return env.saveError
}

func (env *workflowEnv) getWriteCount(partition int) int {
	env.mu.Lock()
	defer env.mu.Unlock()
	return env.writes[partition]
}

// runAt calls action 30 seconds after the given minute, which is between two batches.
func (env *workflowEnv) runAt(minute int, action func()) {
	env.RegisterDelayedCallback(action, time.Duration(minute)*time.Minute+30*time.Second)
}

// signalAt delivers the signals in one workflow task.
func (env *workflowEnv) signalAt(minute int, signals ...string) {
	env.runAt(minute, func() {
		for _, signal := range signals[:len(signals)-1] {
			env.SignalWorkflowSkippingWorkflowTask(signal, nil)
		}
		env.SignalWorkflow(signals[len(signals)-1], nil)
	})
}

func (env *workflowEnv) expectStateAt(minute int, id string, state model.State) {
	env.runAt(minute, func() {
		var status model.JobStatus
		response, err := env.QueryWorkflowByID(id, model.QueryStatus)
		if assert.NoError(env.t, err) && assert.NoError(env.t, response.Get(&status)) {
			assert.Equal(env.t, state, status.State, "%env in minute %d", id, minute)
		}
	})
}

// growHistoryAt makes the history length exceed maxHistoryLength.
func (env *workflowEnv) growHistoryAt(minute int) {
	env.runAt(minute, func() {
		env.SetCurrentHistoryLength(maxHistoryLength + 1)
		env.SignalWorkflow("filler", nil)
	})
}

// getContinueAsNewInput returns the input with which the workflow has continued as new.
func getContinueAsNewInput[Input any](env *workflowEnv) (input Input) {
	var continued *workflow.ContinueAsNewError
	require.ErrorAs(env.t, env.GetWorkflowError(), &continued)
	require.NoError(env.t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &input))
	return input
}
