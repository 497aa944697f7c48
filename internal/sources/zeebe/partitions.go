package zeebe

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// maxPartitions is the range of the 13 partition bits in a key.
const maxPartitions = 1 << 13

// FindPartitions returns, sorted, the partitions that have records and are not in known.
// Without known partitions it counts the source first; otherwise it may take one inventory pass to notice a new one.
func (s *Source) FindPartitions(ctx context.Context, known []int) ([]int, error) {
	var notBefore time.Time
	if len(known) == 0 {
		notBefore = time.Now()
	}
	inventory, err := s.getInventory(ctx, notBefore)
	if err != nil {
		return nil, fmt.Errorf("find partitions: %w", err)
	}
	known = slices.Sorted(slices.Values(known))
	return slices.DeleteFunc(inventory.Partitions(), func(partition int) bool {
		_, isKnown := slices.BinarySearch(known, partition)
		return isKnown
	}), nil
}

// checkPrivileges searches once without IgnoreMissing, under which Elasticsearch treats a forbidden alias as empty.
func (s *Source) checkPrivileges(ctx context.Context) error {
	if s.hasReadPrivilege.Load() {
		return nil
	}
	_, err := s.client.Search(ctx, elastic.Search{Indices: s.listAliases(), Query: elastic.Or()})
	switch {
	case elastic.HasStatus(err, http.StatusForbidden):
		return fmt.Errorf("the source's account needs the privilege `read` on %s*: %w", s.Prefix, err)
	case err != nil && !elastic.IsIndexMissing(err) && !elastic.HasType(err, "index_closed_exception"):
		return err
	}
	s.hasReadPrivilege.Store(true)
	return nil
}

// AggregatePartitions returns, in order, the values of partitionId among the documents that match.
func AggregatePartitions(ctx context.Context, client *elastic.Client, aliases []string, query elastic.Query) ([]int, error) {
	result, err := client.Search(ctx, elastic.Search{Indices: aliases, IgnoreMissing: true, Query: query, Aggregations: partitionAggregation})
	if err != nil {
		return nil, err
	}
	return decodePartitions(result)
}

var partitionAggregation = map[string]elastic.Aggregation{"partitions": {Terms: &elastic.TermsAggregation{Field: "partitionId", Size: maxPartitions}}}

func decodePartitions(result *elastic.SearchResult) ([]int, error) {
	var aggregations struct {
		Partitions bucketList[int] `json:"partitions"`
	}
	if err := result.DecodeAggregations(&aggregations); err != nil {
		return nil, err
	}
	var partitions []int
	for _, bucket := range aggregations.Partitions.Buckets {
		partitions = append(partitions, bucket.Key)
	}
	slices.Sort(partitions)
	return partitions, nil
}
