package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// maxPendingOperations is the number of pending operations at which one search can no longer list them all.
	maxPendingOperations = elastic.DefaultResultWindow
	// InstanceIDPageSize is the maximum number of IDs that ListLiveInstances and FilterLiveInstances return.
	InstanceIDPageSize = 10_000
	// maxPartitionsPerQuery keeps a query with clauses for each partition below the default limit of 1,024 clauses.
	maxPartitionsPerQuery = 200
)

var (
	isInstance = elastic.Term("kind", projection.KindProcessInstance)
	endDate    = &elastic.Field{Field: "endDate"}
)

// ArchiveStore provides the searches and writes that move process instances from the live index to dated indices.
type ArchiveStore struct {
	client    *elastic.Client
	writer    *Writer
	cursors   *CursorStore
	state     *StateStore
	indices   *IndexManager
	liveAlias string
}

func belongsToInstances(instanceIDs []string) elastic.Query {
	return elastic.Terms("processInstanceId", instanceIDs...)
}

// ListInstancesWithPendingOperations returns the instance of each searchable pending operation.
func (s *ArchiveStore) ListInstancesWithPendingOperations(ctx context.Context) ([]string, error) {
	result, err := s.client.Search(ctx, elastic.Search{
		Indices: []string{s.liveAlias}, IgnoreMissing: true, Size: maxPendingOperations, Sort: elastic.IndexOrder(),
		Query:  elastic.And(elastic.Term("kind", projection.KindOperation), elastic.Term("state", projection.StatePending)),
		Source: []string{"processInstanceId"},
	})
	if err != nil {
		return nil, fmt.Errorf("search for pending operations: %w", err)
	}
	if len(result.Hits.Hits) == maxPendingOperations {
		return nil, model.NonRetryableError(fmt.Sprintf("%d or more task operations are pending: archiving resumes when there are fewer", maxPendingOperations))
	}
	instanceIDs := make([]string, len(result.Hits.Hits))
	for i, hit := range result.Hits.Hits {
		var operation projection.Header
		if err := jsoncodec.Unmarshal(hit.Source, &operation); err != nil {
			return nil, fmt.Errorf("operation %s has an invalid processInstanceId", hit.ID)
		}
		instanceIDs[i] = operation.ProcessInstanceID
	}
	return instanceIDs, nil
}

// ListLiveInstances returns the next page of the sorted IDs, greater than after, of partition's instances that have a live document.
func (s *ArchiveStore) ListLiveInstances(ctx context.Context, partition int, after string) ([]string, error) {
	return s.aggregateInstanceIDs(ctx, elastic.Term("partitionId", partition), after)
}

// FilterLiveInstances returns those of instanceIDs that have a live document.
func (s *ArchiveStore) FilterLiveInstances(ctx context.Context, instanceIDs []string) ([]string, error) {
	return s.aggregateInstanceIDs(ctx, belongsToInstances(instanceIDs), "")
}

func (s *ArchiveStore) aggregateInstanceIDs(ctx context.Context, query elastic.Query, after string) ([]string, error) {
	type key struct {
		ID string `json:"id"`
	}
	type source struct {
		Terms elastic.Field `json:"terms"`
	}
	type composite struct {
		Size    int                 `json:"size"`
		Sources []map[string]source `json:"sources"`
		After   key                 `json:"after,omitzero"`
	}
	sources := []map[string]source{{"id": {elastic.Field{Field: "processInstanceId"}}}}
	result, err := s.aggregate[bucketList[struct {
		Key key `json:"key"`
	}]](ctx, s.liveAlias, query, map[string]composite{"composite": {InstanceIDPageSize, sources, key{after}}})
	instanceIDs := make([]string, len(result.Buckets))
	for i, bucket := range result.Buckets {
		instanceIDs[i] = bucket.Key.ID
	}
	return instanceIDs, err
}

// aggregate runs one aggregation over the matches of query. It returns the zero Result if index does not exist.
func (s *ArchiveStore) aggregate[Result any](ctx context.Context, index string, query elastic.Query, aggregation any) (Result, error) {
	var aggregations map[string]Result
	response, err := s.client.Search(ctx, elastic.Search{
		Indices: []string{index}, IgnoreMissing: true, Query: query, Aggregations: map[string]any{"result": aggregation},
	})
	if err == nil {
		err = response.DecodeAggregations(&aggregations)
	}
	if err != nil {
		err = fmt.Errorf("search %s: %w", index, err)
	}
	return aggregations["result"], err
}

type bucketList[Bucket any] struct {
	Buckets []Bucket `json:"buckets"`
}

// dateMetric is the result of a min or max aggregation of a date field. Millis is nil if no document has the field.
type dateMetric struct {
	Millis *float64 `json:"value"`
}

func (m dateMetric) toTime() time.Time {
	if m.Millis == nil {
		return time.Time{}
	}
	return time.UnixMilli(int64(*m.Millis)).UTC()
}
