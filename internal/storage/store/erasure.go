package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// This file finds and deletes the data of process instances. Every search is strict, because an index that is closed
// during an erasure may be opened later.

// maxDatedIndexCount is the cluster's default limit on the buckets of a response. It exceeds a century of daily indices.
const maxDatedIndexCount = 65_535

// InstanceSummary describes a process instance that is about to be erased. Only ID is set if no document has it.
type InstanceSummary struct {
	ID                      string              `json:"id"`
	ParentProcessInstanceID string              `json:"parentProcessInstanceId"`
	BpmnProcessID           string              `json:"bpmnProcessId"`
	TenantID                string              `json:"tenantId"`
	State                   projection.State    `json:"state"`
	StartDate               *projection.Instant `json:"startDate"`
	TaskIDs                 []string            `json:"-"`
}

// refreshInstanceIndices makes every document searchable. It returns a MissingIndex, wrapped in a
// model.NonRetryableError, if an index that can hold data of an instance exists and cannot be read.
func (s *ErasureStore) refreshInstanceIndices(ctx context.Context) error {
	availability, err := s.store.Indices.checkArchiveAvailability(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(availability.unreadable)) {
		// The loss of the index may be acknowledged, which does not suffice here.
		return fmt.Errorf("%w: %w", model.NonRetryableError("an erasure requires that every dated index is readable or deleted"),
			MissingIndex{name, RoleArchive, availability.unreadable[name]})
	}
	return s.store.Refresh(ctx)
}

// listInstanceAliases has the archive after the live index, because documents move in that direction.
func (s *ErasureStore) listInstanceAliases() []string {
	return []string{s.store.Aliases.Live(), s.store.Aliases.Archive()}
}

