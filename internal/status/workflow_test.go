package status_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/model"
	"github.com/tidemark-project/tidemark/workflows"
)

// startFailingImport runs the real workflow of partition 4, whose fetches fail a number of times and then hang.
func (f *fixture) startFailingImport(failures int32) (hanging *atomic.Bool) {
	hanging = &atomic.Bool{}
	f.reader.Jobs = f.Jobs
	id := f.Jobs.Prefix.PartitionID(model.JobImport, 4)
	coordinator := worker.New(f.Jobs.Temporal, string(f.Jobs.Prefix), worker.Options{Interceptors: workflows.Interceptors})
	workflows.Register(coordinator)
	coordinator.RegisterActivityWithOptions(f.Store.State.IsPaused, activity.RegisterOptions{Name: model.ActivityLoadPause})
	fetcher := worker.New(f.Jobs.Temporal, id, worker.Options{DisableWorkflowWorker: true})
	fetcher.RegisterActivityWithOptions(func(ctx context.Context, _ model.FetchInput) (model.FetchResult, error) {
		if activity.GetInfo(ctx).Attempt <= failures {
			return model.FetchResult{}, errors.New("a transient failure")
		}
		for hanging.Store(true); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			activity.RecordHeartbeat(ctx)
		}
		return model.FetchResult{}, ctx.Err()
	}, activity.RegisterOptions{Name: "FetchBatch"})
	for _, w := range []worker.Worker{coordinator, fetcher} {
		require.NoError(f.T, w.Start())
		f.T.Cleanup(w.Stop)
	}
	_, err := f.Jobs.Temporal.ExecuteWorkflow(f.T.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: string(f.Jobs.Prefix)},
		workflows.ImportPartition, model.LoopInput{Partition: 4, SourceOptions: model.SourceOptions{Follow: true}})
	require.NoError(f.T, err)
	return hanging
}

func TestReport_StallRequiresLackOfProgress(t *testing.T) {
	f := newFixture(t)
	f.ExportRecords(newVariables(time.Now().Add(-time.Hour), 1, 2))
	hanging := f.startFailingImport(1)
	f.WaitUntil(func(t *assert.CollectT) { assert.True(t, hanging.Load()) })
	assert.Equal(t, status.JobState{State: model.StateRunning, LastError: "a transient failure"}, f.readReport().Import.Partitions[0].JobState)

	f.clockOffset = 61 * time.Second
	report := f.readReport()
	assert.Equal(t, model.StateStalled, report.Import.State)
	assert.Contains(t, joinProblems(report, status.ProblemStalled), "partition 4 is stalled: 2 records are pending")
}

// A child has no workflow task until its parent has noted its start. A delayed start holds a workflow in that state.
func TestReport_WorkflowBeforeFirstTaskIsNotPaused(t *testing.T) {
	f := newFixture(t)
	f.reader.Jobs = f.Jobs
	f.ExportRecords(newVariables(time.Now(), 1, 2))
	_, err := f.Jobs.Temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: f.Jobs.Prefix.PartitionID(model.JobImport, 4), TaskQueue: string(f.Jobs.Prefix), StartDelay: time.Hour,
	}, workflows.ImportPartition, model.LoopInput{Partition: 4})
	require.NoError(t, err)
	f.clockOffset = -time.Hour // However slow the machine is, the workflow has only just started.
	assert.Equal(t, model.StateRunning, f.readReport().Import.State)
}

func TestReport_WorkflowWaitingOnTimerIsNotPaused(t *testing.T) {
	f := newFixture(t)
	f.reader.Jobs = f.Jobs
	sleeper := worker.New(f.Jobs.Temporal, string(f.Jobs.Prefix), worker.Options{})
	sleeper.RegisterWorkflowWithOptions(func(ctx workflow.Context) error { return workflow.Sleep(ctx, time.Hour) }, workflow.RegisterOptions{Name: "Import"})
	require.NoError(t, sleeper.Start())
	t.Cleanup(sleeper.Stop)
	id := f.Jobs.Prefix.JobID(model.JobImport)
	f.StartWorkflow(id, "Import", nil)
	f.WaitUntil(func(c *assert.CollectT) {
		described, err := f.Jobs.Temporal.DescribeWorkflow(t.Context(), id, "")
		require.NoError(c, err)
		assert.Nil(c, described.RawResponse.GetPendingWorkflowTask())
	})
	assert.Equal(t, model.StateIdle, f.readReport().Import.State)
}

func TestReport_UnreachableTemporal(t *testing.T) {
	f := newFixture(t)
	f.ExportRecords(newVariables(time.Now(), 1, 2))
	f.reader.Temporal = status.Service{Address: "temporal:7233", Error: "connection refused"}
	report := f.readReport()
	assert.Equal(t, status.StateUnknown, report.Import.Partitions[0].State)
	assert.Equal(t, status.StateUnknown, report.Archive.State)
	assert.EqualValues(t, 2, report.Import.Partitions[0].Records)
	assert.Contains(t, joinProblems(report, status.ProblemUnreachable), "Temporal at temporal:7233")
}
