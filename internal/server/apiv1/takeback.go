package apiv1

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// takeBackPeriod is how long after a hand-over its user may undo it.
const takeBackPeriod = 10 * time.Minute

// takeBack assigns a task to the caller who has just handed it over, and may have lost access to it by that.
func (h handlers) takeBack(ctx context.Context, r apiRequest) (any, error) {
	task, err := h.tasks.GetTask(ctx, r.caller, r.PathValue("taskId"))
	if errors.Is(err, query.ErrForbidden) {
		task, err = h.tasks.GetDocument[projection.Task](ctx, projection.KindTask, r.PathValue("taskId"))
	}
	if err != nil {
		return nil, err
	}
	var history []*projection.Operation
	if task != nil {
		if history, err = h.tasks.ListOperations(ctx, task); err != nil {
			return nil, err
		}
	}
	if !canTakeBack(r.caller.Name, task, history, time.Now()) {
		return nil, httpjson.Errorf(http.StatusForbidden, "only your own hand-over can be undone, within %.0f minutes and before the task changes again", takeBackPeriod.Minutes())
	}
	request := operations.Request{Type: projection.OperationAssign, Assignee: r.caller.Name}
	request.Override, request.ExpectedAssignee = true, *task.Assignee
	return h.submit(ctx, r, task, request)
}

// canTakeBack reports whether the last operation in history that has not failed is a recent hand-over by user to the task's assignee.
func canTakeBack(user string, task *projection.Task, history []*projection.Operation, now time.Time) bool {
	for _, operation := range slices.Backward(history) {
		if operation.State == projection.StateFailed {
			continue
		}
		return operation.Type == projection.OperationAssign && operation.State == projection.StateCompleted &&
			operation.User == user && operation.Assignee != user && task.Assignee != nil && *task.Assignee == operation.Assignee &&
			!operations.HasCorrectedAssignee(operation) && now.Sub(operation.StartDate.Time()) <= takeBackPeriod
	}
	return false
}