// visitDocuments calls visit with each page of the matches of query in aliases. fields selects their source.
// Every alias other than the live one must select dated indices.
func (s *ErasureStore) visitDocuments(ctx context.Context, aliases []string, query elastic.Query, fields any, visit func([]elastic.Hit) error) error {
	pager := elastic.NewPager(initialScanPageSize, erasurePageSize, maxScanPageBytes)
	for _, alias := range aliases {
		indices, err := s.findIndicesWithMatches(ctx, alias, query)
		if err != nil {
			return err
		}
		for _, index := range indices {
			search := elastic.Search{Indices: []string{index}, Query: query, Source: fields, IncludeVersions: true, Sort: writeOrder}
			if err := s.visitPages(ctx, pager, search, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// findIndicesWithMatches returns the live alias itself, or the dated indices of another alias that have a match of query.
// Paging through them together would make every index collect a full page for each request.
func (s *ErasureStore) findIndicesWithMatches(ctx context.Context, alias string, query elastic.Query) (indices []string, err error) {
	if alias == s.store.Aliases.Live() {
		return []string{alias}, nil
	}
	result, err := s.store.client.Search(ctx, elastic.Search{
		Indices: []string{alias}, Query: query, RequestCache: new(false),
		Aggregations: map[string]elastic.Aggregation{"indices": {Terms: &elastic.TermsAggregation{Field: "_index", Size: maxDatedIndexCount}}},
	})
	if elastic.IsIndexMissing(err) {
		return nil, nil // No dated index exists.
	}
	if err != nil {
		return nil, fmt.Errorf("search %s: %w", alias, s.store.Indices.explainFailure(ctx, err, alias))
	}
	var aggregations map[string]bucketList[struct {
		Name string `json:"key"`
	}]
	err = result.DecodeAggregations(&aggregations)
	for _, bucket := range aggregations["indices"].Buckets {
		indices = append(indices, bucket.Name)
	}
	return indices, err
}

// visitPages calls visit with each page of search, which names the live alias or one dated index.
func (s *ErasureStore) visitPages(ctx context.Context, pager *elastic.Pager, search elastic.Search, visit func([]elastic.Hit) error) error {
	for index := search.Indices[0]; ; {
		result, isFull, err := pager.Search(ctx, s.store.client, func(size int) elastic.Search {
			search.Size = size
			return search
		})
		if elastic.IsIndexMissing(err) && index != s.store.Aliases.Live() {
			return nil // Retention has deleted the dated index.
		}
		if err != nil {
			return fmt.Errorf("search %s: %w", index, s.store.Indices.explainFailure(ctx, err, index))
		}
		hits := result.Hits.Hits
		if err := visit(hits); err != nil || !isFull {
			return err
		}
		search.SearchAfter = hits[len(hits)-1].Sort
	}
}

// visitDecoded calls visit with each live and archived match of query. It skips a document that cannot be decoded.
func (s *ErasureStore) visitDecoded[Document any](ctx context.Context, query elastic.Query, fields []string, visit func(Document)) error {
	return s.visitDocuments(ctx, s.listInstanceAliases(), query, fields, func(hits []elastic.Hit) error {
		for _, hit := range hits {
			var document Document
			if jsoncodec.Unmarshal(hit.Source, &document) == nil {
				visit(document)
			}
		}
		return nil
	})
}

// FindInstancesByVariable returns the instances that have a variable, snapshot, draft or rejected record with one of
// names for which isMatch returns true. Values are compared here, so none is sent to the cluster or to its logs.
// Unless tenantIDs is empty, it searches only those tenants.
func (s *ErasureStore) FindInstancesByVariable(ctx context.Context, tenantIDs, names []string, isMatch func(name, value string) bool) ([]string, error) {
	if err := s.refreshInstanceIndices(ctx); err != nil {
		return nil, err
	}
	instanceIDs := map[string]bool{}
	isSelectedTenant := func(id string) bool {
		return len(tenantIDs) == 0 || slices.Contains(tenantIDs, cmp.Or(id, projection.DefaultTenant))
	}
	query := elastic.And(elastic.Terms("kind", projection.VariableKinds...), elastic.Terms("name", names...))
	err := s.visitDecoded(ctx, query, []string{"processInstanceId", "tenantId", "name", "value", "fullValue"}, func(variable projection.Variable) {
		if isSelectedTenant(variable.TenantID) && isMatch(variable.Name, variable.FullText()) {
			instanceIDs[variable.ProcessInstanceID] = true
		}
	})
	if err != nil {
		return nil, err
	}
	err = s.store.Rejections.visitAll(ctx, func(rejections []Rejection) error {
		for _, rejection := range rejections {
			content := parseRejectedContent(rejection)
			for _, name := range names {
				if value, exists := content.variables[name]; exists && isSelectedTenant(content.fields.getText("tenantId")) && isMatch(name, value) {
					instanceIDs[content.instanceID] = true
				}
			}
		}
		return nil
	})
	delete(instanceIDs, "")
	return slices.Sorted(maps.Keys(instanceIDs)), err
}

// FindCallTrees returns the instances instanceIDs and all others in their call trees, ordered by ID.
func (s *ErasureStore) FindCallTrees(ctx context.Context, instanceIDs []string) ([]InstanceSummary, error) {
	if err := s.refreshInstanceIndices(ctx); err != nil {
		return nil, err
	}
	summaries := map[string]InstanceSummary{}
	var queue []string
	enqueue := func(id string) {
		if _, isKnown := summaries[id]; !isKnown && id != "" {
			summaries[id], queue = InstanceSummary{ID: id}, append(queue, id)
		}
	}
	for _, id := range instanceIDs {
		enqueue(id)
	}
	fields := []string{"id", "parentProcessInstanceId", "bpmnProcessId", "tenantId", "state", "startDate"}
	for len(queue) > 0 {
		chunk := queue[:min(len(queue), erasurePageSize)]
		queue = queue[len(chunk):]
		query := elastic.Or(matchInstanceDocuments(chunk), elastic.And(isInstance, elastic.Terms("parentProcessInstanceId", chunk...)))
		err := s.visitDecoded(ctx, query, fields, func(instance InstanceSummary) {
			enqueue(instance.ID)
			enqueue(instance.ParentProcessInstanceID)
			if !summaries[instance.ID].State.IsFinished() { // An instance that is being archived is in two indices.
				summaries[instance.ID] = instance
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(summaries)), erasurePageSize) {
		query := elastic.And(elastic.Term("kind", projection.KindTask), belongsToInstances(chunk))
		err := s.visitDecoded(ctx, query, []string{"id", "processInstanceId"}, func(task projection.Header) {
			summary := summaries[task.ProcessInstanceID]
			summary.TaskIDs = append(summary.TaskIDs, task.ID)
			summaries[task.ProcessInstanceID] = summary
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(summaries), func(a, b InstanceSummary) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// ExtendToCallTrees returns the IDs of FindCallTrees, and adds a tombstone for each that has none. The caller must
// complete the tombstones of instanceIDs afterwards.
func (s *ErasureStore) ExtendToCallTrees(ctx context.Context, instanceIDs []string) (allIDs []string, addedCount int, err error) {
	instances, err := s.FindCallTrees(ctx, instanceIDs)
	if err != nil {
		return nil, 0, err
	}
	for _, instance := range instances {
		allIDs = append(allIDs, instance.ID)
	}
	erased, err := s.FindErased(ctx, allIDs)
	if err != nil {
		return nil, 0, err
	}
	// A pending tombstone lacks the tasks that were stored concurrently with it.
	pendingIDs := sortUnique(instanceIDs)
	instances = slices.DeleteFunc(instances, func(instance InstanceSummary) bool {
		_, isPending := slices.BinarySearch(pendingIDs, instance.ID)
		return erased[instance.ID] && (!isPending || len(instance.TaskIDs) == 0)
	})
	return allIDs, len(allIDs) - len(erased), s.AddTombstones(ctx, instances)
}

// DeleteInstances deletes the live and archived documents of instanceIDs, their data in bulk actions, and the rejections of
// all erased instances. deletedCount is valid even after an error. The archiver must not be moving these instances.
func (s *ErasureStore) DeleteInstances(ctx context.Context, instanceIDs []string) (deletedCount int64, err error) {
	if err := s.refreshInstanceIndices(ctx); err != nil {
		return 0, err
	}
	for chunk := range slices.Chunk(instanceIDs, erasurePageSize) {
		count, err := s.deleteMatches(ctx, belongsToInstances(chunk), s.listInstanceAliases()...)
		deletedCount += count
		if err != nil {
			return deletedCount, err
		}
	}
	err = s.store.Rejections.visitAll(ctx, func(rejections []Rejection) error {
		erasedKeys, err := s.store.Rejections.deleteErased(ctx, rejections)
		deletedCount += int64(len(erasedKeys))
		return err
	})
	if err == nil {
		err = s.redactBulkActions(ctx, instanceIDs)
	}
	if err != nil {
		return deletedCount, err
	}
	return deletedCount, s.store.Refresh(ctx)
}

// deleteMatches deletes the documents in aliases that match query.
func (s *ErasureStore) deleteMatches(ctx context.Context, query elastic.Query, aliases ...string) (deletedCount int64, err error) {
	err = s.visitDocuments(ctx, aliases, query, false, func(hits []elastic.Hit) error {
		deletionsByAlias := map[string][]Deletion{}
		for _, hit := range hits {
			alias := s.store.Aliases.Live()
			if day, isDated := ParseArchiveDay(hit.Index); isDated {
				alias = s.store.Aliases.ForArchiveDay(day)
			}
			deletionsByAlias[alias] = append(deletionsByAlias[alias], Deletion{ID: hit.ID})
		}
		err := s.deleteDocuments(ctx, deletionsByAlias)
		if err == nil {
			deletedCount += int64(len(hits))
		}
		return err
	})
	return deletedCount, err
}
