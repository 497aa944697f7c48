package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// A join lists the keys of all matches, which is slow if there are many. In that case the first items of the sort order
// are likely to fill the page, so the searches in this file first join only this number of them.
const defaultJoinWindowSize = 5000

var newestFirst = []Sort{{Field: "startDate", Descending: true}}

// SearchNewestInstances is Search for ProcessInstances, except that TotalCount may be a lower bound. That applies only to
// a search with a join, for a page by offset that is sorted by descending startDate.
func (r *Reader) SearchNewestInstances(ctx context.Context, caller access.Principal, request Request) (*Result[ProcessInstance], error) {
	if err := instanceSchema.authorize(caller); err != nil {
		return nil, err
	}
	limit, err := request.Page.validate()
	if err != nil {
		return nil, err
	}
	criteria := request.Criteria
	direct := Criteria{Conditions: slices.DeleteFunc(slices.Clone(criteria.Conditions), func(condition Condition) bool {
		return instanceSchema.fields[condition.Field].group != nil
	})}
	hasJoin := len(criteria.Variables) > 0 || len(direct.Conditions) < len(criteria.Conditions)
	if !hasJoin || !slices.Equal(request.Sort, newestFirst) || request.Page.After+request.Page.Before != "" || request.Page.From+limit >= r.joinWindowSize {
		return r.searchWithin(ctx, caller, ProcessInstances, request)
	}
	isRare, err := r.newPlanner(caller, instanceSchema, criteria).hasRareValue(ctx, criteria.Variables)
	if err != nil {
		return nil, err
	}
	if isRare {
		return r.searchWithin(ctx, caller, ProcessInstances, request)
	}
	window, err := r.listNewestInstances(ctx, caller, direct)
	if err != nil {
		return nil, err
	}
	windowRequest := request
	windowRequest.relatedFilter = new(newKeySet(window).toQuery("processInstanceId"))
	result, err := r.searchWithin(ctx, caller, ProcessInstances, windowRequest, newKeySet(window).toQuery("id"))
	switch {
	case err != nil || len(window) < r.joinWindowSize:
		return result, err
	case result.TotalCount > int64(request.Page.From+limit):
		result.HasMore = true
		return result, nil
	}
	return r.searchWithin(ctx, caller, ProcessInstances, request)
}

// hasRareValue reports whether one of filters is an equality that so few variables meet that a window would only add
// work. It counts no other condition, because counting a broad range costs as much as joining the window.
func (p *planner) hasRareValue(ctx context.Context, filters []VariableFilter) (bool, error) {
	var searches []elastic.Search
	for _, filter := range filters {
		if !slices.ContainsFunc(filter.Conditions, func(condition Condition) bool { return condition.Operator != OperatorEqual }) {
			variable, _, err := buildVariableFilter(p.caller, filter)
			if err != nil {
				return false, err
			}
			search := p.newSearch(p.includesArchive, 0, matchKind(projection.KindVariable), variable.query)
			search.TrackTotalHits = p.joinWindowSize
			searches = append(searches, search)
		}
	}
	if len(searches) == 0 {
		return false, nil
	}
	counts, err := p.countMatches(ctx, searches)
	return err == nil && slices.Min(counts) < int64(p.joinWindowSize), err
}

// listNewestInstances returns the keys of the first r.joinWindowSize matches in the order newestFirst. An instance that
// is being archived may be listed twice.
func (r *Reader) listNewestInstances(ctx context.Context, caller access.Principal, criteria Criteria) ([]string, error) {
	p := r.newPlanner(caller, instanceSchema, criteria)
	query, err := p.buildQuery(ctx, instanceSchema, criteria)
	if err != nil {
		return nil, err
	}
	order, err := p.buildOrder(ctx, instanceSchema, newestFirst, Page{})
	if err != nil {
		return nil, err
	}
	search := r.newSearch(p.includesArchive, r.joinWindowSize, query)
	search.Sort, search.StoredFields = order.clauses, "_none_"
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("list the newest process instances: %w", err)
	}
	return mapSlice(result.Hits.Hits, func(hit elastic.Hit) string { return string(hit.Sort[len(hit.Sort)-1]) }), nil
}

// findTasksInWindow is searchTasksByVariables among the first tasks of request. It reports false if later tasks might
// belong on the page.
func (p *planner) findTasksInWindow(ctx context.Context, request PageRequest, filters []VariableFilter) (_ []Row, isComplete bool, err error) {
	if len(filters) == 0 || request.Cursor != nil || request.Before {
		return nil, false, nil
	}
	if isRare, err := p.hasRareValue(ctx, filters); isRare || err != nil {
		return nil, false, err
	}
	search := p.newSearch(p.includesArchive, p.joinWindowSize, request.toClauses(p.caller)...)
	search.Sort, search.StoredFields = append(sortOrder{sorts: request.Sort}.toClauses(), elastic.Ascending("processInstanceId")), "_none_"
	result, err := p.client.Search(ctx, search)
	if err != nil {
		return nil, false, fmt.Errorf("list the first tasks: %w", err)
	}
	window := result.Hits.Hits
	keys := collectDistinct(window, func(hit elastic.Hit) string { return string(hit.Sort[len(hit.Sort)-2]) })
	p.relatedFilter = new(collectDistinct(window, parseInstanceID).toQuery("processInstanceId"))
	defer func() { p.relatedFilter = nil }()
	request.extraClauses = append(slices.Clip(request.extraClauses), keys.toQuery("id"))
	rows, err := p.searchTasksByVariables(ctx, request, filters)
	return rows, len(rows) == request.Size || len(window) < p.joinWindowSize, err
}
