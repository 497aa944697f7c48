package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// ElementStatistics counts the instances of one element, or the process instances that have one. An active element
// instance counts either as Active or as Incidents.
type ElementStatistics struct {
	ElementID                              string
	Active, Incidents, Completed, Canceled int64
}

// isMultiInstanceBody matches the bodies of multi-instance elements. A body has the element id of its children, so
// statistics count an active one only while it has an incident of its own.
var isMultiInstanceBody = elastic.Term("type", "MULTI_INSTANCE_BODY")

// CountInstanceElements returns the statistics of the elements of the process instance key, sorted by element id.
func (r *Reader) CountInstanceElements(ctx context.Context, caller access.Principal, key string) ([]ElementStatistics, error) {
	instance, err := r.Get(ctx, caller, ProcessInstances, key)
	if err != nil {
		return nil, err
	}
	p, inInstance := r.newPlanner(caller, instanceSchema, Criteria{}), elastic.Term("processInstanceId", instance.ID)
	hasIncident := elastic.Or()
	if instance.HasIncident {
		// The cost must not depend on the incidents of other call trees.
		instanceIDs, err := p.findIncidentsBelow(ctx, []string{instance.ID})
		if err != nil {
			return nil, err
		}
		if hasIncident, err = p.matchIncidentElements(ctx, instanceIDs, inInstance); err != nil {
			return nil, err
		}
	}
	return p.countElements(ctx, hasIncident, inInstance)
}

// countElements counts the element instances that match clauses. hasIncident must match those with an incident.
func (p *planner) countElements(ctx context.Context, hasIncident elastic.Query, clauses ...elastic.Query) ([]ElementStatistics, error) {
	byElement, byState := groupByFewValues("flowNodeId", nil), groupByFewValues("state", nil)
	clauses = append(elementSchema.matchAccessible(p.caller), clauses...)
	withIncident, incidentErr := p.countGroups(ctx, p.newSearch(false, 0, append(slices.Clip(clauses), hasIncident)...), byElement)
	byElement.Nested = map[string]groupAggregation{"groups": byState}
	isUncountedBody := elastic.And(isMultiInstanceBody, elastic.Not(hasIncident))
	buckets, err := p.countGroups(ctx, p.newSearch(p.includesArchive, 0, append(clauses, elastic.Not(isUncountedBody))...), byElement)
	incidentCounts := mapCounts(withIncident)
	return mapSlice(buckets, func(bucket groupBucket) ElementStatistics {
		counts := mapCounts(bucket.Groups.Buckets)
		incidentCount := min(incidentCounts[bucket.Key], counts["ACTIVE"])
		return ElementStatistics{bucket.Key, counts["ACTIVE"] - incidentCount, incidentCount, counts["COMPLETED"], counts["TERMINATED"]}
	}), cmp.Or(incidentErr, err)
}

// DefinitionStatistics counts the active instances of one process definition, or of all versions of a process.
type DefinitionStatistics struct {
	// The fields of the definition are those of the highest version with an active instance.
	ProcessDefinitionID, BpmnProcessID, TenantID, Name string
	Version                                            int32
	// HasMultipleVersions is true if several versions have active instances. Only CountInstancesByProcess sets it.
	HasMultipleVersions bool
	// In CountIncidentsByDefinition, WithIncidentCount counts the instances with the error, and the other is 0.
	WithIncidentCount, WithoutIncidentCount int64
}

type comparators[T any] map[string]func(a, b T) int

func compareBy[T any, V cmp.Ordered](getValue func(T) V) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(getValue(a), getValue(b)) }
}

var definitionComparators = comparators[DefinitionStatistics]{
	"processDefinitionId":                 compareBy(func(s DefinitionStatistics) string { return s.BpmnProcessID }),
	"processDefinitionKey":                compareBy(func(s DefinitionStatistics) string { return fmt.Sprintf("%019s", s.ProcessDefinitionID) }),
	"processDefinitionName":               compareBy(func(s DefinitionStatistics) string { return s.Name }),
	"processDefinitionVersion":            compareBy(func(s DefinitionStatistics) int32 { return s.Version }),
	"tenantId":                            compareBy(func(s DefinitionStatistics) string { return s.TenantID }),
	"activeInstancesWithIncidentCount":    compareBy(func(s DefinitionStatistics) int64 { return s.WithIncidentCount }),
	"activeInstancesWithErrorCount":       compareBy(func(s DefinitionStatistics) int64 { return s.WithIncidentCount }),
	"activeInstancesWithoutIncidentCount": compareBy(func(s DefinitionStatistics) int64 { return s.WithoutIncidentCount }),
}

