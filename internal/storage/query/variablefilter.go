package query

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"math"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// A variable filter is a join. The search is first restricted to the process instances that have the value in any
// scope, and only their tasks are loaded and verified. For a rare value, those instances are listed. For a common
// value, task keys are scanned in sort order instead, because a short scan fills the page.

// defaultRareValueLimit keeps the list well within one aggregation, and a scan of 100,000 tasks short.
const defaultRareValueLimit = 4000

// Once largeInstanceTaskCount tasks of one instance have failed verification, its matching scopes are looked up instead.
// maxScopeClauses keeps a search within the cluster's limit of 1,024 clauses.
const largeInstanceTaskCount, maxScopeClauses = 64, 8

// applyVariableFilter sets s.commonValueQueries or adds a clause to s.clauses. It reports false if no task can match.
func (s *taskSearch) applyVariableFilter(ctx context.Context) (canMatch bool, err error) {
	if len(s.filter.Variables) == 0 {
		return true, nil
	}
	queries, searches := make([]elastic.Query, len(s.filter.Variables)), make([]elastic.Search, len(s.filter.Variables))
	for i, condition := range s.filter.Variables {
		queries[i] = s.buildVariableQuery(condition)
		searches[i] = s.reader.newSearch(s.filter.includesArchive(), 0, queries[i])
		searches[i].TrackTotalHits = true
	}
	counts, err := s.reader.countMatches(ctx, searches)
	if err != nil || slices.Min(counts) == 0 {
		return false, err
	}
	rarest := slices.Index(counts, slices.Min(counts))
	queries[0], queries[rarest] = queries[rarest], queries[0]
	if counts[rarest] > int64(s.reader.rareValueLimit) {
		s.commonValueQueries = queries
		return true, nil
	}
	instances, err := s.findMatchingInstances(ctx, queries, nil)
	s.clauses = append(s.clauses, elastic.Terms("processInstanceId", instances...))
	return len(instances) > 0, err
}

func (s *taskSearch) buildVariableQuery(condition VariableCondition) elastic.Query {
	var kind elastic.Query
	switch s.filter.State {
	case projection.StateCreated:
		kind = matchKind(projection.KindVariable)
	case projection.StateCompleted:
		kind = matchKind(projection.KindTaskVariable)
	default:
		kind = elastic.Or(matchKind(projection.KindVariable), matchKind(projection.KindTaskVariable))
	}
	value := elastic.Term("value", s.reader.projector.NewVariableValue(condition.Value).Value)
	if defaultPreview := (projection.Projector{}).NewVariableValue(condition.Value); defaultPreview != s.reader.projector.NewVariableValue(condition.Value) {
		value = elastic.Or(value, elastic.Term("value", defaultPreview.Value))
	}
	return elastic.And(kind, elastic.Term("name", condition.Name), value)
}

// findMatchingInstances returns the instances that have a matching variable for each query.
// If instanceIDs is not nil, it returns a subset of them.
func (s *taskSearch) findMatchingInstances(ctx context.Context, queries []elastic.Query, instanceIDs []string) ([]string, error) {
	for _, query := range queries {
		search := s.reader.newSearch(s.filter.includesArchive(), 0, query)
		if instanceIDs != nil {
			search = s.reader.newSearch(s.filter.includesArchive(), 0, query, elastic.Terms("processInstanceId", instanceIDs...))
		}
		var err error
		instanceIDs, err = s.reader.findDistinct(ctx, search, "processInstanceId")
		if len(instanceIDs) == 0 {
			return nil, err
		}
	}
	return instanceIDs, nil
}

