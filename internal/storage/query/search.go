package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// PageRequest selects one page of tasks.
type PageRequest struct {
	Filter
	Sort []Sort
	Size int
	// The page starts after Cursor or, if Before is set, ends before it. OrEqual includes the task at Cursor.
	Cursor          Cursor
	Before, OrEqual bool
	// Included selects the variables to return. If Included.Names is empty, none are.
	Included VariableSelection
}

// Row is one task of a page.
type Row struct {
	NamedTask
	Cursor Cursor
	// IsFirst is true for the first of all matching tasks.
	IsFirst   bool
	Variables Variables
}

// SearchTasks returns one page. It has fewer than request.Size rows only if no more tasks match.
func (r *Reader) SearchTasks(ctx context.Context, caller access.Principal, request PageRequest) ([]Row, error) {
	s := taskSearch{reader: r, caller: caller, filter: request.Filter, clauses: request.toClauses(caller)}
	s.variableNames, s.rejectedCounts = slices.Clone(request.Included.Names), map[string]int{}
	for _, condition := range request.Variables {
		s.variableNames = append(s.variableNames, condition.Name)
	}
	rows, err := s.readPage(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("search tasks: %w", err)
	}
	tasks, variables := make([]*NamedTask, len(rows)), make([]Variables, len(rows))
	for i := range rows {
		tasks[i], variables[i] = &rows[i].NamedTask, rows[i].Variables
	}
	if err := r.loadFullValues(ctx, variables, request.Included.needsFullValue); err != nil {
		return nil, err
	}
	return rows, r.ResolveNames(ctx, tasks...)
}

// taskSearch is the state of one SearchTasks call.
type taskSearch struct {
	reader  *Reader
	caller  access.Principal
	filter  Filter
	clauses []elastic.Query
	// variableNames are the variables to load for each task: the included ones and those of the conditions.
	variableNames []string
	// commonValueQueries is set if the variable filter matches too many instances to list. The most selective is first.
	commonValueQueries []elastic.Query
	// rejectedCounts has the number of tasks of each instance that failed a variable condition.
	rejectedCounts map[string]int
	// scopeClauses exclude the tasks of large instances that have no matching variable in scope.
	scopeClauses []elastic.Query
}

func (s *taskSearch) readPage(ctx context.Context, request PageRequest) ([]Row, error) {
	canMatch, err := s.applyVariableFilter(ctx)
	if err != nil || !canMatch {
		return nil, err
	}
	order, after := sortOrder{request.Sort, request.Before}, request.Cursor
	if request.OrEqual {
		after = order.makeInclusive(after)
	}
	if request.Before {
		rows, err := s.findRows(ctx, order, after, request.Size+1)
		if len(rows) > request.Size {
			rows = rows[:request.Size]
		} else if len(rows) > 0 {
			rows[len(rows)-1].IsFirst = true
		}
		slices.Reverse(rows)
		return rows, err
	}
	rows, err := s.findRows(ctx, order, after, request.Size)
	if len(rows) == 0 {
		return nil, err
	}
	var preceding []Row
	if after != nil {
		if len(s.filter.Variables) == 0 {
			s.variableNames = nil
		}
		preceding, err = s.findRows(ctx, order.reverse(), rows[0].Cursor, 1)
	}
	rows[0].IsFirst = len(preceding) == 0
	return rows, err
}

// findRows returns the first count matches after the cursor.
func (s *taskSearch) findRows(ctx context.Context, order sortOrder, after Cursor, count int) ([]Row, error) {
	if s.commonValueQueries != nil {
		return s.scanRows(ctx, order, after, count)
	}
	return s.collectRows(ctx, nil, s.clauses, order, after, count)
}

// collectRows appends to rows, until it has count elements, the tasks that match clauses and the variable conditions.
func (s *taskSearch) collectRows(ctx context.Context, rows []Row, clauses []elastic.Query, order sortOrder, after Cursor, count int) ([]Row, error) {
	size := count - len(rows)
	if len(s.filter.Variables) > 0 {
		size += size/8 + 1 // Some candidates may fail verification, and extra hits cost less than a second search.
	}
	for len(rows) < count {
		search := s.reader.newSearch(s.filter.includesArchive(), size, slices.Concat(clauses, s.scopeClauses)...)
		search.Sort, search.SearchAfter = order.toClauses(), after.toSearchAfter()
		var err error
		rows, after, err = s.appendMatches(ctx, rows, search, order, after, count)
		if err != nil || after == nil {
			return rows, err
		}
		size = min(2*size, batchSize)
	}
	return rows, nil
}