// selectPage sorts items by request.Sort and then by the fields tieBreakers, and returns the requested page.
func (c comparators[T]) selectPage(items []T, partiallySearched []string, request Request, tieBreakers ...string) (*Result[T], error) {
	limit, err := request.Page.validate()
	if err != nil || request.Page.After+request.Page.Before != "" {
		return nil, cmp.Or(err, newRequestError(ReasonInvalidPage, "statistics support only page.from and page.limit"))
	}
	sorts := slices.Concat(request.Sort, mapSlice(tieBreakers, func(name string) Sort { return Sort{Field: name} }))
	for _, sort := range sorts {
		if c[sort.Field] == nil {
			return nil, newRequestError(ReasonUnsupportedField, "%.100q is not a supported sort field; the fields are %s", sort.Field, strings.Join(slices.Sorted(maps.Keys(c)), ", "))
		}
	}
	slices.SortFunc(items, func(a, b T) int {
		for _, sort := range sorts {
			if order := c[sort.Field](a, b); order != 0 && sort.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	})
	page := items[min(request.Page.From, len(items)):]
	return &Result[T]{Items: page[:min(limit, len(page))], TotalCount: int64(len(items)), PartiallySearched: partiallySearched}, nil
}

// CountInstancesByVersion returns the statistics of each definition with an active instance that meets
// request.Criteria, which has the fields of ProcessInstances.
func (r *Reader) CountInstancesByVersion(ctx context.Context, caller access.Principal, request Request) (*Result[DefinitionStatistics], error) {
	versions, partial, err := r.countActiveInstances(ctx, caller, request.Criteria)
	if err != nil {
		return nil, err
	}
	return definitionComparators.selectPage(versions, partial, request, "processDefinitionKey")
}

// CountInstancesByProcess is CountInstancesByVersion with one item for each process of each tenant.
func (r *Reader) CountInstancesByProcess(ctx context.Context, caller access.Principal, request Request) (*Result[DefinitionStatistics], error) {
	versions, partial, err := r.countActiveInstances(ctx, caller, request.Criteria)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(versions, definitionComparators["processDefinitionVersion"])
	byProcess := map[[2]string]DefinitionStatistics{}
	for _, version := range versions {
		key := [2]string{version.TenantID, version.BpmnProcessID}
		earlier, hasEarlier := byProcess[key]
		version.HasMultipleVersions = hasEarlier
		version.WithIncidentCount += earlier.WithIncidentCount
		version.WithoutIncidentCount += earlier.WithoutIncidentCount
		byProcess[key] = version
	}
	return definitionComparators.selectPage(slices.Collect(maps.Values(byProcess)), partial, request, "processDefinitionId", "tenantId")
}

// CountIncidentsByDefinition counts, for each definition, the instances with an active incident that has errorHashCode.
func (r *Reader) CountIncidentsByDefinition(ctx context.Context, caller access.Principal, errorHashCode int32, request Request) (*Result[DefinitionStatistics], error) {
	request.Criteria.Conditions = append(slices.Clip(request.Criteria.Conditions), Condition{"incidentErrorHashCode", OperatorEqual, []string{fmt.Sprint(errorHashCode)}})
	return r.CountInstancesByVersion(ctx, caller, request)
}

func (r *Reader) countActiveInstances(ctx context.Context, caller access.Principal, criteria Criteria) (_ []DefinitionStatistics, partiallySearched []string, err error) {
	if err := instanceSchema.authorize(caller); err != nil {
		return nil, nil, err
	}
	p := r.newPlanner(caller, instanceSchema, criteria)
	p.includesArchive = false
	instances, err := p.buildQuery(ctx, instanceSchema, criteria, isActive)
	if err != nil {
		return nil, nil, err
	}
	hasIncident, err := matchInstancesWithIncident(ctx, p, predicate{})
	if err != nil {
		return nil, nil, err
	}
	buckets, err := p.countGroups(ctx, p.newSearch(false, 0, instances), groupByFewValues("processDefinitionId", map[string]groupAggregation{"incidents": {Filter: &hasIncident}}))
	if err != nil {
		return nil, nil, err
	}
	processes, err := p.loadProcesses(ctx, mapSlice(buckets, getBucketKey))
	if err != nil {
		return nil, nil, err
	}
	versions := make([]DefinitionStatistics, len(buckets))
	for i, bucket := range buckets {
		process := processes[bucket.Key]
		if process.ID == "" {
			if process, err = p.inferProcess(ctx, bucket.Key); err != nil {
				return nil, nil, err
			}
		}
		versions[i] = DefinitionStatistics{
			ProcessDefinitionID: bucket.Key, BpmnProcessID: process.BpmnProcessID, TenantID: process.TenantID, Name: process.Name, Version: process.Version,
			WithIncidentCount: bucket.Incidents.Count, WithoutIncidentCount: bucket.Count - bucket.Incidents.Count,
		}
	}
	partiallySearched, err = p.listPartiallySearched(ctx)
	return versions, partiallySearched, err
}

// inferProcess returns the identity of the definition id, which is not imported, from one of its instances.
func (p *planner) inferProcess(ctx context.Context, id string) (*projection.Process, error) {
	instance, err := p.findFirst[projection.ProcessInstance](ctx, p.newSearch(false, 1, isInstance, elastic.Term("processDefinitionId", id)))
	process := &projection.Process{}
	if instance != nil {
		process.TenantID, process.BpmnProcessID, process.Version = instance.TenantID, instance.BpmnProcessID, instance.ProcessDefinitionVersion
	}
	return process, err
}
