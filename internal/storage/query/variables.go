package query

import (
	"context"
	"fmt"
	"maps"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Variables are the variables of one task, by name.
type Variables map[string]*projection.Variable

// VariableSelection selects variables by name.
type VariableSelection struct {
	// Names is nil to select all variables.
	Names []string
	// NeedsFullValue reports whether a long value is loaded in addition to its preview. If it is nil, none is.
	NeedsFullValue func(name string) bool
}

func selectFullValues(names ...string) VariableSelection {
	return VariableSelection{Names: names, NeedsFullValue: func(string) bool { return true }}
}

func (s VariableSelection) needsFullValue(variable *projection.Variable) bool {
	return s.NeedsFullValue != nil && s.NeedsFullValue(variable.Name)
}

// isTombstone matches deleted drafts. They are never loaded, so that earlier drafts add nothing to a request's cost.
var isTombstone = elastic.Term("isDeleted", true)

// newVariableSearch returns a search for previews. If names is nil, it matches all names.
func (r *Reader) newVariableSearch(includeArchive bool, names []string, kind projection.Kind, field string, ids []string) elastic.Search {
	clauses := []elastic.Query{matchKind(kind), elastic.Terms(field, ids...)}
	if names != nil {
		clauses = append(clauses, elastic.Terms("name", names...))
	}
	if kind == projection.KindDraftVariable {
		clauses = append(clauses, elastic.Not(isTombstone))
	}
	search := r.newSearch(includeArchive, 0, clauses...)
	search.Source = previewSource
	return search
}

// ListVariables is SelectVariables with full values. If names is nil, it returns all variables.
func (r *Reader) ListVariables(ctx context.Context, task *projection.Task, names ...string) (Variables, error) {
	return r.SelectVariables(ctx, task, selectFullValues(names...))
}

// SelectVariables returns the variables in an open task's scopes, or a completed task's snapshot. Other tasks have none.
func (r *Reader) SelectVariables(ctx context.Context, task *projection.Task, selection VariableSelection) (Variables, error) {
	byTask, err := r.listVariablesByTask(ctx, []*projection.Task{task}, selection.Names)
	if err != nil {
		return nil, err
	}
	return byTask[task.ID], r.loadFullValues(ctx, []Variables{byTask[task.ID]}, selection.needsFullValue)
}

// listVariablesByTask returns the previews of the variables of tasks, by task id.
func (r *Reader) listVariablesByTask(ctx context.Context, tasks []*projection.Task, names []string) (map[string]Variables, error) {
	var open []*projection.Task
	var completed []string
	for _, task := range tasks {
		if task.State == projection.StateCreated {
			open = append(open, task)
		}
		if task.State == projection.StateCompleted {
			completed = append(completed, task.ID)
		}
	}
	byTask, err := r.listVariablesInScope(ctx, false, open, names)
	if err != nil || len(completed) == 0 {
		return byTask, err
	}
	snapshots, err := r.listOwnedVariables(ctx, projection.KindTaskVariable, names, completed...)
	maps.Copy(byTask, snapshots)
	return byTask, err
}

// listOwnedVariables returns the drafts or the snapshots of tasks, by task id. Drafts are read from the live index only.
func (r *Reader) listOwnedVariables(ctx context.Context, kind projection.Kind, names []string, taskIDs ...string) (map[string]Variables, error) {
	search := r.newVariableSearch(kind != projection.KindDraftVariable, names, kind, "taskId", taskIDs)
	variables, err := r.searchAll[projection.Variable](ctx, search)
	if err != nil {
		return nil, fmt.Errorf("read %s documents: %w", kind, err)
	}
	byTask := map[string]Variables{}
	for _, variable := range variables {
		if byTask[variable.TaskID] == nil {
			byTask[variable.TaskID] = Variables{}
		}
		byTask[variable.TaskID][variable.Name] = variable
	}
	return byTask, nil
}

// ListLastKnownVariables returns the previews of the variables in task's scopes that have not changed since it ended.
func (r *Reader) ListLastKnownVariables(ctx context.Context, task *projection.Task) (Variables, error) {
	byTask, err := r.listVariablesInScope(ctx, true, []*projection.Task{task}, nil)
	maps.DeleteFunc(byTask[task.ID], func(_ string, variable *projection.Variable) bool { return !access.TaskReveals(task, variable) })
	return byTask[task.ID], err
}

// ListDrafts returns all drafts of a live task, with full values.
func (r *Reader) ListDrafts(ctx context.Context, task *projection.Task) (Variables, error) {
	return r.SelectDrafts(ctx, task.ID, selectFullValues())
}

// SelectDrafts returns drafts of a live task.
func (r *Reader) SelectDrafts(ctx context.Context, taskID string, selection VariableSelection) (Variables, error) {
	byTask, err := r.listOwnedVariables(ctx, projection.KindDraftVariable, selection.Names, taskID)
	if err != nil {
		return nil, err
	}
	return byTask[taskID], r.loadFullValues(ctx, []Variables{byTask[taskID]}, selection.needsFullValue)
}
