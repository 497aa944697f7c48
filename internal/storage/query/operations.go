package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// ListOperations returns the operations on task, oldest first and without their commands.
func (r *Reader) ListOperations(ctx context.Context, task *projection.Task) ([]*projection.Operation, error) {
	search := r.newSearch(true, 0, matchKind(projection.KindOperation), elastic.Term("taskId", task.ID))
	search.Source = map[string][]string{"excludes": {"command"}}
	operations, err := r.searchAll[projection.Operation](ctx, search)
	slices.SortFunc(operations, func(a, b *projection.Operation) int {
		return cmp.Or(cmp.Compare(a.StartDate, b.StartDate), strings.Compare(a.ID, b.ID))
	})
	return operations, err
}

// FindStartOperation returns the operation that started the live instance instanceID, or nil.
func (r *Reader) FindStartOperation(ctx context.Context, instanceID string) (*projection.Operation, error) {
	return r.findFirst[projection.Operation](ctx, r.newSearch(false, 1,
		matchKind(projection.KindOperation), elastic.Term("processInstanceId", instanceID), elastic.Term("type", projection.OperationStartInstance)))
}

// FindJobIncident returns any live incident of the job jobKey, or nil. It applies no access rule.
func (r *Reader) FindJobIncident(ctx context.Context, jobKey int64) (*projection.Incident, error) {
	return r.findFirst[projection.Incident](ctx, r.newSearch(false, 1, matchKind(projection.KindIncident), elastic.Term("jobKey", jobKey)))
}

// FindPendingOperations returns the ids of at most limit pending operations that started before startedBefore.
func (r *Reader) FindPendingOperations(ctx context.Context, startedBefore time.Time, limit int) (ids []string, err error) {
	result, err := r.client.Search(ctx, elastic.Search{
		Indices: []string{r.aliases.Live()}, Size: limit, Source: false,
		Query: elastic.And(matchKind(projection.KindOperation), elastic.Term("state", projection.StatePending), elastic.Range("startDate", elastic.Bounds{LT: startedBefore.UnixMilli()})),
	})
	if err != nil {
		return nil, err
	}
	for _, hit := range result.Hits.Hits {
		ids = append(ids, strings.TrimPrefix(hit.ID, projection.StoredID(projection.KindOperation, "")))
	}
	return ids, nil
}

// FindUnconfirmedOperations returns the oldest operations, at most limit, that await their exported record.
func (r *Reader) FindUnconfirmedOperations(ctx context.Context, includeArchive bool, limit int) ([]*projection.Operation, error) {
	alias := r.aliases.Live()
	if includeArchive {
		alias = r.aliases.ForKind(projection.KindOperation)
	}
	result, err := r.client.Search(ctx, elastic.Search{
		Indices: []string{alias}, IgnoreMissing: true,
		Query: elastic.Term("awaitsRecord", true), Size: limit, Sort: []elastic.Sort{elastic.Ascending("endDate")},
	})
	if err != nil {
		return nil, fmt.Errorf("find unconfirmed operations: %w", err)
	}
	return decodeHits[projection.Operation](result.Hits.Hits)
}

// RefreshLiveIndex makes all writes to the live index visible to searches.
func (r *Reader) RefreshLiveIndex(ctx context.Context) error {
	return r.client.Refresh(ctx, r.aliases.Live())
}