// narrowLargeInstances adds a scope clause for the instances that have reached largeInstanceTaskCount, so that the cost
// of a search does not depend on the number of tasks in other scopes of those instances.
func (s *taskSearch) narrowLargeInstances(ctx context.Context) error {
	var instanceIDs []string
	for id, count := range s.rejectedCounts {
		if count >= largeInstanceTaskCount {
			instanceIDs, s.rejectedCounts[id] = append(instanceIDs, id), math.MinInt // Each instance is narrowed once.
		}
	}
	if len(instanceIDs) == 0 || len(s.scopeClauses) == maxScopeClauses {
		return nil
	}
	inInstances, includeArchive := elastic.Terms("processInstanceId", instanceIDs...), s.filter.includesArchive()
	var conditions []elastic.Query
	for _, condition := range s.filter.Variables {
		matches := s.reader.newSearch(includeArchive, 0, s.buildVariableQuery(condition), inInstances)
		scopes, scopeErr := s.reader.findDistinct(ctx, matches, "scopeFlowNodeId")
		snapshotOwners, ownerErr := s.reader.findDistinct(ctx, matches, "taskId")
		if err := cmp.Or(scopeErr, ownerErr); err != nil {
			return err
		}
		if max(len(scopes), len(snapshotOwners)) == elastic.DefaultResultWindow {
			continue // The lists may be incomplete, and a value that is so common fills a page quickly.
		}
		inScopes, err := s.reader.matchTasksInScopes(ctx, includeArchive, instanceIDs, scopes)
		if err != nil {
			return err
		}
		conditions = append(conditions, elastic.Or(elastic.And(elastic.Term("state", projection.StateCreated), inScopes), elastic.Terms("id", snapshotOwners...)))
	}
	s.scopeClauses = append(s.scopeClauses, elastic.Or(elastic.Not(inInstances), elastic.And(conditions...)))
	return nil
}

// scanRows is findRows for a common value. It sizes each window of tasks by the match rate so far.
func (s *taskSearch) scanRows(ctx context.Context, order sortOrder, after Cursor, count int) ([]Row, error) {
	var rows []Row
	windowSize, scannedCount := max(5*count/2, 32), 0
	windowCtx, releaseWindow := memory.WithScope(ctx)
	defer releaseWindow()
	for len(rows) < count {
		releaseWindow()
		search := s.reader.newSearch(s.filter.includesArchive(), windowSize, slices.Concat(s.clauses, s.scopeClauses)...)
		search.StoredFields = "_none_"
		// A last sort field does not affect the order, and is the cheapest way to read the instance id. "~" sorts after all ids.
		search.Sort = append(order.toClauses(), elastic.Ascending("processInstanceId"))
		if after != nil {
			search.SearchAfter = append(after.toSearchAfter(), jsontext.Value(`"~"`))
		}
		window, err := s.reader.searchSorted(windowCtx, search, order, after)
		if err != nil || len(window) == 0 {
			return rows, err
		}
		keys, err := s.findCandidateKeys(windowCtx, window)
		if err != nil {
			return nil, err
		}
		// The candidates are in order, so a page needs only the first few.
		for chunkSize := 2 * count; len(keys) > 0; chunkSize *= 4 {
			chunk := keys[:min(chunkSize, len(keys))]
			keys = keys[len(chunk):]
			clauses := append(slices.Clip(s.clauses), elastic.Terms("id", chunk...))
			rows, err = s.collectRows(ctx, rows, clauses, order, after, count)
			if err == nil && len(rows) < count {
				err = s.narrowLargeInstances(windowCtx)
			}
			if err != nil || len(rows) == count {
				return rows, err
			}
		}
		if len(window) < windowSize {
			break
		}
		after, scannedCount = order.parseCursor(window[len(window)-1]), scannedCount+windowSize
		windowSize = min(max(scannedCount*(count-len(rows))*3/(2*len(rows)+1), 64), elastic.DefaultResultWindow)
	}
	return rows, nil
}

// findCandidateKeys returns the keys of the tasks in window whose instance has a matching variable for each condition.
func (s *taskSearch) findCandidateKeys(ctx context.Context, window []elastic.Hit) (keys []string, err error) {
	instances, err := s.findMatchingInstances(ctx, s.commonValueQueries, collectDistinct(window, parseInstanceID))
	slices.Sort(instances)
	for _, hit := range window {
		if _, found := slices.BinarySearch(instances, parseInstanceID(hit)); found {
			keys = append(keys, string(hit.Sort[len(hit.Sort)-2]))
		}
	}
	return keys, err
}

// parseInstanceID returns the last sort value of hit, which is that of the field processInstanceId.
func parseInstanceID(hit elastic.Hit) (id string) {
	_ = jsoncodec.Unmarshal(hit.Sort[len(hit.Sort)-1], &id) // A task without an instance matches nothing.
	return id
}
