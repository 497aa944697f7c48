package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// CountDefinitionElements returns, for each element of the process definition key and sorted by element id, the number of
// process instances that have it in each state. criteria has the fields of ProcessInstances. As in Camunda, its
// conditions on an element also select the elements that are counted.
func (r *Reader) CountDefinitionElements(ctx context.Context, caller access.Principal, key string, criteria Criteria) (*Result[ElementStatistics], error) {
	if err := instanceSchema.authorize(caller); err != nil {
		return nil, err
	}
	p, inDefinition := r.newPlanner(caller, instanceSchema, criteria), elastic.Term("processDefinitionId", key)
	processes, err := p.loadProcesses(ctx, []string{key})
	if err != nil {
		return nil, err
	}
	if process := processes[key]; process.ID == "" || !caller.CanAccessTenant(process.TenantID) {
		if _, err := r.Get(ctx, caller, ProcessDefinitions, key); err != nil {
			return nil, err
		}
	}
	selection, err := p.buildElementSelection(ctx, criteria, inDefinition)
	if err != nil {
		return nil, err
	}
	hasIncident, err := matchElementsWithIncident(ctx, p, predicate{})
	if err != nil {
		return nil, err
	}
	activeElements, err := p.matchSelectedElements(ctx, selection, hasIncident, elastic.And(append(elementSchema.matchAccessible(caller), inDefinition, isActive)...))
	if err != nil {
		return nil, err
	}
	var active, incidents, completed, canceled map[string]int64
	if active, err = p.countInstancesByElement(ctx, activeElements, elastic.Not(hasIncident, isMultiInstanceBody)); err != nil {
		return nil, err
	}
	if incidents, err = p.countInstancesByElement(ctx, activeElements, hasIncident); err != nil {
		return nil, err
	}
	if completed, err = p.countEndedElements(ctx, selection, projection.StateCompleted, "completedElements"); err != nil {
		return nil, err
	}
	if canceled, err = p.countEndedElements(ctx, selection, projection.StateTerminated, "terminatedElements"); err != nil {
		return nil, err
	}
	var ids []string
	for _, counts := range []map[string]int64{active, incidents, completed, canceled} {
		ids = slices.AppendSeq(ids, maps.Keys(counts))
	}
	items := mapSlice(newKeySet(ids), func(id string) ElementStatistics {
		return ElementStatistics{id, active[id], incidents[id], completed[id], canceled[id]}
	})
	partial, err := p.listPartiallySearched(ctx)
	return &Result[ElementStatistics]{Items: items, TotalCount: int64(len(items)), PartiallySearched: partial}, err
}

// countEndedElements counts, by element id, the process instances in which a selected element has ended in state.
// instanceField is the instance's set of such elements, so no element instance is read.
func (p *planner) countEndedElements(ctx context.Context, selection elementSelection, state projection.State, instanceField string) (map[string]int64, error) {
	counts, err := p.countByElementID(ctx, p.newSearch(p.includesArchive, 0, selection.instances), instanceField)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(counts, func(id string, _ int64) bool { return !selection.acceptsEnded(id, state) })
	if len(selection.alternatives) == 0 {
		return counts, nil
	}
	// Elements that meet the same alternatives are counted by one search.
	countsByAlternatives := map[string]map[string]int64{}
	for id := range counts {
		var indexes []int
		var instances []elastic.Query
		for i, alternative := range selection.alternatives {
			if alternative.acceptsEnded(id, state) {
				indexes, instances = append(indexes, i), append(instances, alternative.instances)
			}
		}
		key := fmt.Sprint(indexes)
		if countsByAlternatives[key] == nil {
			search := p.newSearch(p.includesArchive, 0, selection.instances, elastic.Or(instances...))
			if countsByAlternatives[key], err = p.countByElementID(ctx, search, instanceField); err != nil {
				return nil, err
			}
		}
		counts[id] = countsByAlternatives[key][id]
	}
	maps.DeleteFunc(counts, func(_ string, count int64) bool { return count == 0 })
	return counts, nil
}

// countByElementID counts the matches of search by field, which holds BPMN ids.
func (p *planner) countByElementID(ctx context.Context, search elastic.Search, field string) (map[string]int64, error) {
	buckets, err := p.countGroups(ctx, search, groupByFewValues(field, nil))
	return mapCounts(buckets), err
}

// countInstancesByElement counts, by element id, the distinct process instances of the live element instances that match
// clauses. It counts element instances and subtracts the repetitions, so that only process instances with a repetition are transferred.
func (p *planner) countInstancesByElement(ctx context.Context, clauses ...elastic.Query) (map[string]int64, error) {
	elements := elastic.And(clauses...)
	counts, err := p.countByElementID(ctx, p.newSearch(false, 0, elements), "flowNodeId")
	if err != nil {
		return nil, err
	}
	var total int
	for _, count := range counts {
		total += int(count)
	}
	if total == len(counts) {
		return counts, nil
	}
	pages, err := p.splitByInstance(ctx, elements, total)
	if err != nil {
		return nil, err
	}
	repeated := groupBy("processInstanceId", nil)
	repeated.Terms.MinCount = 2
	for _, page := range pages {
		buckets, err := p.countGroups(ctx, p.newSearch(false, 0, page), groupByFewValues("flowNodeId", map[string]groupAggregation{"groups": repeated}))
		if err != nil {
			return nil, err
		}
		for _, element := range buckets {
			for _, instance := range element.Groups.Buckets {
				// The import may have added element instances since they were counted.
				counts[element.Key] = max(counts[element.Key]-(instance.Count-1), 1)
			}
		}
	}
	return counts, nil
}

// splitByInstance splits elements, which has elementCount live matches, into ranges of process instances with about
// p.repetitionPageSize matches each. It may return none if no process instance has two matches.
func (p *planner) splitByInstance(ctx context.Context, elements elastic.Query, elementCount int) (pages []elastic.Query, err error) {
	if elementCount <= p.repetitionPageSize {
		return []elastic.Query{elements}, nil
	}
	ids, err := p.listKeys(ctx, false, "processInstanceId", elements)
	if err != nil || len(ids) >= elementCount {
		return nil, err
	}
	for chunk := range slices.Chunk(ids, max(len(ids)*p.repetitionPageSize/elementCount, 1)) {
		pages = append(pages, elastic.And(elements, elastic.Range("processInstanceId", elastic.Bounds{GTE: chunk[0], LTE: chunk[len(chunk)-1]})))
	}
	return pages, nil
}
