package activities

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/model"
)

// maxLocalOperations is well below the SDK's 1,000 workflow task slots. Each local activity occupies one, so operations
// that wait for Zeebe would otherwise block the workflows of all jobs.
const maxLocalOperations = 200

// DefineOperations returns the activity that executes a stored operation. It fails while the outcome is unknown.
func DefineOperations(executor *operations.Executor) Definitions {
	return Definitions{model.ActivityExecuteOperation: {executor.Execute, WriteHeartbeatInterval}}
}

// DefineLocalOperations returns the local activity that makes an operation's first attempt. Every workflow worker must
// register it, because a replay requires it. It returns no outcome unless canExecute returns true.
//
// An attempt is cancelled with workerCtx, because the SDK notifies a local activity only after the worker's stop timeout.
func DefineLocalOperations(workerCtx context.Context, execute func(context.Context, model.OperationInput) (model.OperationResult, error), canExecute func() bool) Definitions {
	slots := semaphore.NewWeighted(maxLocalOperations)
	tryOperation := func(ctx context.Context, input model.OperationInput) (model.OperationResult, error) {
		if !canExecute() || !slots.TryAcquire(1) {
			return model.OperationResult{}, nil
		}
		defer slots.Release(1)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(workerCtx, cancel)()
		return execute(ctx, input)
	}
	return Definitions{model.ActivityTryOperation: {tryOperation, ReadHeartbeatInterval}}
}

// DefineBulkActions returns the activities of the BulkAction workflow.
func DefineBulkActions(actions operations.BulkActions) Definitions {
	return Definitions{
		model.ActivityRunBulkBatch:     {actions.RunBatch, WriteHeartbeatInterval},
		model.ActivityFinishBulkAction: {actions.Finish, ReadHeartbeatInterval},
	}
}