// appendMatches runs search, and appends its verified hits to rows until it has count elements. It returns the cursor
// of the last hit if more may follow. Only the memory of the appended rows remains reserved.
func (s *taskSearch) appendMatches(ctx context.Context, rows []Row, search elastic.Search, order sortOrder, after Cursor, count int) (_ []Row, next Cursor, err error) {
	pageCtx, release := memory.WithScope(ctx)
	defer release()
	hits, err := s.reader.searchSorted(pageCtx, search, order, after)
	if err != nil {
		return nil, nil, err
	}
	matches, err := s.verifyHits(pageCtx, order, hits)
	if err != nil {
		return nil, nil, err
	}
	seen := make(map[string]bool, len(rows))
	for _, row := range rows {
		seen[row.ID] = true
	}
	matches = slices.DeleteFunc(matches, func(row Row) bool { return seen[row.ID] })
	matches = matches[:min(len(matches), count-len(rows))]
	memory.Transfer(pageCtx, ctx, estimateRowBytes(matches, hits))
	rows = append(rows, matches...)
	if len(hits) < search.Size {
		return rows, nil, nil
	}
	if len(rows) < count {
		err = s.narrowLargeInstances(pageCtx)
	}
	return rows, order.parseCursor(hits[len(hits)-1]), err
}

// estimateRowBytes returns the memory of rows, whose tasks were decoded from hits.
func estimateRowBytes(rows []Row, hits []elastic.Hit) (byteCount int) {
	const variableOverheadBytes = 320
	sourceBytes, isCounted := make(map[string]int, len(hits)), map[*projection.Variable]bool{}
	for _, hit := range hits {
		sourceBytes[hit.ID] = len(hit.Source)
	}
	for _, row := range rows {
		byteCount += sourceBytes[row.StoredID()] + len(row.Variables)*mapEntryBytes
		for _, variable := range row.Variables {
			if !isCounted[variable] {
				isCounted[variable] = true
				byteCount += variableOverheadBytes + len(variable.ID) + len(variable.Name) + len(variable.Value) + len(variable.FullValue)
			}
		}
	}
	return byteCount
}

// verifyHits loads the variables of hits, and returns the tasks that the caller may access and that meet all conditions.
func (s *taskSearch) verifyHits(ctx context.Context, order sortOrder, hits []elastic.Hit) ([]Row, error) {
	tasks, err := decodeHits[projection.Task](hits)
	if err != nil {
		return nil, err
	}
	// A task that is being archived may have matched by the older of its two copies.
	tasks = slices.DeleteFunc(tasks, func(task *projection.Task) bool {
		return !s.caller.CanAccessTask(task) || s.filter.State != "" && task.State != s.filter.State
	})
	var variables map[string]Variables
	if len(s.variableNames) > 0 {
		if variables, err = s.reader.listVariablesByTask(ctx, tasks, s.variableNames); err != nil {
			return nil, err
		}
		if err := s.reader.loadFullValues(ctx, slices.Collect(maps.Values(variables)), s.filter.needsFullValue); err != nil {
			return nil, err
		}
	}
	cursors := make(map[string]Cursor, len(hits))
	for _, hit := range slices.Backward(hits) {
		cursors[hit.ID] = order.parseCursor(hit)
	}
	rows := make([]Row, 0, len(tasks))
	for _, task := range tasks {
		if !slices.ContainsFunc(s.filter.Variables, variables[task.ID].violates) {
			rows = append(rows, Row{NamedTask: NamedTask{Task: task}, Cursor: cursors[task.StoredID()], Variables: variables[task.ID]})
		} else {
			s.rejectedCounts[task.ProcessInstanceID]++
		}
	}
	return rows, nil
}

// needsFullValue reports whether the preview of variable is the start of a condition's value, and so cannot decide it.
func (f Filter) needsFullValue(variable *projection.Variable) bool {
	return slices.ContainsFunc(f.Variables, func(condition VariableCondition) bool {
		return condition.Name == variable.Name && strings.HasPrefix(condition.Value, variable.Value)
	})
}

func (v Variables) violates(condition VariableCondition) bool {
	variable := v[condition.Name]
	return variable == nil || variable.FullText() != condition.Value || variable.IsPreview && variable.FullValue == ""
}

// CountTasks returns the number of matches of each filter, ignoring Filter.Variables.
func (r *Reader) CountTasks(ctx context.Context, caller access.Principal, filters ...Filter) ([]int64, error) {
	searches := make([]elastic.Search, len(filters))
	for i, filter := range filters {
		searches[i] = r.newSearch(filter.includesArchive(), 0, filter.toClauses(caller)...)
	}
	return r.client.CountDistinct(ctx, searches)
}
