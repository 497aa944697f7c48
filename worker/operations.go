package worker

import (
	"context"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/model"
)

const (
	overdueAbortInterval = time.Minute
	confirmInterval      = 2 * time.Second
	// Only one pass in archivePassInterval searches the dated indices, which rarely have an unconfirmed operation.
	archivePassInterval = 150
	confirmRetryDelay   = 10 * time.Second
)

// newExecutor returns an executor, which needs client only to send commands.
func (w *Worker) newExecutor(client *gateway.Client) *operations.Executor {
	return &operations.Executor{
		Repository: w.deps.Operations, Tasks: w.deps.Tasks, Projector: w.deps.Projector, Gateway: client, Budget: w.deps.Memory, Log: w.deps.Log,
		Source: w.deps.Source, IsSourceOptional: w.deps.Config.IsSourceOptional,
	}
}

// canExecuteOperations has the condition under which jobPollers polls the task queue of model.JobOperations.
func (w *Worker) canExecuteOperations() bool {
	return w.executor != nil && w.deps.Identity.GetMismatch(model.JobOperations) == nil
}

// abortOverdueOperations prevents an operation whose workflow was lost from blocking the archiving of its instance.
func (w *Worker) abortOverdueOperations(ctx context.Context) {
	concurrency.Repeat(ctx, overdueAbortInterval, func() {
		if err := w.deps.Operations.AbortOverdue(ctx); shouldLogFailure(ctx, err) {
			w.deps.Log.Warn("cannot abort overdue operations", "error", err)
		}
	})
}

// confirmOperations completes finished operations from their records, which Zeebe exports after it has responded.
func (w *Worker) confirmOperations(ctx context.Context) {
	executor, passCount := w.newExecutor(nil), 0
	concurrency.Repeat(ctx, confirmInterval, func() {
		includeArchive := passCount%archivePassInterval == 0
		passCount++
		if err := executor.ConfirmOperations(ctx, includeArchive); shouldLogFailure(ctx, err) {
			w.deps.Log.Warn("cannot confirm operations from their exported records", "error", err)
			_ = concurrency.Sleep(ctx, confirmRetryDelay) // Repeat returns if ctx is done.
		}
	})
}
