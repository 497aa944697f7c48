package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// keyRange bounds the keys of one partition's instances in a dated index. The cluster rounds both bounds to a float64, and
// a key between them still is after the same rounding.
type keyRange struct {
	IndexName string `json:"key"`
	Min       struct {
		Value float64 `json:"value"`
	} `json:"min"`
	Max struct {
		Value float64 `json:"value"`
	} `json:"max"`
}

// selectIDs returns those of instanceIDs that can be in the range.
func (r keyRange) selectIDs(instanceIDs []string, keys []float64) (selected []string) {
	for i, key := range keys {
		if math.IsNaN(key) || r.Min.Value <= key && key <= r.Max.Value {
			selected = append(selected, instanceIDs[i])
		}
	}
	return selected
}

// FindArchivedInPartition is FindArchivedInstances for instances of one partition, whose end times are unknown. It looks up
// each ID only in the dated indices whose range of keys includes it.
func (s *DocumentStore) FindArchivedInPartition(ctx context.Context, partition int, instanceIDs []string) (map[string]string, error) {
	if len(instanceIDs) == 0 {
		return nil, nil
	}
	aliases, err := s.searchKeyRanges(ctx, partition, instanceIDs)
	if IsUnreadable(err) || elastic.IsIndexMissing(err) {
		return s.FindArchivedInstances(ctx, instanceIDs)
	}
	return aliases, err
}

func (s *DocumentStore) searchKeyRanges(ctx context.Context, partition int, instanceIDs []string) (map[string]string, error) {
	ranges, err := s.indices.archive.listKeyRanges(ctx, s.aliases.Archive(), partition)
	if err != nil {
		return nil, err
	}
	keys := make([]float64, len(instanceIDs))
	for i, id := range instanceIDs {
		if keys[i], err = strconv.ParseFloat(id, 64); err != nil {
			keys[i] = math.NaN()
		}
	}
	aliases := map[string]string{}
	for _, bounds := range ranges {
		for chunk := range slices.Chunk(bounds.selectIDs(instanceIDs, keys), elastic.DefaultResultWindow) {
			result, err := s.client.Search(ctx, elastic.Search{
				Indices: []string{bounds.IndexName}, Query: matchInstanceDocuments(chunk), Size: len(chunk), Source: false, Sort: elastic.IndexOrder(),
			})
			if err != nil {
				return nil, fmt.Errorf("search for archived instances: %w", err)
			}
			s.addArchiveAliases(aliases, result.Hits.Hits)
		}
	}
	return aliases, nil
}

// listKeyRanges returns a range for each index of alias that has an instance of partition. The cluster caches the result of
// each unchanged index. An instance without a key makes the range unbounded.
func (s *ArchiveStore) listKeyRanges(ctx context.Context, alias string, partition int) ([]keyRange, error) {
	type metric struct {
		Field   string `json:"field"`
		Missing int64  `json:"missing"`
	}
	result, err := s.aggregate[bucketList[keyRange]](ctx, alias, elastic.And(isInstance, elastic.Term("partitionId", partition)), struct {
		Terms  elastic.TermsAggregation     `json:"terms"`
		Nested map[string]map[string]metric `json:"aggs"`
	}{
		elastic.TermsAggregation{Field: "_index", Size: maxTermCount},
		map[string]map[string]metric{"min": {"min": {"key", 0}}, "max": {"max": {"key", math.MaxInt64}}},
	})
	return result.Buckets, err
}
