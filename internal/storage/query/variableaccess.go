package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// initialViewerPageSize is small, because the first few tasks usually decide.
const initialViewerPageSize = 16

// GetVariable looks id up among scope variables, then drafts, then snapshots. It returns the variable, its draft, or both.
func (r *Reader) GetVariable(ctx context.Context, caller access.Principal, id string) (variable, draft *projection.Variable, err error) {
	for _, kind := range []projection.Kind{projection.KindVariable, projection.KindDraftVariable, projection.KindTaskVariable} {
		found, err := r.GetDocument[projection.Variable](ctx, kind, id)
		if err != nil {
			return nil, nil, err
		}
		if found == nil || found.IsDeleted || !caller.CanAccessTenant(found.TenantID) {
			continue
		}
		if kind == projection.KindVariable {
			draft, err := r.findVisibleDraft(ctx, caller, found)
			return found, draft, err
		}
		task, err := r.GetTask(ctx, caller, found.TaskID)
		switch {
		case err != nil:
			return nil, nil, err
		case kind == projection.KindTaskVariable:
			return found, nil, nil
		case task.State == projection.StateCreated:
			return nil, found, nil
		}
	}
	return nil, nil, NotFoundError(fmt.Sprintf("variable with id %.200s", id))
}

// findVisibleDraft returns ErrForbidden unless a task that caller may access reveals variable. A draft belongs to one
// task, so it is returned only if exactly one such task is open.
func (r *Reader) findVisibleDraft(ctx context.Context, caller access.Principal, variable *projection.Variable) (*projection.Variable, error) {
	inScope, err := r.matchTasksInScopes(ctx, true, []string{variable.ProcessInstanceID}, []string{variable.ScopeFlowNodeID})
	if err != nil {
		return nil, err
	}
	openTaskIDs, err := r.findViewers(ctx, caller, variable, 2, inScope, elastic.Term("state", projection.StateCreated))
	if err != nil {
		return nil, err
	}
	if len(openTaskIDs) == 1 {
		drafts, err := r.SelectDrafts(ctx, openTaskIDs[0], selectFullValues(variable.Name))
		return drafts[variable.Name], err
	}
	if len(openTaskIDs) > 1 || caller.AllTasks {
		return nil, nil
	}
	otherTaskIDs, err := r.findViewers(ctx, caller, variable, 1, inScope, elastic.Not(elastic.Term("state", projection.StateCreated)))
	if err == nil && len(otherTaskIDs) == 0 {
		err = ErrForbidden
	}
	return nil, err
}

// findViewers returns the ids of the tasks that match clauses, that caller may access, and that reveal variable.
// It stops once it has count of them.
func (r *Reader) findViewers(ctx context.Context, caller access.Principal, variable *projection.Variable, count int, clauses ...elastic.Query) (ids []string, err error) {
	ctx, release := memory.WithScope(ctx)
	defer release()
	search := r.newSearch(true, initialViewerPageSize, append(clauses, matchKind(projection.KindTask), caller.TaskFilter())...)
	// Unfinished tasks are first, then the latest to end, so the first task that ended too early ends the search.
	search.Sort = []elastic.Sort{{"completionTime": {Order: "desc", Missing: MaxDateMillis}}, elastic.Ascending("key")}
	for {
		result, err := r.client.Search(ctx, search)
		if err != nil {
			return nil, err
		}
		hits := result.Hits.Hits
		tasks, err := decodeHits[projection.Task](hits)
		if err != nil {
			return nil, err
		}
		byTask, err := r.listVariablesInScope(ctx, true, tasks, []string{variable.Name})
		if err != nil {
			return nil, err
		}
		isLastPage := len(hits) < search.Size
		for _, task := range tasks {
			isRevealed, visible := access.TaskReveals(task, variable), byTask[task.ID][variable.Name]
			if isRevealed && visible != nil && visible.ID == variable.ID && caller.CanAccessTask(task) && !slices.Contains(ids, task.ID) {
				ids = append(ids, task.ID)
			}
			isLastPage = isLastPage || !isRevealed && task.FieldVersions.Lifecycle.Revision == 0
		}
		if isLastPage || len(ids) >= count {
			return ids, nil
		}
		search.SearchAfter, search.Size = hits[len(hits)-1].Sort, min(8*search.Size, batchSize)
		memory.ReleaseAll(ctx)
	}
}

// MaxDateMillis is the end of the year 9999, the last date that the cluster accepts.
const MaxDateMillis = 253402300799999
