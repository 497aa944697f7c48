// Package jobs is the typed Temporal client of an installation. It starts, awaits, pauses and schedules its workflows.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	reconnectInterval = time.Second
	// pollerLifetime is a little more than one long poll. Temporal lists a dead worker for five minutes.
	pollerLifetime = 75 * time.Second
	cancelTimeout  = 5 * time.Second
)

// Client controls the workflows of the installation that Prefix names.
type Client struct {
	Temporal client.Client
	Prefix   model.Prefix
	// State holds the copy of the pause state in the cluster.
	State *store.StateStore
}

// WaitForResult waits until a workflow closes, retrying while Temporal is unavailable, and decodes its result into out
// unless out is nil. If a job fails with model.ErrorTypeJobFailed, out receives its partial result.
func (c Client) WaitForResult(ctx context.Context, workflowID string, out any) error {
	return concurrency.Poll(ctx, reconnectInterval, func() (bool, error) {
		err := c.Temporal.GetWorkflow(ctx, workflowID, "").Get(ctx, out)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == model.ErrorTypeJobFailed && out != nil {
			return true, errors.Join(err, failure.Details(out))
		}
		if _, closed := errors.AsType[*temporal.WorkflowExecutionError](err); closed || err == nil || IsNotFound(err) {
			return true, err
		}
		return false, nil
	})
}

// WaitOrCancel is like WaitForResult, but cancels the workflow when ctx is done.
func (c Client) WaitOrCancel(ctx context.Context, workflowID string, out any) error {
	err := c.WaitForResult(ctx, workflowID, out)
	if ctx.Err() == nil {
		return err
	}
	cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	if err := c.Temporal.CancelWorkflow(cleanupCtx, workflowID, ""); err == nil {
		_ = c.WaitForResult(cleanupCtx, workflowID, nil) // The expected result is a cancellation error.
	}
	return ctx.Err()
}

// IsRunning reports whether a workflow is open. It does not need a worker.
func (c Client) IsRunning(ctx context.Context, workflowID string) (bool, error) {
	description, err := c.Temporal.DescribeWorkflow(ctx, workflowID, "")
	if IsNotFound(err) {
		return false, nil
	}
	return err == nil && description.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

// QueryStatus runs the status query, which needs a worker. A closed or unknown workflow has model.StateStopped.
func (c Client) QueryStatus(ctx context.Context, workflowID string) (status model.JobStatus, err error) {
	response, err := c.Temporal.QueryWorkflowWithOptions(ctx, &client.QueryWorkflowWithOptionsRequest{
		WorkflowID: workflowID, QueryType: model.QueryStatus, QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_OPEN,
	})
	if IsNotFound(err) || err == nil && response.QueryRejected != nil {
		return model.JobStatus{State: model.StateStopped}, nil
	}
	if err != nil {
		return status, fmt.Errorf("query workflow %s: %w", workflowID, err)
	}
	err = response.QueryResult.Get(&status)
	return status, err
}

// ListWorkers returns the identities of the processes that serve the installation's main task queue.
func (c Client) ListWorkers(ctx context.Context) (identities []string, err error) {
	return c.ListPollers(ctx, string(c.Prefix), time.Now())
}

// ListPollers returns the sorted identities of the processes that polled queue for activities within pollerLifetime before now.
func (c Client) ListPollers(ctx context.Context, queue string, now time.Time) (identities []string, err error) {
	description, err := c.Temporal.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	for _, poller := range description.GetPollers() {
		if now.Sub(poller.GetLastAccessTime().AsTime()) < pollerLifetime {
			identities = append(identities, poller.GetIdentity())
		}
	}
	slices.Sort(identities)
	return identities, err
}

// GetLatestImportInput returns the input of the latest Import run, or the zero value if its history cannot be read.
func (c Client) GetLatestImportInput(ctx context.Context) (input model.ImportInput) {
	history := c.Temporal.GetWorkflowHistory(ctx, c.Prefix.JobID(model.JobImport), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return input
	}
	first, err := history.Next()
	if err == nil {
		err = converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &input)
	}
	if err != nil {
		return model.ImportInput{}
	}
	return input
}

// IsNotFound reports whether err means that the workflow or Schedule does not exist, or that the workflow is closed.
func IsNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// DescribeFailure returns the cause of a failure without the workflow and event IDs that Temporal adds.
func DescribeFailure(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	switch {
	case temporal.IsCanceledError(err):
		return "the workflow was cancelled"
	case temporal.IsTerminatedError(err):
		return "the workflow was terminated"
	}
	return err.Error()
}
