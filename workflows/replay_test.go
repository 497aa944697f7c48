package workflows_test

import (
	"compress/gzip"
	"flag"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
	"github.com/tidemark-project/tidemark/workflows"
)

var record = flag.Bool("record", false, "record testdata/*.json again; subdirectories are not changed")

// The histories in testdata/release-N were recorded by that release, and must never be recorded again.
// To record the histories of the current code:
//
//	go test ./workflows -run TestReplay_AllHistories -record
func TestReplay_AllHistories(t *testing.T) {
	if *record {
		recordHistories(t)
	}
	var registered, replayed typeNames
	workflows.Register(&registered)
	require.NoError(t, filepath.WalkDir("testdata", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		history := readHistory(t, path)
		replayed = append(replayed, history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName())
		assert.NoError(t, replayHistory(history), "%s: a running workflow would fail after an upgrade; guard the change with workflow.GetVersion", path)
		return nil
	}))
	assert.Subset(t, replayed, registered, "every workflow needs a history: add it to runAllWorkflows and record again")
}

func TestReplay_ReleasedWorkflowsKeepTheirState(t *testing.T) {
	for name, expected := range map[string]model.State{
		"Import-running":                   model.StateRunning,
		"Import-paused":                    model.StatePaused,
		"ImportPartition-idle":             model.StateIdle,
		"ImportPartition-paused":           model.StatePaused,
		"ImportPartition-paused-by-input":  model.StatePaused,
		"ImportPartition-paused-by-parent": model.StatePaused,
		"Archive-paused":                   model.StatePaused,
		"ArchivePartition-paused":          model.StatePaused,
		"Migrate-paused":                   model.StatePaused,
		"Migrate-joining-open":             model.StateRunning,
	} {
		t.Run(name, func(t *testing.T) {
			spy := &querySpy{}
			require.NoError(t, replayHistory(readHistory(t, filepath.Join("testdata", "release-1", name+".json")), spy))
			require.NoError(t, spy.err)
			assert.Equal(t, expected, spy.status.State)
		})
	}
}

func readHistory(t *testing.T, path string) *historypb.History {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	var reader io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		reader, err = gzip.NewReader(file)
		require.NoError(t, err)
	}
	history, err := client.HistoryFromJSON(reader, client.HistoryJSONOptions{})
	require.NoError(t, err, path)
	return history
}

func replayHistory(history *historypb.History, interceptors ...interceptor.WorkerInterceptor) error {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{Interceptors: slices.Concat(workflows.Interceptors, interceptors)})
	if err != nil {
		return err
	}
	workflows.Register(replayer)
	// The workflow ID determines whether a workflow runs its job or joins it.
	execution := workflow.Execution{ID: history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()}
	return replayer.ReplayWorkflowHistoryWithOptions(slog.New(slog.DiscardHandler), history, worker.ReplayWorkflowHistoryOptions{OriginalExecution: execution})
}

// typeNames is a workflows.Registry that collects the registered type names.
type typeNames []string

func (n *typeNames) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) {
	*n = append(*n, options.Name)
}

// querySpy is an interceptor that captures the status query's last result, because a replayer cannot run queries.
type querySpy struct {
	interceptor.WorkerInterceptorBase
	status model.JobStatus
	err    error
}

type querySpyInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	spy *querySpy
}

type querySpyOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	spy *querySpy
}

func (s *querySpy) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &querySpyInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, s}
}

func (i *querySpyInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&querySpyOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.spy})
}

func (o *querySpyOutbound) SetQueryHandler(ctx workflow.Context, queryType string, handler any) error {
	// The condition runs whenever the workflow blocks. A call after the replay would race with the workflow's teardown.
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = workflow.Await(ctx, func() bool {
			o.spy.status, o.spy.err = handler.(func() (model.JobStatus, error))()
			return false
		})
	})
	return o.Next.SetQueryHandler(ctx, queryType, handler)
}
